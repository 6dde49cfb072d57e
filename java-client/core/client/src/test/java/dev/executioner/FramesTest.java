package dev.executioner;

import static java.lang.Double.NaN;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.entry;

import com.google.common.reflect.TypeToken;
import dev.executioner.array.DType;
import dev.executioner.array.NdArray;
import dev.executioner.error.ConversionException;
import dev.executioner.error.ExecutionerException;
import dev.executioner.support.Way;
import java.lang.reflect.Type;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZonedDateTime;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.UUID;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Frames and series as plain values. This module has no Arrow on its classpath. */
class FramesTest {
  private static final String SETUP =
      """
      import datetime as dt, decimal, uuid, numpy as np, pandas as pd
      def same(x): return x
      def sales(): return pd.DataFrame(
          {"city": ["Lyon", None], "unit_price": [1.5, np.nan], "count": pd.array([2, None], "Int64")})
      def totals(): return pd.Series({"a": 1.5, "b": None})
      def described(frame): return [type(frame).__name__, frame.to_csv(lineterminator=chr(10)), *map(str, frame.dtypes[1:])]
      """;

  record Sale(String city, double unitPrice, Optional<Integer> count) {}

  interface Reports {
    List<Sale> sales();

    Map<String, Double> totals();
  }

  private static Session withArrow;
  private static Session streamed;

  /** As on a server that has no pyarrow: importing it fails. */
  private static Session withoutArrow;

  @BeforeAll
  static void open() {
    withArrow = Way.RING.client().openSession(Snippet.of(SETUP + "import pyarrow as pa"));
    streamed = Way.CHUNKS.client().openSession(Snippet.of(SETUP));
    withoutArrow =
        Way.RING
            .client()
            .openSession(Snippet.of("import sys\nsys.modules['pyarrow'] = None\n" + SETUP));
  }

  @AfterAll
  static void close() {
    sessions().forEach(Session::close);
  }

  static List<Session> sessions() {
    return List.of(withArrow, streamed, withoutArrow);
  }

  @SuppressWarnings("unchecked")
  private static List<Map<String, Object>> rows(Value frame) {
    try (frame) {
      return frame.as(List.class);
    }
  }

  @ParameterizedTest(autoCloseArguments = false)
  @MethodSource("sessions")
  void aFrameReadsAsRecordsWithNullForWhatIsMissing(Session session) {
    List<Sale> sales =
        List.of(new Sale("Lyon", 1.5, Optional.of(2)), new Sale(null, NaN, Optional.empty()));
    assertThat(session.bind(Reports.class).sales()).isEqualTo(sales);
    assertThat(session.eval("sales()").as(Sale[].class)).containsExactlyElementsOf(sales);
    assertThat(rows(session.eval("sales()")).get(1))
        .containsExactly(entry("city", null), entry("unit_price", null), entry("count", null));
    assertThat(session.eval("sales()").asList().get(0).asMap().get("count").asLong()).isEqualTo(2);
    assertThat(session.eval("sales()").asMap().get("city").as(String[].class))
        .containsExactly("Lyon", null);
    assertThat(rows(session.eval("sales()[:0]"))).isEmpty();
    assertThat(rows(session.eval("sales().groupby('city').sum()")))
        .containsExactly(Map.of("city", "Lyon", "unit_price", 1.5, "count", 2L));
    assertThat(rows(session.eval("pd.DataFrame({'n': [1]}, ['x'])")))
        .containsExactly(Map.of("index", "x", "n", 1L));
    assertThat(rows(session.eval("pd.DataFrame({'n': range(50000)}).query('n % 7 == 3')")))
        .isEqualTo(
            IntStream.range(0, 50000)
                .filter(n -> n % 7 == 3)
                .mapToObj(n -> Map.of("n", (long) n, "index", (long) n))
                .toList());
  }

