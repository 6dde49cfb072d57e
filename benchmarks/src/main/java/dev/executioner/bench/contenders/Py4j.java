package dev.executioner.bench.contenders;

import java.io.IOException;
import py4j.ClientServer;

/** Py4J's pinned-thread mode over loopback. Arrays go as bytes, its only type passed in bulk. */
public final class Py4j implements Contender {
  /** The functions of {@code work.py}, by their names there. */
  public interface Work {
    int add(int a, int b);

    String shout(String text);

    String bill_fields(long id, String customer, double price, int count, boolean express);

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
    String[] fields =
        work.bill_fields(
                order.id(), order.customer(), order.price(), order.count(), order.express())
            .split(" ");
    return new Order.Bill(Long.parseLong(fields[0]), Double.parseDouble(fields[1]));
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
