package dev.executioner.internal.memory;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.executioner.internal.Threads;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/**
 * Gets new segments on our own threads, so that no caller depends on the server's answer. An order
 * that is cancelled in time is never made; else its segment goes to the pool when it arrives.
 */
final class SegmentOrders {
  private record Order(Supplier<Segment> make, CompletableFuture<Segment> result) {}

  /** This bounds the threads that a silent server holds, and the segments that come late. */
  private final int atOnce;

  @GuardedBy("this")
  private final Set<Order> waiting = new LinkedHashSet<>();

  @GuardedBy("this")
  private int running;

  SegmentOrders(int atOnce) {
    this.atOnce = atOnce;
  }

  /** {@code make} may block, and returns a segment that is held once. */
  CompletableFuture<Segment> add(Supplier<Segment> make) {
    Order order = new Order(make, new CompletableFuture<>());
    Threads.then(order.result(), () -> forget(order));
    synchronized (this) {
      waiting.add(order);
      if (running < atOnce) {
        Threads.BLOCKING.execute(this::work);
        running++;
      }
    }
    return order.result();
  }

  private synchronized void forget(Order order) {
    waiting.remove(order);
  }

  private void work() {
    while (true) {
      Order order;
      synchronized (this) {
        if (waiting.isEmpty()) {
          running--;
          return;
        }
        order = waiting.iterator().next();
        waiting.remove(order);
      }
      try {
        Segment segment = order.make().get();
        if (!order.result().complete(segment)) {
          segment.release();
        }
      } catch (RuntimeException | Error e) {
        order.result().completeExceptionally(e);
      }
    }
  }
}
