package dev.executioner.bench;

import dev.executioner.Executioner;
import dev.executioner.PyFunction;
import dev.executioner.PyIterator;
import dev.executioner.Session;
import dev.executioner.Snippet;
import dev.executioner.Value;
import dev.executioner.array.NdArray;
import dev.executioner.array.Npy;
import dev.executioner.bench.contenders.ExecutionerSession;
import dev.executioner.bench.contenders.Python;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.LongStream;

/** The measurements that are not a loop which JMH can time. Takes the name of one case. */
public final class Probe {
  private Probe() {}

  public static void main(String[] args) {
    Case which = Case.parse(args[0]);
    Figures figures = new Figures(args[0]);
    try {
      switch (which.work()) {
        case "paced" -> paced(which, figures);
        case "load", "save" -> npy(which, figures);
        case "flink" -> FlinkJob.measure(which, figures);
        case "servers" -> Servers.measure(which.size(), figures);
        case "another", "rebuild" -> Forks.measure(which, figures);
        case "opening", "cell", "pausedcell" -> Workspaces.measure(which, figures);
        case "start", "warm" -> start(figures);
        case "idle" -> idle(which.size(), figures);
        case "long" -> longMap(which.size(), figures);
        case "heap" -> bareTwice(Input.floats(which.size()), figures);
        case "into" -> besideBareNumpy(which.size(), figures);
        default -> throw new IllegalArgumentException("no probe is named " + which.work());
      }
    } catch (Exception | Error e) {
      e.printStackTrace();
      // A peer's threads would keep the JVM alive.
      System.exit(1);
    }
  }

  /**
   * Calls at a fixed rate. Each is timed from when it was due, so a stall counts for all it delays.
   */
  private static void paced(Case which, Figures figures) throws Exception {
    Workload workload = Workload.open(new Case("floats", 128, which.contender()));
    try (AutoCloseable contender = workload.resource()) {
      for (long end = System.nanoTime() + 5_000_000_000L; System.nanoTime() < end; ) {
        workload.operation().run();
      }
      pace(workload.operation(), which.size(), which.size() * 2, figures);
      pace(workload.operation(), which.size(), which.size() * 2, figures);
    }
  }

  private static void pace(Workload.Operation operation, int rate, int count, Figures figures)
      throws Exception {
    long[] nanos = new long[count];
    long cpu = Usage.cpuNanos();
    long due = System.nanoTime();
    for (int index = 0; index < count; index++) {
      due += 1_000_000_000 / rate;
      cpu += awaitExactly(due);
      operation.run();
      nanos[index] = System.nanoTime() - due;
    }
    figures.putTimes(nanos, Usage.cpuNanos() - cpu);
  }

  /**
   * A sleep ends late, so the last part is spun. Returns how long, which is no contender's cost.
   */
  private static long awaitExactly(long due) {
    LockSupport.parkNanos(due - System.nanoTime() - 150_000);
    long woke = System.nanoTime();
    while (System.nanoTime() < due) {
      Thread.onSpinWait();
    }
    return Math.max(0, due - woke);
  }

  private static void start(Figures figures) {
    long cpu = Usage.cpuNanos();
    long start = System.nanoTime();
    try (Executioner py = Executioner.start()) {
      Check.equal(42, py.eval("6 * 7").asLong());
      figures.putTimes(new long[] {System.nanoTime() - start}, Usage.cpuNanos() - cpu);
    }
  }

  private static void idle(int count, Figures figures) throws InterruptedException {
    try (Executioner py = Executioner.start()) {
      // The first session pays for class loading and for the server's one-time allocations.
      openAndCall(py).close();
      Thread.sleep(500);
      long memory = Usage.descendantsPrivateBytes();
      List<Session> sessions = new ArrayList<>();
      long start = System.nanoTime();
      while (sessions.size() < count) {
        sessions.add(openAndCall(py));
      }
      figures.put("open", System.nanoTime() - start);
      Thread.sleep(500);
      Duration rest = Duration.ofSeconds(5);
      long cpu = Usage.descendantsCpuNanos();
      Thread.sleep(rest.toMillis());
      figures.put("idle", (Usage.descendantsCpuNanos() - cpu) / (double) rest.toNanos());
      figures.put("each", (Usage.descendantsPrivateBytes() - memory) / (double) count);
      sessions.forEach(session -> Check.equal(42, session.eval("6 * 7").asLong()));
    }
  }

  private static Session openAndCall(Executioner py) {
    Session session = py.openSession();
    PyFunction abs = session.function("abs");
    for (int index = 0; index < 10; index++) {
      Check.equal(index, abs.call(-index).asLong());
    }
    return session;
  }

