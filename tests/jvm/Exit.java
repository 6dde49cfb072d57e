import dev.executioner.Executioner;

/** Prints the threads that the JVM would have to wait for, once it has closed a client. */
public class Exit {
  public static void main(String[] args) {
    try (Executioner py = Executioner.start()) {
      System.out.println(py.eval("6 * 7").asLong());
    }
    for (Thread each : Thread.getAllStackTraces().keySet()) {
      if (!each.isDaemon()) {
        System.out.println(each.getName());
      }
    }
  }
}
