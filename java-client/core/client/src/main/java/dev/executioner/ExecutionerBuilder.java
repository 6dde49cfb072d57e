package dev.executioner;

import dev.executioner.internal.api.Configuration;
import java.nio.file.FileSystems;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;

/**
 * A client's settings. Those from {@link #python} to {@link #withhold} are for a server that {@link
 * #start} starts; one that is {@linkplain #connect connected to} keeps its own.
 */
public final class ExecutionerBuilder {
  private final List<String> options = new ArrayList<>();
  private String token;
  private CallListener callListener;
  private Consumer<String> installProgress;
  private final Map<String, Class<?>> anchors = new HashMap<>();

  ExecutionerBuilder() {}

  /**
   * Packages as pip names them, such as {@code scikit-learn==1.5.2}. They are installed into a
   * cached environment. A sidecar or a named {@link #python} is never changed, and is refused
   * unless it has them.
   */
  public ExecutionerBuilder requirements(String... requirements) {
    for (String each : requirements) {
      set("requirement", each);
    }
    return this;
  }

  /**
   * Packages of conda-forge, such as {@code ffmpeg>=7}. The cached environment is then a conda
   * environment. A sidecar or a named {@link #python} is not checked for them.
   */
  public ExecutionerBuilder conda(String... packages) {
    for (String each : packages) {
      set("conda", each);
    }
    return this;
  }

  /**
   * Which of the Python projects on the classpath to use, by the name that its build gave it.
   * Without this, a client that has no requirements of its own uses the only one.
   */
  public ExecutionerBuilder project(String name) {
    return set("project", name);
  }

  /**
   * Like {@link #requirements}, from a file in pip's format, or from a {@code pyproject.toml} with
   * the lock of uv or Poetry beside it. It may be in a jar.
   */
  public ExecutionerBuilder requirementsFile(Path file) {
    return isOnDisk(file)
        ? set("requirements-file", file.toAbsolutePath())
        : set("requirements-url", file.toUri().toASCIIString());
  }

  /** Like {@link #requirementsFile(Path)}, for a resource that {@code anchor} can find. */
  public ExecutionerBuilder requirementsFile(Class<?> anchor, String name) {
    return setResource("requirements-resource", anchor, name);
  }

  /** Lets snippets import the code in this folder. A sidecar is sent a copy. */
  public ExecutionerBuilder importPath(Path folder) {
    return isOnDisk(folder)
        ? set("import-path", folder.toAbsolutePath())
        : set("import-url", folder.toUri().toASCIIString());
  }

  /** Like {@link #importPath(Path)}, for a folder of resources that {@code anchor} can find. */
  public ExecutionerBuilder importPath(Class<?> anchor, String folder) {
    return setResource("import-resources", anchor, folder);
  }

  /**
   * Any Python from 3.11 on that has numpy, or the folder of such a venv or conda environment. It
   * is not changed. The default is {@code EXECUTIONER_PYTHON}, else a cached environment.
   */
  public ExecutionerBuilder python(Path executable) {
    return python(executable.toAbsolutePath().toString());
  }

  /** Like {@link #python(Path)}; a plain name is looked up on the {@code PATH}. */
  public ExecutionerBuilder python(String executable) {
    return set("python", executable);
  }

  /** Like {@link #python(Path)}, for a conda environment by its name. */
  public ExecutionerBuilder condaEnvironment(String name) {
    return set("conda-environment", name);
  }

  /**
   * The version of Python for a cached environment, such as {@code 3.13}. It is fetched unless it
   * is on the {@code PATH}.
   */
  public ExecutionerBuilder pythonVersion(String version) {
    return set("python-version", version);
  }

  /** The address of a mirror of conda-forge, from which a Python and conda packages are fetched. */
  public ExecutionerBuilder condaMirror(String address) {
    return set("conda-mirror", address);
  }

  /**
   * Fetches nothing. What is neither cached, in the jar nor among the {@link #wheels} is an error.
   */
  public ExecutionerBuilder offline() {
    return set("offline", true);
  }

  /** The Python that a cached environment is made from. The default is {@code python3}. */
  public ExecutionerBuilder basePython(Path executable) {
    return set("base-python", executable.toAbsolutePath());
  }

  /** Installs only from the wheels in this folder, and asks no index. */
  public ExecutionerBuilder wheels(Path folder) {
    return set("wheels", folder.toAbsolutePath());
  }

  /** Where environments are kept. The default is {@code ~/.cache/executioner}. */
  public ExecutionerBuilder cache(Path folder) {
    return set("cache", folder.toAbsolutePath());
  }

  /** Gets each line that the installer prints. By default the main ones are logged. */
  public ExecutionerBuilder installProgress(Consumer<String> listener) {
    installProgress = Objects.requireNonNull(listener, "listener");
    return this;
  }

  /** How many runs go in parallel. Sessions do not count. The default is the number of cores. */
  public ExecutionerBuilder workers(int count) {
    return set("workers", count);
  }

