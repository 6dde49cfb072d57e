package dev.executioner.spark;

import dev.executioner.ClientSettings;
import dev.executioner.PoolSettings;
import dev.executioner.Snippet;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.expressions.UserDefinedFunction;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/**
 * Applies Python functions to datasets, streaming or not, in Arrow batches. It is immutable.
 *
 * <p>The setup runs once in each member of one pool for each executor. That pool has a member for
 * each task that the executor runs at a time. The optimizer does not see through a function, so
 * select and filter before it.
 */
public final class SparkPython {
  private final PoolSettings pool;
  private final int batchRows;
  private final Duration timeout;
  private final boolean keepsNaN;

  private SparkPython(PoolSettings pool, int batchRows, Duration timeout, boolean keepsNaN) {
    this.pool = Objects.requireNonNull(pool, "pool");
    this.batchRows = batchRows;
    this.timeout = timeout;
    this.keepsNaN = keepsNaN;
  }

  /** The functions that {@code setup} defines. */
  public static SparkPython of(Snippet setup) {
    return of(PoolSettings.of(setup));
  }

  /** The functions of this pool. */
  public static SparkPython of(PoolSettings pool) {
    return new SparkPython(pool, 65_536, null, false);
  }

  /** With these settings for each executor's client. */
  public SparkPython client(ClientSettings settings) {
    return new SparkPython(pool.client(settings), batchRows, timeout, keepsNaN);
  }

  /** The most rows in a batch; by default 65,536. A batch also ends at about 64 MiB. */
  public SparkPython batchRows(int rows) {
    if (rows < 1) {
      throw new IllegalArgumentException("a batch needs at least 1 row, not " + rows);
    }
    return new SparkPython(pool, rows, timeout, keepsNaN);
  }

  /** Fails the task of a batch that takes longer. There is no limit by default. */
  public SparkPython timeout(Duration timeout) {
    return new SparkPython(pool, batchRows, Objects.requireNonNull(timeout, "timeout"), keepsNaN);
  }

  /**
   * Keeps NaN apart from null in pandas, where by default both are NaN and come back as null, as in
   * PySpark. Floats then arrive with an Arrow dtype, whose null is {@code pd.NA}, and a NaN in a
   * result stays one.
   */
  public SparkPython keepNaN() {
    return new SparkPython(pool, batchRows, timeout, true);
  }

  /**
   * Calls the function with each batch as a {@code pyarrow.Table}. It returns a table, a frame or a
   * dict of columns, with any number of rows, which is fitted to {@code schema} by name.
   */
  public Dataset<Row> mapInArrow(Dataset<?> input, String function, StructType schema) {
    return apply(input, Work.Form.ARROW, function, 0, input.schema(), schema);
  }

  /** Like {@link #mapInArrow}, with each batch as a pandas DataFrame. */
  public Dataset<Row> mapInPandas(Dataset<?> input, String function, StructType schema) {
    return apply(input, Work.Form.PANDAS, function, 0, input.schema(), schema);
  }

  /**
   * Adds or replaces a column. The function gets a pandas Series for each argument, and returns as
   * many values. The other columns do not cross.
   */
  public Dataset<Row> withColumn(
      Dataset<?> input, String name, DataType type, String function, Column... arguments) {
    if (arguments.length == 0) {
      throw new IllegalArgumentException("the function " + function + " needs an argument");
    }
    int count = arguments.length;
    Dataset<Row> all = inFront(arguments, input);
    StructType sent = new StructType(Arrays.copyOf(all.schema().fields(), count));
    Dataset<Row> applied =
        apply(all, Work.Form.COLUMNS, function, 0, sent, new StructType().add("result", type));

    boolean isCaseSensitive =
        Boolean.parseBoolean(input.sparkSession().conf().get("spark.sql.caseSensitive"));
    Column result = applied.col("result").as(name);
    List<Column> kept = new ArrayList<>();
    for (StructField field : input.schema().fields()) {
      String each = field.name();
      boolean isReplaced = isCaseSensitive ? each.equals(name) : each.equalsIgnoreCase(name);
      kept.add(
          isReplaced
              ? result
              : applied
                  .col("_" + (count + kept.size()))
                  .as(each, field.metadata())); // The metadata marks a watermark's column.
    }
    if (!kept.contains(result)) {
      kept.add(result);
    }
    return applied.select(kept.toArray(Column[]::new));
  }

  /**
   * Calls the function for each group of rows with equal keys, as {@code
   * groupBy(keys).applyInPandas} does in PySpark. It takes a pandas DataFrame with the whole group,
   * after a tuple of the keys if it has two parameters, and returns as for {@link #mapInArrow}. Of
   * a streaming dataset, it gets the groups of each micro-batch.
   */
  public Dataset<Row> applyInPandas(
      Dataset<?> input, String function, StructType schema, Column... keys) {
    if (keys.length == 0) {
      throw new IllegalArgumentException("a group needs a key; for one group of all, give lit(0)");
    }
    Dataset<Row> all = inFront(keys, input);
    Column[] leading =
        Arrays.stream(all.columns()).limit(keys.length).map(functions::col).toArray(Column[]::new);
    Dataset<Row> groups = Groups.marked(all, leading);
    StructType sent = new StructType();
    for (StructField each : Arrays.copyOf(groups.schema().fields(), keys.length + 1)) {
      sent = sent.add("executioner " + each.name(), each.dataType());
    }
    sent = Work.joined(sent, input.schema());
    return apply(groups, Work.Form.GROUPS, function, keys.length, sent, schema);
  }

  /**
   * A function of single values, for any expression. To use it in SQL, pass it to {@code
   * spark.udf().register}. It costs a call for each row, so {@link #withColumn} is faster.
   *
   * @param arguments how many it takes, from 0 to 22
   */
  public UserDefinedFunction udf(String function, int arguments, DataType type) {
    return new RowFunction(pool, Objects.requireNonNull(function, "function"), type, timeout)
        .taking(arguments);
  }

  /** The columns, and then the input's own. All are named by position, since names may repeat. */
  private static Dataset<Row> inFront(Column[] columns, Dataset<?> input) {
    List<Column> selected = new ArrayList<>(Arrays.asList(columns));
    selected.add(functions.col("*"));
    Dataset<Row> all = input.select(selected.toArray(Column[]::new));
    return all.toDF(
        IntStream.range(0, all.columns().length).mapToObj(i -> "_" + i).toArray(String[]::new));
  }

  private Dataset<Row> apply(
      Dataset<?> input,
      Work.Form form,
      String function,
      int keys,
      StructType sent,
      StructType result) {
    Work work =
        new Work(
            pool,
            Objects.requireNonNull(function, "function"),
            form,
            keys,
            sent,
            result.asNullable(),
            new SessionZone(input.sparkSession()),
            batchRows,
            timeout,
            keepsNaN && form != Work.Form.ARROW);
    // An unsupported type fails here, and not in each task.
    var unused = List.of(work.arrowSchema(sent), work.arrowSchema(result));
    return Applied.to(input, work);
  }
}
