package dev.executioner.bench.contenders;

/** A new Python process for each call, which imports only what the call needs. */
final class NewProcess implements Contender {
  private static final String TWICE =
      """
      import sys, numpy
      sys.stdout.buffer.write(numpy.frombuffer(sys.stdin.buffer.read(), numpy.float32) * 2)
      """;

  @Override
  public long add(int a, int b) throws Exception {
    return Long.parseLong(Python.print("print(" + a + " + " + b + ")"));
  }

  @Override
  public float[] twice(float[] x) throws Exception {
    return Floats.fromBytes(Python.pipe(TWICE, Floats.toBytes(x)));
  }
}
