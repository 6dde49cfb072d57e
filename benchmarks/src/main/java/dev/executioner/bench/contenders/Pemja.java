package dev.executioner.bench.contenders;

import java.util.List;
import pemja.core.PythonInterpreter;
import pemja.core.PythonInterpreterConfig;

/** Pemja. It makes a tuple of a {@code float[]}, so arrays are much faster as bytes. */
final class Pemja implements Contender {
  private final ThreadLocal<PythonInterpreter> interpreters =
      ThreadLocal.withInitial(Pemja::interpreter);
  private final PythonInterpreter python = interpreters.get();

  private static synchronized PythonInterpreter interpreter() {
    PythonInterpreter interpreter =
        new PythonInterpreter(
            PythonInterpreterConfig.newBuilder()
                .setPythonExec(Python.EXECUTABLE)
                .addPythonPaths(Python.PACKAGES)
                .build());
    interpreter.exec(Python.WORK);
    return interpreter;
  }

  @Override
  public String shout(String text) {
    return (String) interpreters.get().invoke("shout", text);
  }

  @Override
  public Order.Bill bill(Order order) {
    return Order.Bill.of(python.invoke("bill", new Object[] {order.toMap()}));
  }

  @Override
  public long classify(float[] image) {
    return (Long) interpreters.get().invoke("classify_bytes", (Object) Floats.toBytes(image));
  }

  @Override
  public long add(int a, int b) {
    return (Long) python.invoke("add", a, b);
  }

  @Override
  public float[] twice(float[] x) {
    return Floats.fromBytes((byte[]) python.invoke("twice_bytes", (Object) Floats.toBytes(x)));
  }

  @Override
  public double[] echo(List<Double> items) {
    return Floats.unbox(python.invoke("echo", items));
  }
}
