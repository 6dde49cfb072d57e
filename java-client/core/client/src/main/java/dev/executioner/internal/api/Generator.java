package dev.executioner.internal.api;

import dev.executioner.PyObject;
import dev.executioner.Value;
import dev.executioner.error.Execution;
import dev.executioner.error.ExecutionerException;
import dev.executioner.internal.Errors;
import dev.executioner.internal.proto.Failures.Failure;
import dev.executioner.internal.rpc.Pending;
import dev.executioner.internal.rpc.Reply;

/**
 * A Python iterator. Each step is one call, so Python is never ahead of Java. Every failure says
 * that the code has started, whatever became of that one step.
 */
final class Generator extends Lookahead {
  private final PyObject iterator;
  private final RemoteFunction next;
  private final RemoteFunction close;
  private volatile Pending step;
  private volatile boolean isExhausted;

  Generator(PyObject iterator, RemoteFunction next, RemoteFunction close) {
    this.iterator = iterator;
    this.next = next;
    this.close = close;
  }

  @Override
  Value fetch() {
    Pending started = start(next, true);
    step = started;
    if (isClosed()) {
      started.stop(CLOSED);
    }
    Value value = started.await().started().orThrow().value();
    step = null;
    isExhausted = value == null;
    return value;
  }

  @Override
  void release(boolean isFailed) {
    Pending running = step;
    if (running != null) {
      running.stop(CLOSED);
    }
    // An interrupt that is pending ended the loop. It must not also break the generator's finally.
    boolean interrupted = Thread.interrupted();
    try (iterator) {
      if (isExhausted) {
        return;
      }
      Pending closing = start(close, !isFailed);
      // After a failure the caller has its exception at once. The closing goes ahead of its next
      // call.
      Reply reply = isFailed ? null : closing.await();
      if (reply != null && reply.failure() != null && !isGone(reply.failure())) {
        reply.started().orThrow();
      }
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  /** This fails if another thread has just closed the iterator. */
  private Pending start(RemoteFunction operation, boolean isWaitedFor) {
    try {
      return operation.start(new Object[] {iterator}, isWaitedFor);
    } catch (ExecutionerException e) {
      throw Errors.exception(Errors.failure(e, Execution.STARTED));
    }
  }

  private static boolean isGone(Failure failure) {
    return Errors.execution(failure) == Execution.NOT_STARTED
        && failure.getKind() != Failure.Kind.KIND_DEADLINE_EXCEEDED;
  }
}
