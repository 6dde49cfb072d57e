import java.lang.ref.WeakReference;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/**
 * A container that deploys {@code WebApp} twice, on a thread that outlives it. Its arguments are
 * the client's jar, the folder of that class, and what the application is to do.
 */
public final class Redeploy {
  /** Of a library that the container shares. */
  public record Shared(int x) {}

  public static void main(String[] args) throws Exception {
    for (int round = 0; round < 2; round++) {
      WeakReference<ClassLoader> loader = deploy(args);
      long start = System.nanoTime();
      while (!loader.refersTo(null)) {
        if (System.nanoTime() - start > TimeUnit.SECONDS.toNanos(40)) {
          throw new AssertionError("not collected, beside " + Thread.getAllStackTraces().keySet());
        }
        System.gc();
        Thread.sleep(100);
      }
      System.out.println("collected");
    }
  }

  @SuppressWarnings("unchecked")
  private static WeakReference<ClassLoader> deploy(String[] args) throws Exception {
    URL[] path = {Path.of(args[0]).toUri().toURL(), Path.of(args[1]).toUri().toURL()};
    ClassLoader container = Redeploy.class.getClassLoader();
    try (URLClassLoader loader = new URLClassLoader(path, container)) {
      Thread.currentThread().setContextClassLoader(loader);
      Object application = loader.loadClass("WebApp").getConstructor().newInstance();
      ((Consumer<List<String>>) application).accept(List.of(args).subList(2, args.length));
      return new WeakReference<>(loader);
    } finally {
      Thread.currentThread().setContextClassLoader(container);
    }
  }
}
