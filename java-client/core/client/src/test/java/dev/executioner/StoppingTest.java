package dev.executioner;

import static org.assertj.core.api.Assertions.*;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertThrows;

import dev.executioner.array.DType;
import dev.executioner.array.SharedArray;
import dev.executioner.error.CancelledException;
import dev.executioner.error.ConversionException;
import dev.executioner.error.DeadlineExceededException;
import dev.executioner.error.Execution;
import dev.executioner.error.ExecutionerException;
import dev.executioner.error.LimitExceededException;
import dev.executioner.error.SessionLostException;
import dev.executioner.error.UnavailableException;
import dev.executioner.support.Await;
import dev.executioner.support.BothWays;
import dev.executioner.support.Code;
import dev.executioner.support.Lines;
import dev.executioner.support.Proxy;
import dev.executioner.support.Server;
import dev.executioner.support.Way;
import dev.executioner.support.Ways;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

@ExtendWith(Ways.class)
class StoppingTest {
  private static final String SETUP =
      """
      import os, signal, time
      signal.signal(signal.SIGINT, signal.SIG_IGN)
      stopped = 0
      def spin():
          global stopped
          try:
              print("started")
              while True: pass
          finally:
              stopped += 1
      """;

  private final Way way;
  private final Session session;
  private final Lines lines = new Lines();
  private final PyFunction spin;

  StoppingTest(Way way) {
    this.way = way;
    session = way.client().openSession();
    session.run(Snippet.of(SETUP));
    spin = session.function("spin").withListener(lines);
  }

  @AfterEach
  void close() {
    session.close();
  }

  @Test
  void anInterruptThatPythonSleepsThroughIsRepeated() {
    String missesTheFirstSignal =
        """
        import signal, time
        from executioner.data.status import INTERRUPT
        def wait():
            ours = signal.signal(INTERRUPT, lambda *_: signal.signal(INTERRUPT, ours))
            time.sleep(600)
        """;
    try (Session own = way.client().openSession(Snippet.of(missesTheFirstSignal))) {
      PyFunction wait = own.function("wait").withTimeout(Duration.ofMillis(300));
      assertThrows(DeadlineExceededException.class, wait::call);
      assertThat(own.eval("'kept'").asString()).isEqualTo("kept");
    }
  }

  @Test
  void aTimeoutInterruptsTheCodeAndKeepsTheSession() {
    var error =
        assertThrows(
            DeadlineExceededException.class, () -> spin.withTimeout(Duration.ofMillis(300)).call());
    assertThat(List.of(error.execution(), error.stdout()))
        .containsExactly(Execution.STARTED, "started\n");
    assertThrows(
        DeadlineExceededException.class,
        () -> session.function("time.sleep").withTimeout(Duration.ofMillis(50)).call(600));
    assertThat(session.get("stopped").asLong()).isEqualTo(1);
  }

  @Test
  void cancellingTimingOutOrInterruptingStopsPython() {
    CompletableFuture<Value> cancelled = spin.callAsync();
    lines.next();
    cancelled.cancel(false);

    CompletableFuture<Value> timedOut = spin.callAsync();
    lines.next();
    Await.failure(timedOut.orTimeout(1, TimeUnit.MILLISECONDS), TimeoutException.class);

    CompletableFuture<Thread> caller = new CompletableFuture<>();
    CompletableFuture<Boolean> keptInterrupt =
        Await.onNewThread(
            () -> {
              caller.complete(Thread.currentThread());
              assertThat(assertThrows(CancelledException.class, spin::call).execution())
                  .isEqualTo(Execution.STARTED);
              return Thread.interrupted();
            });
    lines.next();
    Await.result(caller).interrupt();
    assertThat(Await.result(keptInterrupt)).isTrue();
    assertThat(session.get("stopped").asLong()).isEqualTo(3);
  }

  @Test
  void aDeadlineIncludesTheWaitInTheQueue() {
    CompletableFuture<Value> busy = spin.callAsync();
    var error =
        assertThrows(
            DeadlineExceededException.class,
            () -> session.run(Snippet.of("ran = 1").timeout(Duration.ofMillis(20))));
    assertThat(error.execution()).isEqualTo(Execution.NOT_STARTED);
    busy.cancel(true);
    assertThrows(
        DeadlineExceededException.class,
        () -> session.run(Snippet.of("ran = 1").timeout(Duration.ZERO)));
    assertThat(session.variables()).doesNotContainKey("ran");
  }

  @BothWays
  void anInterruptNeverReachesALaterCall() {
    session.run(Snippet.of("def work(n, x):\n    sum(range(n))\n    return x + n"));
    PyFunction work = session.function("work");
    Random random = new Random(3);
    int[] input = new int[200_000];
    int late = 0;
    for (int round = 0; round < 300; round++) {
      try (Value result =
          work.withTimeout(Duration.ofNanos(random.nextInt(3_000_000))).call(round * 100, input)) {
        assertThat(result.asArray().buffer().getInt()).isEqualTo(round * 100);
      } catch (DeadlineExceededException expected) {
        late++;
      }
      assertThat(work.call(round, 1).asLong()).isEqualTo(round + 1);
    }
    assertThat(late).isPositive();
  }

