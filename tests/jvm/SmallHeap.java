import dev.executioner.Executioner;
import dev.executioner.Listener;
import dev.executioner.Pool;
import dev.executioner.PyFunction;
import dev.executioner.Session;
import dev.executioner.Snippet;
import dev.executioner.error.LimitExceededException;
import dev.executioner.error.OverloadedException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Supplier;

/** Asks for more than a heap of 256 MiB holds. Takes "queues", "results" or "setups". */
public class SmallHeap {
  private static final int MIB = 1 << 20;

  public static void main(String[] args) {
    if (args[0].equals("queues")) {
      queues();
    } else if (args[0].equals("results")) {
      results(true);
      results(false);
    } else {
      largeCode();
      largeInput();
    }
  }

  private static void queues() {
    try (Executioner py = Executioner.builder().sharedMemory(false).start();
        Session session = py.openSession(Snippet.of("def same(x): return x"));
        Session other = py.openSession()) {
      PyFunction same = session.function("same");
      PyFunction batched = same.batched(32, Duration.ofMillis(1));
      // A batch takes the room for all its rows at once, so large ones would blur the count.
      PyFunction inFours = same.batched(4, Duration.ofMillis(1));
      byte[] bytes = new byte[MIB];
      float[] floats = new float[100_000];
      String code = "#" + "x".repeat(MIB / 10);
      flood("small", session, other, 1_000_000, () -> same.callAsync(1));
      flood("batched", session, other, 1_000_000, () -> batched.callAsync(1));
      flood("bytes", session, other, 1000, () -> same.callAsync(bytes));
      flood("arrays", session, other, 1000, () -> same.callAsync(floats));
      flood("rows", session, other, 1000, () -> inFours.callAsync(floats));
      flood("code", session, other, 3000, () -> session.runAsync(Snippet.of(code + "\n")));

      List<CompletableFuture<?>> kept = new ArrayList<>();
      PyFunction length = session.function("len");
      for (int index = 0; index < 300; index++) {
        kept.add(length.callAsync(bytes));
        kept.get(index).join();
      }
      System.out.println("ended " + kept.size());
    }
  }

  /** Prints how many calls could wait behind one that does not end. It keeps every future. */
  private static void flood(
      String name, Session session, Session other, int count, Supplier<CompletableFuture<?>> call) {
    CompletableFuture<?> blocker = block(session);
    List<CompletableFuture<?>> futures = new ArrayList<>(count);
    for (int index = 0; index < count; index++) {
      futures.add(call.get());
    }
    try {
      futures.get(count - 1).getNow(null);
      throw new AssertionError(name + ": the last call was not refused");
    } catch (CompletionException e) {
      OverloadedException refusal = (OverloadedException) e.getCause();
      long waiting = futures.stream().filter(each -> !each.isDone()).count();
      System.out.println(name + " " + waiting + " " + refusal.execution() + " " + refusal);
    }
    CompletableFuture<?> ahead = other.runAsync(Snippet.of("import time; time.sleep(0.01)"));
    other.function("abs").callAsync(-1).join();
    ahead.join();
    futures.forEach(each -> each.cancel(true));
    blocker.cancel(true);
    session.eval("1");
  }

  private static CompletableFuture<?> block(Session session) {
    CompletableFuture<String> started = new CompletableFuture<>();
    Listener listener =
        new Listener() {
          @Override
          public void stdout(String line) {
            started.complete(line);
          }
        };
    CompletableFuture<?> blocker =
        session.runAsync(Snippet.of("import time\nprint()\ntime.sleep(600)").listener(listener));
    started.join();
    return blocker;
  }

  private static void results(boolean sharedMemory) {
    try (Executioner py = Executioner.builder().sharedMemory(sharedMemory).start();
        Pool pool = py.openPool(Snippet.of("pass"), 4);
        Session other = py.openSession(Snippet.of("kept = 7"))) {
      PyFunction bytes = pool.function("bytes");
      refused(() -> bytes.call(130 * MIB));
      List<CompletableFuture<Integer>> lengths = new ArrayList<>();
      for (int index = 0; index < 4; index++) {
        lengths.add(bytes.callAsync(45 * MIB).thenApply(result -> result.asBytes().length));
      }
      for (CompletableFuture<Integer> length : lengths) {
        try {
          System.out.println(length.join());
        } catch (CompletionException e) {
          System.out.println(((LimitExceededException) e.getCause()).setting());
        }
      }
      System.out.println(bytes.call(45 * MIB).asBytes().length + " " + other.eval("kept").asLong());
    }
  }

  /** A method of its own, so that its 50 MiB of code are garbage afterwards. */
  private static void largeCode() {
    try (Executioner py = Executioner.start()) {
      Snippet code = Snippet.of("#".repeat(50 * MIB));
      refused(() -> py.openPool(code, 4));
      refused(() -> py.openSession(code));
      refused(() -> py.run(code));
    }
  }

  private static void largeInput() {
    try (Executioner py = Executioner.start();
        Pool pool =
            py.openPool(
                Snippet.of("def size(): return len(model)").input("model", new byte[50 * MIB]),
                4)) {
      System.out.println(pool.function("size").call().asLong());
    }
  }

  private static void refused(Runnable work) {
    try {
      work.run();
    } catch (LimitExceededException e) {
      System.out.println(e.setting() + " " + e.execution());
    }
  }
}
