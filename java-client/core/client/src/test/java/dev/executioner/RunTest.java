package dev.executioner;

import static org.assertj.core.api.Assertions.*;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.junit.jupiter.api.Assertions.assertThrows;

import dev.executioner.error.DeadlineExceededException;
import dev.executioner.error.Execution;
import dev.executioner.error.InvalidRequestException;
import dev.executioner.error.LimitExceededException;
import dev.executioner.error.PythonException;
import dev.executioner.error.WorkerDiedException;
import dev.executioner.support.Await;
import dev.executioner.support.Code;
import dev.executioner.support.Lines;
import dev.executioner.support.Way;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

class RunTest {
  private final Executioner py = Way.RING.client();

  @Test
  void evalGivesTheLastExpression() {
    assertThat(py.eval("6 * 7").asLong()).isEqualTo(42);
    assertThat(py.eval("import math\nmath.tau").asDouble()).isEqualTo(2 * Math.PI);
    assertThat(assertThrows(PythonException.class, () -> py.eval("x = 1")).pythonMessage())
        .contains("must end in an expression");
  }

  @Test
  void aSnippetIsImmutable() {
    Snippet base = Snippet.of("y = x + 1").input("x", 1).outputs("y");
    assertThat(py.run(base.input("x", 10)).get("y").asLong()).isEqualTo(11);
    assertThat(py.run(base).get("y").asLong()).isEqualTo(2);
    assertThatIllegalArgumentException()
        .isThrownBy(() -> py.run(base).get("z"))
        .withMessageContaining("[y]");
  }

  @Test
  void anOrdinaryStackTraceShowsPythonsFramesAboveJavas() {
    Snippet failing =
        Snippet.of(
                """
                def load():
                    try:
                        {}["port"]
                    except KeyError as missing:
                        raise ExceptionGroup("two problems", [ValueError("row 2"), OSError("disk")]) from missing
                print("loading")
                load()
                """)
            .named("settings.py");
    PythonException error = assertThrows(PythonException.class, () -> py.run(failing));
    StringWriter trace = new StringWriter();
    error.printStackTrace(new PrintWriter(trace));
    assertThat(trace.toString())
        .containsSubsequence(
            "File \"settings.py\", line 3, in load",
            "{}[\"port\"]",
            "KeyError: 'port'",
            "direct cause",
            "load()",
            "ValueError: row 2",
            "OSError: disk",
            "\tat dev.executioner.RunTest")
        .doesNotContain("executioner/worker");
    assertThat(List.of(error.type(), error.line(), error.stdout(), error.execution()))
        .containsExactly("ExceptionGroup", 5, "loading\n", Execution.STARTED);
  }

  @Test
  void aLongMessageSaysThatItWasCut() {
    PythonException error =
        assertThrows(
            PythonException.class,
            () -> py.run(Snippet.of("raise ValueError('a' + 'x' * 10**6 + 'z')")));
    assertThat(error.pythonMessage())
        .startsWith("ax")
        .endsWith("xz")
        .contains("characters cut")
        .hasSizeLessThan(40_000);
  }

  @Test
  void aCrashNamesItsSignalAndItsLine() {
    Snippet crash =
        Snippet.of("import ctypes, sys\nprint('last words', file=sys.stderr)\nctypes.string_at(0)");
    WorkerDiedException error = assertThrows(WorkerDiedException.class, () -> py.run(crash));
    assertThat(error.signal()).hasValue("SIGSEGV");
    assertThat(error.exitCode()).isEmpty();
    assertThat(error.line()).isEqualTo(3);
    assertThat(error.execution()).isEqualTo(Execution.STARTED);
    assertThat(error)
        .hasMessageContainingAll("SIGSEGV", "line 3", "ctypes.string_at(0)", "last words");
    assertThat(
            assertThrows(WorkerDiedException.class, () -> py.eval("__import__('os')._exit(9)"))
                .exitCode())
        .hasValue(9);
  }

