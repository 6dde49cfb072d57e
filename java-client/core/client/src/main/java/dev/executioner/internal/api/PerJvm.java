package dev.executioner.internal.api;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.executioner.error.CancelledException;
import dev.executioner.internal.Errors;
import dev.executioner.internal.Threads;
import java.lang.System.Logger.Level;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.Function;

/** One client or pool for each key, counted by its users. */
public final class PerJvm {
  @GuardedBy("itself")
  private static final Map<Object, PerJvm> OPEN = new HashMap<>();

  /** Those that have left {@code OPEN}, until they are closed. */
  private static final Set<PerJvm> CLOSING = ConcurrentHashMap.newKeySet();

  private static final Duration CLOSING_PATIENCE = Duration.ofSeconds(30);

  private final Object key;

  /**
   * Not a future: a fork-join pool starts a thread in place of one that waits for a future, and
   * that thread would keep our class loader. Flink ends its jobs in such a pool.
   */
  private final CountDownLatch closed = new CountDownLatch(1);

  private final CompletableFuture<AutoCloseable> opened = new CompletableFuture<>();
  private final Deque<AutoCloseable> held = new ArrayDeque<>();

  private Thread opener;

  @GuardedBy("OPEN")
  private Duration linger;

  @GuardedBy("OPEN")
  private int users;

  @GuardedBy("OPEN")
  private long idleSince;

  @GuardedBy("OPEN")
  private Future<?> timer;

  private PerJvm(Object key, Duration linger) {
    this.key = key;
    this.linger = linger;
  }

  /**
   * {@code open} may hand over more things that are to be closed after the one it returns. It has a
   * thread of its own, so that a user who is interrupted does not fail the others.
   */
  public static <T extends AutoCloseable> T acquire(
      Object key, Class<T> type, Duration linger, Function<Consumer<AutoCloseable>, T> open) {
    PerJvm entry;
    synchronized (OPEN) {
      entry = OPEN.computeIfAbsent(key, unused -> new PerJvm(key, linger));
      entry.users++;
      if (entry.opener == null) {
        entry.opener = Threads.factory("opening").newThread(() -> entry.open(open));
        entry.opener.start();
      }
    }
    Lease lease = entry.new Lease(entry.await());
    return type.cast(
        Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, lease::invoke));
  }

  /** Closes all that have no user, and waits for that. The others close with their last user. */
  public static void stopLingering() {
    synchronized (OPEN) {
      for (PerJvm entry : List.copyOf(OPEN.values())) {
        entry.linger = Duration.ZERO;
        if (entry.users == 0) {
          entry.retire();
          Threads.BLOCKING.execute(entry::closeAll);
        }
      }
    }
    // A pool that closes gives back its client, which may then begin to close on another thread.
    long deadline = System.nanoTime() + CLOSING_PATIENCE.toNanos();
    try {
      while (!CLOSING.isEmpty()) {
        for (PerJvm each : CLOSING) {
          if (!each.closed.await(deadline - System.nanoTime(), TimeUnit.NANOSECONDS)) {
            return;
          }
        }
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  /** The next user of this key gets a new one. The caller has {@link #closeAll} run. */
  @GuardedBy("OPEN")
  private void retire() {
    if (OPEN.remove(key, this)) {
      CLOSING.add(this);
    }
    if (timer != null) {
      timer.cancel(false);
      timer = null;
    }
  }

  private void open(Function<Consumer<AutoCloseable>, ? extends AutoCloseable> open) {
    try {
      held.push(open.apply(held::push));
      opened.complete(held.peek());
    } catch (RuntimeException | Error e) {
      synchronized (OPEN) {
        retire();
      }
      // An interrupt was meant for the opening, and would keep the closing from waiting.
      var unused = Thread.interrupted();
      closeAll();
      opened.completeExceptionally(e);
    }
  }

  private AutoCloseable await() {
    try {
      return opened.get();
    } catch (InterruptedException e) {
      release();
      Thread.currentThread().interrupt();
      throw new CancelledException("this thread was interrupted", Errors.NOT_STARTED);
    } catch (ExecutionException e) {
      if (e.getCause() instanceof Error error) {
        throw error;
      }
      throw (RuntimeException) e.getCause();
    }
  }

  private void release() {
    synchronized (OPEN) {
      if (--users > 0) {
        return;
      }
      idleSince = System.nanoTime();
      if (opened.isDone() && !linger.isZero()) {
        timer = timer != null ? timer : Threads.later(linger, this::onTimer);
        return;
      }
      retire();
    }
    if (opened.isDone()) {
      closeAll();
    } else {
      opener.interrupt();
      var unused = opened.thenRunAsync(this::closeAll, Threads.BLOCKING);
    }
  }

  private void onTimer() {
    synchronized (OPEN) {
      Duration left = linger.minusNanos(System.nanoTime() - idleSince);
      timer = null;
      if (users == 0 && left.isNegative()) {
        retire();
        Threads.BLOCKING.execute(this::closeAll);
      } else if (users == 0) {
        timer = Threads.later(left, this::onTimer);
      }
    }
  }

  private synchronized void closeAll() {
    while (!held.isEmpty()) {
      try {
        held.pop().close();
      } catch (Exception | LinkageError e) {
        Threads.LOG.log(Level.ERROR, "a fault in the Executioner client", e);
      }
    }
    CLOSING.remove(this);
    closed.countDown();
  }

  private final class Lease {
    private final AutoCloseable target;
    private final AtomicBoolean isClosed = new AtomicBoolean();

    Lease(AutoCloseable target) {
      this.target = target;
    }

    @SuppressWarnings("ReferenceEquality")
    Object invoke(Object proxy, Method method, Object[] arguments) throws Throwable {
      if (method.getName().startsWith("close")) {
        if (isClosed.compareAndSet(false, true)) {
          release();
        }
        return null;
      } else if (method.getName().equals("equals")) {
        return proxy == arguments[0];
      } else if (isClosed.get() && method.getDeclaringClass() != Object.class) {
        throw new IllegalStateException("this was closed; acquire it again");
      }
      try {
        return method.invoke(target, arguments);
      } catch (InvocationTargetException e) {
        throw e.getCause();
      }
    }
  }
}
