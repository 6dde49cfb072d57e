package dev.executioner.spark;

import java.util.Iterator;
import org.apache.spark.api.java.function.FlatMapGroupsFunction;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoder;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;

/** Groups rows through Spark's typed API, which takes streaming datasets too. */
final class Groups {
  private Groups() {}

  /** Brings the rows of each group together. A column in front says which of them is the first. */
  static Dataset<Row> marked(Dataset<Row> input, Column[] keys) {
    StructType mark = new StructType().add("starts", DataTypes.BooleanType);
    FlatMapGroupsFunction<Row, Row, Row> function = (key, rows) -> new Marked(rows);
    return input
        .groupBy(keys)
        .as(encoder(input.select(keys).schema()), encoder(input.schema()))
        .flatMapGroups(function, encoder(Work.joined(mark, input.schema())));
  }

  /** With {@code java.time}. By default Spark uses {@code java.sql.Date}, which lacks some days. */
  private static Encoder<Row> encoder(StructType schema) {
    SQLConf settings = new SQLConf();
    settings.setConfString("spark.sql.datetime.java8API.enabled", "true");
    return SQLConf.withExistingConf(settings, () -> Encoders.row(schema));
  }

  private static final class Marked implements Iterator<Row> {
    private final Iterator<Row> group;
    private boolean isFirst = true;

    Marked(Iterator<Row> group) {
      this.group = group;
    }

    @Override
    public boolean hasNext() {
      return group.hasNext();
    }

    @Override
    public Row next() {
      Row row = group.next();
      Object[] values = new Object[row.size() + 1];
      values[0] = isFirst;
      isFirst = false;
      for (int index = 0; index < row.size(); index++) {
        values[index + 1] = row.get(index);
      }
      return RowFactory.create(values);
    }
  }
}
