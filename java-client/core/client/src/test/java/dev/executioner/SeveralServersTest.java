package dev.executioner;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertThrows;

import dev.executioner.array.NdArray;
import dev.executioner.error.Execution;
import dev.executioner.error.InvalidRequestException;
import dev.executioner.error.LimitExceededException;
import dev.executioner.error.UnavailableException;
import dev.executioner.support.Await;
import dev.executioner.support.Load;
import dev.executioner.support.Server;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.DisabledOnOs;
import org.junit.jupiter.api.condition.OS;

class SeveralServersTest {
  private static final String NAME = "__import__('os').environ['SERVER']";
  private static final Snippet SETUP =
      Snippet.of(
          """
          import os, time
          def where(meet):
              meet()
              return os.environ["SERVER"]
          def twice(x, seconds):
              time.sleep(seconds)
              return x * 2
          """);

  private final List<Server> servers = new ArrayList<>();

  private String start(int count, String... flags) throws IOException {
    for (int each = 0; each < count; each++) {
      var all = Stream.concat(Stream.of("--environment=SERVER=" + each), Stream.of(flags));
      servers.add(new Server(all.toArray(String[]::new)));
    }
    return String.join(", ", servers.stream().map(Server::target).toList());
  }

  @AfterEach
  void stop() throws IOException {
    for (Server each : servers) {
      each.close();
    }
  }

  /** The server of each member. */
  private static List<String> places(Pool pool) {
    CyclicBarrier all = new CyclicBarrier(pool.size());
    Callback meet = args -> all.await(60, TimeUnit.SECONDS);
    List<CompletableFuture<Value>> calls =
        Stream.generate(() -> pool.function("where").callAsync(meet)).limit(pool.size()).toList();
    return calls.stream().map(each -> Await.result(each).asString()).sorted().toList();
  }

  @Test
  @DisabledOnOs(OS.WINDOWS)
  void aRollingRestartUnderLoadFailsNoCallAndLeavesThePoolSpread() throws IOException {
    try (Executioner py = Executioner.connect(start(3));
        Pool pool = py.openPool(SETUP, 3)) {
      assertThat(places(pool)).containsExactly("0", "1", "2");
      assertThat(py.whyMemoryIsNotShared()).contains("there are several servers");
      PyFunction twice = pool.function("twice");
      Runnable quick = () -> assertThat(twice.call(21, 0).asLong()).isEqualTo(42);
      NdArray large = NdArray.of(new float[100_000], 100_000);
      Runnable slow = () -> twice.call(large, 0.02).close();
      Runnable run = () -> assertThat(py.eval("6 * 7").asLong()).isEqualTo(42);
      try (Load load = new Load(quick, quick, quick, quick, quick, slow, run)) {
        for (Server each : servers) {
          load.awaitMore();
          each.process.destroy();
          Await.result(each.process.onExit());
          load.awaitMore();
          each.start();
        }
        load.close();
        assertThat(load.failures).isEmpty();
      }
      Await.until("it is spread again", () -> places(pool).equals(List.of("0", "1", "2")));
    }
  }

  @Test
  void aKillFailsOnlyCallsThatMayHaveStartedAndNoneRunsTwice() throws IOException {
    Set<Long> seen = ConcurrentHashMap.newKeySet();
    AtomicLong numbers = new AtomicLong();
    AtomicLong repeated = new AtomicLong();
    try (Executioner py = Executioner.connect(start(2));
        Pool pool = py.openPool(SETUP, 2)) {
      Runnable call =
          () -> {
            long number = numbers.incrementAndGet();
            Callback note = args -> seen.add(number) || repeated.incrementAndGet() > 0;
            pool.function("where").call(note);
          };
      try (Load load = new Load(call, call, call, call)) {
        load.awaitMore();
        servers.get(0).kill();
        load.awaitMore();
        load.close();
        assertThat(load.failures)
            .hasSizeLessThanOrEqualTo(4)
            .allMatch(each -> each.execution() != Execution.NOT_STARTED);
      }
      assertThat(repeated).hasValue(0);
      assertThat(places(pool)).containsExactly("1", "1");
    }
  }

  @Test
  void aRunPassesByAServerThatAnotherClientHasFilled() throws IOException {
    String targets = start(2, "--workers=1");
    for (int full = 0; full < 2; full++) {
      CountDownLatch release = new CountDownLatch(1);
      CompletableFuture<Void> started = new CompletableFuture<>();
      Callback hold = args -> started.complete(null) && release.await(60, TimeUnit.SECONDS);
      try (Executioner py = Executioner.connect(targets);
          Executioner other = Executioner.connect(servers.get(full).target())) {
        var held = other.runAsync(Snippet.of("hold()").input("hold", hold));
        Await.result(started);
        assertThat(py.eval(NAME).asString()).isEqualTo(Integer.toString(1 - full));
        assertThat(held).isNotDone();
        release.countDown();
        Await.result(held);
      }
    }
  }

  @Test
  void sessionsGoWhereThereIsRoomUntilThereIsNone() throws IOException {
    try (Executioner py = Executioner.connect(start(2, "--session-limit=1", "--client-share=1"));
        Executioner other = Executioner.connect(servers.get(0).target())) {
      other.openSession();
      assertThat(py.openSession().eval(NAME).asString()).isEqualTo("1");
      assertThrows(LimitExceededException.class, py::openSession);
      assertThrows(LimitExceededException.class, () -> py.openPool(SETUP, 1));
    }
  }

  @Test
  void aServerThatIsAwayAtFirstJoinsLaterButAMistakeIsAnError() throws IOException {
    String targets = start(2);
    servers.get(1).kill();
    try (Executioner py = Executioner.connect(targets);
        Pool pool = py.openPool(SETUP, 2)) {
      assertThat(places(pool)).containsExactly("0", "0");
      servers.get(1).start();
      Await.until("it is spread", () -> places(pool).equals(List.of("0", "1")));
    }
    assertThat(
            assertThrows(
                InvalidRequestException.class, () -> Executioner.connect(targets + ",a:99999")))
        .hasMessageContaining("'a:99999'");
    servers.forEach(Server::kill);
    var hasty = Executioner.builder().connectTimeout(Duration.ZERO);
    assertThat(assertThrows(UnavailableException.class, () -> hasty.connect(targets)))
        .hasMessageContainingAll(servers.get(0).target(), servers.get(1).target());
  }
}
