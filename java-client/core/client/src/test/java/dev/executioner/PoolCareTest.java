package dev.executioner;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertThrows;

import dev.executioner.error.PythonException;
import dev.executioner.error.UnavailableException;
import dev.executioner.support.Await;
import dev.executioner.support.Server;
import dev.executioner.support.Way;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Pools that grow and shrink, and that check their members. */
class PoolCareTest {
  private static final Duration SOON = Duration.ofMillis(20);
  private static final String CODE =
      """
      import executioner, os, time, weakref
      def exists(name): return os.path.exists(os.path.join(folder, name))
      def meet(count):
          open(os.path.join(folder, f"in-{executioner.pool_index()}"), "w").close()
          while not all(exists(f"in-{index}") for index in range(count)): time.sleep(0.002)
          return os.getpid()
      def healthy(): return not exists("sick") and not exists(f"sick-{os.getpid()}")
      def slowly(items): return time.sleep(0.01) or items
      def ticks(): return map(slowly, range(5))
      class Tensor: pass
      def keeps_its_exception():
          global tensor
          local = Tensor()
          tensor = weakref.ref(local)
          try: 1 / 0
          except Exception as error: kept = error
          raise RuntimeError("out of memory") from kept
      if exists("broken"): raise RuntimeError("no model")
      while exists("slow"): time.sleep(0.002)
      setup_pid = os.getpid()
      """;

  private final Executioner py = Way.RING.client();
  @TempDir private Path folder;

  private Snippet setup() {
    return Snippet.of(CODE).input("folder", folder.toString());
  }

  private static PoolSpec quick(int least, int most) {
    return PoolSpec.between(least, most).growAfter(SOON).shrinkAfter(SOON.multipliedBy(5));
  }

  @Test
  void itGrowsWhileCallsWaitAndShrinksWhenTheyHaveEnded() {
    try (Pool pool = py.openPool(setup(), quick(1, 3))) {
      assertThat(pool.size()).isEqualTo(1);
      var calls =
          IntStream.range(0, 5).mapToObj(unused -> pool.function("meet").callAsync(3)).toList();
      List<Long> pids = calls.stream().map(each -> Await.result(each).asLong()).distinct().toList();
      assertThat(pids).hasSize(3);
      Await.until("two have ended", () -> pids.stream().filter(Await::isGone).count() == 2);
      assertThat(List.of(pool.size(), pool.ready(), (int) pool.restarts()))
          .containsExactly(1, 1, 0);
    }
  }

  @Test
  void growingWhileAMemberStillLeavesIsNoRestart() throws IOException {
    String lingers =
        """
        import atexit
        @atexit.register
        def linger():
            while exists("linger"): time.sleep(0.002)
        """;
    Path linger = Files.createFile(folder.resolve("linger"));
    Snippet setup = Snippet.of(CODE + lingers).input("folder", folder.toString());
    try (Pool pool = py.openPool(setup, quick(0, 1))) {
      Await.until("it has shrunk", () -> pool.size() == 0);
      var call = pool.function("healthy").callAsync();
      Await.until("it has grown", () -> pool.size() == 1 || call.isDone());
      Files.delete(linger);
      assertThat(Await.result(call).asBoolean()).isTrue();
      assertThat(pool.restarts()).isZero();
    }
  }

  /** No call of these waits for as long as {@code growAfter}. */
  @ParameterizedTest
  @ValueSource(strings = {"batches", "streams", "timeouts"})
  void itGrowsUnderEveryKindOfOverload(String kind) {
    PoolSpec spec = PoolSpec.between(1, 2).growAfter(Duration.ofMillis(300));
    try (Pool pool = py.openPool(setup(), spec)) {
      Runnable work =
          switch (kind) {
            case "batches" -> () -> pool.function("slowly").batched(2, SOON).call("a");
            case "streams" -> () -> pool.function("ticks").iterate().forEachRemaining(Value::close);
            default ->
                () ->
                    pool.function("slowly")
                        .withTimeout(SOON)
                        .callAsync(1)
                        .exceptionally(late -> null)
                        .join();
          };
      Callable<Object> caller =
          () -> {
            while (pool.ready() < 2) {
              work.run();
            }
            return null;
          };
      Stream.generate(() -> Await.onNewThread(caller)).limit(8).toList().forEach(Await::result);
      assertThat(pool.size()).isEqualTo(2);
    }
  }

