package dev.executioner.internal.rpc;

import dev.executioner.error.Execution;
import dev.executioner.internal.Errors;
import dev.executioner.internal.memory.Segment;
import dev.executioner.internal.proto.Service;
import dev.executioner.internal.proto.Service.InterpretRequest;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * What Python waits for from this JVM: the result of a callback, or room for its own results.
 * Guarded by the interpreter's lock.
 */
final class Questions {
  private final Interpreter interpreter;
  private final FrameWriter writer;
  private final Map<Long, CallbackScope> callbacks = new HashMap<>();

  Questions(Interpreter interpreter, FrameWriter writer) {
    this.interpreter = interpreter;
    this.writer = writer;
  }

  CallbackScope openScope(long id, long callId) {
    synchronized (interpreter) {
      CallbackScope scope = new CallbackScope(interpreter, id, interpreter.running(callId));
      callbacks.put(id, scope);
      if (interpreter.loss() != null) {
        scope.abandon();
      }
      return scope;
    }
  }

  /** Answers a callback, and takes over the hold on {@code outgoing}. */
  void answer(Service.Reply.Builder reply, Outgoing outgoing, List<Long> spares) {
    synchronized (interpreter) {
      CallbackScope scope = callbacks.remove(reply.getId());
      if (interpreter.loss() != null || scope.isAbandoned()) {
        // The worker may be in its next call and not read. A large reply would hold up a cancel
        // behind it.
        outgoing.release();
        refuse(
            reply.getId(),
            new IllegalStateException("the call that made this callback has been stopped"));
        return;
      }
      writer.add(
          new FrameWriter.Entry(
              outgoing.uploads,
              () -> {
                InterpretRequest.Builder frame =
                    interpreter.frame(outgoing, spares, new ArrayList<>()).setReply(reply);
                outgoing.release();
                return frame;
              },
              error -> {
                outgoing.release();
                refuse(reply.getId(), error);
              }));
    }
  }

  /** May block, while the server makes a segment. */
  void lendSegment(Service.NeedSegment request) {
    try {
      Segment segment =
          Objects.requireNonNull(interpreter.connection.pool(), "no memory is shared")
              .acquire(request.getSize(), interpreter.queue.tenant);
      synchronized (interpreter) {
        if (!interpreter.isEnded()) {
          InterpretRequest.Builder frame =
              InterpretRequest.newBuilder()
                  .setReply(Service.Reply.newBuilder().setId(request.getId()));
          interpreter.loans.lendSpare(segment, frame);
          writer.sendNow(frame);
          interpreter.onSpareAsked(segment.size());
        }
      }
      segment.release();
    } catch (RuntimeException e) {
      refuse(request.getId(), e);
    }
  }

  void refuse(long question, RuntimeException error) {
    var reply =
        Service.Reply.newBuilder()
            .setId(question)
            .setFailure(Errors.failure(error, Execution.STARTED));
    synchronized (interpreter) {
      writer.sendNow(InterpretRequest.newBuilder().setReply(reply));
    }
  }

  boolean isWaitedFor(CallbackScope scope) {
    return callbacks.get(scope.id) == scope;
  }

  List<CallbackScope> askedDuring(Call call) {
    return callbacks.values().stream().filter(scope -> scope.during == call).toList();
  }

  void abandonAll() {
    callbacks.values().forEach(CallbackScope::abandon);
  }
}
