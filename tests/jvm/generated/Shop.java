import dev.executioner.Executioner;
import dev.executioner.Pool;
import dev.executioner.Session;
import dev.executioner.Snippet;
import dev.executioner.array.NdArray;
import java.nio.file.Path;
import java.time.LocalDateTime;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import shop.Closing;
import shop.Colour;
import shop.Counter;
import shop.Headers;
import shop.Level;
import shop.Line;
import shop.Order;
import shop.Size;
import shop.Speed;
import shop.Till;

/** Makes each kind of generated call, and prints its outcome. */
public final class Shop {
  public static void main(String[] args) {
    try (Executioner py = Executioner.builder().importPath(Path.of(args[0])).start();
        Session session = py.openSession();
        Pool pool = py.openPool(Snippet.of(""), 1)) {
      Till till = session.bind(Till.class);
      values(till);
      arrays(till);
      objects(till);
      show("pool", () -> pool.bind(Till.class).div(3));
    }
  }

  static void values(Till till) {
    Order order = new Order(7, List.of(new Line("tea", 2.5)));
    show("div", () -> List.of(till.div(2, 8), till.div(3)));
    show("total", () -> List.of(till.total(order, 0.5), till.total(order, 0.5, 9L)));
    show("same", () -> till.same(order).equals(order));
    show("kinds", () -> till.kindsOf(Colour.DARK_BLUE, Level.HIGH, Size.LARGE, Speed.VERY_FAST));
    show("headers", () -> till.headers(new Headers("text")));
    show(
        "page",
        () ->
            till.page(Map.of("a", new Line("a", 1)), new shop.List(List.of(1L)))
                .items()
                .get(0)
                .colour());
    show("find", () -> List.of(till.find("x").orElseThrow().default_(), till.find("")));
    show("fit", () -> till.fit(1, new Till.FitOptions().rate(2).with("seed", 3)));
    show(
        "join",
        () -> till.join("a", 1, 2) + " " + till.join("a", new Till.JoinOptions().sep("+"), 1));
    show("streams", () -> List.of(till.count(3).toList(), till.ticks(2).toList()));
    show("later", () -> till.later(LocalDateTime.of(2020, 1, 2, 3, 4)).get());
    show(
        "apply",
        () -> till.apply(given -> 5, 6).asList().stream().map(each -> each.asLong()).toList());
  }

  static void arrays(Till till) {
    NdArray floats = NdArray.of(new float[] {1, 2}, 2);
    NdArray doubles = NdArray.of(new double[] {1, 2}, 2);
    show("scale", () -> till.scale(floats).toFloatArray()[1]);
    show("wrong argument", () -> till.scale(doubles));
    show("wrong result", () -> till.scale(floats, true));
    show("no array", () -> till.maybe(null));
    show("wrong optional argument", () -> till.maybe(doubles));
    show("wrong optional result", () -> till.maybe(floats));
    show("wrong option", () -> till.fit(1, new Till.FitOptions().mask(floats)));
    show("field", () -> till.embed("float32").vector().toFloatArray()[0]);
    show("wrong field", () -> till.embed("float64"));
  }

  static void objects(Till till) {
    try (Counter counter = till.newCounter(2);
        Closing closing = till.newClosing()) {
      show(
          "object",
          () ->
              List.of(
                  counter.add(3).count(),
                  counter.step(),
                  counter.call(till.counterAt(4)),
                  closing.add(1).count()));
    }
    till.wait_(8);
    show("closed", till::whatClosed);
    show(
        "opened",
        () ->
            List.of(
                till.openCounter(true).get().orElseThrow().step(), till.openCounter(false).get()));
  }

  static void show(String name, Callable<Object> call) {
    try {
      System.out.println(name + ": " + call.call());
    } catch (Exception e) {
      System.out.println(name + ": " + e.getClass().getSimpleName() + " " + e.getMessage());
    }
  }
}