  @Test
  void aPoolOfNoneIsHealthyAndItsCallsWaitPastTheQueuesTimeout() throws IOException {
    try (Server server = new Server("--queue-timeout", "0.2");
        Executioner hasty = Executioner.connect(server.target());
        Pool pool = hasty.openPool(setup(), quick(0, 1))) {
      Await.gone(pool.function("os.getpid").call().asLong());
      assertThat(List.of(pool.size(), pool.ready())).containsOnly(0);
      assertThat(pool.isHealthy()).isTrue();
      Path slow = Files.createFile(folder.resolve("slow"));
      var waking = pool.function("abs").callAsync(-1);
      var batched = pool.function("list").batched(4, SOON).callAsync("a");
      LockSupport.parkNanos(Duration.ofMillis(600).toNanos());
      assertThat(pool.isHealthy()).isTrue();
      Files.delete(slow);
      assertThat(Await.result(waking).asLong()).isEqualTo(1);
      assertThat(Await.result(batched).asString()).isEqualTo("a");
    }
  }

  @Test
  void aPoolThatCannotWakeIsNotHealthyUntilItCan() throws IOException {
    try (Pool pool = py.openPool(setup(), quick(0, 2))) {
      Await.until("it has shrunk", () -> pool.size() == 0);
      Path broken = Files.createFile(folder.resolve("broken"));
      assertThat(assertThrows(UnavailableException.class, pool.function("healthy")::call))
          .hasMessageContaining("no model");
      assertThat(pool.isHealthy()).isFalse();
      Files.delete(broken);
      Await.until("it is healthy again", pool::isHealthy);
    }
  }

  @Test
  @EnabledOnOs(OS.LINUX)
  void theLastMemberTakesItsOriginAlong() {
    try (Pool pool = py.openPool(setup(), quick(0, 2).setUpOnce())) {
      long origin = pool.function("setup_pid.__int__").call().asLong();
      Await.gone(origin);
      assertThat(pool.function("setup_pid.__int__").call().asLong()).isNotEqualTo(origin);
    }
  }

  @Test
  void anOpenStreamKeepsItsMember() {
    try (Pool pool = py.openPool(setup(), quick(0, 1));
        PyIterator items = pool.function("range").iterate(2)) {
      LockSupport.parkNanos(SOON.multipliedBy(15).toNanos());
      assertThat(pool.ready()).isEqualTo(1);
      assertThat(items.stream()).hasSize(2);
      Await.until("it has shrunk", () -> pool.size() == 0);
    }
  }

  @Test
  void noCallFailsHoweverOftenItChangesOrReloads() {
    PoolSpec restless =
        PoolSpec.between(0, 3).growAfter(Duration.ofMillis(1)).shrinkAfter(Duration.ofMillis(1));
    try (Pool pool = py.openPool(setup(), restless)) {
      var callers =
          IntStream.range(0, 4)
              .mapToObj(seed -> Await.onNewThread(() -> callAtRandom(pool, new Random(seed))))
              .toList();
      pool.reload();
      pool.reload();
      assertThat(callers).extracting(Await::result).containsOnly(40);
      Await.until("it has shrunk", () -> pool.size() == 0);
    }
  }

  private static int callAtRandom(Pool pool, Random random) {
    int right = 0;
    for (int index = 0; index < 40; index++) {
      right += pool.function("time.sleep").call(random.nextDouble(0.01)).isNone() ? 1 : 0;
      LockSupport.parkNanos(random.nextInt(8) == 0 ? 150_000_000 : 0);
    }
    return right;
  }

  @Test
  void aMemberThatFailsItsCheckIsReplacedAndReadinessFollows() throws IOException {
    try (Pool pool = py.openPool(setup(), PoolSpec.of(1).healthCheck("healthy", SOON))) {
      long first = pool.function("os.getpid").call().asLong();
      Files.createFile(folder.resolve("sick-" + first));
      Await.gone(first);
      assertThat(pool.function("os.getpid").call().asLong()).isNotEqualTo(first);

      Path sick = Files.createFile(folder.resolve("sick"));
      Await.until("no member is ready", () -> pool.ready() == 0);
      assertThat(assertThrows(UnavailableException.class, pool.function("os.getpid")::call))
          .hasMessageContaining("the health check healthy returned False");
      assertThat(pool.isHealthy()).isFalse();
      Files.delete(sick);
      Await.until("it is healthy again", pool::isHealthy);
    }
  }

  @Test
  void aMisspeltCheckFailsTheOpening() {
    PoolSpec spec = PoolSpec.of(1).healthCheck("helthy", SOON);
    assertThat(assertThrows(PythonException.class, () -> py.openPool(setup(), spec)))
        .hasMessageContaining("helthy");
  }

  @Test
  void aFailedCallKeepsNothingAliveThroughItsTraceback() {
    try (Session session = py.openSession(setup())) {
      session.eval("import gc; gc.disable()");
      assertThrows(PythonException.class, session.function("keeps_its_exception")::call);
      assertThat(session.eval("tensor() is None").asBoolean()).isTrue();
    }
  }
}
