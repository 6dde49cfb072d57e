package dev.executioner.internal.memory;

import java.util.List;

/** The server, as far as the pool is concerned. It is waited for until it answers or is lost. */
public interface SegmentSource {
  /** The id of a new segment, which can then be mapped. */
  long create(long size);

  void free(List<Long> ids);

  /** Asks idle sessions to collect their garbage, which may be all that holds a segment. */
  void collect();
}
