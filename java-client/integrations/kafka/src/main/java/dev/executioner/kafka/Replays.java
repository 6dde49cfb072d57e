package dev.executioner.kafka;

import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import org.apache.kafka.streams.processor.TaskId;

/**
 * Notices that a stream thread keeps doing the same work. Kafka takes many records between two
 * commits, so calls that each keep the {@link TimeLimit} can pass it together. Kafka then closes
 * the thread's tasks and starts them again at the same records, without end and without an error.
 *
 * <p>Each stream thread has its own.
 */
final class Replays {
  private static final int MOST_TRIES = 2;

  private record Start(String place, long busyNanos, int tries) {}

  private final Map<TaskId, Start> starts = new HashMap<>();
  private long busyNanos;

  void onCall(long nanos) {
    busyNanos += nanos;
  }

  /**
   * Notes the first record of a task, and says whether it has been tried too often. A try counts if
   * calls took at least half of the limit, since a rebalance or a lost broker also starts it again.
   */
  boolean isEndless(TaskId task, String place, Duration limit) {
    Start last = starts.get(task);
    boolean wasInVain =
        last != null
            && last.place.equals(place)
            && busyNanos - last.busyNanos >= limit.toNanos() / 2;
    int tries = wasInVain ? last.tries + 1 : 1;
    starts.put(task, new Start(place, busyNanos, tries));
    return tries > MOST_TRIES;
  }
}
