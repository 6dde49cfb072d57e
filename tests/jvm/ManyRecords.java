import dev.executioner.Executioner;
import dev.executioner.PyFunction;
import dev.executioner.Session;
import dev.executioner.Snippet;
import dev.executioner.error.LimitExceededException;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;

/** Echoes so many records, or goes past what the heap holds in each direction. */
public class ManyRecords {
  record Row(int id, String name, double score) {}

  public static void main(String[] args) {
    try (Executioner py = Executioner.start();
        Session session = py.openSession(Snippet.of("def same(x): return x"))) {
      PyFunction same = session.function("same");
      int count = Integer.parseInt(args[1]);
      if (args[0].equals("echo")) {
        List<Row> rows =
            IntStream.range(0, count).mapToObj(n -> new Row(n, "row " + n, n / 2.0)).toList();
        System.out.println(Arrays.asList(same.call(rows).as(Row[].class)).equals(rows));
        return;
      }
      refused(() -> same.call(Collections.nCopies(count, List.of(1, 2))));
      refused(() -> session.eval("[[1, 2] for _ in range(" + count + ")]"));
      System.out.println(same.call(7).asLong());
    }
  }

  private static void refused(Runnable call) {
    try {
      call.run();
    } catch (LimitExceededException e) {
      System.out.println(e.limit() + " " + e.setting() + " " + e.execution());
    }
  }
}
