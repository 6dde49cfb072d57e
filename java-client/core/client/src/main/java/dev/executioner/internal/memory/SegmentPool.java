package dev.executioner.internal.memory;

import com.google.common.base.Throwables;
import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.executioner.array.internal.Region;
import dev.executioner.error.CancelledException;
import dev.executioner.error.LimitExceededException;
import dev.executioner.internal.Errors;
import dev.executioner.internal.Threads;
import dev.executioner.internal.system.Mapper;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Predicate;

/**
 * All of a client's segments, for inputs and for results alike. A fresh segment costs many times
 * the copy into it, so free ones are kept until they have been idle for a while.
 */
public final class SegmentPool {
  private static final long PAGE = 4096;
  private static final Duration IDLE = Duration.ofSeconds(10);
  private static final int COLLECTIONS = 3;
  private static final long AFTER_COLLECTION_NANOS = 50_000_000;
  private static final byte[] ZEROS = new byte[64 << 10];

  private final SegmentSource source;
  private final Mapper mapper;
  private final SegmentOrders awaited = new SegmentOrders(4);

  /** One at a time, so that later calls cannot take all the memory that an earlier one needs. */
  private final SegmentOrders inTurn = new SegmentOrders(1);

  @GuardedBy("this")
  private final TreeMap<Long, ArrayDeque<Segment>> free = new TreeMap<>();

  private final boolean keepsTenantsApart;

  @GuardedBy("this")
  private Future<?> nextTrim;

  @GuardedBy("this")
  private boolean isClosed;

  public SegmentPool(SegmentSource source, Mapper mapper, boolean keepsTenantsApart) {
    this.keepsTenantsApart = keepsTenantsApart;
    this.source = source;
    this.mapper = mapper;
  }

  /** A segment of at least this size, held once. It blocks, so it is for our own threads. */
  public Segment acquire(long size, Tenant tenant) {
    Segment segment = poll(size, tenant);
    return segment != null ? segment : create(size, tenant);
  }

  /** Like {@link #acquire}, without blocking. Cancel it if the segment is no longer wanted. */
  public CompletableFuture<Segment> order(long size, Tenant tenant) {
    tenant.openOrders.incrementAndGet();
    CompletableFuture<Segment> order = inTurn.add(() -> acquire(size, tenant));
    Threads.then(order, tenant.openOrders::decrementAndGet);
    return order;
  }

  /** Like {@link #poll}, but it does not overtake this tenant's orders. */
  public Segment pollInTurn(long size, Tenant tenant) {
    return tenant.openOrders.get() > 0 ? null : poll(size, tenant);
  }

  /** Like {@link #acquire}, but null after this long, or after an interrupt, which is kept. */
  public Segment await(long size, Tenant tenant, Duration timeout) {
    Segment segment = poll(size, tenant);
    if (segment != null) {
      return segment;
    }
    CompletableFuture<Segment> order = awaited.add(() -> acquire(size, tenant));
    if (!Threads.await(order, timeout) && order.cancel(false)) {
      return null;
    }
    try {
      return order.join();
    } catch (CompletionException e) {
      Throwables.throwIfUnchecked(e.getCause().fillInStackTrace());
      throw e;
    }
  }

  /** Like {@link #acquire}, but null unless one is free. */
  public synchronized Segment poll(long size, Tenant tenant) {
    for (ArrayDeque<Segment> fitting :
        free.subMap(size, true, Math.max(size, rounded(size)), true).values()) {
      for (Iterator<Segment> each = fitting.iterator(); each.hasNext(); ) {
        Segment segment = each.next();
        if (!keepsTenantsApart || (segment.tenant == tenant && !tenant.hasLeft)) {
          each.remove();
          segment.retain();
          return segment;
        }
      }
    }
    return null;
  }

  /** Frees the segments that only this tenant may have: now, or when they come back. */
  public void evict(Tenant tenant) {
    tenant.hasLeft = true;
    if (keepsTenantsApart) {
      Threads.BLOCKING.execute(() -> freeIdle(segment -> segment.tenant.hasLeft));
    }
  }

