package dev.executioner.internal.rpc;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * The sizes of the segments that each piece of code needed for its last results. Lending such
 * spares with the call saves Python from asking, which would be a round trip.
 */
final class Forecasts {
  private static final int CODES = 256;
  static final int SEGMENTS = 16;

  private final Map<Object, List<Long>> sizes = new LinkedHashMap<>(16, 0.75f, true);

  synchronized List<Long> of(Object code) {
    return sizes.isEmpty() ? List.of() : sizes.getOrDefault(code, List.of());
  }

  /**
   * @param lent the spares that went with the call
   * @param asked those that Python had to ask for
   * @param used those that the results lie in
   */
  synchronized void learn(Object code, List<Long> lent, List<Long> asked, List<Long> used) {
    if (asked.isEmpty() && used.isEmpty()) {
      if (!lent.isEmpty()) {
        sizes.remove(code);
      }
      return;
    }
    List<Long> next = new ArrayList<>(asked);
    lent.stream().filter(size -> asked.contains(size) || used.contains(size)).forEach(next::add);
    sizes.put(code, List.copyOf(next.subList(0, Math.min(SEGMENTS, next.size()))));
    if (sizes.size() > CODES) {
      sizes.remove(sizes.keySet().iterator().next());
    }
  }
}
