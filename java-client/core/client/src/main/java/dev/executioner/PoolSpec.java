package dev.executioner;

import java.util.Map;
import java.util.Objects;
import java.util.function.IntFunction;

/**
 * The size of a pool and the care of its members. It is immutable.
 *
 * <p>A member that is due for recycling is replaced between two calls, once no stream or object of
 * it is open.
 */
public final class PoolSpec {
  private final int size;
  private final long maxCalls;
  private final long maxMemory;
  private final IntFunction<Map<String, String>> environment;
  private final boolean reloadsOnSave;
  private final boolean setsUpOnce;

  private PoolSpec(
      int size,
      long maxCalls,
      long maxMemory,
      IntFunction<Map<String, String>> environment,
      boolean reloadsOnSave,
      boolean setsUpOnce) {
    this.setsUpOnce = setsUpOnce;
    this.reloadsOnSave = reloadsOnSave;
    this.size = (int) positive(size, "size");
    this.maxCalls = positive(maxCalls, "number of calls");
    this.maxMemory = positive(maxMemory, "amount of memory");
    this.environment = Objects.requireNonNull(environment, "environment");
  }

  /** A pool of this many members, which are never recycled. */
  public static PoolSpec of(int size) {
    return new PoolSpec(size, Long.MAX_VALUE, Long.MAX_VALUE, index -> Map.of(), false, false);
  }

  /** Recycles a member after this many calls. A batch of items is one call. */
  public PoolSpec recycleAfterCalls(long calls) {
    return new PoolSpec(size, calls, maxMemory, environment, reloadsOnSave, setsUpOnce);
  }

  /** Recycles a member whose resident memory, without files and shared arrays, passes this. */
  public PoolSpec recycleAboveMemory(long bytes) {
    return new PoolSpec(size, maxCalls, bytes, environment, reloadsOnSave, setsUpOnce);
  }

  /** Gives each member environment variables by its index, as to pin it to a GPU. */
  public PoolSpec environment(IntFunction<Map<String, String>> byIndex) {
    return new PoolSpec(size, maxCalls, maxMemory, byIndex, reloadsOnSave, setsUpOnce);
  }

  /**
   * For development: {@linkplain Pool#reload() reloads} when the setup's file or a module on the
   * import path is saved. A failure is logged, and the old members stay.
   */
  public PoolSpec reloadOnSave() {
    return new PoolSpec(size, maxCalls, maxMemory, environment, true, setsUpOnce);
  }

  /** Whether {@link #reloadOnSave} was asked for. */
  public boolean reloadsOnSave() {
    return reloadsOnSave;
  }

  /**
   * Runs the setup once on each server, and {@linkplain Session#fork forks} the members from it.
   * They share what it has loaded and the modules of bound interfaces, and a dead one is back in
   * milliseconds. A setup that cannot be shared, such as one that leaves a thread running, is
   * refused. Its callbacks do not work in the members.
   */
  public PoolSpec setUpOnce() {
    return new PoolSpec(size, maxCalls, maxMemory, environment, reloadsOnSave, true);
  }

  /** Whether {@link #setUpOnce} was asked for. */
  public boolean setsUpOnce() {
    return setsUpOnce;
  }

  /** The number of members. */
  public int size() {
    return size;
  }

  /** The calls after which a member is recycled; {@code Long.MAX_VALUE} for never. */
  public long recycleAfterCalls() {
    return maxCalls;
  }

  /** The bytes above which a member is recycled; {@code Long.MAX_VALUE} for never. */
  public long recycleAboveMemory() {
    return maxMemory;
  }

  /** The environment variables of the member with this index. */
  public Map<String, String> environment(int index) {
    return environment.apply(index);
  }

  private static long positive(long value, String what) {
    if (value < 1) {
      throw new IllegalArgumentException("a pool's " + what + " must be at least 1, not " + value);
    }
    return value;
  }
}