  /** Memory after a tenth of the items, and after nine tenths. */
  private static void longMap(int count, Figures figures) {
    try (ExecutionerSession python = new ExecutionerSession(Executioner.builder());
        PyIterator results = python.function("twice").map(LongStream.range(0, count).boxed())) {
      for (long index = 0; index < count; index++) {
        Check.equal(2 * index, results.next().asLong());
        if (index == count / 10 || index == count / 10 * 9) {
          String when = index == count / 10 ? "early" : "late";
          figures.put("heap_" + when, Usage.heapAfterCollection());
          figures.put("python_" + when, Usage.descendantsPrivateBytes());
        }
      }
    }
  }

  /** {@code x * 2} as Python times it, with no bridge. */
  private static void bareTwice(int size, Figures figures) {
    try (ExecutionerSession python = new ExecutionerSession(Executioner.builder())) {
      Input input = new Input(python.share(size));
      long[] nanos = new long[size > Input.floats(1) ? 20 : 500];
      long cpu = 0;
      for (int index = 0; index < nanos.length; index++) {
        try (Value timed = python.function("timed").call("twice", python.x())) {
          nanos[index] = timed.asList().get(0).asLong();
          cpu += timed.asList().get(1).asLong();
          input.checkTwice(timed.asList().get(2).asArray().buffer().asFloatBuffer());
        }
      }
      figures.putTimes(nanos, cpu);
    }
  }

  /** Takes turns between our call and numpy alone, since which pages an array got matters. */
  private static void besideBareNumpy(int mebibytes, Figures figures) {
    try (ExecutionerSession python = new ExecutionerSession(Executioner.builder())) {
      // Warms up the JVM on arrays that cost nothing.
      python.share(1 << 16);
      for (int index = 0; index < 60_000; index++) {
        python.twiceInto();
      }
      Input input = new Input(python.share(Input.floats(mebibytes)));
      input.checkTwice(python.twiceInto());
      for (int index = 0; index < 200; index++) {
        input.checkTwice(python.twiceInto());
        python.function("timed").call("twice_into", python.x(), python.y());
      }
      long[] ours = new long[150];
      long[] bare = new long[ours.length];
      long bareCpu = 0;
      long cpu = Usage.cpuNanos();
      for (int index = 0; index < ours.length; index++) {
        long start = System.nanoTime();
        input.checkTwice(python.twiceInto());
        ours[index] = System.nanoTime() - start;
        List<Value> timed =
            python.function("timed").call("twice_into", python.x(), python.y()).asList();
        input.checkTwice(python.y().buffer().asFloatBuffer());
        bare[index] = timed.get(0).asLong();
        bareCpu += timed.get(1).asLong();
      }
      figures.putTimes(ours, Usage.cpuNanos() - cpu - bareCpu);
      new Figures("into-" + mebibytes + "/numpy").putTimes(bare, bareCpu);
    }
  }

  private static void npy(Case which, Figures figures) throws IOException {
    Path file = Files.createTempFile("bench", ".npy");
    float[] x = new float[Input.floats(which.size())];
    Arrays.fill(x, 21);
    NdArray array = NdArray.of(x, x.length);
    boolean saves = which.work().equals("save");
    try (Executioner py = Executioner.start();
        Session numpy = py.openSession(Snippet.of(Python.WORK).input("x", array))) {
      long[] ours = new long[15];
      long[] theirs = new long[ours.length];
      long[] cpu = new long[2];
      Npy.write(file, array);
      for (int index = -5; index < ours.length; index++) {
        if (saves) {
          Files.delete(file);
        }
        long startCpu = Usage.cpuNanos();
        long start = System.nanoTime();
        NdArray read = saves ? null : Npy.read(file);
        if (saves) {
          Npy.write(file, array);
        }
        ours[Math.max(0, index)] = System.nanoTime() - start;
        cpu[0] += index < 0 ? 0 : Usage.cpuNanos() - startCpu;
        Check.equal(21, (saves ? Npy.read(file) : read).buffer().getFloat(4 * x.length - 4));
        if (saves) {
          Files.delete(file);
        }
        List<Value> timed = numpy.function("timed").call(which.work(), file.toString()).asList();
        Check.equal(21, timed.get(2).asDouble());
        theirs[Math.max(0, index)] = timed.get(0).asLong();
        cpu[1] += index < 0 ? 0 : timed.get(1).asLong();
      }
      figures.putTimes(ours, cpu[0]);
      new Figures(which.work() + "-" + which.size() + "/numpy").putTimes(theirs, cpu[1]);
    } finally {
      Files.deleteIfExists(file);
    }
  }
}