  @ParameterizedTest(autoCloseArguments = false)
  @MethodSource("sessions")
  void integerLabelsAreKeptAsTheLastColumn(Session session) {
    Value statuses = session.eval("pd.DataFrame.from_dict({404: [3], 500: [1]}, orient='index')");
    assertThat(statuses.asMap().keySet()).containsExactly("0", "index");
    assertThat(statuses.asMap().get("index").as(int[].class)).containsExactly(404, 500);
    assertThat(session.function("described").call(statuses).as(String[].class))
        .containsExactly("DataFrame", ",0\n404,3\n500,1\n");
    assertThat(session.eval("sales()[1:]").as(Sale[].class))
        .containsExactly(new Sale(null, NaN, Optional.empty()));
  }

  @ParameterizedTest(autoCloseArguments = false)
  @MethodSource("sessions")
  void dtypesReadAsNamesByColumn(Session session) {
    assertThat(session.eval("sales().dtypes[1:]").as((Type) Map.class))
        .isEqualTo(Map.of("unit_price", "float64", "count", "Int64"));
  }

  @ParameterizedTest(autoCloseArguments = false)
  @MethodSource("sessions")
  void eachCellOfAMixedColumnKeepsItsValueOrIsNamed(Session session) {
    String days = "pd.Series([dt.date(2024, 1, 1), dt.datetime(2024, 1, 1, 5)])";
    assertThat(session.eval(days).as(Object[].class))
        .containsExactly(LocalDate.of(2024, 1, 1), LocalDateTime.of(2024, 1, 1, 5, 0));
    assertThatThrownBy(() -> session.eval("pd.DataFrame({'a': [1], 'odd': [object()]})"))
        .hasMessageStartingWith("result[\"odd\"][0]: a value of type object cannot cross")
        .hasMessageNotContaining("pyarrow");
  }

  @ParameterizedTest(autoCloseArguments = false)
  @MethodSource("sessions")
  void aSeriesGoesBackAsASeries(Session session) {
    Value counts = session.eval("pd.Series({404: 3}, name=7)");
    Snippet code = Snippet.of("[int(counts[404]), counts.name]").input("counts", counts);
    assertThat(session.eval(code).as(int[].class)).containsExactly(3, 7);
  }

  @ParameterizedTest(autoCloseArguments = false)
  @MethodSource("sessions")
  void aSeriesReadsAsAnArrayOrByItsLabels(Session session) {
    assertThat(session.bind(Reports.class).totals())
        .containsExactly(entry("a", 1.5), entry("b", null));
    Value totals = session.eval("totals()");
    assertThat(Arrays.toString(totals.as(double[].class))).isEqualTo("[1.5, NaN]");
    assertThat(totals.as(Double[].class)).containsExactly(1.5, null);
    Value counts = session.eval("pd.Series({404: 3, 500: 1})");
    assertThat(counts.as((Type) Map.class)).isEqualTo(Map.of(404L, 3L, 500L, 1L));
    assertThat(counts.as(int[].class)).containsExactly(3, 1);
    assertThat(counts.asArray().toLongArray()).containsExactly(3, 1);
    assertThat(session.eval("pd.Series(['x', 'y'])").as((Type) Map.class))
        .isEqualTo(Map.of(0L, "x", 1L, "y"));
    assertThat(session.eval("pd.Series({('a', 1): True})").as((Type) Map.class))
        .isEqualTo(Map.of(List.of("a", 1L), true));
    assertThat(session.eval("sales().columns").as(String[].class))
        .containsExactly("city", "unit_price", "count");
    assertThat(session.eval("sales().iloc[0]").as(Sale.class))
        .isEqualTo(new Sale("Lyon", 1.5, Optional.of(2)));
    assertThatThrownBy(() -> session.eval("sales()['count']").as(long[].class))
        .isInstanceOf(ConversionException.class)
        .hasMessage("value[1]: it is None, not long");
  }

