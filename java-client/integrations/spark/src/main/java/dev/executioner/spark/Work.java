package dev.executioner.spark;

import dev.executioner.PoolSettings;
import java.io.Serializable;
import java.lang.reflect.Method;
import java.time.Duration;
import java.time.ZoneId;
import java.util.Arrays;
import java.util.Comparator;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.ArrowUtils;

/** What each task is to do. {@code sent} describes the leading columns; the timeout may be null. */
record Work(
    PoolSettings pool,
    String function,
    Form form,
    int keys,
    StructType sent,
    StructType result,
    SessionZone zone,
    int batchRows,
    Duration timeout,
    boolean keepsNaN)
    implements Serializable {
  /** Versions of Spark add switches to it. We want only the first, which refuses repeated names. */
  private static final Method TO_ARROW =
      Arrays.stream(ArrowUtils.class.getMethods())
          .filter(method -> method.getName().equals("toArrowSchema"))
          .max(Comparator.comparingInt(Method::getParameterCount))
          .orElseThrow();

  enum Form {
    ARROW,
    PANDAS,
    /** A value for each row, which is appended to it. */
    COLUMNS,
    /** The rows begin with the mark of a group's start, and with {@code keys} columns of keys. */
    GROUPS
  }

  /** The schema of the rows that come out. */
  StructType output(StructType input) {
    return form == Form.COLUMNS ? joined(input, result) : result;
  }

  static StructType joined(StructType left, StructType right) {
    return new StructType(
        Stream.of(left, right)
            .flatMap(each -> Arrays.stream(each.fields()))
            .toArray(StructField[]::new));
  }

  Schema arrowSchema(StructType schema) {
    ZoneId id = zone.get();
    // Arrow knows neither "Z" nor "GMT+01:00".
    boolean isFixed = id.getRules().isFixedOffset();
    String name = isFixed ? id.normalized().getId().replace("Z", "UTC") : id.getId();
    Object[] arguments = new Object[TO_ARROW.getParameterCount()];
    Arrays.fill(arguments, false);
    System.arraycopy(new Object[] {schema, name, true}, 0, arguments, 0, 3);
    try {
      return (Schema) TO_ARROW.invoke(null, arguments);
    } catch (ReflectiveOperationException e) {
      throw new IllegalArgumentException(
          "Arrow cannot carry " + schema.toDDL() + ": " + e.getCause(), e);
    }
  }
}
