package dev.executioner;

import static org.assertj.core.api.Assertions.*;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertThrows;

import dev.executioner.array.DType;
import dev.executioner.array.NdArray;
import dev.executioner.error.CancelledException;
import dev.executioner.error.Execution;
import dev.executioner.error.InvalidRequestException;
import dev.executioner.error.UnavailableException;
import dev.executioner.support.Await;
import dev.executioner.support.Code;
import dev.executioner.support.Lines;
import dev.executioner.support.Server;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.DisabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

class StartTest {
  @Test
  @DisabledOnOs(OS.WINDOWS)
  void aPythonThatCannotServeIsNamedWithTheRemedy(@TempDir Path folder) throws IOException {
    assertThat(
            assertThrows(
                UnavailableException.class,
                Executioner.builder().python(folder.resolve("absent"))::start))
        .hasMessageContainingAll("absent", "EXECUTIONER_PYTHON");
    assertThat(
            assertThrows(
                InvalidRequestException.class, Executioner.builder().python(folder)::start))
        .hasMessageContaining("is not the folder of an environment");
    Path broken =
        Files.writeString(folder.resolve("broken"), "#!/bin/sh\necho no libpython\nexit 9");
    assertThat(broken.toFile().setExecutable(true)).isTrue();
    assertThat(
            assertThrows(UnavailableException.class, Executioner.builder().python(broken)::start))
        .hasMessageContainingAll(
            "broken ended with status 9", "EXECUTIONER_PYTHON", "no libpython");
  }

  @Test
  void aBadSettingOrPreloadSaysWhich() {
    assertThat(assertThrows(InvalidRequestException.class, Executioner.builder().workers(0)::start))
        .hasMessageContaining("--workers is '0'");
    assertThat(
            assertThrows(
                UnavailableException.class, Executioner.builder().preload("no_such_module")::start))
        .hasMessageContaining("No module named 'no_such_module'");
  }

  @Test
  void aTargetWithNoServerIsUnavailable(@TempDir Path folder) {
    var error =
        assertThrows(
            UnavailableException.class,
            () ->
                Executioner.builder()
                    .connectTimeout(Duration.ofMillis(200))
                    .connect("unix://" + folder.resolve("none")));
    assertThat(error).hasMessageContaining(folder.toString());
    assertThat(error.execution()).isEqualTo(Execution.NOT_STARTED);
    assertThrows(InvalidRequestException.class, () -> Executioner.connect("server.sock"));
  }

  @Test
  void closingCancelsCallsEndsTheServerAndLeavesArraysWhole() {
    Executioner py = Executioner.start();
    NdArray kept = py.eval("import numpy\nnumpy.full(100_000, 7)").asArray();
    Lines lines = new Lines();
    var running =
        py.runAsync(
            Snippet.of("import os, time\nprint(os.getpid())\nprint(os.getppid())\ntime.sleep(600)")
                .listener(lines));
    long worker = Long.parseLong(lines.next());
    long template = Long.parseLong(lines.next());
    long server = Code.serverAbove(template).pid();

    py.close();
    py.close();
    assertThat(Await.failure(running, CancelledException.class).execution())
        .isEqualTo(Execution.STARTED);
    LongStream.of(worker, template, server).forEach(Await::gone);
    assertThat(kept.toLongArray()).containsOnly(7);
    assertThatIllegalStateException()
        .isThrownBy(() -> py.eval("1"))
        .withMessageContaining("closed");
  }

  @Test
  void aServerOutlivesItsClientsAndItsDeathIsATypedError() throws IOException {
    try (Server server = new Server()) {
      try (Executioner first = Executioner.connect(server.target())) {
        first.allocate(DType.INT8, 100_000);
        assertThat(server.segments()).hasSize(1);
      }
      Await.until(
          "the first client's segment is gone",
          () -> {
            System.gc(); // On Windows a file lasts as long as its mapping.
            return server.segments().isEmpty();
          });
      try (Executioner second =
          Executioner.builder().connectTimeout(Duration.ofMillis(200)).connect(server.target())) {
        Lines lines = new Lines();
        var running =
            second.runAsync(
                Snippet.of("import time\nprint('up')\ntime.sleep(600)").listener(lines));
        lines.next();
        server.process.destroyForcibly();
        assertThat(Await.failure(running, UnavailableException.class).execution())
            .isEqualTo(Execution.UNKNOWN);
        assertThat(assertThrows(UnavailableException.class, () -> second.eval("1")).execution())
            .isEqualTo(Execution.NOT_STARTED);
      }
    }
  }

  @Test
  void aMissingSocketIsNamedAsTheCause(@TempDir Path folder) {
    ExecutionerBuilder hasty = Executioner.builder().connectTimeout(Duration.ZERO);
    assertThatThrownBy(() -> hasty.connect("unix://" + folder.resolve("s")))
        .hasMessageContaining("there is no such socket");
  }
}
