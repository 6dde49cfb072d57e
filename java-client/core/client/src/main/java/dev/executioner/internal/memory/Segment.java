package dev.executioner.internal.memory;

import com.google.common.hash.Hashing;
import dev.executioner.array.internal.Region;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Shared memory of this client's. It goes back to its pool when no array, call or worker holds it.
 */
public final class Segment implements Loan {
  final SegmentPool pool;

  /** The only one that may have it, or null. */
  final Tenant tenant;

  private final long id;
  private final Region region;

  /** The segment that counts the holders: this one, unless this is its read-only form. */
  private final Segment original;

  private final AtomicInteger holders = new AtomicInteger();
  private volatile boolean retired;
  private volatile Segment readOnly;

  /** Whether it still has only the zeros that it was made with. Guarded by the pool. */
  boolean isFresh = true;

  long idleSince;

  Segment(SegmentPool pool, Tenant tenant, long id, Region region) {
    this.tenant = tenant;
    this.pool = pool;
    this.id = id;
    this.region = region;
    this.original = this;
  }

  private Segment(Segment original, long id) {
    this.tenant = original.tenant;
    this.pool = original.pool;
    this.id = id;
    this.region = original.region;
    this.original = original;
  }

  /** Whether it is for workers in the sandbox, whose code may mean harm. */
  public boolean isForConfined() {
    return tenant != null;
  }

  /**
   * The same memory and holders under another id, for which the server gives a worker no right to
   * write. The id is a hash, so that the worker cannot work out this segment's own.
   */
  Segment readOnly() {
    if (readOnly == null) {
      readOnly = new Segment(this, 1L << 61 | Hashing.sha256().hashLong(id).asLong() >>> 3);
    }
    return readOnly;
  }

  @Override
  public long id() {
    return id;
  }

  public Region region() {
    return region;
  }

  public long size() {
    return region.size();
  }

  @Override
  public void retain() {
    original.holders.incrementAndGet();
  }

  @Override
  public void release() {
    if (original.holders.decrementAndGet() == 0) {
      pool.takeBack(original, original.retired);
    }
  }

  /** Someone may still see it whom we do not count, so it must never hold another array. */
  public void retire() {
    original.retired = true;
  }
}
