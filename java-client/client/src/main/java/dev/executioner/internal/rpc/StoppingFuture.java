package dev.executioner.internal.rpc;

import java.util.Objects;
import java.util.concurrent.CompletableFuture;

/**
 * A future that stops its call when the user completes it. It does so first: continuations run
 * inside the completion, and one of them may wait for the session that the call occupies.
 */
final class StoppingFuture<T> extends CompletableFuture<T> {
  private static final Pending.Stop STOP = Pending.Stop.cancel("the caller's future was completed");

  private final Pending pending;
  private volatile boolean isStopping;

  StoppingFuture(Pending pending) {
    this.pending = pending;
  }

  /**
   * The call's own outcome. A stop's echo of it must not win over the completion that caused it.
   */
  boolean deliver(T value, Throwable error) {
    return !isStopping
        && (error == null ? super.complete(value) : super.completeExceptionally(error));
  }

  @Override
  public boolean complete(T value) {
    stop();
    return super.complete(value);
  }

  @Override
  public boolean completeExceptionally(Throwable error) {
    Objects.requireNonNull(error, "error");
    stop();
    return super.completeExceptionally(error);
  }

  @Override
  public boolean cancel(boolean mayInterruptIfRunning) {
    stop();
    return super.cancel(mayInterruptIfRunning);
  }

  private void stop() {
    isStopping = true;
    pending.stop(STOP);
  }
}
