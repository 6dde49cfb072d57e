package dev.executioner.internal.memory;

import dev.executioner.array.DType;
import dev.executioner.array.Order;
import dev.executioner.array.SharedArray;
import dev.executioner.array.internal.BufferArray;
import dev.executioner.array.internal.Handles;
import dev.executioner.array.internal.Region;
import dev.executioner.array.internal.Storage;
import dev.executioner.internal.Threads;
import java.time.Duration;
import java.util.concurrent.TimeUnit;

/** The one implementation of {@link SharedArray}. */
public final class Shared extends BufferArray implements SharedArray {
  /** The calls that have this array, in either of its two forms. */
  public static final class Calls {
    private int running;

    public synchronized void begin() {
      running++;
    }

    public synchronized void end() {
      running--;
      notifyAll();
    }

    synchronized boolean awaitNone(long nanos) throws InterruptedException {
      long start = System.nanoTime();
      for (long left = nanos; running > 0 && left > 0; left = nanos - (System.nanoTime() - start)) {
        TimeUnit.NANOSECONDS.timedWait(this, left);
      }
      return running == 0;
    }
  }

  private final Calls calls;
  private final boolean isWritable;

  private Shared(DType dtype, long[] shape, Storage storage, Calls calls, boolean isWritable) {
    super(dtype, shape, Order.C, storage);
    this.calls = calls;
    this.isWritable = isWritable;
  }

  /** In private memory, if there is no pool. */
  public static SharedArray allocate(SegmentPool pool, DType dtype, long[] requestedShape) {
    long[] shape = requestedShape.clone();
    long size = Handles.byteSize(dtype, shape);
    Storage storage;
    if (pool == null || size == 0) {
      storage = new Storage(PrivateMemory.zeros(size), 0);
    } else {
      Segment segment = pool.acquireZeroed(size);
      storage = new SegmentStorage(segment, 0);
      segment.release();
    }
    return new Shared(dtype, shape, storage, new Calls(), false);
  }

  @Override
  public SharedArray writable() {
    checkOpen();
    return isWritable ? this : new Shared(dtype(), shape(), storage, calls, true);
  }

  @Override
  public boolean awaitIdle(Duration timeout) throws InterruptedException {
    return calls.awaitNone(Threads.nanos(timeout));
  }

  public boolean isWritable() {
    return isWritable;
  }

  public Calls calls() {
    return calls;
  }

  /** Its segment with one more hold on it, or null if it is not in this pool's memory. */
  public Segment share(SegmentPool pool) {
    Segment segment = storage instanceof SegmentStorage inSegment ? inSegment.share(pool) : null;
    return segment != null && segment.isForConfined() && !isWritable ? segment.readOnly() : segment;
  }

  /** Takes what Python made of a copy. An array that was closed meanwhile has no use for it. */
  public void overwrite(Region content) {
    try {
      for (long offset = 0; offset < byteSize(); offset += Region.STEP) {
        int length = (int) Math.min(Region.STEP, byteSize() - offset);
        read(offset, length).put(content.view(offset, length));
      }
    } catch (IllegalStateException closed) {
      // See above.
    }
  }
}
