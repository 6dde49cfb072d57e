package dev.executioner;

import dev.executioner.array.DType;
import dev.executioner.array.SharedArray;
import dev.executioner.internal.api.Client;
import dev.executioner.internal.launch.ServerOptions;
import dev.executioner.internal.rpc.Connection;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;

/**
 * Runs Python in other processes, where no crash of it can reach this JVM.
 *
 * <p>Every method is safe from any thread. A call that fails throws an {@link
 * dev.executioner.error.ExecutionerException}. Interrupting a waiting thread, or completing a
 * returned future by {@code cancel} or {@code orTimeout}, stops the Python code.
 */
public interface Executioner extends AutoCloseable {
  /** Starts a server of this JVM's own, which ends when it is closed or when the JVM ends. */
  static Executioner start() {
    return builder().start();
  }

  /** Connects to a running server, such as {@code unix:///run/executioner/server.sock}. */
  static Executioner connect(String target) {
    return builder().connect(target);
  }

  /** For settings other than the defaults. */
  static Builder builder() {
    return new Builder();
  }

  /** Runs a snippet in a fresh interpreter, as {@code python file.py} would. */
  Result run(Snippet snippet);

  /** Like {@link #run}, without waiting. The inputs may be changed as soon as this returns. */
  CompletableFuture<Result> runAsync(Snippet snippet);

  /** The value of an expression, in a fresh interpreter. Statements may come before it. */
  default Value eval(String code) {
    return eval(Snippet.of(code));
  }

  /** Runs a snippet that ends in an expression, in a fresh interpreter, and returns that value. */
  Value eval(Snippet snippet);

  /**
   * Compiles a snippet and runs none of it.
   *
   * @throws dev.executioner.error.PythonException with the line, if it has a syntax error
   */
  void check(Snippet snippet);

  /** A zeroed array that Python can see without a copy. */
  SharedArray allocate(DType dtype, long... shape);

  /** An interpreter that keeps its globals between calls. */
  Session openSession();

  /**
   * A session that has run {@code setup}, and has its environment and its memory limit for life.
   * Throws what the setup threw.
   */
  Session openSession(Snippet setup);

  /**
   * {@code size} sessions, each prepared by {@code setup}; see {@link #openPool(Snippet,
   * PoolSpec)}.
   */
  default Pool openPool(Snippet setup, int size) {
    return openPool(setup, PoolSpec.of(size));
  }

  /**
   * Runs {@code setup} in every member, and returns when all are ready or throws what one threw.
   * The setup runs again whenever a member is replaced, so keep its inputs open and unchanged.
   */
  Pool openPool(Snippet setup, PoolSpec spec);

  /** Whether arrays cross in shared memory. If not, they are streamed, through the same API. */
  boolean sharesMemory();

  /** Cancels the calls in flight and ends every interpreter. Arrays keep their values. */
  @Override
  void close();

  /**
   * Settings. All but {@link #sharedMemory}, {@link #lane}, {@link #startTimeout} and {@link
   * #reconnectTimeout} are for a server that {@link #start} starts; one that is {@linkplain
   * #connect connected to} keeps its own.
   */
  final class Builder {
    private final ServerOptions server = new ServerOptions();
    private boolean sharedMemory = true;
    private boolean lane = true;
    private Duration startTimeout = Duration.ofMinutes(2);
    private Duration reconnectTimeout = Duration.ofSeconds(10);

    private Builder() {}

    /** The Python that has the server installed. The default is {@code EXECUTIONER_PYTHON}. */
    public Builder python(Path executable) {
      return python(executable.toAbsolutePath().toString());
    }

    /** Like {@link #python(Path)}; a plain name is looked up on the {@code PATH}. */
    public Builder python(String executable) {
      server.python(Objects.requireNonNull(executable, "executable"));
      return this;
    }

    /** How many runs go in parallel. Sessions do not count. The default is the number of cores. */
    public Builder workers(int count) {
      return set("workers", count);
    }

