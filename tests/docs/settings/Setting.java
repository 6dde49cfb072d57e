import dev.executioner.Executioner;
import java.util.Arrays;

/** What every example has. */
class Setting {
  interface Example {
    void run() throws Exception;
  }

  final Executioner py = Executioner.start();

  void example(String place, Example example) throws Exception {
    try {
      example.run();
    } catch (Exception | AssertionError e) {
      new AssertionError("the example at " + place + " failed", e).printStackTrace();
      System.exit(1);
    }
    System.out.println("\nran " + place);
  }

  static void expect(Object actual, String expected) {
    String text = Arrays.deepToString(new Object[] {actual});
    if (!text.equals("[" + expected + "]")) {
      throw new AssertionError("the page says [" + expected + "], but it is " + text);
    }
  }
}