  /** Imports modules once, ahead of every worker, so that no run pays for it. */
  public ExecutionerBuilder preload(String... modules) {
    for (String module : modules) {
      set("preload", module);
    }
    return this;
  }

  /** The memory of each worker with its children. The default is 80% of the memory. */
  public ExecutionerBuilder memoryLimit(long bytes) {
    return set("memory-limit", bytes);
  }

  /** The shared memory of all arrays together. The default is half of the memory. */
  public ExecutionerBuilder shmLimit(long bytes) {
    return set("shm-limit", bytes);
  }

  /** The values of one call or result, without its arrays. The default is 256 MiB. */
  public ExecutionerBuilder messageLimit(long bytes) {
    return set("message-limit", bytes);
  }

  /** What a call keeps of stdout, and of stderr. The default is 8 MiB. */
  public ExecutionerBuilder outputLimit(long bytes) {
    return set("output-limit", bytes);
  }

  /** Open sessions, with the members of pools. The default follows the memory, up to 1,024. */
  public ExecutionerBuilder sessionLimit(int count) {
    return set("session-limit", count);
  }

  /** The source text of one snippet. The default is 16 MiB. */
  public ExecutionerBuilder codeLimit(long bytes) {
    return set("code-limit", bytes);
  }

  /** How deep containers nest, up to 44. The default is 40. */
  public ExecutionerBuilder depthLimit(int depth) {
    return set("depth-limit", depth);
  }

  /** The objects that one session keeps by handle. The default is a million. */
  public ExecutionerBuilder handleLimit(int count) {
    return set("handle-limit", count);
  }

  /** The runs that wait for a worker. The default follows the memory, up to 20,000. */
  public ExecutionerBuilder queueLimit(int count) {
    return set("queue-limit", count);
  }

  /**
   * The calls that wait for one session or pool. The default is a million. Asynchronous calls are
   * refused sooner if those that wait fill a third of the heap.
   */
  public ExecutionerBuilder callQueueLimit(int count) {
    return set("call-queue-limit", count);
  }

  /** How long a run or a call may wait for its turn. The default is a day. */
  public ExecutionerBuilder queueTimeout(Duration timeout) {
    return set("queue-timeout", timeout);
  }

  /** How long running calls get if the server is sent SIGTERM. The default is 20 s. */
  public ExecutionerBuilder drain(Duration time) {
    return set("drain", time);
  }

  /**
   * Has the server and its workers ignore SIGTERM, which systemd sends to all of a service's
   * processes at once. They serve while the JVM shuts down, and end with it.
   */
  public ExecutionerBuilder ignoreSigterm() {
    return set("ignore-sigterm", true);
  }

  /** How long a session's code has to stop, once interrupted, before it is killed: 5 s. */
  public ExecutionerBuilder grace(Duration grace) {
    return set("grace", grace);
  }

  /**
   * Keeps workers from other files and processes, and from the network. Of this JVM's variables
   * they get a few harmless ones, such as {@code PATH} and {@code TZ}; name any other with {@link
   * #environment}. A server that is connected to must confine its workers too, or is refused.
   */
  public ExecutionerBuilder sandbox() {
    return set("sandbox", true);
  }

  /** Lets confined workers read this file, or all under this folder. */
  public ExecutionerBuilder sandboxRead(Path path) {
    return set("sandbox-read", path.toAbsolutePath());
  }

  /** Lets confined workers read and write this file, or all under this folder. */
  public ExecutionerBuilder sandboxWrite(Path path) {
    return set("sandbox-write", path.toAbsolutePath());
  }

  /** Lets confined workers use TCP and UDP. */
  public ExecutionerBuilder sandboxNetwork() {
    return set("sandbox-network", true);
  }

  /**
   * Has {@code breakpoint()} wait for VS Code or PyCharm to attach to this port of loopback. It
   * needs debugpy. Whoever can connect to that port can run code.
   */
  public ExecutionerBuilder debug(int port) {
    return set("debug", port);
  }

  /** Serves Prometheus metrics at {@code http://host:port/metrics}. */
  public ExecutionerBuilder metrics(String hostAndPort) {
    return set("metrics", hostAndPort);
  }

  /** Sets an environment variable for the server and all its workers. */
  public ExecutionerBuilder environment(String name, String value) {
    if (name.isEmpty() || name.contains("=")) {
      throw new IllegalArgumentException("'" + name + "' cannot be the name of a variable");
    }
    return set("environment", name + "=" + Objects.requireNonNull(value, "value"));
  }

  /** Keeps this JVM's variables from workers. In a name, {@code *} stands for any text. */
  public ExecutionerBuilder withhold(String... patterns) {
    for (String each : patterns) {
      set("withhold", each);
    }
    return this;
  }

  /** With false, arrays are streamed even where memory could be shared. */
  public ExecutionerBuilder sharedMemory(boolean wanted) {
    return set("shared-memory", wanted);
  }

  /** With false, calls to sessions and pools go through the server even where a worker is near. */
  public ExecutionerBuilder lane(boolean wanted) {
    return set("lane", wanted);
  }

