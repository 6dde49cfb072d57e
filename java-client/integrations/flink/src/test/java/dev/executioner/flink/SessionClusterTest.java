package dev.executioner.flink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.executioner.PoolSettings;
import dev.executioner.PoolSpec;
import dev.executioner.Snippet;
import java.io.File;
import java.io.IOException;
import java.lang.ref.WeakReference;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.spi.ToolProvider;
import org.apache.flink.api.common.functions.MapFunction;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * A JobManager and a TaskManager in JVMs of their own, which have Executioner only in each job's
 * jars. The client's settings are the defaults. After each job, nothing of it may be left.
 */
class SessionClusterTest {
  private static final String CODE =
      """
      import os, pathlib, time
      def hang(x):
          pathlib.Path(folder, "hanging").touch()
          time.sleep(600)
      def pid(x): return os.getpid()
      def fail(x): return 1 / 0
      def fail_once(x):
          mark = pathlib.Path(folder, "first")
          if not mark.exists():
              mark.write_text(str(os.getpid()))
              raise ValueError
          return pathlib.Path(folder, "second").write_text(str(os.getpid()))
      """;

  private static final List<Process> CLUSTER = new ArrayList<>();
  private static final List<String> JOB_JARS = new ArrayList<>();
  private static Process taskManager;
  private static int restPort;

  @TempDir static Path home;
  @TempDir Path folder;

  @BeforeAll
  static void start() throws Exception {
    List<String> flink = new ArrayList<>();
    for (String entry : System.getProperty("java.class.path").split(File.pathSeparator, -1)) {
      if (Files.isDirectory(Path.of(entry)) && !entry.isEmpty()) {
        String jar = home.resolve(JOB_JARS.size() + ".jar").toString();
        ToolProvider tool = ToolProvider.findFirst("jar").orElseThrow();
        assertThat(tool.run(System.out, System.err, "cf", jar, "-C", entry, ".")).isZero();
        JOB_JARS.add(jar);
      } else if (new File(entry).getName().startsWith("executioner-")) {
        JOB_JARS.add(entry);
      } else if (!entry.isEmpty()) {
        flink.add(entry);
      }
    }
    int rpcPort;
    InetAddress loopback = InetAddress.getLoopbackAddress();
    try (ServerSocket one = new ServerSocket(0, 0, loopback);
        ServerSocket two = new ServerSocket(0, 0, loopback)) {
      restPort = one.getLocalPort();
      rpcPort = two.getLocalPort();
    }
    // Flink's start scripts would work out the sizes.
    String settings =
        """
        rest: {address: 127.0.0.1, bind-address: 127.0.0.1, port: %d}
        jobmanager: {bind-host: 127.0.0.1, rpc: {address: 127.0.0.1, port: %d}}
        io.tmp.dirs: %s
        cluster.registration.error-delay: 200ms
        taskmanager:
          host: 127.0.0.1
          bind-host: 127.0.0.1
          cpu.cores: 1
          memory:
            framework: {heap.size: 128m, off-heap.size: 128m}
            task: {heap.size: 128m, off-heap.size: 0m}
            network: {min: 16m, max: 16m}
            managed.size: 16m
            jvm-metaspace.size: 256m
            jvm-overhead: {min: 192m, max: 192m}
        """;
    Files.writeString(home.resolve("config.yaml"), settings.formatted(restPort, rpcPort, home));
    java(flink, "org.apache.flink.runtime.entrypoint.StandaloneSessionClusterEntrypoint");
    taskManager = java(flink, "org.apache.flink.runtime.taskexecutor.TaskManagerRunner");
  }

  /** Soft references go at each collection, since Java's serialization has some to job classes. */
  private static Process java(List<String> classpath, String main) throws IOException {
    Process process =
        new ProcessBuilder(
                ProcessHandle.current().info().command().orElseThrow(),
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "-XX:SoftRefLRUPolicyMSPerMB=0",
                "--add-opens=java.base/java.util=ALL-UNNAMED",
                "-cp",
                String.join(File.pathSeparator, classpath),
                main,
                "--configDir",
                home.toString())
            .redirectOutput(ProcessBuilder.Redirect.DISCARD)
            .redirectError(ProcessBuilder.Redirect.INHERIT)
            .start();
    CLUSTER.add(process);
    return process;
  }

  @AfterAll
  static void stop() {
    CLUSTER.forEach(each -> each.destroyForcibly().onExit().join());
  }

  @AfterEach
  void itsProcessesEndAndItsClassLoaderIsCollected() throws Exception {
    await("no process is left", () -> taskManager.descendants().findAny().isEmpty());
    assertThat(job(Map.of()).fromSequence(1, 1).map(new AwaitCollection()).executeAndCollect(1))
        .containsExactly("collected");
  }

