import dev.executioner.Executioner;
import dev.executioner.Session;
import dev.executioner.Snippet;
import dev.executioner.Value;
import java.nio.IntBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;

/**
 * Sends 1 GiB to Python and checks the 1 GiB that comes back. Prints each side's peak memory in
 * KiB.
 */
public class Gibibyte {
  public static void main(String[] args) throws Exception {
    int[] x = new int[1 << 28];
    Arrays.setAll(x, index -> index);
    try (Executioner py = Executioner.open();
        Session session = py.openSession(Snippet.of("def thrice(x): return x * 3"));
        Value result = session.function("thrice").call((Object) x)) {
      IntBuffer y = result.asArray().buffer().asIntBuffer();
      int right = 0;
      for (int index = 0; index < x.length; index++) {
        right += y.get(index) == 3 * index ? 1 : 0;
      }
      System.out.println(py.whyMemoryIsNotShared().orElse("shared"));
      System.out.println(right);
      System.out.println(peak(Files.readString(Path.of("/proc/self/status"))));
      System.out.println(peak(session.eval("open('/proc/self/status').read()").asString()));
    }
  }

  private static String peak(String status) {
    return status.replaceAll("(?s).*VmHWM:\\s*(\\d+).*", "$1");
  }
}
