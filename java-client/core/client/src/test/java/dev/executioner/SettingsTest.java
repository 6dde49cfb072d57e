package dev.executioner;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.executioner.array.NdArray;
import dev.executioner.error.PythonException;
import dev.executioner.support.Await;
import dev.executioner.support.Code;
import dev.executioner.support.Server;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What a job sends to its tasks, and the one client and pool that those share in a JVM. */
class SettingsTest {
  @SuppressWarnings("unchecked")
  private static <T> T sent(T value) throws IOException, ClassNotFoundException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (ObjectOutputStream out = new ObjectOutputStream(bytes)) {
      out.writeObject(value);
    }
    return (T) new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray())).readObject();
  }

  private static ClientSettings lingering(Duration time) {
    return Executioner.builder().linger(time).settings();
  }

  private static long template(Executioner py) {
    return py.eval("import os\nos.getppid()").asLong();
  }

  @Test
  void settingsThatWereStoredInVersion1StillOpen() throws Exception {
    PoolSettings stored;
    try (var in = new ObjectInputStream(getClass().getResourceAsStream("pool-settings-1.ser"))) {
      stored = (PoolSettings) in.readObject();
    }
    assertThat(stored.client().options())
        .containsExactly("workers=3", "environment=A=b", "linger=0.0");
    try (Pool pool = stored.acquire()) {
      assertThat(pool.size()).isEqualTo(2);
      assertThat(pool.function("describe").call().asString()).isEqualTo("[1.5, 2.5] b member");
    }
  }

  @Test
  void equalSettingsShareAClientUntilItsLastUserClosesIt() throws Exception {
    ClientSettings settings = lingering(Duration.ZERO);
    Executioner first = settings.acquire();
    long pid = template(first);
    try (Executioner second = sent(settings).acquire()) {
      first.close();
      first.close();
      assertThatThrownBy(() -> first.eval("1")).isInstanceOf(IllegalStateException.class);
      assertThat(template(second)).isEqualTo(pid);
    }
    Await.gone(pid);
  }

  @Test
  void aClientLingersForTheNextTaskAndThenEnds() {
    ClientSettings patient = lingering(Duration.ofHours(1));
    long pid;
    try (Executioner py = patient.acquire()) {
      pid = template(py);
    }
    try (Executioner py = patient.acquire()) {
      assertThat(template(py)).isEqualTo(pid);
    }
    try (Executioner py = lingering(Duration.ofMillis(50)).acquire()) {
      pid = template(py);
    }
    Await.gone(pid);
  }

  @Test
  void onceLingeringIsStoppedWhatIsUnusedHasEndedAndTheRestEndsWithItsLastUser() {
    Snippet setup = Snippet.of("from os import getpid");
    long unused;
    try (Pool pool = PoolSettings.of(setup).client(lingering(Duration.ofHours(2))).acquire(1)) {
      unused = pool.function("getpid").call().asLong();
    }
    long used;
    try (Executioner py = lingering(Duration.ofHours(3)).acquire()) {
      ClientSettings.stopLingering();
      assertThat(ProcessHandle.of(unused)).isEmpty();
      used = template(py);
    }
    Await.gone(used);
  }

  @Test
  void tasksThatStartTogetherRunTheSetupOnce(@TempDir Path folder) throws Exception {
    Path log = folder.resolve("setups");
    Snippet setup =
        Snippet.of(
                """
                import os
                open(log, 'a').write('x')
                def get(): return w.sum() + int(os.environ['N'])
                """)
            .input("log", log.toString())
            .input("w", NdArray.of(new long[] {1, 2}, 2));
    PoolSettings settings =
        sent(
            PoolSettings.of(setup)
                .client(lingering(Duration.ZERO))
                .spec(PoolSpec.of(1).environment(index -> Map.of("N", "4"))));
    var tasks =
        Stream.generate(() -> Await.onNewThread(() -> sent(settings).acquire())).limit(8).toList();
    for (Pool pool : tasks.stream().map(Await::result).toList()) {
      try (pool) {
        assertThat(pool.function("get").call().asLong()).isEqualTo(7);
      }
    }
    assertThat(log).hasContent("x");
  }

  @Test
  void aSetupThatFailedIsTriedAgainByTheNextTask(@TempDir Path folder) throws IOException {
    Path model = folder.resolve("model");
    PoolSettings settings =
        PoolSettings.of(Snippet.of("open(path)").input("path", model.toString()))
            .client(lingering(Duration.ZERO));
    assertThatThrownBy(() -> settings.acquire(1)).isInstanceOf(PythonException.class);
    Files.createFile(model);
    try (Pool pool = settings.acquire(1)) {
      assertThat(pool.function("os.path:basename").call("/a/b").asString()).isEqualTo("b");
    }
  }

  @Test
  void settingsCanNameASidecarButHoldNoToken() throws Exception {
    try (Server server = new Server();
        Executioner py =
            sent(Executioner.builder().linger(Duration.ZERO).settings(server.target())).acquire()) {
      assertThat(Code.serverAbove(template(py))).isEqualTo(server.process.toHandle());
    }
    assertThatThrownBy(() -> Executioner.builder().token("secret").settings())
        .hasMessageContaining("tokenFile");
    assertThat(Executioner.builder().environment("KEY", "secret").settings().toString())
        .doesNotContain("secret");
  }
}
