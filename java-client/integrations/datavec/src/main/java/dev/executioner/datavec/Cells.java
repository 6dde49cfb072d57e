package dev.executioner.datavec;

import dev.executioner.Value;
import dev.executioner.error.ConversionException;
import dev.executioner.error.Execution;
import dev.executioner.error.ExecutionerException.Context;
import dev.executioner.nd4j.Nd4jArrays;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import org.datavec.api.transform.ColumnType;
import org.datavec.api.transform.metadata.ColumnMetaData;
import org.datavec.api.transform.metadata.NDArrayMetaData;
import org.datavec.api.writable.BooleanWritable;
import org.datavec.api.writable.BytesWritable;
import org.datavec.api.writable.DoubleWritable;
import org.datavec.api.writable.FloatWritable;
import org.datavec.api.writable.IntWritable;
import org.datavec.api.writable.LongWritable;
import org.datavec.api.writable.NDArrayWritable;
import org.datavec.api.writable.NullWritable;
import org.datavec.api.writable.Text;
import org.datavec.api.writable.Writable;

/** One value of a row, by the type that its column declares. A file's reader gives them as text. */
final class Cells {
  private Cells() {}

  static Object toPython(Writable cell, ColumnMetaData column) {
    ColumnType type = column.getColumnType();
    boolean isText = type == ColumnType.String || type == ColumnType.Categorical;
    if (cell == null
        || cell instanceof NullWritable
        || (!isText && cell instanceof Text && cell.toString().isBlank())) {
      return null;
    }
    try {
      return switch (type) {
        case String, Categorical -> cell.toString();
        case Integer, Long -> whole(cell);
        case Double -> cell.toDouble();
        case Float -> cell.toFloat();
        case Boolean -> truth(cell.toString().strip());
        case Time -> Instant.ofEpochMilli(whole(cell));
        case Bytes -> ((BytesWritable) cell).getContent();
        case NDArray -> Nd4jArrays.toNdArray(((NDArrayWritable) cell).get());
      };
    } catch (ArithmeticException
        | ClassCastException
        | IllegalArgumentException
        | UnsupportedOperationException e) {
      throw refusal(column, "it has " + brief(cell), Execution.NOT_STARTED, e);
    }
  }

  static Writable fromPython(Value value, ColumnMetaData column) {
    if (value.isNone()) {
      return NullWritable.INSTANCE;
    }
    Writable cell;
    try {
      cell =
          switch (column.getColumnType()) {
            case String, Categorical -> new Text(value.asString());
            case Integer -> new IntWritable(value.as(int.class));
            case Long -> new LongWritable(value.asLong());
            case Double -> new DoubleWritable(value.asDouble());
            case Float -> new FloatWritable(rounded(value.asDouble()));
            case Boolean -> new BooleanWritable(value.asBoolean());
            case Time -> new LongWritable(millis(value));
            case Bytes -> new BytesWritable(value.asBytes());
            case NDArray -> new NDArrayWritable(Nd4jArrays.toINDArray(value.asArray()));
          };
    } catch (ConversionException | IllegalArgumentException e) {
      throw refusal(column, e.getMessage().replaceFirst("^value: ", ""), Execution.STARTED, e);
    }
    if (!hasDeclaredRank(cell, column) || !column.isValid(cell)) {
      Object came = cell instanceof NDArrayWritable ? value : brief(cell);
      throw refusal(column, "Python gave " + came, Execution.STARTED, null);
    }
    return cell;
  }

  static ConversionException refusal(
      ColumnMetaData column, String problem, Execution execution, Throwable cause) {
    String message = "the column '%s' is declared as %s, but %s";
    ConversionException error =
        new ConversionException(
            message.formatted(column.getName(), column, problem), Context.of(execution));
    error.initCause(cause);
    return error;
  }

  /** DataVec does not check it where a dimension is left open. */
  private static boolean hasDeclaredRank(Writable cell, ColumnMetaData column) {
    return !(column instanceof NDArrayMetaData array)
        || ((NDArrayWritable) cell).get().rank() == array.getShape().length;
  }

  /** {@code toLong()} would drop a fraction. */
  private static long whole(Writable cell) {
    return new BigDecimal(cell.toString().strip()).longValueExact();
  }

  private static boolean truth(String text) {
    if (!text.matches("(?i)true|false|0|1")) {
      throw new IllegalArgumentException("not a boolean");
    }
    return text.equalsIgnoreCase("true") || text.equals("1");
  }

  private static float rounded(double number) {
    if (Float.isInfinite((float) number) && Double.isFinite(number)) {
      throw new IllegalArgumentException(number + " is too large for it");
    }
    return (float) number;
  }

  private static long millis(Value value) {
    if (value.kind() == Value.Kind.INT) {
      return value.asLong();
    }
    Instant time = value.as(Instant.class);
    if (!time.truncatedTo(ChronoUnit.MILLIS).equals(time)) {
      throw new IllegalArgumentException(time + " is finer than its milliseconds");
    }
    return time.toEpochMilli();
  }

  private static String brief(Writable cell) {
    String text = cell.toString();
    boolean isLong = text.codePointCount(0, text.length()) > 80;
    return "'" + (isLong ? text.substring(0, text.offsetByCodePoints(0, 80)) + "..." : text) + "'";
  }
}
