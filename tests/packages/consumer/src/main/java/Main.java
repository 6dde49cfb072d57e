import dev.executioner.Executioner;
import dev.executioner.ExecutionerBuilder;
import dev.executioner.Result;
import dev.executioner.Snippet;
import dev.executioner.array.NdArray;
import dev.executioner.error.WorkerDiedException;
import java.util.Arrays;

/** The main job, in a project of its own. Its arguments are more requirements. */
public final class Main {
  public static void main(String[] args) {
    ExecutionerBuilder builder =
        Executioner.builder().requirements(args).importPath(Main.class, "/python");
    if (System.getenv("NEEDS") != null) {
      builder.requirementsFile(Main.class, System.getenv("NEEDS"));
    }
    try (Executioner py =
        builder.installProgress(line -> System.out.println("installer: " + line)).start()) {
      float[] ones = new float[200_000];
      Arrays.fill(ones, 1);
      Snippet gram =
          Snippet.of("import linear, sys\ny, prefix = linear.gram(x), sys.prefix")
              .input("x", NdArray.of(ones, 2, 100_000));
      try (Result result = py.run(gram.outputs("y", "prefix"))) {
        System.out.println("gram: " + Arrays.toString(result.get("y").asArray().toFloatArray()));
        System.out.println("prefix: " + result.get("prefix").asString());
      }
      try {
        py.run(Snippet.of("import ctypes\nctypes.string_at(0)"));
      } catch (WorkerDiedException e) {
        System.out.println("survived: " + e.signal().orElseThrow());
      }
      System.out.println("shared: " + py.sharesMemory());
    }
  }
}
