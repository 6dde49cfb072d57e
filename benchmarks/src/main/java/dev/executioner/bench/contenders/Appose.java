package dev.executioner.bench.contenders;

import java.io.File;
import java.io.IOException;
import java.nio.FloatBuffer;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import org.apposed.appose.NDArray;
import org.apposed.appose.Service;

/** Appose. Arrays go through two blocks of shared memory, which the worker attaches only once. */
final class Appose implements Contender {
  private final Service service =
      new Service(new File("."), Python.EXECUTABLE, "-m", "appose.python_worker").init(Python.WORK);
  private NDArray x;
  private NDArray y;

  private Object task(String script, Map<String, Object> inputs) throws Exception {
    // Not by waitFor(), which can return before the task has its outputs.
    CountDownLatch finished = new CountDownLatch(1);
    Service.Task task = service.task(script, inputs);
    task.listen(
        event -> {
          if (task.status.isFinished()) {
            finished.countDown();
          }
        });
    task.start();
    finished.await();
    if (task.status != Service.TaskStatus.COMPLETE) {
      throw new IOException(task.error);
    }
    return task.result();
  }

  @Override
  public long add(int a, int b) throws Exception {
    return ((Number) task("add(a, b)", Map.of("a", a, "b", b))).longValue();
  }

  @Override
  public float[] twice(float[] input) throws Exception {
    if (x == null) {
      share(input.length);
    }
    Floats.view(x.buffer()).put(0, input);
    return Floats.copy(twiceInto());
  }

  @Override
  public FloatBuffer share(int size) throws Exception {
    NDArray.Shape shape = new NDArray.Shape(NDArray.Shape.Order.C_ORDER, size);
    x = new NDArray(NDArray.DType.FLOAT32, shape);
    y = new NDArray(NDArray.DType.FLOAT32, shape);
    task("task.export(blocks=(a, b), x=a.ndarray(), y=b.ndarray())", Map.of("a", x, "b", y));
    return Floats.view(x.buffer());
  }

  @Override
  public FloatBuffer twiceInto() throws Exception {
    task("twice_into(x, y)", Map.of());
    return Floats.view(y.buffer());
  }

  @Override
  public void close() {
    service.close();
    if (x != null) {
      x.close();
      y.close();
    }
  }
}