  private static void await(String what, Callable<Boolean> condition) throws Exception {
    long start = System.nanoTime();
    while (!condition.call()) {
      assertThat(Duration.ofNanos(System.nanoTime() - start))
          .as(what)
          .isLessThan(Duration.ofMinutes(1));
      Thread.sleep(50);
    }
  }

  /** Notes its class loader in the TaskManager's properties, where the next job finds it. */
  private static final class NoteLoader implements MapFunction<Long, Long> {
    private static final long serialVersionUID = 1;

    @Override
    public Long map(Long x) {
      System.getProperties()
          .put(NoteLoader.class.getName(), new WeakReference<>(getClass().getClassLoader()));
      return x;
    }

    /** Also in a job that never gets as far as an element. */
    private Object readResolve() {
      map(0L);
      return this;
    }
  }

  private static final class AwaitCollection implements MapFunction<Long, String> {
    private static final long serialVersionUID = 1;

    @Override
    public String map(Long x) throws InterruptedException {
      var loader = (WeakReference<?>) System.getProperties().remove(NoteLoader.class.getName());
      for (int tries = 0; tries < 200 && loader.get() != null; tries++) {
        System.gc();
        Thread.sleep(200);
      }
      return loader.get() == null
          ? "collected"
          : "kept, beside " + Thread.getAllStackTraces().keySet();
    }
  }

  private static StreamExecutionEnvironment job(Map<String, String> more) {
    Configuration settings = Configuration.fromMap(more);
    settings.setString("rest.retry.delay", "200ms");
    settings.setString("rest.retry.max-attempts", "300");
    settings.setString("parallelism.default", "1");
    return StreamExecutionEnvironment.createRemoteEnvironment(
        "127.0.0.1", restPort, settings, JOB_JARS.toArray(String[]::new));
  }

  private PoolSettings pool(String code) {
    return PoolSettings.of(Snippet.of(code).input("folder", folder.toString()))
        .spec(PoolSpec.of(1));
  }

  private static DataStream<Long> one(StreamExecutionEnvironment job) {
    return job.fromSequence(1, 1).map(new NoteLoader());
  }

  private DataStream<Long> mapped(String code, String function, Map<String, String> settings) {
    return PythonMap.of(pool(code), function, Long.class).apply(one(job(settings)));
  }

  private DataStream<?> selected(String function) {
    StreamExecutionEnvironment job = job(Map.of());
    StreamTableEnvironment tables = StreamTableEnvironment.create(job);
    tables.createTemporaryFunction(
        "py", new PythonScalarFunction(pool(CODE), function, DataTypes.BIGINT()));
    tables.createTemporaryView("numbers", one(job));
    return tables.toDataStream(tables.sqlQuery("SELECT py(f0) FROM numbers"));
  }

  private <T> void cancelWhenItHangs(DataStream<T> results) throws Exception {
    results.sinkTo(new DiscardingSink<>());
    JobClient job = results.getExecutionEnvironment().executeAsync();
    await("Python has begun", () -> Files.exists(folder.resolve("hanging")));
    assertThat(taskManager.descendants()).isNotEmpty();
    job.cancel().get();
  }

  @Test
  void aMapKeepsItsPoolOverARestartAndUntilItsJobHasFinished() throws Exception {
    var restarting =
        Map.of("restart-strategy.type", "fixed-delay", "restart-strategy.fixed-delay.delay", "0s");
    DataStream<Long> results = mapped(CODE, "fail_once", restarting);
    results.sinkTo(new DiscardingSink<>());
    results.getExecutionEnvironment().execute();
    assertThat(folder.resolve("second")).hasSameTextualContentAs(folder.resolve("first"));
  }

  @Test
  void aMapEndsWithAJobThatFails() {
    assertThatThrownBy(() -> mapped(CODE, "fail", Map.of()).executeAndCollect(2))
        .hasStackTraceContaining("ZeroDivisionError");
  }

  @Test
  void aMapEndsWithAJobThatIsCancelledDuringACall() throws Exception {
    cancelWhenItHangs(mapped(CODE, "hang", Map.of()));
  }

  @Test
  void aMapEndsWithAJobThatIsCancelledDuringTheSetup() throws Exception {
    cancelWhenItHangs(mapped(CODE + "hang(0)", "pid", Map.of()));
  }

  @Test
  void aSqlFunctionEndsWithAJobThatFinishes() throws Exception {
    assertThat(selected("pid").executeAndCollect(2)).hasSize(1);
  }

  @Test
  void aSqlFunctionEndsWithAJobThatFails() {
    assertThatThrownBy(() -> selected("fail").executeAndCollect(2))
        .hasStackTraceContaining("ZeroDivisionError");
  }

  @Test
  void aSqlFunctionEndsWithAJobThatIsCancelled() throws Exception {
    cancelWhenItHangs(selected("hang"));
  }
}
