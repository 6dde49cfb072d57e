package dev.executioner.internal.launch;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonObject;
import dev.executioner.error.UnavailableException;
import dev.executioner.internal.Errors;
import dev.executioner.internal.Threads;
import dev.executioner.internal.launch.Bootstrap.Unfit;
import dev.executioner.internal.system.Platform;
import java.io.File;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;

/**
 * Finds or fetches a Python, and gives it the client's wishes as a request. The rest is up to
 * {@code executioner/launch/preparing.py}: whether that Python will do, and which environment to
 * use or to make.
 */
final class Launcher {
  private static final String USUAL_VERSION = "3.13";
  private static final String REMEDY =
      "; name a Python 3.11 or newer with python(path) on the builder or with EXECUTIONER_PYTHON,"
          + " or name none";

  /** Something for a Python to do. It throws {@link Unfit} to have another one tried. */
  interface Attempt<T> {
    T under(String python) throws IOException;
  }

  final ServerOptions options;
  private final Consumer<String> progress;

  /** Holds the Python that the last search of the PATH has found. Null if there is no search. */
  private volatile Path note;

  Launcher(ServerOptions options, Consumer<String> progress) {
    this.options = options;
    this.progress = progress;
  }

  /** Makes all that is missing, and returns the environment's Python. */
  String install() {
    return withSomePython(this::installUnder);
  }

  String installUnder(String python) throws IOException {
    try (Scratch scratch = new Scratch(options.cache())) {
      JsonObject request = request();
      JsonObject needs = request.getAsJsonObject("needs");
      needs.addProperty("may_install", true);
      Path bundled = options.project().unpackWheels(scratch);
      request.addProperty("bundled_wheels", Objects.toString(bundled, ""));
      if (needsConda()) {
        Conda conda = new Conda(options, options.version(), scratch, progress);
        needs.add("conda", conda.describe(conda.creation()));
      }
      return Bootstrap.ask(python, "executioner.launch", options, request, progress);
    }
  }

  JsonObject request() {
    JsonObject needs = new JsonObject();
    boolean isManaged = options.python == null;
    List<String> files = isManaged ? options.requirements.filesOnDisk(options.cache()) : List.of();
    needs.add("requirements", Bootstrap.array(isManaged ? options.requirements.named : List.of()));
    needs.add("files", Bootstrap.array(files));
    needs.addProperty("files_text", isManaged ? options.requirements.filesText() : "");
    needs.addProperty("lock", options.project().lock());
    needs.addProperty("wheels", options.wheels);
    needs.addProperty("offline", options.isOffline);
    needs.addProperty("is_for_workers", options.isForWorkers);
    needs.addProperty("may_install", false);
    if (needsConda()) {
      needs.add("conda_packages", Bootstrap.array(Conda.wanted(options, options.version())));
    }
    JsonObject request = new JsonObject();
    request.add("needs", needs);
    request.addProperty("cache", options.cache().root().toString());
    request.addProperty(isManaged ? "base_python" : "python", named());
    request.addProperty("version", options.version());
    request.addProperty("preferred_version", options.preferredVersion);
    request.add("project_files", Bootstrap.array(options.isForWorkers ? files : options.built));
    return request;
  }

  <T> T withSomePython(Attempt<T> attempt) {
    try {
      return search(attempt);
    } catch (IOException e) {
      throw Errors.unavailable(
          "no Python environment can be made in "
              + options.cache().root()
              + " (EXECUTIONER_CACHE names another folder): "
              + e,
          e);
    }
  }

  private <T> T search(Attempt<T> attempt) throws IOException {
    String named = named();
    String version = Objects.requireNonNullElse(options.version(), USUAL_VERSION);
    String lack = null;
    for (String python : candidates(named)) {
      try {
        return attempt.under(python);
      } catch (Unfit e) {
        if (e.isBroken && python.equals(named)) {
          String remedy =
              options.python != null ? REMEDY : "; name another with basePython(path), or none";
          throw Errors.unavailable(e.getMessage() + remedy + e.printed, e.getCause());
        }
        progress.accept(e.getMessage() + e.printed);
        lack = Objects.requireNonNullElse(lack, e.getMessage());
        version = e.version.isEmpty() ? version : e.version;
      }
    }
    if (lack == null && !wantsOwnPython()) {
      lack = "there is no " + Platform.current().pythonCommands(null).get(0) + " on the PATH";
    }
    try {
      try {
        return attempt.under(fetch(version, lack));
      } catch (Unfit e) { // Only a Python can read which version a pyproject.toml wants.
        return attempt.under(fetch(e.version.isEmpty() ? version : e.version, e.getMessage()));
      }
    } catch (Unfit e) {
      throw Errors.unavailable(e.getMessage() + e.printed, e.getCause());
    }
  }

  /** The server can run under another Python than the named one, should that lack pip or gRPC. */
  private List<String> candidates(String named) throws IOException {
    List<String> all = new ArrayList<>();
    if (named != null) {
      all.add(named);
    }
    if (options.version() != null) {
      Path fetched = Conda.prefix(options, options.version());
      if (Files.exists(fetched)) {
        Cache.markUsed(fetched);
        all.add(Platform.current().pythonIn(fetched).toString());
      }
    }
    if (!wantsOwnPython()) {
      List<String> onThePath = Pythons.onThePath(options.version());
      note = named == null ? noteOn(onThePath) : null;
      if (note != null && Files.exists(note)) {
        all.add(Files.readString(note));
      }
      all.addAll(onThePath);
    }
    return all;
  }

  /** Its name changes with all that we know to decide what the search finds. */
  private Path noteOn(List<String> onThePath) throws IOException {
    StringBuilder search = new StringBuilder(request().toString());
    search.append(System.getenv("PYENV_VERSION"));
    for (String each : onThePath) {
      search.append(each).append(new File(each).lastModified());
    }
    String name = Cache.nameFor(search.toString().getBytes(UTF_8));
    return options.cache().root().resolve("notes").resolve(name);
  }

  /** The next search tries it first. A shim such as pyenv's takes longer than all of Python. */
  void noteFound(String python) {
    try {
      if (note != null && !(Files.exists(note) && Files.readString(note).equals(python))) {
        Files.createDirectories(note.getParent());
        Files.writeString(note, python);
      }
    } catch (IOException e) {
      Threads.LOG.log(Level.DEBUG, "the cache is read-only", e);
    }
  }

  private String fetch(String version, String lack) throws IOException {
    try (Scratch scratch = new Scratch(options.cache())) {
      return new Conda(options, version, scratch, progress).python().toString();
    } catch (UnavailableException e) {
      throw lack == null ? e : Errors.unavailable(lack + ". " + e.getMessage(), e.getCause());
    }
  }

  /** Null if none is. */
  private String named() {
    String name = options.python != null ? options.python : options.basePython;
    return name == null ? null : Pythons.named(name);
  }

  private boolean wantsOwnPython() {
    return options.needsOwnPython || options.project().hasInterpreter();
  }

  private boolean needsConda() {
    return options.python == null && !options.condaRequirements().isEmpty();
  }
}
