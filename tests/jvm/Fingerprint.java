import dev.executioner.Executioner;

/** Prints what a worker looks like when a JVM has started it. */
public final class Fingerprint {
  public static void main(String[] args) {
    try (Executioner py = Executioner.start()) {
      System.out.println(py.fingerprint());
    }
  }
}
