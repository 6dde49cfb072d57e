import dev.executioner.ClientSettings;
import dev.executioner.Executioner;
import dev.executioner.Pool;
import dev.executioner.PoolSettings;
import dev.executioner.Snippet;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.time.Duration;
import java.util.function.Consumer;

/**
 * A container that closes an application's class loader while its pool lingers. Its arguments are
 * the client's jar, and "stopping" for an application that stops the lingering.
 */
public final class Undeploy {
  public static final class Application implements Consumer<Boolean> {
    @Override
    public void accept(Boolean stops) {
      Duration linger = stops ? Duration.ofHours(1) : Duration.ofSeconds(1);
      ClientSettings client = Executioner.builder().linger(linger).settings();
      try (Pool pool = PoolSettings.of(Snippet.of("")).client(client).acquire(1)) {
        pool.function("abs").call(1);
      }
      if (stops) {
        ClientSettings.stopLingering();
      }
    }
  }

  @SuppressWarnings("unchecked")
  public static void main(String[] args) throws Exception {
    URL own = Undeploy.class.getProtectionDomain().getCodeSource().getLocation();
    URL[] path = {Path.of(args[0]).toUri().toURL(), own};
    try (var loader = new URLClassLoader(path, ClassLoader.getPlatformClassLoader())) {
      Object application = loader.loadClass("Undeploy$Application").getConstructor().newInstance();
      ((Consumer<Boolean>) application).accept(args[1].equals("stopping"));
    }
    while (ProcessHandle.current().descendants().findAny().isPresent()) {
      Thread.sleep(50);
    }
    System.out.println("ended");
  }
}