  @Test
  void aTimeoutKillsNativeCodeAndItsChildrenAndKeepsTheOutput() {
    Snippet stuck =
        Snippet.of(
                """
                import ctypes, os, subprocess
                print(os.getpid(), subprocess.Popen(%s, start_new_session=True).pid)
                %s
                """
                    .formatted(Code.SLEEPER, Code.NATIVE_SLEEP))
            // There the worker and its child each start a Python within that time.
            .timeout(Duration.ofSeconds(OS.WINDOWS.isCurrentOs() ? 15 : 2));
    DeadlineExceededException error =
        assertThrows(DeadlineExceededException.class, () -> py.run(stuck));
    assertThat(error.execution()).isEqualTo(Execution.STARTED);
    Stream.of(error.stdout().strip().split(" ", 2)).mapToLong(Long::parseLong).forEach(Await::gone);
  }

  @Test
  void aDeadlineThatPassesInTheQueueStartsNothing(@TempDir Path folder) {
    Lines lines = new Lines();
    Snippet busy = Snippet.of("import time\nprint('busy')\ntime.sleep(600)").listener(lines);
    List<CompletableFuture<Result>> both = List.of(py.runAsync(busy), py.runAsync(busy));
    assertThat(List.of(lines.next(), lines.next())).containsOnly("busy");
    Snippet late = Snippet.of("open(path, 'w')").input("path", folder.resolve("ran").toString());
    CompletableFuture<Result> queued = py.runAsync(Snippet.of("y = 1").outputs("y"));

    var error =
        assertThrows(
            DeadlineExceededException.class, () -> py.run(late.timeout(Duration.ofMillis(100))));
    assertThat(error.execution()).isEqualTo(Execution.NOT_STARTED);
    assertThat(queued).isNotDone();
    both.forEach(each -> each.cancel(true));
    assertThat(Await.result(queued).get("y").asLong()).isEqualTo(1);
    assertThat(folder).isEmptyDirectory();
  }

  @Test
  void freshWorkersAndReplacementsDrawDifferentNumbers() {
    try (Executioner preloaded = Executioner.builder().preload("random", "numpy.random").start()) {
      Set<Value> drawn = new HashSet<>();
      for (int run = 0; run < 3; run++) {
        drawn.addAll(
            preloaded.eval("import random, numpy\nrandom.random(), numpy.random.rand()").asList());
        assertThrows(WorkerDiedException.class, () -> preloaded.eval("__import__('os').abort()"));
      }
      assertThat(drawn).hasSize(6);
    }
  }

  @Test
  void nothingThatARunChangedReachesTheNext() {
    String look =
        "import json, os, signal\n"
            + "[os.getcwd(), os.environ.get('LEAK'), signal.getsignal(signal.SIGTERM),"
            + " hasattr(json, 'leak')]";
    Value before = py.eval(look);
    py.run(
        Snippet.of(
            """
            import json, os, signal, threading
            os.chdir("/"); os.environ["LEAK"] = "1"; signal.signal(signal.SIGTERM, signal.SIG_IGN); json.leak = 1
            def chatter():
                while True: print("leak")
            threading.Thread(target=chatter, daemon=True).start()
            """));
    assertThat(py.eval(look)).isEqualTo(before);
    assertThat(py.run(Snippet.of("import time; time.sleep(0.05)")).stdout()).isEmpty();
  }

  @Test
  void firstCallsFromManyThreadsEachGetNumpyAndTheirOwnOutput() {
    try (Executioner fresh = Executioner.start()) {
      CyclicBarrier together = new CyclicBarrier(6);
      Snippet sum =
          Snippet.of("import numpy\nprint(n)\ntotal = numpy.arange(n).sum()").outputs("total");
      List<CompletableFuture<Result>> results =
          IntStream.range(0, 6)
              .mapToObj(
                  n ->
                      Await.onNewThread(
                          () -> {
                            together.await();
                            return fresh.run(sum.input("n", n));
                          }))
              .toList();
      for (int n = 0; n < 6; n++) {
        assertThat(Await.result(results.get(n)).stdout()).isEqualTo(n + "\n");
        assertThat(Await.result(results.get(n)).get("total").asLong()).isEqualTo(n * (n - 1) / 2);
      }
    }
  }

  @Test
  void aFileThatWasNeverClosedIsOnDiskWhenTheRunReturns(@TempDir Path folder) {
    Path file = folder.resolve("notes.txt");
    py.run(Snippet.of("f = open(path, 'w')\nf.write('kept')").input("path", file.toString()));
    assertThat(file).hasContent("kept");
  }

