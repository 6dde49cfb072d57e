package dev.executioner;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTimeoutPreemptively;

import dev.executioner.array.DType;
import dev.executioner.array.NdArray;
import dev.executioner.error.CancelledException;
import dev.executioner.error.DeadlineExceededException;
import dev.executioner.error.Execution;
import dev.executioner.error.ExecutionerException;
import dev.executioner.error.LimitExceededException;
import dev.executioner.support.Await;
import dev.executioner.support.Server;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

/** No caller is held by a server that answers nothing, and all goes on when that is back. */
@EnabledOnOs(OS.LINUX)
class WaitsTest {
  private static final int MEBIBYTE = 1 << 20;
  private static final Duration SHORT = Duration.ofMillis(200);
  private static final Snippet SETUP =
      Snippet.of(
          """
          seen = []
          def note(*arrays):
              seen.append([int(each.sum()) for each in arrays])
          """);

  private static Server server;
  private Executioner py;
  private Session session;

  @BeforeAll
  static void start() throws IOException {
    server = new Server("--shm-limit=64M", "--client-share=1");
  }

  @AfterAll
  static void stop() throws IOException {
    server.close();
  }

  @BeforeEach
  void connect() {
    py = Executioner.connect(server.target());
    session = py.openSession(SETUP);
  }

  @AfterEach
  void close() {
    server.signal("CONT");
    py.close();
  }

  private static NdArray ones(int size) {
    byte[] content = new byte[size];
    Arrays.fill(content, (byte) 1);
    return NdArray.of(content, size);
  }

  private static <T extends ExecutionerException> T failure(Class<T> type, Callable<?> work) {
    return Await.failure(Await.onNewThread(work), type);
  }

  /** It fits only if no other segment is still held. */
  private void assertNoSegmentIsHeld() {
    Await.until(
        "all shared memory can be had",
        () -> {
          try {
            py.allocate(DType.INT8, 63 * MEBIBYTE).close();
            return true;
          } catch (LimitExceededException e) {
            return false;
          }
        });
  }

  @Test
  void aCallThatNeedsANewSegmentHeedsItsTimeout() {
    server.signal("STOP");
    NdArray array = ones(4 * MEBIBYTE);
    Snippet script = Snippet.of("note(x)").input("x", array).timeout(SHORT);
    PyFunction note = session.function("note").withTimeout(SHORT);
    List<Callable<?>> calls =
        List.of(
            () -> note.call(array, array),
            () -> session.run(script),
            () -> py.run(script),
            () -> py.openSession(script));
    for (Callable<?> each : calls) {
      assertThat(failure(DeadlineExceededException.class, each).execution())
          .isEqualTo(Execution.NOT_STARTED);
    }
    assertThat(Await.failure(note.callAsync(array), DeadlineExceededException.class).execution())
        .isEqualTo(Execution.NOT_STARTED);

    server.signal("CONT");
    assertThat(session.eval("len(seen)").asLong()).isZero();
    assertNoSegmentIsHeld();
  }

  @Test
  void anInterruptEndsTheWaitForANewSegment() {
    server.signal("STOP");
    List<Callable<?>> waits =
        List.of(
            () -> session.function("note").call(ones(4 * MEBIBYTE)),
            () -> py.allocate(DType.INT8, 4 * MEBIBYTE));
    for (Callable<?> wait : waits) {
      CompletableFuture<Thread> caller = new CompletableFuture<>();
      var outcome =
          Await.onNewThread(
              () -> {
                caller.complete(Thread.currentThread());
                var error = assertThrows(CancelledException.class, wait::call);
                return List.of(error.execution(), Thread.currentThread().isInterrupted());
              });
      Thread thread = Await.result(caller);
      Await.until("it waits", () -> thread.getState() == Thread.State.TIMED_WAITING);
      thread.interrupt();
      assertThat(Await.result(outcome)).isEqualTo(List.of(Execution.NOT_STARTED, true));
    }
    server.signal("CONT");
    assertNoSegmentIsHeld();
  }

