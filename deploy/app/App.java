import dev.executioner.Callback;
import dev.executioner.Executioner;
import dev.executioner.Pool;
import dev.executioner.Snippet;
import dev.executioner.array.DType;
import dev.executioner.array.SharedArray;
import dev.executioner.error.UnavailableException;
import dev.executioner.error.WorkerDiedException;
import java.nio.FloatBuffer;

/**
 * Doubles a 256 MiB array in Python every few seconds, whatever becomes of Python. It needs no
 * change between a laptop and a pod.
 */
public class App {
  private static final int SIZE = 64 << 20;
  private static final Snippet SETUP =
      Snippet.of(
          """
          import ctypes
          def double(x, meanwhile):
              meanwhile()
              x *= 2
          def crash():
              ctypes.string_at(0)
          """);

  public static void main(String[] args) throws InterruptedException {
    try (Executioner py = Executioner.open();
        Pool pool = py.openPool(SETUP, 1)) {
      py.whyMemoryIsNotShared().ifPresent(why -> System.out.println("arrays are copied: " + why));
      try {
        pool.function("crash").call();
      } catch (WorkerDiedException e) {
        System.out.println(
            "survived " + e.signal().orElseThrow() + " in call " + e.callId().orElseThrow());
      }
      for (int round = 1; ; round++) {
        try {
          System.out.println("round " + round + ": " + doubleInPython(py, pool));
        } catch (UnavailableException e) {
          System.out.println("round " + round + ": " + e.getMessage());
        }
        Thread.sleep(2000);
      }
    }
  }

  private static String doubleInPython(Executioner py, Pool pool) {
    try (SharedArray x = py.allocate(DType.FLOAT32, SIZE)) {
      FloatBuffer values = x.buffer().asFloatBuffer().put(0, 21);
      // Python has the array by then, so it sees this write only if it has no copy.
      Callback meanwhile = unused -> values.put(SIZE - 1, 1).capacity();
      pool.function("double").call(x.writable(), meanwhile);
      return values.get(0) + (values.get(SIZE - 1) == 2 ? " with no copy" : " by copy");
    }
  }
}
