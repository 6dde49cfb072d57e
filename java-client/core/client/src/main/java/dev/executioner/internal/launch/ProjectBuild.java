package dev.executioner.internal.launch;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonObject;
import dev.executioner.internal.Errors;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Stream;

/**
 * The goals of the Maven and Gradle plugins. The work is done by {@code executioner.project}, in a
 * cached environment with the project's version of Python.
 *
 * @param python its version, or null to leave that to the lock, the project or the machine
 * @param proxies those of the build, as variables such as {@code https_proxy}
 * @param log gets the main steps, and {@code detail} all else that installers print
 */
public record ProjectBuild(
    Path root,
    String name,
    String python,
    List<String> conda,
    List<String> platforms,
    boolean isOffline,
    Map<String, String> proxies,
    Consumer<String> log,
    Consumer<String> detail) {
  public static final String SOURCES = "src/main/python";
  public static final String TESTS = "src/test/python";
  static final String MODULE = "executioner.project";

  /** The files that the goals read besides the code, whether they exist or not. */
  public static List<Path> settingsFiles(Path root) {
    return Stream.of(
            Project.LOCK,
            "pyproject.toml",
            "requirements.txt",
            "uv.lock",
            "uv.toml",
            "poetry.lock",
            ".python-version")
        .map(root::resolve)
        .toList();
  }

  public static String packageOf(String group) {
    return (group.isEmpty() ? "" : group.replace('-', '_') + ".") + "python";
  }

  /** From hosts that are separated by {@code |}, and may have a {@code *}. */
  public static String asNoProxy(String nonProxyHosts) {
    return Network.asNoProxy(nonProxyHosts);
  }

  /** Else the module has only inherited the plugin, and is left alone. */
  public boolean hasPython() {
    return Stream.of(SOURCES, TESTS, Project.LOCK, "pyproject.toml", "requirements.txt")
        .anyMatch(each -> Files.exists(root.resolve(each)));
  }

  public void lock(boolean upgrades) throws IOException {
    JsonObject request = request("lock");
    request.addProperty("upgrade", upgrades);
    askTools(request, !platforms.isEmpty());
  }

  /**
   * With no modules named, for all public ones. Libraries are read where they are installed, so
   * those need the locked environment.
   */
  public void generate(
      String javaPackage, List<String> modules, List<String> libraries, boolean withAsync, Path out)
      throws IOException {
    JsonObject request = lockedRequest("generate");
    request.addProperty("package", javaPackage);
    request.addProperty("with_async", withAsync);
    request.add("modules", Bootstrap.array(modules));
    request.add("libraries", Bootstrap.array(libraries));
    request.addProperty("out", out.toString());
    if (libraries.isEmpty()) {
      askTools(request, false);
    } else {
      askLocked(request);
    }
  }

  /** {@code bundle} is code, wheels or interpreter, each with those before it. */
  public void pack(String bundle, Path resources) throws IOException {
    if (!List.of("code", "wheels", "interpreter").contains(bundle)) {
      throw Errors.invalid("bundle is '" + bundle + "': expected code, wheels or interpreter");
    } else if (!bundle.equals("code") && platforms.isEmpty()) {
      throw Errors.invalid(
          "to bundle the "
              + bundle
              + ", name the platforms, such as "
              + Micromamba.forThisMachine().platform());
    }
    JsonObject request = lockedRequest("package");
    if (Files.isDirectory(root.resolve(SOURCES))) {
      Code.read(
          new Source(
              Source.Kind.PATH, root.resolve(SOURCES).toString(), Map.of())); // It has a limit.
    }
    request.addProperty("bundle", bundle);
    request.addProperty("out", resources.resolve(Project.FOLDER + name).toString());
    if (!askTools(request, false).isEmpty()) {
      askTools(request, true);
    }
  }

  public void test(Path report) throws IOException {
    if (Files.isDirectory(root.resolve(TESTS))) {
      JsonObject request = request("test");
      request.addProperty("out", report.toString());
      askLocked(request);
    }
  }

  /** Fills a cache with all that the packed project needs, its own Python included. */
  public void environment(Path resources, Path cache) throws IOException {
    ServerOptions options = options();
    options.add("cache", Files.createDirectories(cache).toString());
    Path index = resources.resolve(Project.FOLDER + name + "/project.json");
    if (!Files.exists(index)) {
      throw Errors.invalid(
          "the Python project has not been packed into " + resources + "; build it first");
    }
    options.project = Project.at(Location.onDisk(index.toString()));
    options.needsOwnPython = true;
    new Launcher(options, this::progress).install();
    options.project.code(false).forEach(each -> Code.read(each).unpack(options.cache()));
    log.accept("Start the program with EXECUTIONER_CACHE=" + options.cache().root());
  }

  private JsonObject lockedRequest(String goal) throws IOException {
    if (!Files.exists(root.resolve(Project.LOCK))) {
      lock(false);
    }
    return request(goal);
  }

  private JsonObject request(String goal) {
    List<String> known = Micromamba.ALL.stream().map(Micromamba::platform).toList();
    if (!known.containsAll(platforms)) {
      throw Errors.invalid("the platforms are " + platforms + ": expected some of " + known);
    } else if (!conda.isEmpty() && platforms.isEmpty()) {
      throw Errors.invalid("conda packages are locked for each platform; name some of " + known);
    }
    JsonObject request = new JsonObject();
    request.addProperty("goal", goal);
    request.addProperty("root", root.toString());
    request.addProperty("cache", options().cache().root().toString());
    request.addProperty("python", python);
    request.addProperty("offline", isOffline);
    request.add("conda_requirements", Bootstrap.array(conda));
    request.add("platforms", Bootstrap.array(platforms));
    request.add(
        "installers",
        Bootstrap.array(
            Micromamba.ALL.stream().map(each -> each.path() + "#" + each.sha256()).toList()));
    Requirements declared = declared();
    request.add("files", Bootstrap.array(declared.files.stream().map(Source::text).toList()));
    request.addProperty("files_text", declared.filesText());
    request.add("listed", Bootstrap.array(declared.toCheck()));
    return request;
  }

  /** Both kinds of file, since a pyproject.toml may hold nothing but the settings of tools. */
  private Requirements declared() {
    Requirements declared = new Requirements();
    Stream.of(root, root.resolve(SOURCES))
        .flatMap(folder -> Stream.of("pyproject.toml", "requirements.txt").map(folder::resolve))
        .filter(Files::exists)
        .forEach(
            each -> declared.files.add(new Source(Source.Kind.PATH, each.toString(), Map.of())));
    return declared;
  }

  private Project locked() throws IOException {
    Path file = root.resolve(Project.LOCK);
    return new Project(
        null,
        new JsonObject(),
        Files.exists(file) ? new String(Files.readAllBytes(file), UTF_8) : "");
  }

  private ServerOptions options() {
    ServerOptions options = new ServerOptions(Map.of());
    options.project = Project.NONE;
    options.python = null;
    options.isOffline |= isOffline;
    options.network = new Network(proxies);
    return options;
  }

  /** In the environment that the program will have, once the lock is known to be current. */
  private void askLocked(JsonObject request) throws IOException {
    askTools(lockedRequest("check"), false);
    ServerOptions options = options();
    options.project = locked();
    ask(new Launcher(options, this::progress).install(), options, request, log);
  }

  /** The answer is empty, unless it turns out to need conda. */
  private String askTools(JsonObject request, boolean withConda) throws IOException {
    ServerOptions options = options();
    if (python != null) {
      options.add("python-version", python);
    }
    options.preferredVersion = locked().locked("python").stream().findAny().orElse(null);
    options.built = declared().files.stream().map(Source::text).toList();
    options.requirements.named.addAll(List.of("uv>=0.9", "pip>=24", "packaging>=22"));
    options.isForWorkers = false;
    String tools = new Launcher(options, this::progress).install();
    try (Scratch scratch = new Scratch(options.cache())) {
      request.addProperty("scratch", Files.createDirectory(scratch.path("work")).toString());
      if (withConda) {
        Conda installer = new Conda(options, python, scratch, this::progress);
        request.add("conda", installer.describe(List.of(installer.program())));
        request.addProperty("channel", installer.channel());
      }
      return ask(tools, options, request, this::progress);
    }
  }

  private static String ask(
      String python, ServerOptions options, JsonObject request, Consumer<String> lines)
      throws IOException {
    try {
      return Bootstrap.ask(python, MODULE, options, request, lines);
    } catch (Bootstrap.Unfit e) {
      throw new IOException(e.getMessage() + e.printed, e);
    }
  }

  private void progress(String line) {
    (Bootstrap.isStep(line) ? log : detail).accept(line.strip());
  }
}
