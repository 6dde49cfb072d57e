package dev.executioner.internal.api;

import com.google.protobuf.ByteString;
import dev.executioner.PoolSpec;
import dev.executioner.Snippet;
import dev.executioner.internal.proto.Service.Folder;
import dev.executioner.internal.proto.Service.Open;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** What the members of a pool run between two reloads: a setup, and the user's modules. */
final class PoolVersion {
  final Snippet setup;
  final Opening opening;
  private final List<Open> requests = new ArrayList<>();
  private final Map<String, ByteString> sources = new HashMap<>();

  /** {@code code} is empty unless it is to replace what the server was sent. */
  PoolVersion(Host pool, Snippet setup, PoolSpec spec, List<Folder> code) {
    this.setup = setup;
    opening = new Opening(pool);
    for (int index = 0; index < spec.size(); index++) {
      requests.add(
          Scripts.opening(setup, spec.environment(index))
              .setSession(true)
              .setPoolSize(spec.size())
              .setPoolIndex(index)
              .setReportMemory(spec.recycleAboveMemory() != Long.MAX_VALUE)
              .setPinsSources(true)
              .addAllCode(code)
              .build());
    }
  }

  synchronized Open.Builder request(int index) {
    return requests.get(index).toBuilder().putAllSources(sources);
  }

  /** False if a member has read a file after it had changed, and must be made again. */
  synchronized boolean adopt(Map<String, ByteString> reported) {
    boolean agrees =
        reported.entrySet().stream()
            .allMatch(
                each ->
                    each.getValue().equals(sources.getOrDefault(each.getKey(), each.getValue())));
    if (agrees && !opening.reply().isDone()) {
      sources.putAll(reported);
    }
    return agrees;
  }
}
