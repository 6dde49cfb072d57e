package dev.executioner.internal.rpc;

import dev.executioner.error.Execution;
import dev.executioner.internal.Errors;
import dev.executioner.internal.Threads;
import dev.executioner.internal.proto.Failures.Failure;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.function.Function;
import java.util.function.Supplier;

/** Something that a caller waits for, and can stop. */
public interface Pending {
  /** Why a call is stopped. */
  record Stop(Failure.Kind kind, String message) {
    static final Stop INTERRUPTED = cancel("the calling thread was interrupted");

    public static Stop cancel(String message) {
      return new Stop(Failure.Kind.KIND_CANCELLED, message);
    }

    public static Stop deadline(Duration timeout) {
      return new Stop(
          Failure.Kind.KIND_DEADLINE_EXCEEDED,
          "the call did not end within " + timeout.toMillis() / 1000.0 + " s");
    }

    boolean isDeadline() {
      return kind == Failure.Kind.KIND_DEADLINE_EXCEEDED;
    }

    public Failure failure(Execution execution) {
      return Errors.failure(kind, message, execution);
    }
  }

  /** One that has its reply already. */
  record Done(CompletableFuture<Reply> reply) implements Pending {
    public Done(Reply reply) {
      this(CompletableFuture.completedFuture(reply));
    }

    @Override
    public void stop(Stop why) {}
  }

  /** Always completes normally, on whichever of our threads learns the outcome. */
  CompletableFuture<Reply> reply();

  /** After this the reply comes promptly, however long Python takes to stop. */
  void stop(Stop why);

  /** Lends this thread to fetching the reply, for a moment. */
  default void help() {}

  /** Waits for the reply. An interrupt stops the call, and is kept. */
  default Reply await() {
    try {
      return reply().get();
    } catch (InterruptedException e) {
      stop(Stop.INTERRUPTED);
      Reply reply = reply().join();
      Thread.currentThread().interrupt();
      return reply;
    } catch (ExecutionException e) {
      throw new IllegalStateException("a reply cannot fail", e);
    }
  }

  /**
   * A future for users. Completing it in any way stops the call, and its continuations may block.
   */
  static <T> CompletableFuture<T> future(Supplier<Pending> start, Function<Reply, T> extract) {
    Pending pending;
    try {
      pending = start.get();
    } catch (RuntimeException e) {
      return CompletableFuture.failedFuture(e);
    }
    if (pending.reply().isDone() && Overloads.isOne(pending.reply().join())) {
      return CompletableFuture.failedFuture(Overloads.sharedException(pending.reply().join()));
    }
    StoppingFuture<T> future = new StoppingFuture<>(pending, extract);
    Threads.then(pending.reply(), future::deliverElsewhere);
    return future;
  }
}
