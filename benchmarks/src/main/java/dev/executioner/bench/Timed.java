package dev.executioner.bench;

import java.util.concurrent.atomic.LongAdder;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Level;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

/** The JMH benchmark. A fork runs one workload, so all go through the same code and it inlines. */
@State(Scope.Benchmark)
public class Timed {
  /** Gives the server time to fork the next spare. JMH leaves it out of the sample. */
  @State(Scope.Thread)
  public static class Pause {
    @Setup(Level.Invocation)
    public void pause() throws InterruptedException {
      Thread.sleep(20);
    }
  }

  @Param("add/executioner")
  public String name;

  private final LongAdder operations = new LongAdder();
  private Workload workload;
  private long startCpu;
  private long start;

  @Setup(Level.Trial)
  public void open() throws Exception {
    workload = Workload.open(Case.parse(name));
    // The first call can take longer than the whole warm-up.
    workload.operation().run();
  }

  @Setup(Level.Iteration)
  public void begin() {
    operations.reset();
    startCpu = Usage.cpuNanos();
    start = System.nanoTime();
  }

  @Benchmark
  public void backToBack() throws Exception {
    workload.operation().run();
    operations.increment();
  }

  @Benchmark
  public void paused(Pause pause) throws Exception {
    backToBack();
  }

  @TearDown(Level.Iteration)
  public void end() {
    double elapsed = System.nanoTime() - start;
    double cpu = Usage.cpuNanos() - startCpu;
    new Figures(name).put("rate", operations.sum() * 1e9 / elapsed);
    new Figures(name).put("cpu", cpu / operations.sum());
  }

  @TearDown(Level.Trial)
  public void close() throws Exception {
    new Figures(name).put("memory", Usage.heldBytes());
    workload.resource().close();
  }
}