    /** Imports modules once, ahead of every worker, so that no run pays for it. */
    public Builder preload(String... modules) {
      for (String module : modules) {
        set("preload", module);
      }
      return this;
    }

    /** The memory of each worker with its children. The default is 80% of the memory. */
    public Builder memoryLimit(long bytes) {
      return set("memory-limit", bytes);
    }

    /** The shared memory of all arrays together. The default is half of the memory. */
    public Builder shmLimit(long bytes) {
      return set("shm-limit", bytes);
    }

    /** The values of one call or result, without its arrays. The default is 256 MiB. */
    public Builder messageLimit(long bytes) {
      return set("message-limit", bytes);
    }

    /** What a call keeps of stdout, and of stderr. The default is 8 MiB. */
    public Builder outputLimit(long bytes) {
      return set("output-limit", bytes);
    }

    /** Open sessions, with the members of pools. The default follows the memory, up to 1,024. */
    public Builder sessionLimit(int count) {
      return set("session-limit", count);
    }

    /** The source text of one snippet. The default is 16 MiB. */
    public Builder codeLimit(long bytes) {
      return set("code-limit", bytes);
    }

    /** How deep containers nest, up to 44. The default is 40. */
    public Builder depthLimit(int depth) {
      return set("depth-limit", depth);
    }

    /** The objects that one session keeps by handle. The default is a million. */
    public Builder handleLimit(int count) {
      return set("handle-limit", count);
    }

    /** The runs that wait for a worker. The default follows the memory, up to 20,000. */
    public Builder queueLimit(int count) {
      return set("queue-limit", count);
    }

    /** The calls that wait for one session or pool. The default is a million. */
    public Builder callQueueLimit(int count) {
      return set("call-queue-limit", count);
    }

    /** How long a run or a call may wait for its turn. The default is a day. */
    public Builder queueTimeout(Duration timeout) {
      return set("queue-timeout", timeout);
    }

    /** How long running calls get if the server is sent SIGTERM. The default is 20 s. */
    public Builder drain(Duration time) {
      return set("drain", time);
    }

    /** How long a session's code has to stop, once interrupted, before it is killed: 5 s. */
    public Builder grace(Duration grace) {
      return set("grace", grace);
    }

    /** Sets an environment variable for the server and all its workers. */
    public Builder environment(String name, String value) {
      server.environment(name, value);
      return this;
    }

    /** With false, arrays are streamed even where memory could be shared. */
    public Builder sharedMemory(boolean wanted) {
      sharedMemory = wanted;
      return this;
    }

    /**
     * With false, calls to sessions and pools go through the server even where a worker is near.
     */
    public Builder lane(boolean wanted) {
      lane = wanted;
      return this;
    }

    /** How long to wait for the server to be ready or to answer. The default is 2 minutes. */
    public Builder startTimeout(Duration timeout) {
      startTimeout = Objects.requireNonNull(timeout, "timeout");
      return this;
    }

    /**
     * For how long after losing its server the client lets calls wait for it to be back. From then
     * on each call makes one attempt, and fails with it. The default is 10 s.
     */
    public Builder reconnectTimeout(Duration timeout) {
      reconnectTimeout = Objects.requireNonNull(timeout, "timeout");
      return this;
    }

    /** See {@link Executioner#start}. */
    public Executioner start() {
      return Client.start(
          server, new Connection.Options(sharedMemory, lane, startTimeout, reconnectTimeout));
    }

    /** See {@link Executioner#connect}. */
    public Executioner connect(String target) {
      return Client.connect(
          target, new Connection.Options(sharedMemory, lane, startTimeout, reconnectTimeout));
    }

    private Builder set(String setting, Object value) {
      server.flag(
          setting,
          String.valueOf(
              value instanceof Duration time
                  ? time.getSeconds() + time.getNano() / 1e9
                  : Objects.requireNonNull(value, setting)));
      return this;
    }
  }
}
