package dev.executioner.flink;

import dev.executioner.PoolSettings;
import java.io.Serializable;
import java.time.Duration;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.java.tuple.Tuple;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;

/**
 * Calls a Python function for each element of a stream. The elements cross in batches and keep
 * their order, and each result is passed on before the next checkpoint. It is immutable.
 *
 * @param <R> the type of the results
 */
public final class PythonMap<R> implements Serializable {
  private static final long serialVersionUID = 1;

  final PoolSettings pool;
  final String function;
  final TypeInformation<R> type;
  final int batchSize;
  final Duration maxWait;

  /** Null for none. */
  final Duration timeout;

  private PythonMap(
      PoolSettings pool,
      String function,
      TypeInformation<R> type,
      int batchSize,
      Duration maxWait,
      Duration timeout) {
    if (batchSize < 1 || maxWait.isNegative()) {
      throw new IllegalArgumentException("a batch of " + batchSize + " cannot wait " + maxWait);
    }
    this.pool = pool;
    this.function = function;
    this.type = type;
    this.batchSize = batchSize;
    this.maxWait = maxWait;
    this.timeout = timeout;
  }

  /** For a function of the pool's setup. All tasks of a TaskManager share the pool. */
  public static <R> PythonMap<R> of(PoolSettings pool, String function, Class<R> type) {
    if (Tuple.class.isAssignableFrom(type) && type.getTypeParameters().length > 0) {
      throw new IllegalArgumentException(
          "%s.class does not say what its fields are; give the result of %s as Types.TUPLE(...)"
              .formatted(type.getSimpleName(), function));
    }
    return of(pool, function, TypeInformation.of(type));
  }

  /**
   * The same, for results that a class does not describe, such as {@code Types.ROW_NAMED(...)} or
   * {@code Types.TUPLE(...)}.
   */
  public static <R> PythonMap<R> of(PoolSettings pool, String function, TypeInformation<R> type) {
    return new PythonMap<>(pool, function, type, 4096, Duration.ofMillis(10), null);
  }

  /** Elements wait until there are so many, or for this long. The defaults are 4,096 and 10 ms. */
  public PythonMap<R> batched(int size, Duration wait) {
    return new PythonMap<>(pool, function, type, size, wait, timeout);
  }

  /** An element that takes longer fails the task. */
  public PythonMap<R> withTimeout(Duration forEach) {
    return new PythonMap<>(pool, function, type, batchSize, maxWait, forEach);
  }

  /** The results, each with its element's timestamp. A row keeps the kind of its element. */
  public <T> SingleOutputStreamOperator<R> apply(DataStream<T> input) {
    return input.transform("Python " + function, type, new BatchingOperator<>(this));
  }
}