  @Test
  void asyncCallsReturnAtOnceAndKeepTheirArgumentsAndTheirOrder() {
    PyFunction note = session.function("note");
    byte[] large = new byte[2 * MEBIBYTE];
    byte[] small = new byte[20_001];
    server.signal("STOP");
    List<CompletableFuture<Value>> calls = new ArrayList<>();
    List<List<Integer>> expected = new ArrayList<>();
    for (byte value = 1; value <= 6; value++) {
      Arrays.fill(large, value);
      Arrays.fill(small, value);
      Object[] arrays =
          Stream.of(small, small, large, small, small)
              .map(each -> NdArray.of(each, each.length))
              .toArray();
      var call = assertTimeoutPreemptively(Duration.ofSeconds(30), () -> note.callAsync(arrays));
      if (value == 1 || value == 4) {
        call.cancel(true);
        continue;
      }
      calls.addAll(List.of(call, note.callAsync()));
      int sum = value * small.length;
      expected.addAll(List.of(List.of(sum, sum, value * large.length, sum, sum), List.of()));
    }
    server.signal("CONT");
    calls.forEach(Await::result);
    assertThat(session.eval("str(seen)").asString()).isEqualTo(expected.toString());
    assertNoSegmentIsHeld();
  }

  @Test
  void aPoolsAsyncCallsBringTheirOwnArraysWhicheverMemberTakesThem() {
    PyFunction sum = py.openPool(SETUP, 2).function("numpy:sum");
    var sums =
        IntStream.range(0, 100).mapToObj(n -> sum.callAsync(ones(20_000 + 999 * n))).toList();
    for (int n = 0; n < sums.size(); n++) {
      assertThat(Await.result(sums.get(n)).asLong()).isEqualTo(20_000 + 999 * n);
    }
    assertNoSegmentIsHeld();
  }

  @Test
  void anAsyncCallThatGetsNoSegmentFailsAlone() {
    PyFunction note = session.function("note");
    var tooLarge = note.callAsync(ones(2 * MEBIBYTE), ones(65 * MEBIBYTE));
    var next = note.callAsync(ones(MEBIBYTE));
    var error = Await.failure(tooLarge, LimitExceededException.class);
    assertThat(error).hasMessageContaining("--shm-limit");
    assertThat(error.execution()).isEqualTo(Execution.NOT_STARTED);
    Await.result(next);
    assertThat(session.eval("str(seen)").asString()).isEqualTo("[[" + MEBIBYTE + "]]");
    assertNoSegmentIsHeld();
  }

  @Test
  void openingHeedsTheTimeoutOfTheSetup() {
    Pool pool = py.openPool(SETUP, 1);
    server.signal("STOP");
    Snippet setup = SETUP.timeout(SHORT);
    failure(DeadlineExceededException.class, () -> py.openSession(setup));
    failure(DeadlineExceededException.class, () -> py.openPool(setup, 2));
    failure(DeadlineExceededException.class, () -> py.openPool(setup, PoolSpec.of(2).setUpOnce()));
    failure(
        DeadlineExceededException.class,
        () -> {
          pool.reload(setup);
          return null;
        });
    server.signal("CONT");
    assertThat(pool.function("len").call("abc").asLong()).isEqualTo(3);
  }

  @Test
  void aSessionGoesOnWhileTheListenerOfAStoppedCallIsStillBlocked() {
    CompletableFuture<Void> blocked = new CompletableFuture<>();
    CompletableFuture<Void> released = new CompletableFuture<>();
    Listener stuck =
        new Listener() {
          @Override
          public void stdout(String line) {
            blocked.complete(null);
            released.join();
          }
        };
    String code = "import time\nseen.append(7)\nprint('x', flush=True)\ntime.sleep(600)";
    try {
      var call = session.runAsync(Snippet.of(code).listener(stuck).timeout(Duration.ofSeconds(1)));
      Await.result(blocked);
      Await.failure(call, DeadlineExceededException.class);
      assertThat(session.eval("seen[0]").asLong()).isEqualTo(7);
    } finally {
      released.complete(null);
    }
  }
}
