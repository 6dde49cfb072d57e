package dev.executioner.bench;

import dev.executioner.Executioner;
import dev.executioner.ExecutionerBuilder;
import dev.executioner.PoolSpec;
import dev.executioner.PyFunction;
import dev.executioner.Snippet;
import dev.executioner.Value;
import dev.executioner.bench.contenders.Python;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Supplier;

/** The string call, each time with one feature that must not make it slow. */
final class Variants {
  private Variants() {}

  static Workload open(String feature) {
    ExecutionerBuilder builder = Executioner.builder();
    if (feature.equals("listener")) {
      LongAdder ended = new LongAdder();
      builder.callListener(name -> ending -> ended.increment());
    }
    Executioner py = builder.start();
    Supplier<Value> call = call(py, feature);
    return new Workload(py, () -> Check.equal(Workload.SHOUTED, call.get().asString()));
  }

  private static Supplier<Value> call(Executioner py, String feature) {
    Snippet work = Snippet.of(Python.WORK);
    String text = Workload.TEXT;
    String name = feature.equals("nested") ? "shout_inner" : "shout";
    PyFunction shout =
        feature.equals("recycling")
            ? py.openPool(
                    work, PoolSpec.of(1).recycleAboveMemory(1L << 30).recycleAfterCalls(1L << 30))
                .function(name)
            : py.openSession(work).function(name);
    PyFunction changed =
        switch (feature) {
          case "keyword" -> shout.withKeyword("unused", 1);
          case "timeout" -> shout.withTimeout(Duration.ofSeconds(10));
          default -> shout;
        };
    return switch (feature) {
      case "none" -> () -> changed.call(text, null);
      case "nested" -> () -> changed.call(Map.of("texts", List.of(text)));
      case "async" -> () -> changed.callAsync(text).join();
      default -> () -> changed.call(text);
    };
  }
}