  /**
   * With false, neither callers nor workers spin while they wait for each other. Quick calls then
   * take tens of microseconds longer.
   */
  public ExecutionerBuilder spin(boolean wanted) {
    return set("spin", wanted);
  }

  /** How long to wait for a server of our own to be ready. The default is 2 minutes. */
  public ExecutionerBuilder startTimeout(Duration timeout) {
    return set("start-timeout", timeout);
  }

  /**
   * How long to wait for a server that is still starting, or has been lost. After that each call
   * makes one attempt, and fails with it. The default is 10 s.
   */
  public ExecutionerBuilder connectTimeout(Duration timeout) {
    return set("connect-timeout", timeout);
  }

  /** Fails to connect, naming the remedy, where arrays would be streamed. */
  public ExecutionerBuilder requireSharedMemory() {
    return set("require-shared-memory", true);
  }

  /** The token of the server to connect to. */
  public ExecutionerBuilder token(String token) {
    this.token = Objects.requireNonNull(token, "token");
    return this;
  }

  /** Like {@link #token}. The file is read anew for each connection. */
  public ExecutionerBuilder tokenFile(Path file) {
    token = null;
    return set("token-file", file);
  }

  /**
   * Uses TLS, and trusts only the authorities in this PEM file. Without it, loopback is plain, and
   * any other host gets TLS with the JVM's own authorities.
   */
  public ExecutionerBuilder tlsCa(Path certificates) {
    return set("tls-ca", certificates);
  }

  /** For a server that demands mutual TLS: a chain, and its key in PKCS #8, both in PEM. */
  public ExecutionerBuilder tlsClientCert(Path chain, Path key) {
    return set("tls-client-cert", chain).set("tls-client-key", key);
  }

  /** Goes without TLS beyond loopback, where the token and all else can be overheard. */
  public ExecutionerBuilder insecurePlaintext() {
    return set("insecure-plaintext", true);
  }

  /**
   * Saves up to 100 calls that fail or crash in this folder, for {@code executioner replay}. The
   * files hold the code and the arguments. Every call then costs one more copy of its arguments.
   */
  public ExecutionerBuilder saveFailedCalls(Path folder) {
    return set("save-failed-calls", folder.toAbsolutePath());
  }

  /** Tells the application's metrics or tracing of every call. */
  public ExecutionerBuilder callListener(CallListener listener) {
    callListener = Objects.requireNonNull(listener, "listener");
    return this;
  }

  /**
   * How long a client or a pool that was {@linkplain ClientSettings#acquire acquired} stays after
   * its last user has closed it, for the next task. The default is 5 minutes.
   */
  public ExecutionerBuilder linger(Duration time) {
    return set("linger", time);
  }

  /** See {@link Executioner#start}. */
  public Executioner start() {
    return configuration(Map.of()).start();
  }

  /** See {@link Executioner#connect}. */
  public Executioner connect(String target) {
    return configuration(Map.of()).connect(target);
  }

  /**
   * Connects if {@code EXECUTIONER_CONNECT} names a target, and else starts a server, so that one
   * program serves a laptop and a pod. What this builder does not set comes from the variables
   * {@code EXECUTIONER_TOKEN} or {@code _TOKEN_FILE}, {@code _TLS_CA}, {@code _TLS_CLIENT_CERT}
   * with {@code _TLS_CLIENT_KEY}, {@code _INSECURE_PLAINTEXT}, {@code _CONNECT_TIMEOUT}, {@code
   * _REQUIRE_SHARED_MEMORY} and {@code _SANDBOX}.
   */
  public Executioner open() {
    return configuration(System.getenv()).open();
  }

  /** These settings for other JVMs, each of which does what {@link #open} does. */
  public ClientSettings settings() {
    if (token != null || callListener != null || installProgress != null) {
      throw new IllegalStateException(
          token != null
              ? "a token would be stored with the job; use tokenFile, or EXECUTIONER_TOKEN"
              : "a listener cannot be sent to other JVMs");
    }
    return ClientSettings.of(options);
  }

  /** These settings for other JVMs, each of which connects to {@code target}. */
  public ClientSettings settings(String target) {
    List<String> all = new ArrayList<>(settings().options());
    all.add("connect=" + Objects.requireNonNull(target, "target"));
    return ClientSettings.of(all);
  }

  private Configuration configuration(Map<String, String> environment) {
    return new Configuration(
        options,
        environment,
        new Configuration.Local(token, callListener, installProgress, Map.copyOf(anchors)));
  }

  private static boolean isOnDisk(Path path) {
    return path.getFileSystem().equals(FileSystems.getDefault());
  }

  private ExecutionerBuilder setResource(String setting, Class<?> anchor, String name) {
    anchors.put(anchor.getName(), anchor);
    return set(setting, anchor.getName() + ":" + Objects.requireNonNull(name, setting));
  }

  private ExecutionerBuilder set(String setting, Object value) {
    Object text =
        value instanceof Duration time
            ? time.getSeconds() + time.getNano() / 1e9
            : Objects.requireNonNull(value, setting);
    options.add(setting + "=" + text);
    return this;
  }
}
