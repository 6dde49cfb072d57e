package dev.executioner.arrow;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.executioner.Executioner;
import dev.executioner.Session;
import dev.executioner.Snippet;
import dev.executioner.Table;
import dev.executioner.Value;
import dev.executioner.array.DType;
import dev.executioner.array.NdArray;
import dev.executioner.error.ConversionException;
import dev.executioner.error.LimitExceededException;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.DateTimeException;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VarCharVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.types.pojo.Field;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Tag("adapters")
class ArrowTest {
  private static final Snippet SETUP = Snippet.fromResource(ArrowTest.class, "tables.py");
  private static Executioner py;
  private static Session session;

  private final BufferAllocator allocator = new RootAllocator(1 << 30);

  @BeforeAll
  static void start() {
    py = Executioner.start();
    session = py.openSession(SETUP);
  }

  @AfterAll
  static void stop() {
    py.close();
  }

  /** Throws if anything has leaked. */
  @AfterEach
  void closeAllocator() {
    allocator.close();
  }

  private ArrowTable read(String code) {
    return ArrowTables.read(session.eval(code), allocator);
  }

  private ArrowTable read(byte[] ipc) {
    return ArrowTables.read(table(ipc), allocator);
  }

  private static Table table(byte[] ipc) {
    return Table.of(NdArray.of(DType.UINT8, ByteBuffer.wrap(ipc), ipc.length));
  }

  private static List<String> names(ArrowTable table) {
    return table.root().getSchema().getFields().stream().map(Field::getName).toList();
  }

  private static String cells(ArrowTable table, String column) {
    FieldVector vector = table.root().getVector(column);
    return IntStream.range(0, vector.getValueCount())
        .mapToObj(vector::getObject)
        .toList()
        .toString();
  }

  private VectorSchemaRoot numbered(int rows) {
    BigIntVector ids = new BigIntVector("id", allocator);
    VarCharVector labels = new VarCharVector("label", allocator);
    for (int row = 0; row < rows; row++) {
      ids.setSafe(row, row);
      if (row % 3 > 0) {
        labels.setSafe(row, ("row " + row).getBytes(UTF_8));
      }
    }
    VectorSchemaRoot root = VectorSchemaRoot.of(ids, labels);
    root.setRowCount(rows);
    return root;
  }

