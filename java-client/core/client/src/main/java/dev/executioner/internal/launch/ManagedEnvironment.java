package dev.executioner.internal.launch;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import dev.executioner.error.UnavailableException;
import dev.executioner.internal.Errors;
import dev.executioner.internal.system.Platform;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * A cached environment with the server and the requirements. Python makes it. A note remembers
 * where, so that a warm start runs no Python for this. One with local paths among its requirements
 * is named for their content, so Python is asked for it each time.
 */
final class ManagedEnvironment {
  private ManagedEnvironment() {}

  static String python(ServerOptions options, Consumer<String> progress) {
    List<Path> bases = new ArrayList<>();
    if (options.basePython != null) {
      Pythons.addCommand(Pythons.named(options.basePython), bases);
    } else if (!options.needsOwnPython && !options.project().hasInterpreter()) {
      bases.addAll(Pythons.onThePath());
    }
    Cache cache = options.cache();
    try {
      String filesText = options.requirements.filesText();
      String name = Cache.nameFor(identity(options, bases, filesText).getBytes(UTF_8));
      Path note = cache.root().resolve("notes").resolve(name);
      if (Files.exists(note)) {
        Path python = Path.of(Files.readString(note).lines().findFirst().orElse(""));
        if (Files.exists(python) && Files.readString(note).equals(noteOf(python))) {
          Path environment = Platform.current().environmentOf(python);
          Cache.markUsed(environment);
          if (Files.exists(environment.resolve("ready"))
              && !Files.exists(environment.resolve("has-local-inputs"))) {
            return python.toString();
          }
        }
      }
      try (Scratch scratch = new Scratch(cache)) {
        String python =
            make(options, bases, request(options, filesText, scratch), scratch, progress);
        cache.write("notes", name, noteOf(Path.of(python)).getBytes(UTF_8));
        return python;
      }
    } catch (IOException e) {
      throw Errors.unavailable(
          "no Python environment can be made in "
              + cache.root()
              + " (EXECUTIONER_CACHE names another folder): "
              + e,
          e);
    }
  }

  /** It no longer holds once the system's Python is another one. */
  private static String noteOf(Path python) throws IOException {
    return python + "\n" + python.toRealPath();
  }

  private static String identity(ServerOptions options, List<Path> bases, String filesText)
      throws IOException {
    List<String> parts = new ArrayList<>(List.of(Cache.nameFor(Bootstrap.server()), filesText));
    parts.addAll(List.of(Platform.current().name(), options.project().lock()));
    parts.add(options.basePython);
    if (!options.project().lock().isEmpty()) {
      return String.join("\0", parts); // An image has another PATH than the machine that built it.
    }
    parts.add(System.getenv("PYENV_VERSION"));
    parts.add(Boolean.toString(options.needsServer));
    parts.addAll(options.versions().accepted());
    parts.add(options.condaRequirements().toString());
    for (Path base : bases) {
      parts.add(base.toRealPath().toString());
    }
    List<String> perhapsPaths = new ArrayList<>(options.requirements.named);
    perhapsPaths.add(options.wheels == null ? "" : options.wheels);
    for (String each : perhapsPaths) {
      File file = new File(each);
      parts.add(each);
      if (file.exists()) {
        parts.add(file.getAbsolutePath());
        parts.add(Long.toString(file.lastModified()));
      }
    }
    return String.join("\0", parts);
  }

  private static JsonObject request(ServerOptions options, String filesText, Scratch scratch)
      throws IOException {
    Path bundled = options.project().unpackWheels(scratch);
    JsonObject needs = new JsonObject();
    needs.add("requirements", array(options.requirements.named));
    needs.add("files", array(options.requirements.filesOnDisk(options.cache())));
    needs.addProperty("files_text", filesText);
    needs.addProperty("lock", options.project().lock());
    needs.addProperty("wheels", bundled != null ? bundled.toString() : options.wheels);
    needs.addProperty("offline", options.isOffline);
    needs.addProperty("server", options.needsServer);
    JsonObject request = new JsonObject();
    request.add("needs", needs);
    request.addProperty("may_decline", options.basePython == null);
    return request;
  }

  private static String make(
      ServerOptions options,
      List<Path> bases,
      JsonObject request,
      Scratch scratch,
      Consumer<String> progress)
      throws IOException {
    Conda conda = new Conda(options, scratch, progress);
    Versions versions = options.versions();
    if (!options.condaRequirements().isEmpty()) {
      request.getAsJsonObject("needs").add("conda_packages", array(Conda.wanted(options)));
      request.getAsJsonObject("needs").add("conda", conda.describe(conda.creation()));
      versions = Versions.ANY; // It only runs the installers.
    }
    for (Path base : bases) {
      try {
        Optional<String> python = ask(base, versions, options, request, progress);
        if (python.isPresent()) {
          return python.get();
        }
      } catch (Bootstrap.BrokenPython e) {
        if (options.basePython != null) {
          throw e;
        }
        progress.accept(e.getMessage()); // Such as a stub that offers to install one.
      }
    }
    String sought =
        options.basePython == null
            ? Platform.current().pythonCommands().get(0) + " on the PATH"
            : options.basePython;
    String lack =
        versions
            + " is needed, but "
            + (bases.isEmpty()
                ? "there is no " + sought
                : bases.get(0)
                    + " is "
                    + (versions.accepted().isEmpty() ? "older" : "another")
                    + ", or has no venv");
    if (options.basePython != null) {
      throw Errors.unavailable(lack + "; name another with basePython(path), or none", null);
    }
    Path fetched;
    try {
      fetched = conda.python();
    } catch (UnavailableException e) {
      boolean wasChosen = options.needsOwnPython || options.project().hasInterpreter();
      throw wasChosen ? e : Errors.unavailable(lack + ". " + e.getMessage(), e.getCause());
    }
    return ask(fetched, Versions.ANY, options, request, progress)
        .orElseThrow(() -> new IOException(fetched + " cannot make an environment"));
  }

  private static Optional<String> ask(
      Path base,
      Versions versions,
      ServerOptions options,
      JsonObject request,
      Consumer<String> progress)
      throws IOException {
    return Bootstrap.ask(
        base.toString(), Bootstrap.LAUNCH, versions, options.cache(), request, progress);
  }

  static JsonArray array(List<String> texts) {
    JsonArray array = new JsonArray();
    texts.forEach(array::add);
    return array;
  }
}
