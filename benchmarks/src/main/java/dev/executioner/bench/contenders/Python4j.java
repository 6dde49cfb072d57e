package dev.executioner.bench.contenders;

import static org.nd4j.python4j.PythonTypes.INT;

import java.nio.FloatBuffer;
import java.util.function.Consumer;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.python4j.PythonExecutioner;
import org.nd4j.python4j.PythonGC;
import org.nd4j.python4j.PythonGIL;
import org.nd4j.python4j.PythonObject;
import org.nd4j.python4j.numpy.NumpyArray;

/**
 * python4j, with the Python and numpy that it bundles. It keeps the GIL and calls function objects,
 * which is much faster than executing source for each call.
 */
final class Python4j implements Contender {
  private final PythonGIL gil;
  private final PythonObject add;
  private final PythonObject twice;
  private final PythonObject twiceInto;
  private INDArray x;
  private INDArray y;

  Python4j() {
    PythonExecutioner.init();
    gil = PythonGIL.lock();
    PythonExecutioner.exec(Python.WORK);
    add = PythonExecutioner.getVariable("add");
    twice = PythonExecutioner.getVariable("twice");
    twiceInto = PythonExecutioner.getVariable("twice_into");
  }

  /**
   * Takes converted arguments: python4j's own choice of a type searches the class path each time.
   */
  private static PythonObject call(PythonObject function, PythonObject... arguments) {
    return function.call((Object[]) arguments);
  }

  private static FloatBuffer view(INDArray array) {
    return Floats.view(array.data().asNio());
  }

  @Override
  public long add(int a, int b) {
    try (PythonGC scope = PythonGC.watch()) {
      PythonObject sum = call(add, INT.toPython((long) a), INT.toPython((long) b));
      return INT.toJava(sum);
    }
  }

  @Override
  public float[] twice(float[] input) {
    if (x == null) {
      share(input.length);
    }
    view(x).put(0, input);
    float[] output = new float[input.length];
    twiceShared(result -> result.get(0, output));
    return output;
  }

  @Override
  public FloatBuffer share(int size) {
    x = Nd4j.create(DataType.FLOAT, size);
    y = Nd4j.create(DataType.FLOAT, size);
    return view(x);
  }

  @Override
  public void twiceShared(Consumer<FloatBuffer> reader) {
    try (PythonGC scope = PythonGC.watch()) {
      reader.accept(view(NumpyArray.INSTANCE.toJava(call(twice, NumpyArray.INSTANCE.toPython(x)))));
    }
  }

  @Override
  public FloatBuffer twiceInto() {
    try (PythonGC scope = PythonGC.watch()) {
      call(twiceInto, NumpyArray.INSTANCE.toPython(x), NumpyArray.INSTANCE.toPython(y));
      return view(y);
    }
  }

  @Override
  public void close() {
    gil.close();
  }
}
