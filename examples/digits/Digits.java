import dev.executioner.Executioner;
import dev.executioner.Pool;
import dev.executioner.PyFunction;
import dev.executioner.Result;
import dev.executioner.Snippet;
import dev.executioner.Value;
import dev.executioner.array.ArraySpec;
import dev.executioner.array.DType;
import dev.executioner.array.NdArray;
import dev.executioner.array.SharedArray;
import dev.executioner.error.PythonException;
import dev.executioner.error.WorkerDiedException;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;

/** Classifies handwritten digits with scikit-learn, then outlives two kinds of Python failure. */
public final class Digits {
  private static final int PIXELS = 64;

  private static final Snippet LOAD =
      Snippet.of(
              """
              from sklearn.datasets import load_digits
              images, labels = load_digits(return_X_y=True)
              """)
          .output("images", ArraySpec.of(DType.FLOAT64, -1, PIXELS))
          .output("labels", ArraySpec.of(DType.INT64, -1));

  private static final Snippet TRAIN =
      Snippet.of(
              """
              from sklearn.svm import SVC
              model = SVC(gamma=0.001).fit(train, labels)

              def classify(image):
                  return model.predict(image[None])[0]
              """)
          .timeout(Duration.ofMinutes(2));

  private Digits() {}

  public static void main(String[] args) {
    try (Executioner py =
        Executioner.builder().preload("sklearn.datasets", "sklearn.svm").start()) {
      classify(py);

      try {
        py.run(
            Snippet.of("def width(options):\n    return options['width']\n\nwidth({})")
                .named("layout.py"));
      } catch (PythonException e) {
        System.out.printf("%nCaught %s from line %d:%n%s", e.type(), e.line(), e.traceback());
      }

      try {
        py.run(Snippet.of("import ctypes\nctypes.string_at(0)").named("crash.py"));
      } catch (WorkerDiedException e) {
        System.out.printf("%nSurvived a crash: %s%n", e.getMessage());
      }

      System.out.printf("%nStill running: 6 * 7 = %d%n", py.eval("6 * 7").asLong());
    }
  }

  private static void classify(Executioner py) {
    double[] pixels;
    long[] labels;
    try (Result data = py.run(LOAD)) {
      pixels = data.get("images").asArray().toDoubleArray();
      labels = data.get("labels").asArray().toLongArray();
    }
    int forTraining = labels.length * 3 / 4;
    int forTesting = labels.length - forTraining;

    NdArray known = NdArray.of(Arrays.copyOf(labels, forTraining), forTraining);
    try (SharedArray train = py.allocate(DType.FLOAT64, forTraining, PIXELS)) {
      train.buffer().asDoubleBuffer().put(pixels, 0, forTraining * PIXELS);

      // Each member trains its own model. Then every image is a request of its own.
      try (Pool pool = py.openPool(TRAIN.input("train", train).input("labels", known), 2)) {
        PyFunction classify = pool.function("classify");
        List<CompletableFuture<Value>> answers =
            IntStream.range(forTraining, labels.length)
                .mapToObj(i -> Arrays.copyOfRange(pixels, i * PIXELS, (i + 1) * PIXELS))
                .map(image -> classify.callAsync(NdArray.of(image, PIXELS)))
                .toList();
        long right =
            IntStream.range(0, forTesting)
                .filter(i -> answers.get(i).join().asLong() == labels[forTraining + i])
                .count();
        System.out.printf(
            "Trained on %d images (%s). Accuracy on %d others: %.1f%%%n",
            forTraining,
            py.sharesMemory() ? "in shared memory" : "streamed",
            forTesting,
            100.0 * right / forTesting);
      }
    }
  }
}
