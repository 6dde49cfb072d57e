package dev.executioner.faults;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.api.Assertions.assertThrows;

import dev.executioner.Executioner;
import dev.executioner.Session;
import dev.executioner.Snippet;
import dev.executioner.Value;
import dev.executioner.error.CancelledException;
import dev.executioner.error.DeadlineExceededException;
import dev.executioner.error.Execution;
import dev.executioner.error.ExecutionerException;
import dev.executioner.error.SessionLostException;
import dev.executioner.error.UnavailableException;
import dev.executioner.error.WorkerDiedException;
import dev.executioner.support.Await;
import dev.executioner.support.Server;
import dev.executioner.support.Way;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.SynchronousQueue;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Every fault in every phase, over every way, with calls in flight behind the one it hits. */
@Tag("faults")
class MatrixTest {
  private static Server server;

  @TempDir Path folder;

  @BeforeAll
  static void start() throws IOException {
    server = new Server("--grace", "1.5");
  }

  @AfterAll
  static void stop() throws IOException {
    server.close();
  }

  static Stream<Arguments> cases() {
    if (OS.WINDOWS.isCurrentOs()) {
      return Fault.ON_WINDOWS.stream()
          .flatMap(
              fault ->
                  Stream.of(Phase.values())
                      .filter(phase -> phase.meets(fault))
                      .map(phase -> Arguments.of(Way.RING, fault, phase)));
    }
    return Stream.of(Way.values())
        .flatMap(
            way ->
                Stream.of(Fault.values())
                    .filter(fault -> fault != Fault.SCRIBBLED_RINGS || way == Way.RING)
                    .flatMap(
                        fault ->
                            Stream.of(Phase.values())
                                .filter(phase -> phase.meets(fault))
                                .filter(phase -> isChosen(way, fault, phase))
                                .map(phase -> Arguments.of(way, fault, phase))));
  }

  /** A short run has every fault in every phase, and the ways take turns. */
  @SuppressWarnings("EnumOrdinal")
  private static boolean isChosen(Way way, Fault fault, Phase phase) {
    return !Boolean.getBoolean("short")
        || fault == Fault.SCRIBBLED_RINGS
        || way.ordinal() == (fault.ordinal() + phase.ordinal()) % Way.values().length;
  }

  @ParameterizedTest(name = "{0}: {1} while {2}")
  @MethodSource("cases")
  void aFaultEndsOnlyWhatItHitsAndLeavesNothing(Way way, Fault fault, Phase phase)
      throws IOException {
    try (Wire wire = new Wire(server);
        Executioner py =
            way.builder().connect(fault == Fault.CUT_CONNECTION ? wire.target() : server.target());
        Session bystander = py.openSession(Snippet.of("kept = 7"));
        Value held = py.eval("import numpy\nnumpy.full(100_000, 3)")) {
      Process jvm = fault == Fault.DEAD_JVM ? startJvm(phase, way) : null;
      var life =
          Await.onNewThread(
              () -> jvm != null ? null : catchThrowable(() -> phase.live(py, fault, folder)));
      await("held");
      long[] pids =
          Stream.of(names(folder.resolve("pids")).get(0).split(" ", -1))
              .mapToLong(Long::parseLong)
              .toArray();

      switch (fault) {
        case CUT_CONNECTION -> wire.cut();
        case DEAD_JVM -> jvm.destroyForcibly();
        case DEAD_TEMPLATE -> {
          ProcessHandle.of(pids[1]).orElseThrow().destroyForcibly();
          Await.gone(pids[1]);
        }
        case DEAD_SERVER -> {
          server.kill();
          server.start();
        }
        default -> {
          Files.createDirectory(folder.resolve("strike"));
          Await.until(
              "the fault has struck",
              () -> Files.exists(folder.resolve("struck")) || !Await.isRunning(pids[0]));
        }
      }
      if (fault.killsAtOnce()) {
        Await.dead(pids[0]);
      }
      Files.createDirectory(folder.resolve("go"));
      check(Await.result(life), way, fault, phase);

      Await.dead(pids[0]);
      Await.dead(pids[2]);
      if (fault == Fault.CUT_CONNECTION || fault == Fault.DEAD_SERVER) {
        assertThrows(SessionLostException.class, () -> bystander.get("kept"));
      } else {
        assertThat(bystander.get("kept").asLong()).isEqualTo(7);
      }
      assertThat(py.eval("6 * 7").asLong()).isEqualTo(42);
      assertThat(LongStream.of(held.asArray().toLongArray()).distinct()).containsExactly(3L);
    }
    Await.until(
        "only the standby worker is left, with its template or with its and the server's consoles",
        () -> server.process.descendants().count() == (OS.WINDOWS.isCurrentOs() ? 3 : 2));
    Await.until(
        "no segment is left",
        () -> {
          if (OS.WINDOWS.isCurrentOs()) {
            System.gc(); // There a file lasts as long as its mapping.
          }
          return server.segments().isEmpty();
        });
    Await.until(
        "only the standby worker has temporary files",
        () -> {
          List<String> servers =
              names(server.folder.resolve("tmp")).stream()
                  .filter(name -> !name.endsWith(".live") && !name.contains("-segment-"))
                  .toList();
          return servers.size() == 1
              && names(server.folder.resolve("tmp").resolve(servers.get(0))).stream()
                      .filter(name -> !name.startsWith("status-"))
                      .count()
                  == 1;
        });
  }