  Segment acquireZeroed(long size) {
    Segment segment = await(size, Tenant.ONCE, ChronoUnit.FOREVER.getDuration());
    if (segment == null) {
      throw new CancelledException(
          "interrupted while waiting for shared memory", Errors.NOT_STARTED);
    }
    for (long offset = 0; !segment.isFresh && offset < size; offset += ZEROS.length) {
      int length = (int) Math.min(ZEROS.length, size - offset);
      segment.region().view(offset, length).put(ZEROS, 0, length);
    }
    return segment;
  }

  /**
   * The server frees a closed client's segments itself, and leaves their content to open arrays.
   */
  public void close() {
    synchronized (this) {
      isClosed = true;
      free.clear();
      if (nextTrim != null) {
        nextTrim.cancel(false);
      }
    }
    mapper.close();
  }

  void takeBack(Segment segment, boolean retired) {
    if (retired) {
      freeOnceUnmapped(segment.id(), segment.region().roots());
      return;
    }
    synchronized (this) {
      if (!isClosed) {
        segment.isFresh = false;
        segment.idleSince = System.nanoTime();
        free.computeIfAbsent(segment.size(), size -> new ArrayDeque<>()).push(segment);
        scheduleTrim();
      }
    }
    if (keepsTenantsApart && segment.tenant.hasLeft) {
      evict(segment.tenant);
    }
  }

  /** Up to a quarter more, so that arrays of about one size use the same segments. */
  public static long rounded(long size) {
    return roundUp(size, Math.max(PAGE, Long.highestOneBit(size) / 4));
  }

  private static long roundUp(long size, long step) {
    return size > Long.MAX_VALUE / 2 ? size : (size + step - 1) / step * step;
  }

  /** Before it reports the budget spent, this frees what is idle and then what is garbage. */
  private Segment create(long size, Tenant tenant) {
    for (int attempt = 0; ; attempt++) {
      try {
        return map(attempt == 0 ? rounded(size) : roundUp(size, PAGE), tenant);
      } catch (LimitExceededException spent) {
        boolean isHopeless =
            spent.limit().endsWith("memory") && spent.value() > 0 && size > spent.value();
        if (attempt > (isHopeless ? 0 : COLLECTIONS)) {
          throw spent;
        }
      }
      if (attempt > 0) {
        source.collect();
        System.gc();
        LockSupport.parkNanos(AFTER_COLLECTION_NANOS);
      }
      Segment segment = poll(size, tenant);
      if (segment != null) {
        return segment;
      }
      trim(Duration.ZERO);
    }
  }

  private Segment map(long size, Tenant tenant) {
    long id = source.create(size);
    Region region;
    try {
      region = mapper.map(id, size);
    } catch (IOException e) {
      source.free(List.of(id));
      throw Errors.unavailable("shared memory cannot be mapped: " + e.getMessage(), e);
    }
    Segment segment = new Segment(this, keepsTenantsApart ? tenant : null, id, region);
    segment.retain();
    return segment;
  }

  /** A user's buffer keeps only the root mapping alive, so that is what to wait for. */
  private void freeOnceUnmapped(long id, List<ByteBuffer> roots) {
    AtomicInteger mapped = new AtomicInteger(roots.size());
    Runnable onUnmapped =
        () -> {
          if (mapped.decrementAndGet() == 0) {
            Threads.BLOCKING.execute(() -> source.free(List.of(id)));
          }
        };
    roots.forEach(root -> Threads.CLEANER.register(root, onUnmapped));
  }

  private synchronized void scheduleTrim() {
    if (nextTrim == null && !free.isEmpty()) {
      nextTrim = Threads.later(IDLE, () -> Threads.BLOCKING.execute(this::trimOnSchedule));
    }
  }

  private void trimOnSchedule() {
    trim(IDLE);
    synchronized (this) {
      nextTrim = null;
      scheduleTrim();
    }
  }

  private void trim(Duration idleFor) {
    long now = System.nanoTime();
    freeIdle(segment -> now - segment.idleSince >= idleFor.toNanos());
  }

  private void freeIdle(Predicate<Segment> isUnwanted) {
    List<Long> ids = new ArrayList<>();
    synchronized (this) {
      for (ArrayDeque<Segment> segments : free.values()) {
        segments.removeIf(segment -> isUnwanted.test(segment) && ids.add(segment.id()));
      }
      free.values().removeIf(ArrayDeque::isEmpty);
    }
    if (!ids.isEmpty()) {
      source.free(ids);
    }
  }
}
