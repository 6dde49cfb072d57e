package dev.executioner.internal.rpc;

import java.util.concurrent.atomic.AtomicInteger;

/**
 * Decides, for one lane and both its ends, whether to spin. That pays only while replies come
 * quickly and each side has a core to itself.
 *
 * <p>Its fields are hints. A lane has one call at a time, and a stale value costs one wrong guess.
 */
final class Spinning {
  /** Follows a container's CPU quota, so a tight one rules spinning out. */
  private static final int CORES = Runtime.getRuntime().availableProcessors();

  /** The worker has no memory barriers, and only x86-64 orders its stores without them. */
  static final boolean IS_POSSIBLE = CORES > 1 && System.getProperty("os.arch").equals("amd64");

  /**
   * Above the time that it takes to wake a sleeping worker, or the two would never meet spinning.
   */
  private static final long LIMIT_NANOS = 500_000;

  private static final long BACK_TO_BACK_NANOS = 300_000;
  private static final long YIELD_AFTER_NANOS = 20_000;
  private static final int MAX_SKIPS = 256;

  /** The calls on all of this JVM's lanes. */
  private static final AtomicInteger BUSY = new AtomicInteger();

  private long sentAt;
  private long endedAt;
  private long pause;
  private long lastDuration;
  private int skips;
  private int nextSkips;

  void onSent() {
    BUSY.incrementAndGet();
    sentAt = System.nanoTime();
    pause = sentAt - endedAt;
  }

  void onEnded() {
    BUSY.decrementAndGet();
    endedAt = System.nanoTime();
    lastDuration = endedAt - sentAt;
  }

  boolean pays() {
    if (skips > 0) {
      skips--;
      return false;
    }
    return IS_POSSIBLE && lastDuration < LIMIT_NANOS + LIMIT_NANOS / 2 && hasCores();
  }

  boolean areCallsBackToBack() {
    return pause < BACK_TO_BACK_NANOS;
  }

  /** Is asked before each look at the mailbox. */
  @SuppressWarnings("ThreadPriorityCheck") // The worker may have been woken on this very core.
  boolean goesOn(int round) {
    Thread.onSpinWait();
    if (round % 32 != 0) {
      return true;
    }
    long waited = System.nanoTime() - sentAt;
    if (waited > YIELD_AFTER_NANOS) {
      Thread.yield();
    }
    return waited < LIMIT_NANOS && hasCores();
  }

  /** Spinning in vain, for whatever reason, is tried again half as often each time. */
  void onSpun(boolean wasWorthIt) {
    skips = wasWorthIt ? 0 : nextSkips;
    nextSkips = wasWorthIt ? 0 : Math.min(2 * nextSkips + 1, MAX_SKIPS);
  }

  private static boolean hasCores() {
    return 2 * BUSY.get() <= CORES;
  }
}