  /** Its call ends all the same, the method is interrupted, and its thread is left usable. */
  @ParameterizedTest(name = "{0}")
  @MethodSource(Way.EACH)
  void aJavaMethodThatBlocksIsInterruptedByADeadlineADeathAndAClose(Way way) {
    try (Executioner py = way.builder().connect(server.target())) {
      for (var ending :
          List.of(
              DeadlineExceededException.class,
              WorkerDiedException.class,
              CancelledException.class)) {
        Session session = py.openSession(Snippet.of("import os"));
        long pid = session.eval("os.getpid()").asLong();
        Callable<Object> blocks =
            () -> {
              if (ending == WorkerDiedException.class) {
                ProcessHandle.of(pid).orElseThrow().destroyForcibly();
              } else if (ending == CancelledException.class) {
                new Thread(session::close).start();
              }
              return new SynchronousQueue<>().take();
            };
        Duration timeout = Duration.ofSeconds(ending == DeadlineExceededException.class ? 1 : 600);
        Snippet code = Snippet.of("blocks()").input("blocks", blocks).timeout(timeout);
        assertThat(assertThrows(ending, () -> session.eval(code)).execution())
            .isEqualTo(Execution.STARTED);
        assertThat(Thread.interrupted()).isFalse();
        if (ending == DeadlineExceededException.class) {
          assertThat(session.eval("os.getpid()").asLong()).isEqualTo(pid);
        }
        session.close();
        Await.dead(pid);
      }
    }
  }

  private void check(Throwable thrown, Way way, Fault fault, Phase phase) {
    long runs = names(folder).stream().filter(name -> name.startsWith("ran-")).count();
    assertThat(runs).isLessThanOrEqualTo(1);
    if (thrown == null) {
      // An outcome goes into its ring without any descriptor, and its values have been checked.
      boolean hasEscaped = way.hasLane() && phase == Phase.SENDING && !fault.killsAtOnce();
      boolean mustFail = fault.isAlwaysFatal() && phase != Phase.CLOSING && !hasEscaped;
      assertThat(mustFail).as("it must fail").isFalse();
      assertThat(fault == Fault.DEAD_JVM || runs == 1).as("a result without a run").isTrue();
      return;
    }
    assertThat(thrown).isInstanceOf(ExecutionerException.class);
    assertThat(fault.error).as("it must succeed, but: %s", thrown).isNotNull();
    assertThat(thrown instanceof SessionLostException ? thrown.getCause() : thrown)
        .isInstanceOf(fault.error)
        .hasMessageContaining(fault.words);
    Execution execution = ((ExecutionerException) thrown).execution();
    if (execution == Execution.NOT_STARTED) {
      assertThat(runs).isZero();
    }
    if (fault.killsAtOnce() && fault.error != UnavailableException.class) {
      assertThat(execution)
          .isEqualTo(
              phase == Phase.IDLE || phase == Phase.RECEIVING || phase == Phase.FORKING
                  ? Execution.NOT_STARTED
                  : Execution.STARTED);
    }
  }

  private void await(String word) {
    Await.until("the victim says " + word, () -> Files.exists(folder.resolve(word)));
  }

  private static List<String> names(Path of) {
    String[] names = of.toFile().list();
    return names == null ? List.of() : List.of(names);
  }

  private Process startJvm(Phase phase, Way way) throws IOException {
    return new ProcessBuilder(
            System.getProperty("java.home") + "/bin/java",
            "-XX:TieredStopAtLevel=1",
            "-cp",
            System.getProperty("java.class.path"),
            Phase.class.getName(),
            phase.name(),
            way.name(),
            server.target(),
            folder.toString())
        .redirectErrorStream(true)
        .redirectOutput(folder.resolve("jvm.log").toFile())
        .start();
  }
}
