package dev.executioner;

import dev.executioner.array.DType;
import dev.executioner.array.SharedArray;
import dev.executioner.internal.api.Client;
import dev.executioner.internal.launch.ServerOptions;
import dev.executioner.internal.launch.Variables;
import dev.executioner.internal.rpc.Connection;
import dev.executioner.internal.rpc.Credentials;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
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

  /**
   * Connects to a server at {@code unix:///path} or {@code host:port}, and waits up to 10 s for one
   * that is still starting. A token is given to the {@linkplain #builder builder}.
   */
  static Executioner connect(String target) {
    return builder().connect(target);
  }

  /**
   * Connects if {@code EXECUTIONER_CONNECT} names a target, and else starts a server; see {@link
   * Builder#open}.
   */
  static Executioner open() {
    return builder().open();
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

  /** The reason, with its remedy. Empty if memory is shared. */
  Optional<String> whyMemoryIsNotShared();

  /** Cancels the calls in flight and ends every interpreter. Arrays keep their values. */
  @Override
  void close();

  /**
   * Settings. Those from {@link #python} to {@link #environment} are for a server that {@link
   * #start} starts; one that is {@linkplain #connect connected to} keeps its own.
   */
  final class Builder {
    private final ServerOptions server = new ServerOptions();
    private boolean sharedMemory = true;
    private boolean lane = true;
    private Duration startTimeout = Duration.ofMinutes(2);
    private Duration connectTimeout;
    private boolean requiresSharedMemory;
    private boolean requiresSandbox;
    private boolean allowsPlaintext;
    private String token;
    private Path tokenFile;
    private Path tlsAuthority;
    private Path tlsCertificate;
    private Path tlsKey;
    private CallListener callListener;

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

    /**
     * Confines workers with Landlock and seccomp. A server that is connected to must do so too, or
     * is refused.
     */
    public Builder sandbox() {
      requiresSandbox = true;
      server.flag("sandbox");
      return this;
    }

    /** Lets confined workers read this file, or all under this folder. */
    public Builder sandboxRead(Path path) {
      return set("sandbox-read", path.toAbsolutePath());
    }

    /** Lets confined workers read and write this file, or all under this folder. */
    public Builder sandboxWrite(Path path) {
      return set("sandbox-write", path.toAbsolutePath());
    }

    /** Lets confined workers use TCP and UDP. */
    public Builder sandboxNetwork() {
      server.flag("sandbox-network");
      return this;
    }

    /** Serves Prometheus metrics at {@code http://host:port/metrics}. */
    public Builder metrics(String hostAndPort) {
      return set("metrics", hostAndPort);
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

    /** How long to wait for a server of our own to be ready. The default is 2 minutes. */
    public Builder startTimeout(Duration timeout) {
      startTimeout = Objects.requireNonNull(timeout, "timeout");
      return this;
    }

    /**
     * How long to wait for a server that is still starting, or has been lost. After that each call
     * makes one attempt, and fails with it. The default is 10 s.
     */
    public Builder connectTimeout(Duration timeout) {
      connectTimeout = Objects.requireNonNull(timeout, "timeout");
      return this;
    }

    /** Fails to connect, naming the remedy, where arrays would be streamed. */
    public Builder requireSharedMemory() {
      requiresSharedMemory = true;
      return this;
    }

    /** The token of the server to connect to. */
    public Builder token(String token) {
      this.token = Objects.requireNonNull(token, "token");
      tokenFile = null;
      return this;
    }

    /** Like {@link #token}. The file is read anew for each connection. */
    public Builder tokenFile(Path file) {
      tokenFile = Objects.requireNonNull(file, "file");
      return this;
    }

    /**
     * Uses TLS, and trusts only the authorities in this PEM file. Without it, loopback is plain,
     * and any other host gets TLS with the JVM's own authorities.
     */
    public Builder tlsCa(Path certificates) {
      tlsAuthority = Objects.requireNonNull(certificates, "certificates");
      return this;
    }

    /** For a server that demands mutual TLS: a chain, and its key in PKCS #8, both in PEM. */
    public Builder tlsClientCert(Path chain, Path key) {
      tlsCertificate = Objects.requireNonNull(chain, "chain");
      tlsKey = Objects.requireNonNull(key, "key");
      return this;
    }

    /** Goes without TLS beyond loopback, where the token and all else can be overheard. */
    public Builder insecurePlaintext() {
      allowsPlaintext = true;
      return this;
    }

    /** Tells the application's metrics or tracing of every call. */
    public Builder callListener(CallListener listener) {
      callListener = Objects.requireNonNull(listener, "listener");
      return this;
    }

    /** See {@link Executioner#start}. */
    public Executioner start() {
      return Client.start(server, options(new Variables(Map.of()), Credentials.NONE));
    }

    /** See {@link Executioner#connect}. */
    public Executioner connect(String target) {
      return connect(target, new Variables(Map.of()));
    }

    /**
     * Connects if {@code EXECUTIONER_CONNECT} names a target, and else starts a server, so that one
     * program serves a laptop and a pod. What this builder does not set comes from the variables
     * {@code EXECUTIONER_TOKEN} or {@code _TOKEN_FILE}, {@code _TLS_CA}, {@code _TLS_CLIENT_CERT}
     * with {@code _TLS_CLIENT_KEY}, {@code _INSECURE_PLAINTEXT}, {@code _CONNECT_TIMEOUT}, {@code
     * _REQUIRE_SHARED_MEMORY} and {@code _SANDBOX}.
     */
    public Executioner open() {
      Variables variables = new Variables(System.getenv());
      return variables
          .text("CONNECT")
          .map(target -> connect(target, variables))
          .orElseGet(() -> Client.start(server, options(variables, Credentials.NONE)));
    }

    private Executioner connect(String target, Variables variables) {
      Credentials credentials =
          new Credentials(
              token != null ? token : variables.text("TOKEN").orElse(null),
              token != null || tokenFile != null
                  ? tokenFile
                  : variables.path("TOKEN_FILE").orElse(null),
              tlsAuthority != null ? tlsAuthority : variables.path("TLS_CA").orElse(null),
              tlsCertificate != null
                  ? tlsCertificate
                  : variables.path("TLS_CLIENT_CERT").orElse(null),
              tlsKey != null ? tlsKey : variables.path("TLS_CLIENT_KEY").orElse(null),
              allowsPlaintext || variables.isOn("INSECURE_PLAINTEXT"));
      return Client.connect(target, options(variables, credentials));
    }

    private Connection.Options options(Variables variables, Credentials credentials) {
      return new Connection.Options(
          sharedMemory,
          requiresSharedMemory || variables.isOn("REQUIRE_SHARED_MEMORY"),
          requiresSandbox || variables.isOn("SANDBOX"),
          lane,
          startTimeout,
          connectTimeout != null
              ? connectTimeout
              : variables.seconds("CONNECT_TIMEOUT").orElse(Duration.ofSeconds(10)),
          credentials,
          callListener);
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
