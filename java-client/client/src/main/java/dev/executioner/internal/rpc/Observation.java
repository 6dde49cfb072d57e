package dev.executioner.internal.rpc;

import dev.executioner.CallListener;
import dev.executioner.error.ExecutionerException;
import dev.executioner.internal.Threads;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;

/** One call, as the application's {@link CallListener} hears of it. */
final class Observation {
  private final long startedAt = System.nanoTime();
  private final Consumer<CallListener.Ending> onEnded;

  private Observation(Consumer<CallListener.Ending> onEnded) {
    this.onEnded = onEnded;
  }

  /** Null if there is no one to tell. */
  static Observation start(CallListener listener, Plan plan) {
    try {
      return listener == null
          ? null
          : new Observation(
              Objects.requireNonNull(listener.onStart(plan.name()), "what onStart returned"));
    } catch (RuntimeException e) {
      Threads.LOG.log(Level.WARNING, "a call listener threw an exception", e);
      return null;
    }
  }

  void end(Reply reply, String sentAs) {
    Optional<ExecutionerException> failure =
        reply.failure() == null ? Optional.empty() : Optional.of(reply.exception(-1));
    Optional<String> callId =
        Optional.ofNullable(sentAs).or(() -> failure.flatMap(ExecutionerException::callId));
    try {
      onEnded.accept(
          new CallListener.Ending(
              callId, Duration.ofNanos(System.nanoTime() - startedAt), failure));
    } catch (RuntimeException e) {
      Threads.LOG.log(Level.WARNING, "a call listener threw an exception", e);
    }
  }
}
