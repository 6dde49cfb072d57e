import dev.executioner.Callback;
import dev.executioner.Executioner;
import dev.executioner.Pool;
import dev.executioner.Session;
import dev.executioner.Snippet;
import dev.executioner.SparseMatrix;
import dev.executioner.Value;
import dev.executioner.array.DType;
import dev.executioner.array.SharedArray;
import dev.executioner.error.ExecutionerException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;

/** Has calls of each kind fail, and saves them. Takes a folder. */
public class Failures {
  public static void main(String[] args) {
    try (Executioner py =
        Executioner.builder()
            .importPath(Path.of(args[0], "code"))
            .saveFailedCalls(Path.of(args[0], "calls"))
            .start()) {
      Session session =
          py.openSession(Snippet.of("import helper, os").environment("MODE", "given"));
      session.set("top", 7);
      session.run(
          Snippet.of(
              """
              def score(x):
                  print(x.sum(), top, os.environ["MODE"])
                  x[:] = 0
                  return helper.ratio(top, 0)
              def fit(matrix, frame, shared):
                  print(matrix.toarray().tolist(), frame.to_dict("list"))
                  shared[0] = 1
              """));
      int[] ones = new int[300_000];
      Arrays.fill(ones, 1);
      fails(() -> session.function("score").call(ones));
      SparseMatrix matrix =
          SparseMatrix.of(1, 2, new double[] {5}, new int[] {1}, new int[] {0, 1});
      Value frame = Value.frame(List.of(Map.of("city", "Lyon")));
      SharedArray shared = py.allocate(DType.INT32, 1);
      fails(() -> session.function("fit").call(matrix, frame, shared));
      fails(() -> session.function("len").call((Callback) unused -> 0));
      Pool pool =
          py.openPool(
              Snippet.of(
                  """
                  import ctypes, os, time
                  def crash(): os.abort()
                  def inverse(x): return 1 / x
                  def hang(): time.sleep(600)
                  """),
              2);
      fails(() -> pool.function("hang").withTimeout(Duration.ofMillis(300)).call());
      fails(() -> pool.function("crash").call());
      fails(() -> pool.function("inverse").map(List.of(3, 2, 1, 0)).stream().toList());
      fails(() -> py.run(Snippet.of("{}[key]").input("key", 5)));
    }
  }

  private static void fails(Runnable call) {
    try {
      call.run();
    } catch (ExecutionerException expected) {
      return;
    }
    throw new AssertionError("it did not fail");
  }
}
