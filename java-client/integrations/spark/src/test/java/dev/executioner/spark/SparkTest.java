package dev.executioner.spark;

import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.expr;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.executioner.Executioner;
import dev.executioner.ExecutionerBuilder;
import dev.executioner.Snippet;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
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
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.streaming.StreamingQuery;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.ArrowUtils;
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
  private static SparkPython endingAtOnce;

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
    ExecutionerBuilder client =
        Executioner.builder()
            .python(System.getenv("EXECUTIONER_PYTHON"))
            .environment("FOLDER", folder.toString())
            .environment("TMPDIR", temporary);
    python =
        SparkPython.of(Snippet.fromResource(SparkTest.class, "job.py"))
            .client(client.settings())
            .batchRows(1000);
    endingAtOnce = python.client(client.linger(Duration.ZERO).settings());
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
  void aGroupIsNeverSplitAndSeesItsKey() {
    Dataset<Row> sizes =
        python.applyInPandas(
            ids(9000, 3),
            "size_of_group",
            StructType.fromDDL("key bigint, rows int"),
            expr("if(id < 2500, -1, id % 100)"));
    assertThat(sizes.groupBy("rows").agg(expr("count(*)"), expr("min(key)")).collectAsList())
        .containsExactlyInAnyOrder(
            RowFactory.create(2500, 1L, -1L), RowFactory.create(65, 100L, 0L));
    assertThat(python.applyInPandas(ids(0, 2), "divide", IDS, col("id")).count()).isZero();
  }

  @Test
  void sqlCallsAFunctionInTasksAndOnTheDriver() {
    spark.udf().register("twice", python.udf("doubled", 1, DataTypes.LongType));
    assertThat(spark.sql("select sum(twice(id)) from range(3000) where twice(id) < 20").first())
        .isEqualTo(RowFactory.create(90L));
    spark.udf().register("twice", endingAtOnce.udf("doubled", 1, DataTypes.LongType));
    assertThat(spark.sql("select twice(v) from values (21) as t(v)").first().getLong(0))
        .isEqualTo(42);
    Column vector =
        python.udf("vector", 1, DataTypes.createArrayType(DataTypes.DoubleType)).apply(col("id"));
    assertThat(ids(1, 1).select(vector).first().getList(0)).containsExactly(0d, 0.5);
    Column half = python.udf("half", 1, DataTypes.LongType).apply(col("id"));
    assertThatThrownBy(() -> ids(2, 1).select(half).collectAsList())
        .hasStackTraceContaining("ConversionException");
    assertThatThrownBy(() -> python.udf("half", 23, DataTypes.LongType))
        .hasMessageContaining("0 to 22");
  }

  /** Each operation, with a function that gives back the ids as they came. */
  private static Map<String, Dataset<Row>> throughEachOperation(Dataset<Row> ids) {
    Column same = python.udf("same", 1, DataTypes.LongType).apply(col("id"));
    return new TreeMap<>(
        Map.of(
            "mapInArrow", python.mapInArrow(ids, "same", IDS),
            "mapInPandas", python.mapInPandas(ids, "same", IDS),
            "withColumn", python.withColumn(ids, "id", DataTypes.LongType, "same", col("id")),
            "applyInPandas", python.applyInPandas(ids, "same", IDS, col("id")),
            "udf", ids.select(same.as("id"))));
  }

  /** A new table with the ids 1 and 2. */
  private static Dataset<Row> table(String name) {
    spark.range(1, 3, 1, 1).write().saveAsTable(name);
    return spark.table(name);
  }

  private static long sum(Dataset<Row> ids) {
    return ids.selectExpr("sum(id)").first().getLong(0);
  }

  @Test
  void eachActionReadsTheTableAsItIsThen() {
    Map<String, Dataset<Row>> results = throughEachOperation(table("growing"));
    results.forEach((name, ids) -> assertThat(ids.count()).as(name).isEqualTo(2));
    results.get("withColumn").createOrReplaceTempView("over_growing");
    spark.sql("insert into growing values (3)");
    results.forEach((name, ids) -> assertThat(sum(ids)).as(name).isEqualTo(6));
    assertThat(spark.table("over_growing").count()).isEqualTo(3);
  }

  @Test
  void aCachedResultFollowsItsTable() {
    Dataset<Row> result = python.mapInArrow(table("cached"), "same", IDS).cache();
    assertThat(sum(result)).isEqualTo(3);
    spark.sql("insert into cached values (3)");
    assertThat(sum(result)).isEqualTo(6);
    result.unpersist();
  }

  @Test
  void aResultUsesTheCacheOfItsInputOnlyWhileThereIsOne() {
    Dataset<Row> input = ids(3, 1).toDF();
    Dataset<Row> result = python.mapInArrow(input, "same", IDS);
    assertThat(sum(result)).isEqualTo(3);
    input.cache();
    assertThat(result.select("id").queryExecution().optimizedPlan().toString())
        .contains("InMemory");
    assertThat(sum(result)).isEqualTo(3);
    input.unpersist();
    assertThat(result.select("id").queryExecution().optimizedPlan().toString())
        .doesNotContain("InMemory");
  }

  @Test
  void aResultCannotOverwriteTheTableThatItReads() {
    Dataset<Row> input = table("overwritten");
    throughEachOperation(input)
        .forEach(
            (name, ids) ->
                assertThatThrownBy(() -> ids.write().mode("overwrite").saveAsTable("overwritten"))
                    .as(name)
                    .hasMessageContaining("also being read from"));
    assertThat(sum(input)).isEqualTo(3);
  }

  @Test
  void aResultJoinsItselfAndGoesOnThroughLimitsAndNestedFields() {
    StructType nested = StructType.fromDDL("id bigint, s struct<a: bigint, b: bigint>");
    Dataset<Row> input = ids(4, 2).selectExpr("id", "named_struct('a', id, 'b', 10 * id) as s");
    Dataset<Row> result =
        python.mapInArrow(python.mapInArrow(input, "same", nested), "same", nested);
    Dataset<Row> pairs = result.as("l").join(result.as("r"), expr("l.id + 1 = r.id"));
    assertThat(pairs.selectExpr("sum(l.s.b)", "sum(r.s.a)").first())
        .isEqualTo(RowFactory.create(30L, 6L));
    assertThat(sum(result.union(result).limit(8).select(col("s.b").as("id")))).isEqualTo(120);
  }

  @Test
  void theSessionsTimeZoneIsThatOfTheAction() {
    Dataset<Row> noon = ids(1, 1).selectExpr("timestamp_seconds(id + 12 * 3600) as t");
    Column hour = python.udf("hour", 1, DataTypes.IntegerType).apply(col("t"));
    Dataset<Row> hours =
        python
            .withColumn(noon, "h", DataTypes.IntegerType, "hours", col("t"))
            .select(col("h"), hour);
    assertThat(hours.first()).isEqualTo(RowFactory.create(13, 13));
    spark.conf().set("spark.sql.session.timeZone", "Asia/Tokyo");
    try {
      assertThat(hours.first()).isEqualTo(RowFactory.create(21, 21));
      assertThat(hours.javaRDD().first()).isEqualTo(RowFactory.create(21, 21));
    } finally {
      spark.conf().set("spark.sql.session.timeZone", "Europe/Berlin");
    }
  }

  @Test
  void aTaskOfManyPartitionsHoldsTheBatchesOfOneAtATime() {
    Column allocated =
        functions
            .udf(
                (UDF1<Long, Long>) id -> ArrowUtils.rootAllocator().getAllocatedMemory(),
                DataTypes.LongType)
            .apply(col("id"));
    Dataset<Row> merged = python.mapInArrow(ids(8, 8), "same", IDS).coalesce(1);
    assertThat(merged.select(allocated).collectAsList().stream().distinct()).hasSize(1);
  }

  @Test
  void aStreamKeepsItsWatermarkAndItsDates() throws Exception {
    Path source = folder.resolve("stream");
    Dataset<Row> events =
        ids(30, 1).selectExpr("id", "timestamp_seconds(id) as t", "string(id % 2) as k");
    events.write().json(source.toString());
    Dataset<Row> stream =
        spark
            .readStream()
            .schema(events.schema())
            .json(source.toString())
            .withWatermark("t", "0 seconds");
    Dataset<Row> windows =
        python
            .withColumn(stream, "twice", DataTypes.LongType, "doubled", col("id"))
            .groupBy(functions.window(col("t"), "10 seconds"))
            .sum("twice")
            .select("sum(twice)");
    assertThat(drained(windows, "windows"))
        .containsExactlyInAnyOrder(RowFactory.create(90L), RowFactory.create(290L));
    Dataset<Row> dated = stream.selectExpr("k", "date'1582-10-10' as day");
    Dataset<Row> grouped = python.applyInPandas(dated, "same", dated.schema(), col("k"));
    assertThat(drained(grouped.selectExpr("string(day)"), "days"))
        .hasSize(30)
        .containsOnly(RowFactory.create("1582-10-10"));
  }

  private static List<Row> drained(Dataset<Row> stream, String name) throws Exception {
    StreamingQuery query = stream.writeStream().format("memory").queryName(name).start();
    query.processAllAvailable();
    query.stop();
    return spark.table(name).collectAsList();
  }

  /** Both read one file and call the same functions. Each result is compared as its JSON. */
  @Test
  void resultsEqualThoseOfPySpark() throws Exception {
    assumeTrue(spark.version().startsWith("4"), "PySpark is installed for one version");
    Path shared = Files.createDirectory(folder.resolve("beside"));
    ids(40, 1)
        .selectExpr(
            "id",
            "array(null, 'a', 'é')[id % 3] as k",
            "array(double('nan'), null, 0d, -0d, id / 3d)[id % 5] as x",
            "if(id % 4 = 0, null, cast(id / 7 as decimal(20, 4))) as money",
            "if(id % 6 = 0, null, int(id)) as n",
            "if(id = 7, null, timestamp'2024-03-30 12:00:00.000001' + id * interval '5' hour) as t",
            "if(id = 8, null, timestamp_ntz'2024-03-31 02:30:00') as local",
            "if(id = 9, null, date'2024-02-28' + int(id)) as day",
            "named_struct('a', id, 'b', array(id, null)) as nested")
        .write()
        .parquet(shared.resolve("input").toString());
    Path script = Path.of(SparkTest.class.getResource("beside.py").toURI());
    ProcessBuilder command =
        new ProcessBuilder(System.getenv("EXECUTIONER_PYTHON"), script.toString())
            .directory(shared.toFile())
            .redirectErrorStream(true)
            .redirectOutput(shared.resolve("log").toFile());
    command.environment().remove("SPARK_HOME");
    command.environment().put("TZ", "Europe/Berlin");
    Process pyspark = command.start();

    Dataset<Row> input = spark.read().parquet(shared.resolve("input").toString());
    SparkPython ours = python.batchRows(7);
    Map<String, Dataset<Row>> results = new TreeMap<>();
    StructType summary =
        StructType.fromDDL("k string, rows bigint, x double, money decimal(30, 4), t timestamp");
    results.put("frames", ours.mapInPandas(input, "same", input.schema()));
    results.put("tables", ours.mapInArrow(input, "same", input.schema()));
    results.put("groups", ours.applyInPandas(input, "same", input.schema(), col("k")));
    results.put("by_text", ours.applyInPandas(input, "summary", summary, col("k")));
    results.put("by_float", ours.applyInPandas(input, "summary", summary, col("x")));
    results.put("hours", ours.withColumn(input, "h", DataTypes.IntegerType, "hours", col("t")));
    results.put("doubled", ours.withColumn(input, "x", DataTypes.DoubleType, "doubled", col("x")));
    List<String> calls = new ArrayList<>();
    for (StructField each : input.schema().fields()) {
      spark.udf().register("same_" + each.name(), ours.udf("same", 1, each.dataType()));
      calls.add("same_%1$s(%1$s) as %1$s".formatted(each.name()));
    }
    spark.udf().register("describe", ours.udf("describe", 4, DataTypes.StringType));
    spark.udf().register("third", ours.udf("third", 1, DataTypes.createDecimalType(10, 2)));
    calls.addAll(List.of("describe(x, money, t, nested) as text", "third(money) as third"));
    results.put("sql", input.selectExpr(calls.toArray(String[]::new)));

    assertThat(pyspark.waitFor()).as(Files.readString(shared.resolve("log"))).isZero();
    for (Map.Entry<String, Dataset<Row>> each : results.entrySet()) {
      assertThat(each.getValue().toJSON().collectAsList())
          .as(each.getKey())
          .isNotEmpty()
          .containsExactlyInAnyOrderElementsOf(Files.readAllLines(shared.resolve(each.getKey())));
    }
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
