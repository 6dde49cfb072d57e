package dev.executioner;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertThrows;

import dev.executioner.error.PythonException;
import dev.executioner.support.Await;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;

class CallListenerTest {
  private record Heard(String name, Thread startedOn, Thread endedOn, CallListener.Ending ending) {}

  @Test
  void everyCallIsHeardOnceWithItsNameItsIdAndItsFailure() {
    List<Heard> heard = new CopyOnWriteArrayList<>();
    CallListener listener =
        name -> {
          Thread startedOn = Thread.currentThread();
          return ending -> heard.add(new Heard(name, startedOn, Thread.currentThread(), ending));
        };
    try (Executioner py = Executioner.builder().callListener(listener).start();
        Session session = py.openSession(Snippet.of("import math, time").named("setup.py"))) {
      session.function("time.sleep").call(0.05);
      PythonException failure =
          assertThrows(PythonException.class, () -> py.run(Snippet.of("1 / 0")));
      session.get("__name__");
      Await.result(session.function("math.sqrt").callAsync(4));
      Await.until("the last has been heard", () -> heard.size() == 5);

      assertThat(heard)
          .extracting(Heard::name)
          .containsExactly("setup.py", "time.sleep", "snippet.py", "<get_variable>", "math.sqrt");
      assertThat(heard).extracting(Heard::startedOn).containsOnly(Thread.currentThread());
      assertThat(heard.get(1).endedOn()).isEqualTo(Thread.currentThread());
      assertThat(heard.get(4).endedOn().getName()).startsWith("executioner-task");
      assertThat(heard)
          .extracting(each -> each.ending().callId().orElseThrow())
          .doesNotHaveDuplicates();
      assertThat(heard.get(1).ending().elapsed()).isGreaterThanOrEqualTo(Duration.ofMillis(50));
      assertThat(heard.get(1).ending().failure()).isEmpty();
      assertThat(heard.get(2).ending().failure()).containsInstanceOf(PythonException.class);
      assertThat(heard.get(2).ending().callId()).isEqualTo(failure.callId());
    }
  }

  @Test
  void aListenerThatThrowsFailsNoCall() {
    CallListener broken =
        name -> {
          if (name.equals("abs")) {
            throw new IllegalStateException("at the start");
          }
          return ending -> {
            throw new IllegalStateException("at the end");
          };
        };
    try (Executioner py = Executioner.builder().callListener(broken).start();
        Session session = py.openSession()) {
      assertThat(session.function("abs").call(-1).asLong() + session.eval("1").asLong())
          .isEqualTo(2);
    }
  }
}
