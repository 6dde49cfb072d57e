package dev.executioner.kafka;

import java.time.Duration;
import java.util.Map;
import org.apache.kafka.streams.StreamsConfig;

/**
 * How long a stream thread can be busy before Kafka throws its work away and has it done again.
 *
 * @param setting the name to raise it by, with the prefix that the application has used
 */
record TimeLimit(String setting, Duration time) {
  /** The shorter of the limit between polls and, if there are transactions, of their timeout. */
  static TimeLimit of(Map<String, Object> settings) {
    TimeLimit poll =
        find(settings, "max.poll.interval.ms", 300_000, "main.consumer.", "consumer.", "");
    if (!hasTransactions(settings)) {
      return poll;
    }
    TimeLimit transaction = find(settings, "transaction.timeout.ms", 10_000, "producer.", "");
    return transaction.time.compareTo(poll.time) <= 0 ? transaction : poll;
  }

  static boolean hasTransactions(Map<String, Object> settings) {
    return String.valueOf(settings.get(StreamsConfig.PROCESSING_GUARANTEE_CONFIG))
        .startsWith("exactly_once");
  }

  /** The prefixes are in Kafka's order of precedence, and the default is that of Kafka Streams. */
  private static TimeLimit find(
      Map<String, Object> settings, String name, long defaultMillis, String... prefixes) {
    for (String prefix : prefixes) {
      Object millis = settings.get(prefix + name);
      if (millis != null) {
        return new TimeLimit(
            prefix + name, Duration.ofMillis(Long.parseLong(millis.toString().strip())));
      }
    }
    return new TimeLimit(name, Duration.ofMillis(defaultMillis));
  }

  @Override
  public String toString() {
    return "Kafka's " + setting + " of " + time.toMillis() + " ms";
  }
}
