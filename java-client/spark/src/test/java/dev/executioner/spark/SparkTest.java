package dev.executioner.spark;

import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.expr;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.executioner.Executioner;
import dev.executioner.Snippet;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import org.apache.commons.io.FileUtils;
import org.apache.spark.SparkException;
import org.apache.spark.TaskFailedReason;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerExecutorRemoved;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.io.TempDir;

/** Two executor JVMs with one core each, which have our jars on Spark's own classpath. */
@Tag("adapters")
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class SparkTest {
  private static final List<String> FAILED_TASKS = new CopyOnWriteArrayList<>();
  private static final List<String> LOST_EXECUTORS = new CopyOnWriteArrayList<>();
  private static final StructType IDS = StructType.fromDDL("id bigint");

  @TempDir static Path folder;
  private static SparkSession spark;
  private static SparkPython python;

  @BeforeAll
  static void start() throws IOException {
    Path jars = Path.of(System.getenv("SPARK_HOME"), "jars");
    FileUtils.deleteDirectory(jars.getParent().toFile());
    Files.createDirectories(jars);
    List<String> folders = new ArrayList<>();
    for (String entry : System.getProperty("java.class.path").split(File.pathSeparator, -1)) {
      if (entry.endsWith(".jar")) {
        Files.createSymbolicLink(jars.resolve(entry.hashCode() + ".jar"), Path.of(entry));
      } else if (!entry.isEmpty()) {
        folders.add(entry);
      }
    }
    spark =
        SparkSession.builder()
            .master("local-cluster[2,1,1024]")
            .config("spark.executor.extraClassPath", String.join(File.pathSeparator, folders))
            .config("spark.executor.extraJavaOptions", "-XX:TieredStopAtLevel=1")
            .config("spark.scheduler.minRegisteredResourcesRatio", "1")
            .config("spark.sql.session.timeZone", "Europe/Berlin")
            .config("spark.sql.shuffle.partitions", "2")
            .config("spark.sql.warehouse.dir", folder.resolve("warehouse").toString())
            .config("spark.task.maxFailures", "2")
            .config("spark.ui.enabled", "false")
            .getOrCreate();
    spark
        .sparkContext()
        .addSparkListener(
            new SparkListener() {
              @Override
              public void onTaskEnd(SparkListenerTaskEnd end) {
                if (end.reason() instanceof TaskFailedReason reason) {
                  FAILED_TASKS.add(reason.toErrorString());
                }
              }

              @Override
              public void onExecutorRemoved(SparkListenerExecutorRemoved removed) {
                LOST_EXECUTORS.add(removed.reason());
              }
            });
    String temporary = Files.createDirectory(folder.resolve("tmp")).toString();
    python =
        SparkPython.of(Snippet.fromResource(SparkTest.class, "job.py"))
            .client(
                Executioner.builder()
                    .python(System.getenv("EXECUTIONER_PYTHON"))
                    .environment("FOLDER", folder.toString())
                    .environment("TMPDIR", temporary)
                    .settings())
            .batchRows(1000);
  }

  @AfterAll
  static void nothingIsLeftBehind() {
    List<ProcessHandle> started = ProcessHandle.current().descendants().toList();
    List<String> lost = List.copyOf(LOST_EXECUTORS);
    spark.stop();
    assertThat(lost).isEmpty();
    until(() -> started.stream().noneMatch(each -> each.info().command().isPresent()));
    assertThat(folder.resolve("tmp")).isEmptyDirectory();
  }

  private static void until(BooleanSupplier condition) {
    for (int waits = 0; !condition.getAsBoolean(); waits++) {
      assertThat(waits).as("a minute has passed").isLessThan(6000);
      LockSupport.parkNanos(10_000_000);
    }
  }

  private static Dataset<Long> ids(long count, int partitions) {
    return spark.range(0, count, 1, partitions);
  }

  @Test
  @Order(1)
  void theSetupRunsOnceForEachWorkerAndNotBeforeAnAction() throws IOException {
    Dataset<Row> pids =
        python.withColumn(
            ids(10_000, 4).repartition(20), "pid", DataTypes.LongType, "pid", col("id"));
    assertThat(spark.sparkContext().statusTracker().getJobIdsForGroup(null)).isEmpty();
    assertThat(pids.count()).isEqualTo(10_000);
    List<Row> workers = pids.select("pid").distinct().collectAsList();
    try (Stream<Path> files = Files.list(folder)) {
      assertThat(
              files
                  .map(each -> each.getFileName().toString())
                  .filter(name -> name.startsWith("setup-")))
          .hasSize(2)
          .containsAll(workers.stream().map(row -> "setup-" + row.getLong(0)).toList());
    }
  }

  @Test
  void aFunctionChangesTheRowsAndTheColumns() {
    Dataset<Row> squares =
        python.mapInPandas(
            ids(10_000, 3), "even_squares", StructType.fromDDL("id int, square double"));
    assertThat(squares.selectExpr("count(*)", "count_if(square = id * id)", "max(id)").first())
        .isEqualTo(RowFactory.create(5000L, 5000L, 9998));
    Dataset<Row> counts =
        python.mapInArrow(
            ids(2500, 1), "count_in_arrow", StructType.fromDDL("rows int, total bigint"));
    assertThat(counts.collectAsList())
        .containsExactly(
            RowFactory.create(1000, 499_500L),
            RowFactory.create(1000, 1_499_500L),
            RowFactory.create(500, 1_124_750L));
    assertThat(python.mapInArrow(ids(0, 2), "divide", IDS).count()).isZero();
    assertThat(python.mapInArrow(ids(1_000_000, 2), "same", IDS).limit(3).collectAsList())
        .hasSize(3);
  }

  @Test
  void everyTypeSurvivesArrowAndPandas() {
    String[] columns =
        Stream.of(
                "9223372036854775807 - id",
                "cast(id as tinyint)",
                "cast(id / 3 as float)",
                "id = 0",
                "concat('é😀', id)",
                "cast(concat('b', id) as binary)",
                "cast(id / 7 as decimal(30, 10))",
                "date'1500-01-01'",
                "timestamp'2024-10-27 02:30:00.123456'",
                "timestamp_ntz'2024-03-31 02:30:00'",
                "interval '1 02:03:04.000005' day to second",
                "array(array(id, null), null)",
                "named_struct('a', id, 'b', array('x'))",
                "map('k', id)")
            .map(each -> "if(id = 1, null, %s) as c%d".formatted(each, each.hashCode() & 0xffff))
            .toArray(String[]::new);
    Dataset<Row> input = ids(3, 1).selectExpr(columns);
    List<String> expected = input.toJSON().collectAsList();
    assertThat(python.mapInArrow(input, "same", input.schema()).toJSON().collectAsList())
        .isEqualTo(expected);
    assertThat(python.mapInPandas(input, "same", input.schema()).toJSON().collectAsList())
        .isEqualTo(expected);
  }

  @Test
  void aColumnFunctionKeepsTheOtherColumnsBesideItsResults() {
    Dataset<Row> input =
        ids(2500, 2).selectExpr("id", "concat('n', id) as `a.name`", "array(id) as result");
    Dataset<Row> added =
        python.withColumn(
            input, "label", DataTypes.StringType, "label", expr("id + 1"), col("`a.name`"));
    assertThat(added.columns()).containsExactly("id", "a.name", "result", "label");
    assertThat(added.where("label = concat('n', id, '-', 2 * id + 2) and result[0] = id").count())
        .isEqualTo(2500);
    Dataset<Row> replaced =
        python.withColumn(
            input, "RESULT", DataTypes.createArrayType(DataTypes.FloatType), "embed", col("id"));
    assertThat(replaced.columns()).containsExactly("id", "a.name", "RESULT");
    assertThat(replaced.where("id = 3").first().getList(2)).containsExactly(3f, 1.5f);
    Dataset<Row> noon =
        python.withColumn(ids(1, 1), "t", DataTypes.TimestampType, "noon", col("id"));
    assertThat(noon.where("t = timestamp'2024-07-01 10:00:00Z'").count()).isOne();
  }

  private static List<String> texts(Dataset<Row> rows) {
    return rows.selectExpr("cast(v as string)").collectAsList().stream()
        .map(row -> row.getString(0))
        .toList();
  }

  @Test
  void nanComesBackAsNullAsInPySparkUnlessItIsKept() {
    Dataset<Row> input = ids(1, 1).selectExpr("explode(array(double('nan'), null, 1d)) as v");
    assertThat(texts(python.mapInPandas(input, "same", input.schema())))
        .containsExactly(null, null, "1.0");
    SparkPython keeping = python.keepNaN();
    assertThat(texts(keeping.mapInPandas(input, "same", input.schema())))
        .containsExactly("NaN", null, "1.0");
    assertThat(texts(keeping.mapInArrow(input, "same", input.schema())))
        .containsExactly("NaN", null, "1.0");
    assertThat(texts(keeping.withColumn(input, "v", DataTypes.DoubleType, "doubled", col("v"))))
        .containsExactly("NaN", null, "2.0");
  }

  @Test
  void aZonedTimeFitsAColumnWithoutAZoneAsInPySpark() {
    Dataset<Row> input = ids(1, 1).selectExpr("timestamp'2024-07-01 12:00:00' as v");
    assertThat(texts(python.mapInPandas(input, "same", StructType.fromDDL("v timestamp_ntz"))))
        .containsExactly("2024-07-01 12:00:00");
    Dataset<Row> foreign =
        python.withColumn(input, "v", DataTypes.TimestampNTZType, "noon_in_tokyo", col("v"));
    assertThat(texts(foreign)).containsExactly("2024-07-01 03:00:00");
  }

  @Test
  void anIntegerFitsADecimalColumn() {
    Dataset<Row> three =
        python.withColumn(ids(1, 1), "v", DataTypes.createDecimalType(5, 2), "three", col("id"));
    assertThat(texts(three)).containsExactly("3.00");
  }

  @Test
  void aPythonErrorOrAWrongResultFailsTheTaskWithItsCause() {
    assertThatThrownBy(() -> python.mapInPandas(ids(4, 1), "divide", IDS).count())
        .isInstanceOf(SparkException.class)
        .hasMessageContainingAll("PythonException", "ZeroDivisionError", "job.py", "return 1 / 0");
    assertThatThrownBy(() -> python.mapInPandas(ids(4, 1), "even_squares", IDS).count())
        .hasMessageContainingAll("ConversionException", "['square', 'id']", "['id'] are declared");
    assertThatThrownBy(
            () ->
                python.withColumn(ids(4, 1), "h", DataTypes.IntegerType, "half", col("id")).count())
        .hasMessageContainingAll("ConversionException", "int32", "0.5");
    assertThatThrownBy(
            () ->
                python.withColumn(ids(4, 1), "h", DataTypes.LongType, "too_few", col("id")).count())
        .hasMessageContaining("3 values for 4 rows");
  }

  @Test
  void aSegfaultFailsOnlyItsTaskWhichSparkRetries() {
    assertThat(
            python
                .mapInPandas(ids(5000, 4), "crash_once", IDS)
                .selectExpr("sum(id)")
                .first()
                .getLong(0))
        .isEqualTo(12_497_500);
    until(() -> FAILED_TASKS.stream().anyMatch(each -> each.contains("SIGSEGV")));
    assertThat(FAILED_TASKS).filteredOn(each -> each.contains("WorkerDiedException")).hasSize(1);
    assertThat(LOST_EXECUTORS).isEmpty();
  }

  @Test
  void killingATaskStopsItsPython() {
    CompletableFuture<Long> job =
        CompletableFuture.supplyAsync(
            () -> {
              spark.sparkContext().setJobGroup("hanging", "", false);
              return python.mapInPandas(ids(1, 1), "hang", IDS).count();
            });
    until(() -> Files.exists(folder.resolve("hanging")));
    spark.sparkContext().cancelJobGroup("hanging");
    assertThatThrownBy(job::join).hasMessageContaining("cancelled");
    until(() -> Files.exists(folder.resolve("stopped")));
    assertThat(python.mapInArrow(ids(10, 4), "same", IDS).count()).isEqualTo(10);
  }
}
