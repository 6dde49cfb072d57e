package dev.executioner.flink;

import static org.assertj.core.api.Assertions.assertThat;

import dev.executioner.PoolSettings;
import dev.executioner.Snippet;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.serialization.SimpleStringEncoder;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.file.sink.FileSink;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.ProcessFunction;
import org.apache.flink.streaming.api.functions.sink.filesystem.rollingpolicies.OnCheckpointRollingPolicy;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.types.Row;
import org.apache.flink.util.CloseableIterator;
import org.apache.flink.util.Collector;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** On Flink's mini-cluster. */
class FlinkTest {
  @TempDir Path folder;

  @ParameterizedTest(name = "unaligned checkpoints: {0}")
  @ValueSource(booleans = {false, true})
  void killedWorkersLoseAndDoubleNoRecordAtAnExactlyOnceSink(boolean isUnaligned) throws Exception {
    // Each kill waits until a checkpoint has committed something new, so that no restart is from
    // the start.
    String code =
        """
        import os, pathlib, time
        def square(x):
            marks, out = pathlib.Path(folder, "marks"), pathlib.Path(folder, "out")
            if x % 50 == 0 and len(kills := os.listdir(marks)) < 3:
                time.sleep(0.05)
                if len(parts := list(out.glob("*/part-*"))) > max(map(int, kills), default=0):
                    (marks / str(len(parts))).touch()
                    os.kill(os.getpid(), 9)
            return x * x
        """;
    Path marks = Files.createDirectory(folder.resolve("marks"));
    var settings =
        Map.of(
            "restart-strategy.type",
            "fixed-delay",
            "restart-strategy.fixed-delay.attempts",
            "9",
            "restart-strategy.fixed-delay.delay",
            "0s");
    var env =
        StreamExecutionEnvironment.createLocalEnvironment(2, Configuration.fromMap(settings))
            .enableCheckpointing(50);
    env.getCheckpointConfig().enableUnalignedCheckpoints(isUnaligned);
    // Barriers overtake elements only between tasks.
    UnaryOperator<DataStream<Long>> link = each -> isUnaligned ? each.rebalance() : each;
    var out = new org.apache.flink.core.fs.Path(folder.resolve("out").toUri());
    var squares =
        PythonMap.of(
                PoolSettings.of(Snippet.of(code).input("folder", folder.toString())),
                "square",
                Long.class)
            .batched(77, Duration.ofHours(1));
    link.apply(squares.apply(link.apply(env.fromSequence(1, 100_000))))
        .sinkTo(
            FileSink.forRowFormat(out, new SimpleStringEncoder<Long>())
                .withRollingPolicy(OnCheckpointRollingPolicy.build())
                .build());
    env.execute();

    assertThat(marks.toFile().list()).hasSizeGreaterThanOrEqualTo(3);
    List<Long> found = new ArrayList<>();
    try (Stream<Path> files = Files.walk(folder.resolve("out"))) {
      for (Path each :
          files.filter(file -> file.getFileName().toString().startsWith("part-")).toList()) {
        List<Long> part = Files.readAllLines(each).stream().map(Long::valueOf).toList();
        found.addAll(part);
      }
    }
    found.sort(null);
    assertThat(found.equals(LongStream.rangeClosed(1, 100_000).map(x -> x * x).boxed().toList()))
        .as("each of %d once", found.size())
        .isTrue();
  }

  public record Point(long x, String name) {}

  private static final class Stamp extends ProcessFunction<Point, String> {
    private static final long serialVersionUID = 1;

    @Override
    public void processElement(Point point, Context context, Collector<String> out) {
      boolean isLate = context.timestamp() <= context.timerService().currentWatermark();
      out.collect(point.name() + " " + point.x() + " " + context.timestamp() + " " + isLate);
    }
  }

  @Test
  void recordsKeepTheirOrderAndTimestampsAndStayAheadOfTheirWatermarks() throws Exception {
    var env = StreamExecutionEnvironment.createLocalEnvironment(1);
    env.getConfig().enableObjectReuse().setAutoWatermarkInterval(1);
    var points =
        env.fromSequence(1, 20_000)
            .assignTimestampsAndWatermarks(
                WatermarkStrategy.<Long>forMonotonousTimestamps()
                    .withTimestampAssigner((x, old) -> x))
            .map(x -> new Point(x, "p"));
    PoolSettings pool =
        PoolSettings.of(
            Snippet.of("def mirror(p): return {'x': -p['x'], 'name': p['name'].upper()}"));
    assertThat(
            PythonMap.of(pool, "mirror", Point.class)
                .apply(points)
                .process(new Stamp())
                .executeAndCollect(20_001))
        .isEqualTo(
            LongStream.rangeClosed(1, 20_000)
                .mapToObj(x -> "P " + -x + " " + x + " false")
                .toList());
  }

  @Test
  void sqlCallsAFunctionWithNullsDecimalsArraysAndRows() throws Exception {
    PoolSettings pool =
        PoolSettings.of(
            Snippet.of(
                """
                def add(a, b): return None if a is None else a + b
                def describe(day, numbers, row):
                    return {"year": day.year, "parts": [sum(numbers), None], "shown": {"row": str(row)}}
                """));
    TableEnvironment tables = TableEnvironment.create(EnvironmentSettings.inStreamingMode());
    tables.createTemporaryFunction(
        "py_add", new PythonScalarFunction(pool, "add", DataTypes.DECIMAL(5, 2)));
    var about =
        DataTypes.ROW(
            DataTypes.FIELD("year", DataTypes.INT()),
            DataTypes.FIELD("parts", DataTypes.ARRAY(DataTypes.BIGINT())),
            DataTypes.FIELD("shown", DataTypes.MAP(DataTypes.STRING(), DataTypes.STRING())));
    tables.createTemporaryFunction(
        "py_describe", new PythonScalarFunction(pool, "describe", about));
    String query =
        """
        SELECT py_add(a, 0.25), py_describe(DATE '2024-02-29', ARRAY[1, 2], CAST(ROW(7) AS ROW<n INT>))
        FROM (VALUES (1.50), (CAST(NULL AS DECIMAL(3, 2)))) AS t(a)
        """;
    List<String> rows = new ArrayList<>();
    try (CloseableIterator<Row> found = tables.executeSql(query).collect()) {
      found.forEachRemaining(each -> rows.add(each.toString()));
    }
    String described = "+I[2024, [3, null], {row={'n': 7}}]]";
    assertThat(rows).containsExactlyInAnyOrder("+I[1.75, " + described, "+I[null, " + described);
  }
}
