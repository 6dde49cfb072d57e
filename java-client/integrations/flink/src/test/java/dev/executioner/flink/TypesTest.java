package dev.executioner.flink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.executioner.PoolSettings;
import dev.executioner.PoolSpec;
import dev.executioner.Snippet;
import dev.executioner.binding.PyName;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.api.common.functions.MapFunction;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.types.DataType;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.junit.jupiter.api.Test;

/** Flink's own types, to Python and back, on the mini-cluster. */
class TypesTest {
  private static final PoolSettings POOL =
      PoolSettings.of(
              Snippet.of(
                  """
                  def same(x): return x
                  def show(x): return repr(x)
                  def parse(text): return eval(text)
                  """))
          .spec(PoolSpec.of(1));

  private final StreamExecutionEnvironment env =
      StreamExecutionEnvironment.createLocalEnvironment(1);

  /** As a bean, it would have only its note. */
  public static final class Order {
    public int id;
    public List<Tuple2<String, Integer>> lines;
    private String note;

    public String getNote() {
      return note;
    }

    public void setNote(String note) {
      this.note = note;
    }
  }

  public record Ranked(@PyName("top_pair") Tuple2<String, Integer> pair, int count) {}

  private static DataStream<String> shown(DataStream<?> input) {
    return PythonMap.of(POOL, "show", String.class).apply(input);
  }

  private <R> DataStream<R> parsed(TypeInformation<R> type, String... texts) {
    return PythonMap.of(POOL, "parse", type).apply(env.fromData(texts));
  }

  @Test
  void rowsTuplesAndPojosArriveWholeAlsoWithinEachOther() throws Exception {
    Order order = new Order();
    order.id = 7;
    order.lines = List.of(Tuple2.of("tea", 2));
    order.setNote("soon");
    var inner = Types.ROW_NAMED(new String[] {"n"}, Types.INT);
    var outer = Types.ROW_NAMED(new String[] {"name", "inner"}, Types.STRING, inner);
    DataStream<String> all =
        shown(env.fromData(Tuple2.of("a", Tuple2.of(1, 2.5))))
            .union(
                shown(env.fromData(Row.of("b", 2))),
                shown(env.fromData(List.of(Row.of(null, Row.of(3))), outer)),
                shown(env.fromData(order)),
                shown(env.fromData(new Ranked(Tuple2.of("c", 4), 5))));
    assertThat(all.executeAndCollect(9))
        .containsExactlyInAnyOrder(
            "('a', (1, 2.5))",
            "('b', 2)",
            "{'name': None, 'inner': {'n': 3}}",
            "{'id': 7, 'lines': [('tea', 2)], 'note': 'soon'}",
            "{'count': 5, 'top_pair': ('c', 4)}");
  }

  @Test
  void rowsTuplesAndPojosAreResults() throws Exception {
    env.getConfig().enableObjectReuse();
    TypeInformation<Tuple2<String, Integer>> pair = Types.TUPLE(Types.STRING, Types.INT);
    var row =
        Types.ROW_NAMED(new String[] {"x", "pairs"}, Types.DOUBLE, Types.MAP(Types.INT, pair));
    DataStream<String> all =
        parsed(pair, "('a', 1)")
            .map(each -> each.f0 + (each.f1 + 1))
            .union(
                parsed(row, "{'pairs': {1: ['b', 2]}, 'x': None}", "(0.5, {})")
                    .map(each -> each.getField("x") + " " + each.getField(1)),
                parsed(Types.POJO(Order.class), "{'id': 7, 'lines': [('tea', 2)], 'note': None}")
                    .map(each -> each.id + " " + (each.lines.get(0).f1 + 1) + " " + each.getNote()),
                parsed(TypeInformation.of(Ranked.class), "{'count': 5, 'top_pair': ('c', 4)}")
                    .map(Ranked::toString),
                parsed(TypeInformation.of(Row.class), "{'k': 1}").map(Row::toString),
                parsed(Types.STRING, "None").map(each -> "text " + each));
    assertThat(all.executeAndCollect(9))
        .containsExactlyInAnyOrder(
            "a2",
            "null {1=(b,2)}",
            "0.5 {}",
            "7 3 null",
            "Ranked[pair=(c,4), count=5]",
            "+I{k=1}",
            "text null");
    assertThatThrownBy(() -> PythonMap.of(POOL, "parse", Tuple2.class))
        .hasMessageContaining("Types.TUPLE");
  }

  @Test
  void noneWhereFlinkHasNoNullNamesTheFunctionAndTheCause() {
    var doubles = PythonMap.of(POOL, "parse", Double.class).apply(env.fromData("None"));
    assertThatThrownBy(() -> doubles.executeAndCollect(1))
        .hasStackTraceContaining("function parse does not fit Double: it has None where Flink");
    var pairs = parsed(Types.TUPLE(Types.STRING, Types.LONG), "('a', None)");
    assertThatThrownBy(() -> pairs.executeAndCollect(1))
        .hasStackTraceContaining("in f1, it has None where Flink cannot hold a null Long");
  }

  @Test
  void aRetractionStaysOneOrIsRefused() throws Exception {
    List<Row> changes = List.of(Row.of(1), Row.ofKind(RowKind.DELETE, 1));
    var type = Types.ROW(Types.INT);
    assertThat(
            PythonMap.of(POOL, "same", type)
                .apply(env.fromData(changes, type))
                .executeAndCollect(3))
        .isEqualTo(changes);
    assertThatThrownBy(() -> shown(env.fromData(changes, type)).executeAndCollect(3))
        .hasStackTraceContaining("function show got a row of the kind DELETE");
  }

  private static final class Reusing implements MapFunction<Long, Tuple2<Long, Row>> {
    private static final long serialVersionUID = 1;
    private final Tuple2<Long, Row> only = Tuple2.of(0L, new Row(1));

    @Override
    public Tuple2<Long, Row> map(Long x) {
      only.f0 = x;
      only.f1.setField(0, -x);
      return only;
    }
  }

  /** The last batch is not full and has no timer due, so only the end of the input sends it. */
  @Test
  void aReusedElementCrossesAsItWasUpToTheEndOfABatchJob() throws Exception {
    env.setRuntimeMode(RuntimeExecutionMode.BATCH).getConfig().enableObjectReuse();
    var pairs =
        env.fromSequence(1, 25).map(new Reusing(), Types.TUPLE(Types.LONG, Types.ROW(Types.LONG)));
    var python = PythonMap.of(POOL, "show", String.class).batched(10, Duration.ofHours(1));
    assertThat(python.apply(pairs).executeAndCollect(99))
        .isEqualTo(
            LongStream.rangeClosed(1, 25).mapToObj(x -> "(%d, (%d,))".formatted(x, -x)).toList());
  }

  @Test
  void sqlRefusesAResultThatItsTypeCannotHold() {
    Map<String, DataType> misfits =
        Map.of("None", DataTypes.DOUBLE().notNull(), "1000", DataTypes.DECIMAL(5, 2));
    misfits.forEach(
        (text, type) -> {
          TableEnvironment tables = TableEnvironment.create(EnvironmentSettings.inStreamingMode());
          tables.createTemporaryFunction("py", new PythonScalarFunction(POOL, "parse", type));
          assertThatThrownBy(() -> tables.executeSql("SELECT py('" + text + "')").collect().next())
              .hasStackTraceContaining("function parse does not fit " + type)
              .hasStackTraceContaining(text);
        });
  }
}
