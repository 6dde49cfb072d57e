package dev.executioner.internal.api;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.executioner.internal.call.Reply;
import dev.executioner.internal.rpc.Call;
import dev.executioner.internal.rpc.Interpreter;
import java.util.concurrent.Semaphore;
import java.util.function.Supplier;

/**
 * Each member of a pool is sent a copy of the setup, with its inputs. Where those are large, only
 * as many members are set up at a time as the heap has room for. A copy may still be reachable for
 * a moment when the next is made, so the limit leaves room for one more.
 */
final class SetupCopies {
  private static final long MAX_BYTES = Runtime.getRuntime().maxMemory() / 4;

  /** A permit for each copy that fits. Null until the first copy has shown the size. */
  @GuardedBy("this")
  private Semaphore room;

  /** Makes a copy when there is room for it, runs it, and waits for its end. */
  Reply run(Supplier<Call> makeCopy, Interpreter interpreter) {
    Call first = null;
    Semaphore permits;
    synchronized (this) {
      if (room == null) {
        first = makeCopy.get();
        long fitting = Math.min(MAX_BYTES / first.heapBytes(), Integer.MAX_VALUE);
        room = new Semaphore((int) Math.max(0, fitting - 1));
      }
      permits = room;
    }
    if (first == null) {
      permits.acquireUninterruptibly();
    }
    try {
      return interpreter.run(first != null ? first : makeCopy.get()).await();
    } finally {
      permits.release();
    }
  }
}
