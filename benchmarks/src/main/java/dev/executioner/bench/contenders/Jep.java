package dev.executioner.bench.contenders;

import java.nio.ByteBuffer;
import java.nio.FloatBuffer;
import java.util.List;
import java.util.function.Consumer;
import jep.DirectNDArray;
import jep.Interpreter;
import jep.JepConfig;
import jep.MainInterpreter;
import jep.NDArray;
import jep.SharedInterpreter;
import jep.python.PyCallable;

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
  private final ThreadLocal<PyCallable> shout =
      ThreadLocal.withInitial(() -> interpreters.get().getValue("shout", PyCallable.class));
  private DirectNDArray<FloatBuffer> x;
  private DirectNDArray<FloatBuffer> y;

  private static Interpreter interpreter() {
    Interpreter interpreter = new SharedInterpreter();
    interpreter.exec(Python.WORK);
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
  public long burn(int count) {
    return (Long) interpreters.get().invoke("burn", count);
  }
}