  @ParameterizedTest(autoCloseArguments = false)
  @MethodSource("sessions")
  void recordsArriveAsAFrame(Session session) {
    PyFunction described = session.function("described");
    record Row(String name, Long id, Boolean ok) {}
    Value frame =
        Value.frame(List.of(new Row("a", (1L << 62) + 1, null), new Row(null, null, true)));
    assertThat(described.call(frame).as(String[].class))
        .containsExactly(
            "DataFrame", ",name,id,ok\n0,a,4611686018427387905,\n1,,,True\n", "Int64", "boolean");
    assertThat(
            described
                .call(Value.frame(List.of(Map.of("a", 1), Map.of("b", 2.5))))
                .as(String[].class))
        .containsExactly("DataFrame", ",a,b\n0,1,\n1,,2.5\n", "float64");
    assertThat(session.function("len").call(Value.frame(List.of())).asLong()).isZero();
    Value back = session.eval("pd.DataFrame({'n': [1]}, pd.Index(['x'], name='key'))");
    assertThat(described.call(back).as(String[].class))
        .containsExactly("DataFrame", "key,n\nx,1\n");
    assertThatThrownBy(() -> Value.frame(List.of(Map.of("a", 1), 5)))
        .hasMessage("records[1]: it is of type int, not a record or a map");
  }

  @ParameterizedTest(autoCloseArguments = false)
  @MethodSource("sessions")
  void anIndexWithTheNameOfAColumnIsCalledIndex(Session session) {
    assertThat(rows(session.eval("sales().groupby('city').agg({'city': 'count'})")))
        .containsExactly(Map.of("index", "Lyon", "city", 1L));
  }

  @Test
  void aSeriesThatIsReadAsAnObjectKeepsItsLabels() {
    assertThat(withoutArrow.eval("pd.Series({'a': 2})").as(Object.class))
        .isEqualTo(Map.of("a", 2L));
    assertThat(withoutArrow.eval("pd.Series([2])").as(Object.class)).isEqualTo(List.of(2L));
  }

  @Test
  void aFrameThatArrowCouldNotCarrySaysWhyItIsNoTable() {
    assertThatThrownBy(() -> withoutArrow.eval("sales()").asTable())
        .isInstanceOf(ConversionException.class)
        .hasMessageContaining("a table needs pyarrow");
    Value mixed = withArrow.eval("pd.DataFrame({'mixed': [1, 'a']})");
    assertThatThrownBy(() -> mixed.as(Table.class)).hasMessageContaining("column mixed");
    assertThat(rows(mixed)).containsExactly(Map.of("mixed", 1L), Map.of("mixed", "a"));
    assertThat(withArrow.eval("sales()").as(Object.class)).isInstanceOf(Table.class);
  }

  @Test
  void eachOfArrowsTypesGivesItsValue() {
    UUID id = UUID.fromString("12345678-1234-5678-1234-567812345678");
    Object[][] cases = {
      {"-5", "pa.int8()", -5L},
      {"200", "pa.uint8()", 200L},
      {"2**32 - 1", "pa.uint32()", 4294967295L},
      {"2**64 - 1", "pa.uint64()", new BigInteger("18446744073709551615")},
      {"np.float16(-1.5)", "pa.float16()", -1.5},
      {"np.float16(2**-24)", "pa.float16()", Math.scalb(1.0, -24)},
      {"0.25", "pa.float32()", 0.25},
      {"True", "None", true},
      {"None", "None", null},
      {"'é'", "pa.large_string()", "é"},
      {"'é'", "pa.string_view()", "é"},
      {"'é'", "pa.dictionary(pa.int8(), pa.string())", "é"},
      {"b'ab'", "None", new byte[] {97, 98}},
      {"b'ab'", "pa.binary(2)", new byte[] {97, 98}},
      {"uuid.UUID('" + id + "').bytes", "pa.uuid()", id},
      {"decimal.Decimal('-1.50')", "None", new BigDecimal("-1.50")},
      {"decimal.Decimal('1.5')", "pa.decimal256(50, 1)", new BigDecimal("1.5")},
      {"dt.date(1500, 1, 2)", "None", LocalDate.of(1500, 1, 2)},
      {"dt.date(1960, 1, 2)", "pa.date64()", LocalDate.of(1960, 1, 2)},
      {"dt.time(1, 2, 3)", "pa.time32('s')", LocalTime.of(1, 2, 3)},
      {"dt.time(1, 2, 3, 4)", "pa.time64('ns')", LocalTime.of(1, 2, 3, 4000)},
      {"dt.timedelta(seconds=-1.5)", "pa.duration('ms')", Duration.ofMillis(-1500)},
      {"dt.datetime(1960, 1, 2, 3, 4)", "pa.timestamp('ns')", LocalDateTime.of(1960, 1, 2, 3, 4)},
      {
        "0",
        "pa.timestamp('s', 'Asia/Tokyo')",
        ZonedDateTime.parse("1970-01-01T09:00+09:00[Asia/Tokyo]")
      },
      {"[1, None]", "pa.large_list(pa.int32())", Arrays.asList(1L, null)},
      {"[1, 2]", "pa.list_(pa.int32(), 2)", List.of(1L, 2L)},
      {"[{'a': 'x', 'b': [1.5]}]", "None", List.of(Map.of("a", "x", "b", List.of(1.5)))},
      {"[(1, 'x')]", "pa.map_(pa.int8(), pa.string())", Map.of(1L, "x")},
    };
    for (Object[] each : cases) {
      String code = "pa.table({'x': pa.array([None, %s] * 20, %s), 'after': range(40)})[1:]";
      List<Map<String, Object>> rows = rows(withArrow.eval(code.formatted(each[0], each[1])));
      assertThat(rows.get(38).get("x")).as("%s", each[1]).isEqualTo(each[2]);
      assertThat(rows.get(37)).containsExactly(entry("x", null), entry("after", 38L));
    }
    assertThat(withArrow.eval("import polars\npolars.Series([1, None])").as(Long[].class))
        .containsExactly(1L, null);
  }