  @BothWays
  void theCallerReturnsAtOnceAndCanWaitUntilPythonHasLetGo(@TempDir Path folder) throws Exception {
    session.run(
        Snippet.of(
            """
            def slow_to_stop(x, gate):
                try:
                    time.sleep(600)
                finally:
                    while not os.path.exists(gate): time.sleep(0.005)
                    x[0] = 42
            """));
    try (SharedArray array = way.client().allocate(DType.INT32, 1)) {
      Path gate = folder.resolve("gate");
      PyFunction slow = session.function("slow_to_stop").withTimeout(Duration.ofMillis(300));
      assertThrows(
          DeadlineExceededException.class, () -> slow.call(array.writable(), gate.toString()));
      assertThat(array.awaitIdle(Duration.ofMillis(20))).isFalse();
      Files.createFile(gate);
      assertThat(array.awaitIdle(Duration.ofSeconds(60))).isTrue();
      assertThat(array.toIntArray()).containsExactly(42);
    }
  }

  @Test
  void codeThatWillNotStopIsKilledAfterTheGraceAndTheSessionSaysWhy() {
    try (Executioner py = way.builder().grace(Duration.ofMillis(200)).start();
        Session doomed = py.openSession()) {
      long pid = doomed.eval("import ctypes, os\nos.getpid()").asLong();
      Snippet stubborn =
          Snippet.of(
              """
              while True:
                  try: %s
                  except BaseException: pass\
              """
                  .formatted(Code.NATIVE_SLEEP));
      assertThrows(
          DeadlineExceededException.class,
          () -> doomed.run(stubborn.timeout(Duration.ofMillis(300))));
      assertThat(assertThrows(SessionLostException.class, () -> doomed.eval("1")))
          .hasMessageContaining("--grace")
          .cause()
          .isInstanceOf(DeadlineExceededException.class);
      Await.gone(pid);
    }
  }

  @Test
  void continuationsMayBlockBecauseNoTransportThreadRunsThem() {
    CompletableFuture<Void> gate = new CompletableFuture<>();
    Callback waitForGate = args -> Await.result(gate);
    CompletableFuture<String> thread =
        session
            .runAsync(Snippet.of("wait()").input("wait", waitForGate))
            .thenApply(
                unused -> session.eval("1").asLong() + " on " + Thread.currentThread().getName());
    gate.complete(null);
    assertThat(Await.result(thread)).startsWith("1 on executioner-task");
    Await.failure(session.function("len").callAsync(new Object()), ConversionException.class);
  }

  @BothWays
  void aSessionWhoseClientHasGoneIsClosedAndSessionsAreLimited() throws IOException {
    try (Server server = new Server("--session-limit", "1")) {
      Proxy proxy = new Proxy(server);
      try (Executioner vanishing = way.builder().connect(proxy.target())) {
        Session orphan = vanishing.openSession();
        long pid = orphan.eval("import os\nos.getpid()").asLong();
        assertThat(assertThrows(LimitExceededException.class, vanishing::openSession).setting())
            .isEqualTo("--session-limit");
        proxy.close();
        Await.gone(pid);
        // A call that is made before the client has heard of the loss counts as in flight.
        assertThat(assertThrows(ExecutionerException.class, () -> orphan.eval("1")))
            .isInstanceOfAny(SessionLostException.class, UnavailableException.class);
        assertThat(assertThrows(SessionLostException.class, () -> orphan.eval("1")))
            .cause()
            .isInstanceOf(UnavailableException.class);
      }
    }
  }

  @Test
  void aFallbackOnTheSameSessionFindsTheTimedOutCallStopped() {
    CompletableFuture<Value> slow = spin.callAsync();
    lines.next();
    var fallback =
        slow.orTimeout(50, TimeUnit.MILLISECONDS).exceptionally(error -> session.get("stopped"));
    assertThat(Await.result(fallback).asLong()).isEqualTo(1);
  }

  @Test
  void aFinallyBlockThatCallsBackIsNotInterruptedAgain() {
    Callback note = args -> "noted";
    Snippet tidy =
        Snippet.of(
                """
                log = []
                try: time.sleep(600)
                finally:
                    log.append(note())
                    log.append(note())\
                """)
            .input("note", note);
    assertThrows(
        DeadlineExceededException.class, () -> session.run(tidy.timeout(Duration.ofMillis(300))));
    assertThat(session.get("log")).hasToString("[noted, noted]");
  }

  @BothWays
  void aLateLargeReplyDoesNotHoldUpTheNextCancel() {
    Semaphore gate = new Semaphore(0);
    CompletableFuture<Thread> callbackThread = new CompletableFuture<>();
    Callback late =
        args -> {
          callbackThread.complete(Thread.currentThread());
          gate.acquireUninterruptibly();
          return new byte[4 << 20];
        };
    var first = session.runAsync(Snippet.of("late()").input("late", late));
    Thread thread = Await.result(callbackThread);
    first.cancel(true);
    CompletableFuture<Value> second = spin.callAsync();
    lines.next();
    gate.release();
    Await.until(
        "the callback has answered",
        () ->
            Stream.of(thread.getStackTrace())
                .noneMatch(frame -> frame.getClassName().endsWith("CallbackScope")));
    second.cancel(true);
    assertThat(session.get("stopped").asLong()).isEqualTo(1);
  }
}
