package dev.executioner.spring;

import static dev.executioner.spring.Service.await;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The application in a JVM of its own, with settings among its variables. */
class ServiceTest {
  private static final String PRICES =
      """
      import os, pathlib, time
      PRICE = int(pathlib.Path(__file__).with_name("price").read_text())
      def price(): return PRICE * int(os.environ["A"])
      def fill(): return [b"x" * (400 << 20), time.sleep(600)]
      """;

  @TempDir Path folder;
  private Service service;

  @BeforeEach
  void start() throws Exception {
    Files.writeString(folder.resolve("prices.py"), PRICES);
    Files.writeString(folder.resolve("price"), "3");
    Map<String, String> variables =
        Map.of(
            "EXECUTIONER_MEMORY_LIMIT", "200M",
            "EXECUTIONER_ENVIRONMENT", "A=1",
            "EXECUTIONER_IMPORT_PATH", folder.toString(),
            "EXECUTIONER_CONNECT", "",
            "EXECUTIONER_CONNECT_TIMEOUT", "30",
            "EXECUTIONER_POOLS_PRICES_INTERFACES", Shop.Prices.class.getName());
    service = new Service(folder, System.getProperty("java.class.path"), variables);
  }

  @AfterEach
  void stop() {
    service.close();
  }

  private String log() throws IOException {
    return service.log();
  }

  private CompletableFuture<String> get(String path) {
    return service.get(path);
  }

  @Test
  void aCorruptModelFailsAReloadAndMakesAReplacementUnready() throws Exception {
    Files.writeString(folder.resolve("price"), "corrupt");
    assertThat(get("/reload").join()).startsWith("500");
    assertThat(get("/price").join()).isEqualTo("200 3");
    assertThat(get("/actuator/health/readiness").join()).startsWith("200");

    assertThat(get("/fill").join()).startsWith("500");
    await(() -> log().contains("could not be rebuilt"));
    assertThat(log()).containsPattern("LimitExceededException.*200");
    assertThat(get("/actuator/health/readiness").join()).startsWith("503");
    Files.writeString(folder.resolve("price"), "4");
    await(() -> get("/actuator/health/readiness").join().startsWith("200"));
    assertThat(get("/price").join()).isEqualTo("200 4");
  }

  @Test
  void itServesLogsCountsAndIsNotReadyWhileItsPoolIsEmpty() throws Exception {
    assertThat(get("/twice?x=21").join()).isEqualTo("200 42");
    assertThat(log()).containsPattern("WARN .*python.model +: doubling 21");
    assertThat(get("/actuator/metrics/executioner.calls?tag=function:twice").join())
        .contains("\"value\":1.0");
    assertThat(get("/actuator/health/readiness").join()).startsWith("200");

    Files.createFile(folder.resolve("broken"));
    assertThat(get("/crash").join()).startsWith("500");
    await(() -> get("/actuator/health/readiness").join().startsWith("503"));
    assertThat(get("/actuator/health/liveness").join()).startsWith("200");
    Files.delete(folder.resolve("broken"));
    await(() -> get("/actuator/health/readiness").join().startsWith("200"));
    assertThat(get("/actuator/metrics/executioner.pool.restarts?tag=pool:model").join())
        .contains("\"value\":1.0");
  }

  @Test
  void aSigtermToAllItsProcessesFailsNoCallAndLeavesNone() throws Exception {
    CompletableFuture<String> held = get("/hold");
    await(() -> Files.exists(folder.resolve("started")));
    var others = service.process.descendants().toList();
    assertThat(others).hasSizeGreaterThanOrEqualTo(3).allMatch(ProcessHandle::destroy);
    service.process.destroy();
    await(() -> log().contains("Commencing graceful shutdown"));
    Files.createFile(folder.resolve("go"));
    assertThat(held.join()).isEqualTo("200 held");
    service.process.waitFor();
    assertThat(log()).contains("the last call gave 8").doesNotContain("Exception", "had gone");
    await(() -> others.stream().noneMatch(ProcessHandle::isAlive));
  }
}
