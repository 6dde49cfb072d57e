import dev.executioner.Executioner;
import dev.executioner.Session;
import dev.executioner.Snippet;
import dev.executioner.Value;
import dev.executioner.array.DType;
import dev.executioner.array.SharedArray;
import dev.executioner.error.ExecutionerException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** Closes an array, a session or the client under threads that use it. Takes a server's target. */
public class CloseRace {
  private static final int SIZE = 1 << 18;

  public static void main(String[] args) throws Exception {
    Random random = new Random(5);
    ExecutorService threads = Executors.newCachedThreadPool();
    for (int round = 0; round < 30; round++) {
      try (Executioner py = Executioner.builder().sharedMemory(round % 5 != 0).connect(args[0]);
          Session session = py.openSession(Snippet.of("def twice(x): return x * 2"));
          SharedArray array = py.allocate(DType.FLOAT32, SIZE)) {
        ByteBuffer stale = array.buffer();
        CountDownLatch busy = new CountDownLatch(4);
        List<Runnable> uses =
            List.of(
                () -> twice(session, array),
                () -> twice(session, array.writable()),
                () ->
                    session
                        .function("twice")
                        .map(List.of(array, array))
                        .forEachRemaining(Value::close),
                () -> {
                  array.toFloatArray();
                  session.function("twice").call(1);
                });
        List<Future<?>> users =
            uses.stream()
                .<Future<?>>map(use -> threads.submit(() -> untilRefused(use, busy)))
                .toList();
        busy.await();
        LockSupport.parkNanos(random.nextInt(3_000_000));
        List.<AutoCloseable>of(array, session, py).get(round % 3).close();
        for (Future<?> user : users) {
          user.get(60, TimeUnit.SECONDS);
        }
        py.close();
        System.gc();
        for (int at = 0; at < stale.capacity(); at += 4096) {
          stale.put(at, (byte) (stale.get(at) + 1));
        }
      }
    }
    threads.shutdown();
    System.out.println("survived on " + Runtime.version().feature());
  }

  private static void twice(Session session, SharedArray array) {
    try (Value result = session.function("twice").call(array)) {
      if (result.asArray().toFloatArray().length != SIZE) {
        throw new AssertionError("a result has the wrong size");
      }
    }
  }

  private static void untilRefused(Runnable use, CountDownLatch busy) {
    use.run();
    busy.countDown();
    try {
      while (true) {
        use.run();
      }
    } catch (IllegalStateException | ExecutionerException e) {
      if (!e.getMessage().contains("closed")) {
        throw e;
      }
    }
  }
}
