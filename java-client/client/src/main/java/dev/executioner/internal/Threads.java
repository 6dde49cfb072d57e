package dev.executioner.internal;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.lang.System.Logger;
import java.lang.ref.Cleaner;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;

/** The threads that all clients share. They are daemons, and end by themselves when idle. */
public final class Threads {
  public static final Logger LOG = System.getLogger("dev.executioner");
  public static final Cleaner CLEANER = Cleaner.create(factory("cleaner"));

  /** For whatever may block or is the user's code, neither of which the transport thread runs. */
  public static final Executor BLOCKING =
      new ThreadPoolExecutor(
          0, Integer.MAX_VALUE, 10, TimeUnit.SECONDS, new SynchronousQueue<>(), factory("task"));

  private static final ScheduledThreadPoolExecutor TIMER =
      new ScheduledThreadPoolExecutor(1, factory("timer"));

  static {
    TIMER.setRemoveOnCancelPolicy(true);
    TIMER.setKeepAliveTime(10, TimeUnit.SECONDS);
    TIMER.allowCoreThreadTimeOut(true);
  }

  private Threads() {}

  public static ThreadFactory factory(String purpose) {
    AtomicInteger count = new AtomicInteger();
    return task -> {
      Thread thread = new Thread(task, "executioner-" + purpose + "-" + count.incrementAndGet());
      thread.setDaemon(true);
      return thread;
    };
  }

  /** Runs a task that does not block. */
  @CanIgnoreReturnValue
  public static Future<?> later(Duration delay, Runnable task) {
    return TIMER.schedule(task, nanos(delay), TimeUnit.NANOSECONDS);
  }

  /** Runs a task that does not block, unless {@code done} completes first. */
  public static void unless(CompletableFuture<?> done, Duration delay, Runnable task) {
    Future<?> timer = TIMER.schedule(task, nanos(delay), TimeUnit.NANOSECONDS);
    then(done, () -> timer.cancel(false));
  }

  /** Runs a task that does not block, on the thread that completes {@code done} in any way. */
  public static void then(CompletableFuture<?> done, Runnable task) {
    var unused = done.whenComplete((value, error) -> runLogged(task));
  }

  /** For a task whose failure is no concern of the thread that happens to run it. */
  public static void runLogged(Runnable task) {
    try {
      task.run();
    } catch (RuntimeException e) {
      LOG.log(Logger.Level.ERROR, "a fault in the Executioner client", e);
    }
  }

  /** Waits for {@code done}, and says whether it came. An interrupt ends the wait and is kept. */
  public static boolean await(Future<?> done, Duration timeout) {
    try {
      done.get(nanos(timeout), TimeUnit.NANOSECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    } catch (ExecutionException | TimeoutException e) {
      // The future itself tells which.
    }
    return done.isDone();
  }

  /** Saturates, where {@code toNanos} would throw. */
  public static long nanos(Duration duration) {
    return TimeUnit.NANOSECONDS.convert(duration);
  }
}
