import dev.executioner.Executioner;
import dev.executioner.Pool;
import dev.executioner.Snippet;
import java.util.Scanner;
import java.util.TreeSet;

/** For each line that it reads, waits until a pool's members are on those servers. */
class Named {
  public static void main(String[] args) {
    Snippet setup =
        Snippet.of("import os, time\ndef where(): return time.sleep(0.1) or os.environ['SERVER']");
    try (Executioner py = Executioner.open();
        Pool pool = py.openPool(setup, 2)) {
      for (Scanner lines = new Scanner(System.in); lines.hasNextLine(); ) {
        String wanted = lines.nextLine();
        TreeSet<String> found = new TreeSet<>();
        while (!found.toString().equals(wanted)) {
          var first = pool.function("where").callAsync();
          found.clear();
          found.add(pool.function("where").call().asString());
          found.add(first.join().asString());
        }
        System.out.println(found);
      }
    }
  }
}
