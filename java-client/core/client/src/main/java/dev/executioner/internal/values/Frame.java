package dev.executioner.internal.values;

import com.google.common.collect.Lists;
import dev.executioner.Table;
import dev.executioner.Value;
import dev.executioner.Value.Kind;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.IntStream;

/** The content of a value of the kind TABLE: an Arrow table, or plain columns in its place. */
final class Frame {
  /** Columns of one length. */
  record Columns(List<String> names, List<List<Node>> cells, int rows) {}

  /** Null if the columns are plain. */
  final Table table;

  /** Else the dict that docs/protocol.md describes. */
  final Node parts;

  /** Of a series' values; -1 for a frame. */
  final int seriesColumn;

  private volatile Columns columns;

  Frame(Table table, int seriesColumn) {
    this.table = table;
    this.seriesColumn = seriesColumn;
    parts = null;
  }

  /** Nothing in the parts is trusted. */
  Frame(Node parts) {
    record Parts(
        List<String> names,
        List<Value> columns,
        Optional<Integer> labels,
        boolean series,
        String problem) {}
    Parts read = (Parts) ToJava.convert(parts, Parts.class);
    if (read.names() == null
        || read.columns() == null
        || read.names().contains(null)
        || read.names().size() != read.columns().size()
        || (read.series() && read.names().isEmpty())
        || read.columns().stream().anyMatch(each -> each.kind() != Kind.LIST)
        || read.columns().stream().map(each -> each.asList().size()).distinct().count() > 1) {
      throw Decoder.bad("a frame needs a name for each column, and columns of one length");
    }
    List<List<Node>> cells = new ArrayList<>();
    for (Value column : read.columns()) {
      List<Node> items = ((Node.Items) ((Node) column).content).items();
      cells.add(Lists.transform(items, cell -> cell.isNone() ? Node.MISSING : cell));
    }
    this.parts = parts;
    table = null;
    seriesColumn = read.series() ? cells.size() - 1 : -1;
    columns =
        new Columns(
            distinctLabels(read.names(), read.labels().orElse(0)),
            cells,
            cells.isEmpty() ? 0 : cells.get(0).size());
  }

  /** As in an Arrow table, an index that has the name of a column counts as unnamed. */
  private static List<String> distinctLabels(List<String> names, int labels) {
    return IntStream.range(0, names.size())
        .mapToObj(
            at ->
                at < labels && names.lastIndexOf(names.get(at)) > at
                    ? "__index_level_" + at + "__"
                    : names.get(at))
        .toList();
  }

  /** With a column for each key that any of the dicts has. */
  static Frame ofRecords(List<Node> records) {
    Budget budget = new Budget();
    Map<Node, Collector> columns = new LinkedHashMap<>();
    for (int row = 0; row < records.size(); row++) {
      try {
        Node.Entries record = records.get(row).entries("a record or a map");
        for (int index = 0; index < record.keys().size(); index++) {
          Node name = record.keys().get(index);
          if (name.kind != Kind.STR) {
            throw new Refusal("a column's name must be text, not " + name);
          }
          Collector column =
              columns.computeIfAbsent(name, unused -> new Collector(records.size(), budget));
          fill(column, row).add(record.values().get(index));
        }
      } catch (Refusal refusal) {
        throw refusal.within(row);
      }
    }
    Map<String, Object> parts = new LinkedHashMap<>();
    parts.put("names", columns.keySet().stream().toList());
    parts.put(
        "columns",
        columns.values().stream().map(each -> list(fill(each, records.size()).list())).toList());
    parts.put("series", false);
    parts.put("problem", "Value.frame() makes none");
    return new Frame(FromJava.node(parts));
  }

  private static Collector fill(Collector column, int size) {
    while (column.size() < size) {
      column.add(Node.NONE);
    }
    return column;
  }

  Table table() {
    if (table == null) {
      throw new Refusal(
          "it is no Arrow table, and reads only as lists and maps, because "
              + parts.asMap().get("problem"));
    }
    return table;
  }

  boolean isSeries() {
    return seriesColumn >= 0;
  }

  boolean isSeriesWithLabels() {
    return isSeries() && columns().cells().size() > 1;
  }

  /** A frame's rows as dicts, or a series' values. */
  Node asList() {
    Columns all = columns();
    return list(
        isSeries() ? all.cells().get(seriesColumn) : new Rows(names(), all.cells(), all.rows()));
  }

  /** A frame's columns by name, or a series' values by label. */
  Node asDict() {
    Columns all = columns();
    if (!isSeries()) {
      List<Node> lists = all.cells().stream().map(Frame::list).toList();
      return new Node(Kind.DICT, new Node.Entries(names(), lists));
    }
    List<List<Node>> levels = new ArrayList<>(all.cells());
    List<Node> values = levels.remove(seriesColumn);
    List<Node> labels = IntStream.range(0, all.rows()).mapToObj(row -> label(levels, row)).toList();
    return new Node(Kind.DICT, new Node.Entries(labels, values));
  }

  /** A series' values as a vector of int64, bool or float64. */
  Node asVector() {
    Node values = asList();
    List<Kind> kinds = values.asList().stream().map(Value::kind).distinct().toList();
    Class<?> type =
        kinds.equals(List.of(Kind.INT))
            ? long[].class
            : kinds.equals(List.of(Kind.BOOL)) ? boolean[].class : double[].class;
    return FromJava.node(ToJava.convert(values, type));
  }

  private static Node label(List<List<Node>> levels, int row) {
    List<Node> parts = levels.stream().map(level -> level.get(row)).toList();
    return switch (parts.size()) {
      case 0 -> new Node(Kind.INT, (long) row);
      case 1 -> parts.get(0);
      default -> new Node(Kind.TUPLE, new Node.Items(parts, List.of()));
    };
  }

  /** An index without a name gets the one that pandas' reset_index() gives it. */
  private List<Node> names() {
    List<String> names = columns().names();
    boolean hasLevels = names.contains("__index_level_1__") || names.contains("index");
    List<Node> nodes = new ArrayList<>();
    for (String name : names) {
      String plain = name.replaceFirst("^__index_(level_\\d+)__$", "$1");
      plain = name.equals("__index_level_0__") && !hasLevels ? "index" : plain;
      nodes.add(new Node(Kind.STR, names.contains(plain) ? name : plain));
    }
    return nodes;
  }

  private Columns columns() {
    if (columns == null) {
      Columns read = ArrowStream.read(table.ipc());
      if (seriesColumn >= read.cells().size()) {
        throw Decoder.bad("a series lacks its column");
      }
      columns = read;
    }
    return columns;
  }

  private static Node list(List<Node> items) {
    return new Node(Kind.LIST, new Node.Items(items, List.of()));
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Frame frame
        && table == frame.table
        && Objects.equals(parts, frame.parts);
  }

  @Override
  public int hashCode() {
    return Objects.hash(table, parts);
  }

  @Override
  public String toString() {
    return table != null ? table.toString() : "a table of " + columns.rows() + " rows";
  }
}
