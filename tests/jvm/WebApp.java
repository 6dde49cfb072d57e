import dev.executioner.Callback;
import dev.executioner.Executioner;
import dev.executioner.ExecutionerBuilder;
import dev.executioner.Listener;
import dev.executioner.Pool;
import dev.executioner.Session;
import dev.executioner.Snippet;
import dev.executioner.array.DType;
import dev.executioner.error.DeadlineExceededException;
import dev.executioner.error.ExecutionerException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.Consumer;

/** Uses much of the client, prints what it got, and closes the client but not all that it gave. */
public final class WebApp implements Consumer<List<String>> {
  private static final List<Object> NEVER_CLOSED = new ArrayList<>();

  public record Point(int x, UUID id) {}

  public interface Maths {
    long abs(long x);
  }

  /** No words start a server. Else they are a target, and the files of a token and an authority. */
  @Override
  public void accept(List<String> words) {
    ExecutionerBuilder builder = Executioner.builder();
    builder.connectTimeout(Duration.ofSeconds(Long.getLong("patience", 60)));
    if (words.size() > 1) {
      builder.tokenFile(Path.of(words.get(1))).tlsCa(Path.of(words.get(2))).sharedMemory(false);
    }
    try (Executioner py = words.isEmpty() ? builder.start() : builder.connect(words.get(0))) {
      System.out.println(work(py));
    } catch (ExecutionerException e) {
      System.out.println(e.toString().replace('\n', ' '));
    }
  }

  private static List<Object> work(Executioner py) {
    List<Object> got = new ArrayList<>();
    Session session = py.openSession();
    Pool pool = py.openPool(Snippet.of("import time"), 1);
    NEVER_CLOSED.add(py.allocate(DType.INT64, 100_000));
    NEVER_CLOSED.add(session.function("object").callForObject());
    Callback twice = args -> args.get(0).asLong() * 2;
    got.add(session.eval(Snippet.of("f(21)").input("f", twice)).asLong());
    got.add(py.eval(Snippet.of("(x + 1).sum()").input("x", new long[500_000])).asLong());
    got.add(pool.function("abs").callAsync(-3).join().asLong());
    got.add(session.importModule("builtins").bind(Maths.class).abs(-4));
    Point point = new Point(5, UUID.randomUUID());
    got.add(session.function("dict").call(point).as(Point.class).x());
    got.add(session.function("len").call(Map.of("a", "b".repeat(100_000))).asLong());
    session.function("len").call(new Redeploy.Shared(1));
    session.run(Snippet.of("print(1)").listener(new Listener() {})).close();
    try {
      pool.function("time.sleep").withTimeout(Duration.ofMillis(50)).call(600);
    } catch (DeadlineExceededException e) {
      got.add("late");
    }
    NEVER_CLOSED.add(pool.function("time.sleep").callAsync(600));
    return got;
  }
}
