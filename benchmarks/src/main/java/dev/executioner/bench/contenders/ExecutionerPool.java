package dev.executioner.bench.contenders;

import dev.executioner.Executioner;
import dev.executioner.Pool;
import dev.executioner.PyFunction;
import dev.executioner.Snippet;

/** A pool of two. */
final class ExecutionerPool implements Contender {
  private final Executioner py = Executioner.start();
  private final Pool pool = py.openPool(Snippet.of(Python.WORK), 2);
  private final PyFunction add = pool.function("add");
  private final PyFunction shout = pool.function("shout");
  private final PyFunction classify = pool.function("classify");
  private final PyFunction burn = pool.function("burn");

  @Override
  public long add(int a, int b) {
    return add.call(a, b).asLong();
  }

  @Override
  public String shout(String text) {
    return shout.call(text).asString();
  }

  @Override
  public long classify(float[] image) {
    return classify.call((Object) image).asLong();
  }

  @Override
  public long burn(int count) {
    return burn.call(count).asLong();
  }

  @Override
  public void close() {
    py.close();
  }
}
