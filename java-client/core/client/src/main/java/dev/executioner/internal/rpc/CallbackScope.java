package dev.executioner.internal.rpc;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import com.google.protobuf.ByteString;
import dev.executioner.Value;
import dev.executioner.error.Execution;
import dev.executioner.error.ExecutionerException;
import dev.executioner.internal.Errors;
import dev.executioner.internal.Texts;
import dev.executioner.internal.memory.Loan;
import dev.executioner.internal.proto.Failures.Failure;
import dev.executioner.internal.proto.Service;
import java.util.List;

/** One call from Python to Java, on a thread of its own, for as long as Python waits for it. */
final class CallbackScope {
  private static final ThreadLocal<CallbackScope> CURRENT = new ThreadLocal<>();
  private static final int MAX_MESSAGE = 32 << 10;

  /** What a callback threw. Python holds it for as long as it holds its own exception. */
  record Thrown(long id, Throwable exception) implements Loan {}

  final Interpreter interpreter;
  final long id;

  /** The call that Python was running, or null. */
  final Call during;

  /** The callback that that call was made from, or null. */
  final CallbackScope outer;

  @GuardedBy("this")
  private Thread thread;

  @GuardedBy("this")
  private boolean isAbandoned;

  CallbackScope(Interpreter interpreter, long id, Call during) {
    this.interpreter = interpreter;
    this.id = id;
    this.during = during;
    this.outer = during == null ? null : during.madeFrom;
  }

  static CallbackScope current() {
    return CURRENT.get();
  }

  /** {@code sizes} are those of the arguments' segments, which the next call will want again. */
  void run(Outgoing.CallbackLoan callback, List<Value> arguments, List<Long> sizes) {
    Connection connection = interpreter.connection;
    Outgoing outgoing = new Outgoing(connection, interpreter.queue, false).onOurThread();
    Service.Reply.Builder reply = Service.Reply.newBuilder().setId(id);
    ByteString values = ByteString.EMPTY;
    try {
      values = pack(call(callback, arguments), outgoing, reply);
    } catch (Throwable e) {
      Thrown thrown = new Thrown(connection.nextNumber(), e);
      outgoing.loans.put(thrown.id(), thrown);
      reply.setException(thrown.id());
      reply.setFailure(Errors.failure(Failure.Kind.KIND_PYTHON, describe(e), Execution.STARTED));
    } finally {
      arguments.forEach(Value::close);
    }
    interpreter.questions.answer(reply, values, outgoing, sizes);
  }

  synchronized boolean isAbandoned() {
    return isAbandoned;
  }

  /** Python no longer waits. */
  synchronized void abandon() {
    isAbandoned = true;
    if (thread != null) {
      thread.interrupt();
    }
  }

  private Object call(Outgoing.CallbackLoan callback, List<Value> arguments) throws Exception {
    synchronized (this) {
      if (isAbandoned) {
        throw new InterruptedException("the call that made this callback has been stopped");
      }
      thread = Thread.currentThread();
    }
    CURRENT.set(this);
    ClassLoader before = Thread.currentThread().getContextClassLoader();
    Thread.currentThread().setContextClassLoader(callback.loader());
    try {
      return callback.function().call(arguments);
    } finally {
      Thread.currentThread().setContextClassLoader(before);
      CURRENT.remove();
      synchronized (this) {
        thread = null;
      }
    }
  }

  private static ByteString pack(Object result, Outgoing outgoing, Service.Reply.Builder reply) {
    try {
      outgoing.values().add(result, "the callback's result", null);
      return outgoing.seal("the callback's result", 0);
    } catch (ExecutionerException e) {
      reply.setFailure(Errors.failure(e, Execution.STARTED));
      return ByteString.EMPTY;
    }
  }

  private static String describe(Throwable error) {
    try {
      return Texts.start(error.toString(), MAX_MESSAGE, " [... cut ...]");
    } catch (RuntimeException e) {
      return error.getClass().getName();
    }
  }
}
