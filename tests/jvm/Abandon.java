import dev.executioner.Executioner;
import dev.executioner.Listener;
import dev.executioner.Snippet;
import dev.executioner.array.DType;
import java.util.Scanner;
import java.util.concurrent.CompletableFuture;

/** Puts a server to work, closes nothing, and ends in the way that standard input names. */
public final class Abandon {
  private static final String BUSY =
      """
      import os, subprocess, sys, time
      pause = [sys.executable, "-c", "import time; time.sleep(600)"]
      stray = subprocess.Popen(pause, start_new_session=True)
      print(os.getpid(), stray.pid, flush=True)
      time.sleep(600)
      """;

  private Abandon() {}

  public static void main(String[] args) {
    Executioner py = Executioner.start();
    long session = py.openSession().eval("import os; os.getpid()").asLong();
    long member = py.openPool(Snippet.of("import os"), 1).function("os.getpid").call().asLong();

    CompletableFuture<String> running = new CompletableFuture<>();
    Listener listener =
        new Listener() {
          @Override
          public void stdout(String line) {
            running.complete(line);
          }
        };
    py.runAsync(Snippet.of(BUSY).input("x", py.allocate(DType.UINT8, 1 << 20)).listener(listener))
        .whenComplete((result, failure) -> running.complete("the run ended: " + failure));
    System.out.println(session + " " + member + " " + running.join());

    switch (new Scanner(System.in).nextLine()) {
      case "halt" -> Runtime.getRuntime().halt(7);
      case "exit" -> System.exit(8);
      default -> {}
    }
  }
}