  @Test
  void aTensorKeepsItsShape() {
    String tensors = "pa.FixedShapeTensorArray.from_numpy_ndarray(np.ones(%s))";
    assertThat(withArrow.eval(tensors.formatted("(1, 2)")).as(double[][].class)[0])
        .containsExactly(1, 1);
    assertThatThrownBy(() -> withArrow.eval(tensors.formatted("(1, 2, 2)")).asList())
        .hasMessageContaining("would lose the shape");
    assertThatThrownBy(() -> withoutArrow.eval("pd.Series(pd.to_datetime([1]))"))
        .hasMessageContaining("could cross in an Arrow table, but a table needs pyarrow");
  }

  @Test
  void whatWouldBeLostIsRefusedWithItsPlace() {
    assertThatThrownBy(
            () -> withArrow.eval("pd.DataFrame({'at': pd.to_datetime([0, 1])})").asList())
        .hasMessageStartingWith("value[\"at\"][1]: it has nanoseconds");
    assertThatThrownBy(() -> withArrow.eval("pd.Series([1, 2], ['a', 'a'])").asMap())
        .hasMessageContaining("would be lost");
    assertThatThrownBy(() -> rows(withArrow.eval("pa.table([[1], ['a']], names=['v', 'v'])")))
        .hasMessageStartingWith("value[0][\"v\"]");
    assertThatThrownBy(
            () -> withArrow.eval("sales()").as(new TypeToken<List<String>>() {}.getType()))
        .hasMessage("value[0]: it is of type dict, not String");
  }

  @Test
  void aDamagedTableGivesValuesOrATypedError() {
    String code =
        "pa.table({'a': [[{'b': 'text'}], None], 'c': pa.array(['x', 'y']).dictionary_encode(),"
            + " 'd': [dt.datetime(2024, 1, 1), None], 'e': [decimal.Decimal(1), None]})";
    byte[] whole = withArrow.eval(code).asTable().ipc().toByteArray();
    Random random = new Random(1);
    int refused = 0;
    for (int round = 0; round < 5000; round++) {
      byte[] bytes = whole.clone();
      bytes[random.nextInt(bytes.length)] = (byte) random.nextInt();
      try {
        Value.of(Table.of(NdArray.of(DType.UINT8, ByteBuffer.wrap(bytes), bytes.length))).asList();
      } catch (ExecutionerException e) {
        refused++;
      }
    }
    assertThat(refused).isBetween(500, 4500);
  }
}
