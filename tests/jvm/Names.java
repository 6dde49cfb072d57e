import dev.executioner.Executioner;
import dev.executioner.ExecutionerBuilder;
import dev.executioner.error.ExecutionerException;
import java.nio.file.Path;
import java.time.Duration;

/** Takes a token's file, then pairs of a target and its authority, and prints how each went. */
public final class Names {
  public static void main(String[] args) {
    for (int at = 1; at < args.length; at += 2) {
      ExecutionerBuilder builder = Executioner.builder().tokenFile(Path.of(args[0]));
      builder.connectTimeout(Duration.ofSeconds(args[at].startsWith("no_host") ? 0 : 60));
      switch (args[at + 1]) {
        case "plain" -> builder.insecurePlaintext();
        case "default" -> {}
        default -> builder.tlsCa(Path.of(args[at + 1]));
      }
      try (Executioner py = builder.connect(args[at])) {
        System.out.println(py.eval("6 * 7"));
      } catch (ExecutionerException e) {
        System.out.println(e.toString().replace('\n', ' '));
      }
    }
  }
}
