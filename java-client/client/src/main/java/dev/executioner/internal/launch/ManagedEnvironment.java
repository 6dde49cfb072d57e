package dev.executioner.internal.launch;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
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
 * where, so that a warm start runs no Python for this.
 */
final class ManagedEnvironment {
  private ManagedEnvironment() {}

  static String python(ServerOptions options, Consumer<String> progress) {
    List<Path> bases = new ArrayList<>();
    if (options.basePython == null) {
      bases.addAll(Pythons.onThePath());
    } else {
      Pythons.addCommand(Pythons.named(options.basePython), bases);
    }
    try {
      String filesText = options.requirements.filesText();
      String name = Cache.nameFor(identity(options, bases, filesText).getBytes(UTF_8));
      Path note = options.cache().root().resolve("notes").resolve(name);
      if (Files.exists(note)) {
        Path python = Path.of(Files.readString(note));
        if (Files.exists(python) && Files.exists(python.getParent().resolveSibling("ready"))) {
          return python.toString();
        }
      }
      String python = make(options, bases, filesText, progress);
      options.cache().write("notes", name, python.getBytes(UTF_8));
      return python;
    } catch (IOException e) {
      throw Errors.unavailable(
          "no Python environment can be made in "
              + options.cache().root()
              + " (EXECUTIONER_CACHE names another folder): "
              + e,
          e);
    }
  }

  private static String identity(ServerOptions options, List<Path> bases, String filesText)
      throws IOException {
    List<String> parts = new ArrayList<>(List.of(Cache.nameFor(Bootstrap.server()), filesText));
    parts.add(System.getenv("PYENV_VERSION"));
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

  private static String make(
      ServerOptions options, List<Path> bases, String filesText, Consumer<String> progress)
      throws IOException {
    JsonObject needs = new JsonObject();
    needs.add("requirements", array(options.requirements.named));
    needs.add("files", array(options.requirements.filesOnDisk(options.cache())));
    needs.addProperty("files_text", filesText);
    needs.addProperty("wheels", options.wheels);
    JsonObject request = new JsonObject();
    request.add("needs", needs);
    for (Path base : bases) {
      Optional<String> python = Bootstrap.ask(base.toString(), options.cache(), request, progress);
      if (python.isPresent()) {
        return python.get();
      }
    }
    String sought =
        options.basePython == null
            ? Platform.current().pythonCommands().get(0) + " on the PATH"
            : options.basePython;
    throw Errors.unavailable(
        "Python 3.11 or newer is needed, but "
            + (bases.isEmpty() ? "there is no " + sought : bases.get(0) + " is older")
            + "; install one, or name it with basePython(path)",
        null);
  }

  static JsonArray array(List<String> texts) {
    JsonArray array = new JsonArray();
    texts.forEach(array::add);
    return array;
  }
}
