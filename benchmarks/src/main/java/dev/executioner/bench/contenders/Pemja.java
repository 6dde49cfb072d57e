package dev.executioner.bench.contenders;

import java.util.List;
import pemja.core.PythonInterpreter;
import pemja.core.PythonInterpreterConfig;

/** Pemja. It makes a tuple of a {@code float[]}, so arrays are much faster as bytes. */
final class Pemja implements Contender {
  private final PythonInterpreter python =
      new PythonInterpreter(
          PythonInterpreterConfig.newBuilder()
              .setPythonExec(Python.EXECUTABLE)
              .addPythonPaths(Python.PACKAGES)
              .build());

  Pemja() {
    python.exec(Python.WORK);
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

  @Override
  public void close() {
    python.close();
  }
}
