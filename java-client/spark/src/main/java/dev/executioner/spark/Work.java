package dev.executioner.spark;

import dev.executioner.PoolSettings;
import java.io.Serializable;
import java.time.Duration;
import java.time.ZoneId;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.ArrowUtils;

/** What each task is to do. {@code sent} describes the leading columns; the timeout may be null. */
record Work(
    PoolSettings pool,
    String function,
    Form form,
    StructType sent,
    StructType result,
    String zone,
    int batchRows,
    Duration timeout)
    implements Serializable {
  enum Form {
    ARROW,
    PANDAS,
    /** A value for each row, which is appended to it. */
    COLUMNS
  }

  Schema arrowSchema(StructType schema) {
    ZoneId id = ZoneId.of(zone, ZoneId.SHORT_IDS);
    // Arrow knows neither "Z" nor "GMT+01:00".
    boolean isFixed = id.getRules().isFixedOffset();
    String name = isFixed ? id.normalized().getId().replace("Z", "UTC") : id.getId();
    return ArrowUtils.toArrowSchema(schema, name, true, false);
  }
}
