package dev.executioner.internal.values;

import dev.executioner.Value.Kind;
import dev.executioner.internal.proto.Values;
import dev.executioner.internal.proto.Values.DateTime;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.OffsetTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.time.temporal.ChronoField;
import java.time.temporal.ChronoUnit;
import java.time.temporal.Temporal;

/**
 * Between java.time and Python's dates and times, which have four-digit years. Nanoseconds are cut
 * off.
 */
final class Times {
  private static final LocalDateTime EPOCH = LocalDateTime.of(1970, 1, 1, 0, 0);

  private Times() {}

  /** Null if the object is no date or time that Python has. */
  static Node fromJava(Object value) {
    if (value instanceof LocalDate date) {
      checkYear(date.getYear());
      return new Node(Kind.DATE, date);
    } else if (value instanceof Duration duration) {
      return new Node(Kind.TIMEDELTA, duration.truncatedTo(ChronoUnit.MICROS));
    } else if (value instanceof LocalDateTime local) {
      return new Node(Kind.DATETIME, local(local).build());
    } else if (value instanceof Instant instant) {
      checkYear(1970 + instant.getEpochSecond() / (366 * 86400));
      return fromJava(instant.atZone(ZoneOffset.UTC));
    } else if (value instanceof OffsetDateTime offset) {
      return fromJava(offset.toZonedDateTime());
    } else if (value instanceof ZonedDateTime zoned) {
      DateTime.Builder message =
          local(zoned.toLocalDateTime()).setOffsetSeconds(zoned.getOffset().getTotalSeconds());
      String zone = zoned.getZone().getId();
      // Java also has zones such as "UTC+01:00", which are only an offset.
      if (zone.contains("/") || !zoned.getZone().getRules().isFixedOffset()) {
        message.setZone(zone).setFold(!zoned.equals(zoned.withEarlierOffsetAtOverlap()));
      }
      return new Node(Kind.DATETIME, message.build());
    }
    return null;
  }

  /** A LocalDateTime if it is naive, a ZonedDateTime if it names a zone, else an OffsetDateTime. */
  static Temporal toJava(Node node) {
    DateTime message = (DateTime) node.content;
    LocalDateTime local = EPOCH.plus(message.getLocalMicroseconds(), ChronoUnit.MICROS);
    if (!message.hasOffsetSeconds()) {
      return local;
    }
    try {
      OffsetDateTime offset = local.atOffset(ZoneOffset.ofTotalSeconds(message.getOffsetSeconds()));
      return message.getZone().isEmpty()
          ? offset
          : offset.atZoneSameInstant(ZoneId.of(message.getZone()));
    } catch (DateTimeException e) {
      throw new Refusal("Java cannot hold this datetime: " + e.getMessage());
    }
  }

  /** Null if a datetime is not of that type. */
  static Object toJava(Node node, Class<?> type) {
    Temporal time = toJava(node);
    if (type.isInstance(time)) {
      return time;
    } else if (type == LocalDate.class) {
      throw new Refusal(
          "it is a datetime, and a LocalDate would lose its time of day; return its date(), or a"
              + " column's .dt.date");
    } else if (time instanceof LocalDateTime || type == LocalDateTime.class) {
      throw new Refusal(
          "the datetime has "
              + (time instanceof LocalDateTime ? "no" : "a")
              + " time zone, so it is no "
              + type.getSimpleName());
    } else if (type == Instant.class) {
      return Instant.from(time);
    } else if (type == OffsetDateTime.class) {
      return OffsetDateTime.from(time);
    }
    return type == ZonedDateTime.class ? ZonedDateTime.from(time) : null;
  }

  /** For a LocalTime or an OffsetTime. */
  static Values.TimeOfDay message(Temporal time) {
    var message =
        Values.TimeOfDay.newBuilder().setMicroseconds(time.getLong(ChronoField.MICRO_OF_DAY));
    return (time instanceof OffsetTime zoned
            ? message.setOffsetSeconds(zoned.getOffset().getTotalSeconds())
            : message)
        .build();
  }

  static Temporal timeOfDay(Values.TimeOfDay message) {
    LocalTime time = LocalTime.MIDNIGHT.with(ChronoField.MICRO_OF_DAY, message.getMicroseconds());
    return message.hasOffsetSeconds()
        ? time.atOffset(ZoneOffset.ofTotalSeconds(message.getOffsetSeconds()))
        : time;
  }

  static String describe(Node node) {
    try {
      return toJava(node).toString();
    } catch (Refusal refusal) {
      return "datetime";
    }
  }

  private static DateTime.Builder local(LocalDateTime local) {
    checkYear(local.getYear());
    return DateTime.newBuilder()
        .setLocalMicroseconds(
            ChronoUnit.MICROS.between(EPOCH, local.truncatedTo(ChronoUnit.MICROS)));
  }

  private static void checkYear(long year) {
    if (year < 1 || year > 9999) {
      throw new Refusal("Python's dates have years from 1 to 9999, not " + year);
    }
  }
}