  @Test
  void everyKindOfColumnSurvivesBothWaysAndPandas() {
    try (ArrowTable table = read("TABLE")) {
      assertThat(cells(table, "big"))
          .isEqualTo("[9223372036854775807, null, -9223372036854775808]");
      assertThat(cells(table, "text")).isEqualTo("[é😀\0, null, ]");
      assertThat(table.root().getVector("price").getObject(0))
          .isEqualTo(new BigDecimal("-12345678901234567890.12"));
      assertThat(table.root().getVector("zoned").getField().getType())
          .asString()
          .contains("Europe/Berlin");
      assertThat(cells(table, "lists"))
          .isEqualTo("[[[4611686018427387905,null],[]], null, [null]]");
      long id = table.root().getVector("category").getField().getDictionary().getId();
      assertThat(table.dictionaries().lookup(id).getVector()).asString().isEqualTo("[low, high]");
      assertThat(table.root().getSchema().getCustomMetadata()).containsEntry("origin", "test");
      assertThat(session.function("differences").call(table).asList()).isEmpty();

      Table frame = ArrowTables.toTable(table.root(), table.dictionaries()).asPandas();
      assertThat(session.function("is_frame").call(frame).asBoolean()).isTrue();
      try (ArrowTable back = ArrowTables.read(session.function("same").call(frame), allocator)) {
        session.set("back", back);
        // A frame has no notion of fixed-width bytes.
        assertThat(
                session
                    .eval(
                        "differences(back.set_column(6, 'fixed',"
                            + " back['fixed'].cast(pa.binary(2))))")
                    .asList())
            .isEmpty();
      }
      assertThatThrownBy(() -> session.function("same").call(List.of(table.root())))
          .isInstanceOf(ConversionException.class)
          .hasMessageContainingAll("arguments[0][0]", "'category' needs its dictionary");
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "TABLE.slice(0, 0)",
        "TABLE.slice(1)",
        "pa.concat_tables([TABLE, TABLE.slice(2)])",
        "pa.table({})",
        "TABLE.schema.empty_table()"
      })
  void slicesChunksAndEmptyTablesSurvive(String code) {
    try (ArrowTable table = read(code)) {
      session.set("back", table);
      assertThat(session.eval("differences(back, " + code + ")").asList()).isEmpty();
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aLargeTableIsNotCopiedInPythonAndKeepsItsValues(boolean sharesMemory) {
    try (Executioner own = Executioner.builder().sharedMemory(sharesMemory).start();
        Session keeping = own.openSession(SETUP);
        VectorSchemaRoot root = numbered(300_000)) {
      keeping.set("kept", root);
      assertThat(keeping.eval("lies_in_shared_memory(kept)").asBoolean()).isEqualTo(sharesMemory);
      for (int round = 0; round < 5; round++) {
        keeping.function("len").call((Object) new long[900_000]);
      }
      try (ArrowTable back = ArrowTables.read(keeping.get("kept"), allocator)) {
        assertThat(back.root().equals(root)).isTrue();
      }
      try (BufferAllocator small = allocator.newChildAllocator("small", 0, 1000)) {
        assertThatThrownBy(() -> ArrowTables.read(keeping.get("kept"), small))
            .isInstanceOf(LimitExceededException.class);
      }
    }
  }

  @Test
  void framesAndSeriesComeBackAsTablesWithTheirLabels() {
    String frame =
        "pd.DataFrame({'k': ['a', 'b', 'a'], 'n': pd.array([1, pd.NA, 3]), 't': [pd.NaT,"
            + " pd.Timestamp(0), pd.NaT]})";
    try (ArrowTable plain = read(frame + ".iloc[[2, 1]]");
        ArrowTable grouped = read(frame + ".groupby('k').n.sum()");
        ArrowTable counted = read("pd.DataFrame({'x': [5]}).rename_axis('row')");
        ArrowTable unnamed = read("pd.Series([1.5, None], index=['p', 'q'])");
        ArrowTable polars =
            read(
                "pl.DataFrame({'s': ['a', None], 'l': [['x'], []], 'c': pl.Series(['u', 'v'],"
                    + " dtype=pl.Categorical)})");
        ArrowTable series = read("pl.Series('z', [1, None])");
        ArrowTable views =
            read(
                "pa.table({'v': pa.array(['a long text, outside the view'], pa.string_view())})")) {
      assertThat(names(plain)).containsExactly("k", "n", "t", "__index_level_0__");
      assertThat(cells(plain, "__index_level_0__")).isEqualTo("[2, 1]");
      assertThat(plain.root().getVector("k")).isInstanceOf(VarCharVector.class);
      assertThat(cells(plain, "n") + cells(plain, "t"))
          .isEqualTo("[3, null][null, 1970-01-01T00:00]");
      assertThat(names(grouped)).containsExactly("k", "n");
      assertThat(cells(grouped, "k") + cells(grouped, "n")).isEqualTo("[a, b][4, 0]");
      assertThat(names(counted)).containsExactly("row", "x");
      assertThat(cells(unnamed, "__index_level_0__") + cells(unnamed, "value"))
          .isEqualTo("[p, q][1.5, null]");
      assertThat(polars.root().getVector("s")).isInstanceOf(VarCharVector.class);
      assertThat(cells(polars, "s") + cells(polars, "l")).isEqualTo("[a, null][[\"x\"], []]");
      assertThat(cells(series, "z")).isEqualTo("[1, null]");
      assertThat(cells(views, "v")).isEqualTo("[a long text, outside the view]");
    }
    Value indexed = session.eval(frame + ".set_index('k')");
    session.set("again", indexed);
    assertThat(session.eval("again.equals(" + frame + ".set_index('k'))").asBoolean()).isTrue();
  }

  @Test
  void aCorruptTableIsATypedErrorOnBothSides() {
    byte[] good = session.eval("stream(pa.table({'s': ['abcdefg', 'hijklmnopq']}))").asBytes();
    byte[] offsets =
        ByteBuffer.allocate(12)
            .order(ByteOrder.LITTLE_ENDIAN)
            .putInt(0)
            .putInt(7)
            .putInt(17)
            .array();
    int at =
        IntStream.range(0, good.length - 12)
            .filter(i -> Arrays.equals(good, i, i + 12, offsets, 0, 12))
            .findFirst()
            .orElseThrow();
    for (int[] change : new int[][] {{0, -100_000}, {4, 100_000}, {4, -1}, {8, 1 << 30}}) {
      byte[] bad = good.clone();
      ByteBuffer.wrap(bad).order(ByteOrder.LITTLE_ENDIAN).putInt(at + change[0], change[1]);
      assertThatThrownBy(() -> read(bad))
          .isInstanceOf(ConversionException.class)
          .hasMessageContainingAll("'s'", "offset");
      assertThatThrownBy(() -> session.function("len").call(table(bad)))
          .isInstanceOf(ConversionException.class)
          .hasMessageContaining("corrupt");
    }
    assertThatThrownBy(
            () ->
                read(
                    "pa.table({'d': pa.DictionaryArray.from_arrays(pa.array([0, 2], 'int8'), ['a'],"
                        + " safe=False)})"))
        .isInstanceOf(ConversionException.class)
        .hasMessageContaining("outside its dictionary");
    assertThatThrownBy(
            () ->
                read(
                    "pa.table({'u': pa.UnionArray.from_sparse(pa.array([0], 'int8'),"
                        + " [pa.array([1])])})"))
        .isInstanceOf(ConversionException.class)
        .hasMessageContaining("'u' is a union");
    for (int length = 0; length < good.length; length++) {
      byte[] cut = Arrays.copyOf(good, length);
      assertThatThrownBy(() -> read(cut)).isInstanceOf(ConversionException.class);
    }
  }

  /** Arrow's bounds checks are on here, so a read that would crash without them throws. */
  @Test
  void aMutatedTableIsRefusedOrCanBeReadWhole() {
    byte[] good = session.eval("stream(TABLE.drop_columns(['clock', 'nanos', 'span']))").asBytes();
    Random random = new Random(Long.parseLong(System.getenv().getOrDefault("FUZZ_SEED", "1")));
    int rounds = Integer.parseInt(System.getenv().getOrDefault("FUZZ_ROUNDS", "10000"));
    int refused = 0;
    for (int round = 0; round < rounds; round++) {
      byte[] bad = good.clone();
      for (int changes = 1 + random.nextInt(3); changes > 0; changes--) {
        bad[random.nextInt(bad.length)] =
            (byte) (random.nextBoolean() ? random.nextInt(20) : random.nextInt());
      }
      try (ArrowTable table = read(bad)) {
        table.root().getFieldVectors().forEach(ArrowTest::readWhole);
      } catch (ConversionException | LimitExceededException e) {
        refused++;
      }
      assertThat(allocator.getAllocatedMemory()).as("round %d", round).isZero();
    }
    assertThat(refused).isBetween(rounds / 10, rounds * 9 / 10);
  }

  private static void readWhole(FieldVector column) {
    for (int row = 0; row < column.getValueCount(); row++) {
      try {
        var unused = column.getObject(row);
      } catch (DateTimeException | ArithmeticException outOfRange) {
        // Its bytes were there.
      }
    }
  }
}
