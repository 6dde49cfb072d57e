package dev.executioner.bench.contenders;

import java.io.IOException;
import java.util.Map;
import py4j.ClientServer;

/** Py4J's pinned-thread mode over loopback. Arrays go as bytes, its only type passed in bulk. */
public final class Py4j implements Contender {
  /** The functions of {@code work.py}, by their names there. */
  public interface Work {
    int add(int a, int b);

    String shout(String text);

    Map<String, Object> bill(Map<String, Object> order);

    int classify_bytes(byte[] image);

    byte[] twice_bytes(byte[] x);
  }

  private final Process python = Python.start("python/py4j_server.py");
  private final ClientServer gateway =
      new ClientServer.ClientServerBuilder()
          .pythonPort(Integer.parseInt(Python.greeting(python)))
          .autoStartJavaServer(false)
          .build();
  private final Work work = (Work) gateway.getPythonServerEntryPoint(new Class<?>[] {Work.class});

  Py4j() throws IOException {}

  @Override
  public long add(int a, int b) {
    return work.add(a, b);
  }

  @Override
  public String shout(String text) {
    return work.shout(text);
  }

  @Override
  public Order.Bill bill(Order order) {
    return Order.Bill.of(work.bill(order.toMap()));
  }

  @Override
  public long classify(float[] image) {
    return work.classify_bytes(Floats.toBytes(image));
  }

  @Override
  public float[] twice(float[] x) {
    return Floats.fromBytes(work.twice_bytes(Floats.toBytes(x)));
  }

  @Override
  public void close() throws IOException {
    gateway.shutdown();
    python.getOutputStream().close();
  }
}
