package dev.executioner.internal;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.errorprone.annotations.concurrent.GuardedBy;
import java.lang.System.Logger;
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

/**
 * The threads that all clients share. They are daemons, and end when they have been idle for a
 * while, or as soon as they are idle if no client is open.
 */
public final class Threads {
  public static final Logger LOG = System.getLogger("dev.executioner");
  public static final Leftovers CLEANER = new Leftovers();

  private static final long IDLE_MILLIS = 10_000;
  private static final long UNUSED_MILLIS = 10;
  private static final Duration RETRY = Duration.ofMillis(50);
  private static final ThreadPoolExecutor TASKS =
      new ThreadPoolExecutor(
          0,
          Integer.MAX_VALUE,
          UNUSED_MILLIS,
          TimeUnit.MILLISECONDS,
          new SynchronousQueue<>(),
          factory("task"));

  /** For whatever may block or is the user's code, neither of which the transport thread runs. */
  public static final Executor BLOCKING = Threads::startTask;

  private static final ScheduledThreadPoolExecutor TIMER =
      new ScheduledThreadPoolExecutor(1, factory("timer"));

  @GuardedBy("Threads.class")
  private static int clients;

  private static final class Own extends Thread {
    Own(Runnable task, String name) {
      super(task, name);
      setDaemon(true);
    }
  }

  static {
    TIMER.setRemoveOnCancelPolicy(true);
    TIMER.setKeepAliveTime(UNUSED_MILLIS, TimeUnit.MILLISECONDS);
    TIMER.allowCoreThreadTimeOut(true);
  }

  private Threads() {}

  public static ThreadFactory factory(String purpose) {
    AtomicInteger count = new AtomicInteger();
    return task -> new Own(task, "executioner-" + purpose + "-" + count.incrementAndGet());
  }

  public static boolean isOurs(Thread thread) {
    return thread instanceof Own;
  }

  public static synchronized void onClientOpened() {
    if (clients == 0) {
      CLEANER.start();
      keepIdleThreads(IDLE_MILLIS);
    }
    clients++;
  }

  public static synchronized void onClientClosed() {
    if (--clients == 0) {
      CLEANER.stop();
      keepIdleThreads(UNUSED_MILLIS);
    }
  }

  private static void keepIdleThreads(long millis) {
    TASKS.setKeepAliveTime(millis, TimeUnit.MILLISECONDS);
    TIMER.setKeepAliveTime(millis, TimeUnit.MILLISECONDS);
  }

  /** While the system has no thread to give, the task waits for one, since a call may need it. */
  private static void startTask(Runnable task) {
    try {
      TASKS.execute(task);
    } catch (OutOfMemoryError noThread) {
      later(RETRY, () -> startTask(task));
    }
  }

  /** Runs a task that does not block. */
  @CanIgnoreReturnValue
  public static Future<?> later(Duration delay, Runnable task) {
    return TIMER.schedule(() -> runLogged(task), nanos(delay), TimeUnit.NANOSECONDS);
  }

  /** Runs a task that does not block, unless {@code done} completes first. */
  public static void unless(CompletableFuture<?> done, Duration delay, Runnable task) {
    Future<?> timer = later(delay, task);
    then(done, () -> timer.cancel(false));
  }

  /** Runs a task that does not block, on the thread that completes {@code done} in any way. */
  public static void then(CompletableFuture<?> done, Runnable task) {
    var unused = done.whenComplete((value, error) -> runLogged(task));
  }

  /** For a task whose failure is no concern of the thread that runs it. This never throws. */
  public static void runLogged(Runnable task) {
    try {
      task.run();
    } catch (Throwable fault) {
      try {
        LOG.log(Logger.Level.ERROR, "a fault in the Executioner client", fault);
      } catch (Throwable unlogged) {
        // The heap is full or the logger is broken, and the tasks after this one must still run.
      }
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
