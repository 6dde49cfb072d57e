package dev.executioner;

import static org.assertj.core.api.Assertions.assertThat;

import dev.executioner.internal.Threads;
import dev.executioner.support.Await;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.logging.Logger;
import org.junit.jupiter.api.Test;

class SlowLoggerTest {
  /** Their output is 60 MB. The buffers on its way hold about a tenth of that. */
  private static final int CALLS = 2000;

  @Test
  void aLoggerThatIsBehindHoldsBackCallsThatPrintAndLosesNoLine() {
    CompletableFuture<Void> mayLog = new CompletableFuture<>();
    AtomicInteger lines = new AtomicInteger();
    Logger stdout = Logger.getLogger("python.stdout");
    stdout.setFilter(
        record -> {
          mayLog.join();
          lines.incrementAndGet();
          return false;
        });
    try (Executioner py = Executioner.start();
        Session session = py.openSession(Snippet.of("def loud(): print('x' * 30_000)"))) {
      PyFunction loud = session.function("loud");
      int made = 0;
      CompletableFuture<Value> last;
      try {
        do {
          last = loud.callAsync();
        } while (++made < CALLS && Threads.await(last, Duration.ofSeconds(1)));
      } finally {
        mayLog.complete(null);
      }
      assertThat(made).isLessThan(CALLS / 2);
      Await.result(last);
      int printed = made;
      Await.until("every line is logged", () -> lines.get() == printed);
    } finally {
      stdout.setFilter(null);
    }
  }
}
