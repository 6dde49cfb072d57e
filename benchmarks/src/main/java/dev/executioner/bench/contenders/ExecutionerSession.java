package dev.executioner.bench.contenders;

import dev.executioner.Callback;
import dev.executioner.Executioner;
import dev.executioner.ExecutionerBuilder;
import dev.executioner.PyFunction;
import dev.executioner.PyIterator;
import dev.executioner.PyObject;
import dev.executioner.Session;
import dev.executioner.Snippet;
import dev.executioner.Value;
import dev.executioner.array.DType;
import dev.executioner.array.SharedArray;
import dev.executioner.error.PythonException;
import java.nio.FloatBuffer;
import java.util.List;
import java.util.function.Consumer;

/** One session of a server that this JVM starts. */
public final class ExecutionerSession implements Contender {
  interface Billing {
    Order.Bill bill(Order order);
  }

  private final Executioner py;
  private final Session session;
  private final PyFunction add;
  private final PyFunction shout;
  private final Billing billing;
  private final PyFunction twice;
  private final PyFunction twiceInto;
  private final PyFunction length;
  private final PyFunction callBack;
  private final PyFunction warn;
  private final PyFunction refuse;
  private final PyFunction steps;
  private final PyFunction counter;
  private SharedArray x;
  private SharedArray y;

  public ExecutionerSession(ExecutionerBuilder builder) {
    py = builder.start();
    session = py.openSession();
    session.run(Snippet.of(Python.WORK)).close();
    add = function("add");
    shout = function("shout");
    billing = session.bind(Billing.class);
    twice = function("twice");
    twiceInto = function("twice_into");
    length = function("length");
    callBack = function("call_back");
    warn = function("warn");
    refuse = function("refuse");
    steps = function("steps");
    counter = function("Counter");
  }

  static ExecutionerSession withSharedResults() {
    ExecutionerSession ours = new ExecutionerSession(Executioner.builder());
    String code =
        """
        import executioner
        def twice(x):
            return np.multiply(x, 2, out=executioner.empty(x.shape, x.dtype))
        """;
    ours.session.run(Snippet.of(code)).close();
    return ours;
  }

  public PyFunction function(String name) {
    return session.function(name);
  }

  public SharedArray x() {
    return x;
  }

  public SharedArray y() {
    return y;
  }

  @Override
  public long add(int a, int b) {
    return add.call(a, b).asLong();
  }

  @Override
  public String shout(String text) {
    return shout.call(text).asString();
  }

  @Override
  public Order.Bill bill(Order order) {
    return billing.bill(order);
  }

  @Override
  public float[] twice(float[] input) {
    try (Value result = twice.call((Object) input)) {
      return result.asArray().toFloatArray();
    }
  }

  @Override
  public FloatBuffer share(int size) {
    x = py.allocate(DType.FLOAT32, size);
    y = py.allocate(DType.FLOAT32, size).writable();
    return x.buffer().asFloatBuffer();
  }

  @Override
  public void twiceShared(Consumer<FloatBuffer> reader) {
    try (Value result = twice.call(x)) {
      reader.accept(result.asArray().buffer().asFloatBuffer());
    }
  }

  @Override
  public FloatBuffer twiceInto() {
    twiceInto.call(x, y);
    return y.buffer().asFloatBuffer();
  }

  @Override
  public double[] echo(List<Double> items) {
    return function("echo").call(items).as(double[].class);
  }

  @Override
  public long length(byte[] data) {
    return length.call((Object) data).asLong();
  }

  @Override
  public long callBack() {
    return callBack.call((Callback) arguments -> arguments.get(0).asLong() + 1).asLong();
  }

  @Override
  public long warn() {
    return warn.call().asLong();
  }

  @Override
  public String refuse() {
    try {
      return refuse.call().toString();
    } catch (PythonException e) {
      return e.getMessage();
    }
  }

  @Override
  public long steps() {
    try (PyIterator items = steps.iterate()) {
      return items.stream().mapToLong(Value::asLong).sum();
    }
  }

  @Override
  public long useObject() {
    try (PyObject object = counter.callForObject(3)) {
      return object.callMethod("plus", 4).asLong() + object.get("start").asLong();
    }
  }

  @Override
  public long burn(int count) {
    return function("burn").call(count).asLong();
  }

  @Override
  public void close() {
    py.close();
  }
}
