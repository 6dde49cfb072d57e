package dev.executioner.bench.contenders;

import java.nio.ByteBuffer;
import java.nio.FloatBuffer;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.LongUnaryOperator;
import java.util.logging.Logger;
import jep.DirectNDArray;
import jep.Interpreter;
import jep.JepConfig;
import jep.JepException;
import jep.MainInterpreter;
import jep.NDArray;
import jep.SharedInterpreter;
import jep.python.PyCallable;
import jep.python.PyObject;

/** Jep's shared interpreters, the kind that numpy supports. Each belongs to one thread. */
final class Jep implements Contender {
  static {
    MainInterpreter.setJepLibraryPath(Python.PACKAGES + "/jep/libjep.so");
    SharedInterpreter.setConfig(new JepConfig().addIncludePaths(Python.PACKAGES));
  }

  private final ThreadLocal<Interpreter> interpreters = ThreadLocal.withInitial(Jep::interpreter);
  private final Interpreter python = interpreters.get();
  private final PyCallable add = python.getValue("add", PyCallable.class);
  private final PyCallable bill = python.getValue("bill", PyCallable.class);
  private final PyCallable twice = python.getValue("twice", PyCallable.class);
  private final PyCallable length = python.getValue("length", PyCallable.class);
  private final PyCallable callBack = python.getValue("call_back", PyCallable.class);
  private final PyCallable warn = python.getValue("warn", PyCallable.class);
  private final PyCallable refuse = python.getValue("refuse", PyCallable.class);
  private final PyCallable steps = python.getValue("steps", PyCallable.class);
  private final PyCallable next = python.getValue("next", PyCallable.class);
  private final PyCallable counter = python.getValue("Counter", PyCallable.class);
  private final ThreadLocal<PyCallable> shout =
      ThreadLocal.withInitial(() -> interpreters.get().getValue("shout", PyCallable.class));
  private DirectNDArray<FloatBuffer> x;
  private DirectNDArray<FloatBuffer> y;

  private static Interpreter interpreter() {
    Interpreter interpreter = new SharedInterpreter();
    interpreter.exec(Python.WORK);
    interpreter.set("java_log", Logger.getLogger("python"));
    interpreter.exec(
        """
        class ToJava(logging.Handler):
            def emit(self, record): java_log.warning(record.getMessage())
        _log.handlers = [ToJava()]
        """);
    return interpreter;
  }

  private static DirectNDArray<FloatBuffer> direct(int size) {
    return new DirectNDArray<>(Floats.view(ByteBuffer.allocateDirect(size * Float.BYTES)), size);
  }

  private float[] twiceOf(Object array) {
    return (float[]) ((NDArray<?>) twice.call(array)).getData();
  }

  @Override
  public long add(int a, int b) {
    return (Long) add.call(a, b);
  }

  @Override
  public String shout(String text) {
    return (String) shout.get().call(text);
  }

  @Override
  public Order.Bill bill(Order order) {
    return Order.Bill.of(bill.call((Object) order.toMap()));
  }

  @Override
  public long classify(float[] image) {
    return (Long) interpreters.get().invoke("classify", new NDArray<>(image));
  }

  @Override
  public float[] twice(float[] input) {
    return twiceOf(new NDArray<>(input));
  }

  @Override
  public FloatBuffer share(int size) {
    x = direct(size);
    y = direct(size);
    return x.getData();
  }

  @Override
  public void twiceShared(Consumer<FloatBuffer> reader) {
    reader.accept(FloatBuffer.wrap(twiceOf(x)));
  }

  @Override
  public FloatBuffer twiceInto() {
    python.invoke("twice_into", x, y);
    return y.getData();
  }

  @Override
  public double[] echo(List<Double> items) {
    return Floats.unbox(python.invoke("echo", items));
  }

  @Override
  public long length(byte[] data) {
    return (Long) length.call((Object) data);
  }

  @Override
  public long callBack() {
    return (Long) callBack.call((LongUnaryOperator) index -> index + 1);
  }

  @Override
  public long warn() {
    return (Long) warn.call();
  }

  @Override
  public String refuse() {
    try {
      return String.valueOf(refuse.call());
    } catch (JepException e) {
      return e.getMessage();
    }
  }

  @Override
  public long steps() {
    long sum = 0;
    try (PyObject items = steps.callAs(PyObject.class)) {
      for (Object item; (item = next.call(items, null)) != null; ) {
        sum += (Long) item;
      }
    }
    return sum;
  }

  @Override
  public long useObject() {
    try (PyObject object = counter.callAs(PyObject.class, 3);
        PyCallable plus = object.getAttr("plus", PyCallable.class)) {
      return (Long) plus.call(4) + (Long) object.getAttr("start");
    }
  }

  @Override
  public long burn(int count) {
    return (Long) interpreters.get().invoke("burn", count);
  }
}