  @Test
  void outputAndMessagesOverTheirLimitsSaySo() {
    try (Executioner small = Executioner.builder().outputLimit(100).messageLimit(1 << 20).start()) {
      String printed = small.run(Snippet.of("print('start' + 'x' * 999_991 + 'end')")).stdout();
      assertThat(printed).startsWith("startx").endsWith("xend\n").contains("999900 bytes cut");
      var in =
          assertThrows(
              LimitExceededException.class,
              () -> small.run(Snippet.of("").input("x", new byte[2 << 20])));
      var out = assertThrows(LimitExceededException.class, () -> small.eval("[2**62] * 150_000"));
      assertThat(List.of(in.setting(), in.value(), in.execution()))
          .containsExactly("--message-limit", 1L << 20, Execution.NOT_STARTED);
      assertThat(List.of(out.setting(), out.execution()))
          .containsExactly("--message-limit", Execution.STARTED);
    }
  }

  @Test
  void badNamesAreRefusedBeforeAnythingRuns() {
    for (Snippet bad :
        List.of(
            Snippet.of("print(1)").input("two words", 1),
            Snippet.of("print(1)").outputs("class"),
            Snippet.of("print(1)").named("../up.py"),
            Snippet.of("print(1)").environment("A=B", "1"))) {
      InvalidRequestException error =
          assertThrows(InvalidRequestException.class, () -> py.run(bad));
      assertThat(error.execution()).isEqualTo(Execution.NOT_STARTED);
      assertThat(error.stdout()).isEmpty();
    }
  }

  @Test
  void aSnippetComesFromAFileOrAResource(@TempDir Path folder) throws IOException {
    Files.writeString(folder.resolve("neighbour.py"), "WORD = 'caf'\n");
    Path script = folder.resolve("main.py");
    Files.write(
        script,
        "# coding: latin-1\r\nimport neighbour\r\nneighbour.WORD + '\u00e9', __file__"
            .getBytes(java.nio.charset.StandardCharsets.ISO_8859_1));
    assertThat(py.eval(Snippet.fromFile(script)).as(String[].class))
        .containsExactly("caf\u00e9", script.toString());

    Snippet resource = Snippet.fromResource(RunTest.class, "divide.py");
    assertThat(py.eval(resource.input("n", 4)).asDouble()).isEqualTo(0.25);
    assertThat(
            assertThrows(PythonException.class, () -> py.eval(resource.input("n", 0))).traceback())
        .contains("File \"divide.py\", line 1");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Snippet.fromResource(RunTest.class, "absent.py"))
        .withMessageContaining("absent.py");
  }

  @Test
  void aRunHasItsEnvironmentFromItsStart() {
    assertThat(
            py.eval(Snippet.of("import os\nos.environ['COLOUR']").environment("COLOUR", "red"))
                .asString())
        .isEqualTo("red");
    Snippet hashed = Snippet.of("import sys\nsys.flags.hash_randomization");
    assertThat(py.eval(hashed.environment("PYTHONHASHSEED", "0")).asLong()).isZero();
    assertThat(py.eval("import os\n'COLOUR' in os.environ").asBoolean()).isFalse();
  }

  @Test
  void checkFindsSyntaxErrorsAndRunsNothing() {
    py.check(Snippet.of("raise SystemError").outputs("never"));
    PythonException error =
        assertThrows(PythonException.class, () -> py.check(Snippet.of("x = 1\nif x\n    pass")));
    assertThat(List.of(error.type(), error.line(), error.execution()))
        .containsExactly("SyntaxError", 2, Execution.NOT_STARTED);
  }

  @Test
  void thousandsOfRunsCanWaitAtOnce() {
    try (Executioner own = Executioner.builder().workers(1).start()) {
      Lines lines = new Lines();
      var blocker =
          own.runAsync(Snippet.of("import time\nprint()\ntime.sleep(600)").listener(lines));
      lines.next();
      var waiting = Stream.generate(() -> own.runAsync(Snippet.of("pass"))).limit(3000).toList();
      own.openSession().close(); // The server has now seen them all.
      assertThat(waiting).noneMatch(Future::isDone);
      waiting.subList(0, 2999).forEach(run -> run.cancel(true));
      blocker.cancel(true);
      assertThat(Await.result(waiting.get(2999)).stdout()).isEmpty();
    }
  }
}
