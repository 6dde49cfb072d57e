package dev.executioner.faults;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.executioner.Executioner;
import dev.executioner.PyFunction;
import dev.executioner.Session;
import dev.executioner.Snippet;
import dev.executioner.array.DType;
import dev.executioner.error.DeadlineExceededException;
import dev.executioner.error.UnavailableException;
import dev.executioner.support.Await;
import dev.executioner.support.Server;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.DisabledIfSystemProperty;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

@Tag("faults")
@EnabledOnOs(OS.LINUX)
@DisabledIfSystemProperty(named = "short", matches = "true", disabledReason = "it takes a minute")
class SilenceTest {
  @Test
  void aSessionOutlivesAPauseOfItsServerDuringWhichACallTimedOut() throws Exception {
    try (Server server = new Server("--grace=1");
        Executioner py = Executioner.connect(server.target())) {
      Session session = py.openSession(Snippet.of("x = 7"));
      server.signal("STOP");
      try {
        PyFunction sleep = session.function("time:sleep").withTimeout(Duration.ofMillis(200));
        Await.failure(sleep.callAsync(600), DeadlineExceededException.class);
        Thread.sleep(10_000); // The pause itself, well over the grace period and 5 s.
      } finally {
        server.signal("CONT");
      }
      assertThat(session.eval("x").asLong()).isEqualTo(7);
    }
  }

  @Test
  void whatHasNoTimeoutEndsWhenAServerOnAUnixSocketStaysSilent() throws IOException {
    try (Server server = new Server();
        Executioner py = Executioner.connect(server.target())) {
      Session session = py.openSession();
      server.signal("STOP");
      try {
        List<Future<?>> waits =
            List.of(
                Await.onNewThread(() -> session.eval("import time; time.sleep(600)")),
                Await.onNewThread(() -> py.allocate(DType.INT8, 1 << 20)),
                session.function("len").callAsync(new float[1 << 20]));
        for (Future<?> each : waits) {
          assertThatThrownBy(() -> each.get(2, TimeUnit.MINUTES))
              .cause()
              .hasMessageContaining("has not answered a ping");
        }
        Await.failure(waits.get(0), UnavailableException.class);
      } finally {
        server.signal("CONT");
      }
      assertThat(py.eval("1 + 1").asLong()).isEqualTo(2);
    }
  }
}
