import static java.nio.charset.StandardCharsets.UTF_8;

import dev.executioner.Executioner;
import dev.executioner.Pool;
import dev.executioner.PyFunction;
import dev.executioner.Snippet;
import dev.executioner.Value;
import dev.executioner.array.ArraySpec;
import dev.executioner.array.DType;
import dev.executioner.error.WorkerDiedException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/**
 * Embeds each line of standard input, from eight threads that share two copies of the model, and
 * prints the vectors in order. A copy that dies costs one sentence, and is loaded again.
 *
 * <pre>
 * echo "A cat sat on the mat." | EXECUTIONER_PYTHON=.venv/bin/python \
 *   java -cp build/executioner-client.jar examples/embeddings/Embeddings.java
 * </pre>
 */
public final class Embeddings {
  private Embeddings() {}

  public static void main(String[] args) throws Exception {
    List<String> sentences = new String(System.in.readAllBytes(), UTF_8).lines().toList();
    Snippet setup = Snippet.fromFile(Path.of("examples/embeddings/embed.py"));
    ExecutorService threads = Executors.newFixedThreadPool(8);

    try (Executioner py = Executioner.start();
        Pool pool = py.openPool(setup, 2)) {
      PyFunction embed =
          pool.function("embed")
              .withResult(ArraySpec.of(DType.FLOAT32, 384))
              .withTimeout(Duration.ofMinutes(1));

      List<Future<float[]>> vectors =
          sentences.stream().map(each -> threads.submit(() -> vectorOf(each, embed))).toList();
      for (Future<float[]> vector : vectors) {
        System.out.println(Arrays.toString(vector.get()));
      }
    } finally {
      threads.shutdownNow();
    }
  }

  /** Null if Python died while it worked on this sentence. */
  private static float[] vectorOf(String sentence, PyFunction embed) {
    try (Value vector = embed.call(sentence)) {
      return vector.asArray().toFloatArray();
    } catch (WorkerDiedException e) {
      System.err.println("Lost \"" + sentence + "\": " + e.getMessage());
      return null;
    }
  }
}
