package dev.executioner.internal.launch;

import dev.executioner.internal.Errors;
import dev.executioner.internal.system.Platform;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** Finds Pythons, and starts them without what belongs to this JVM or its launcher. */
final class Pythons {
  /** Goes before the name of a conda environment. */
  static final String CONDA = "conda:";

  private Pythons() {}

  /**
   * {@code name} is a Python, the folder of an environment or of a project with a .venv, or a
   * command.
   */
  static String named(String name) {
    if (name.startsWith(CONDA)) {
      return Platform.current()
          .pythonIn(CondaSettings.environment(name.substring(CONDA.length())))
          .toString();
    }
    Path path = Path.of(name);
    if (!(name.contains("/") || name.contains(File.separator)) || !Files.isDirectory(path)) {
      return name;
    }
    Path own = Platform.current().pythonIn(path);
    Path ofProject = Platform.current().pythonIn(path.resolve(".venv"));
    if (!Files.exists(own) && !Files.exists(ofProject)) {
      throw Errors.invalid(name + " is not the folder of an environment: there is no " + own);
    }
    return (Files.exists(own) ? own : ofProject).toString();
  }

  /** Only running one tells whether it is a Python, and which. {@code version} may be null. */
  static List<String> onThePath(String version) {
    List<String> found = new ArrayList<>();
    for (String each : Platform.current().pythonCommands(version)) {
      Path path = command(each);
      if (path != null && !found.contains(path.toString())) {
        found.add(path.toString());
      }
    }
    return found;
  }

  /** Null if the PATH has none of that name. */
  static Path command(String name) {
    String folders =
        Objects.requireNonNullElse(System.getenv("PATH"), "/usr/local/bin:/usr/bin:/bin");
    for (String folder : folders.split(File.pathSeparator, -1)) {
      try {
        Path path = Path.of(folder).resolve(Platform.current().fileOf(name)).toAbsolutePath();
        if (Platform.current().mayBeProgram(path)) {
          return path;
        }
      } catch (InvalidPathException e) {
        // Without a locale, this JVM cannot spell that folder.
      }
    }
    return null;
  }

  /** With -E no PYTHON variable counts. */
  static ProcessBuilder process(String python, List<String> arguments) {
    List<String> command = new ArrayList<>(List.of(python, "-E", "-X", "utf8"));
    if (!System.getenv().getOrDefault("PYTHONDONTWRITEBYTECODE", "").isEmpty()) {
      command.add("-B");
    }
    command.addAll(arguments);
    ProcessBuilder process = new ProcessBuilder(command).redirectErrorStream(true);
    Map<String, String> variables = process.environment();
    variables.remove("EXECUTIONER_TOKEN"); // It is some other server's.
    variables.remove("PYTHONHOME"); // A wrapper script may run a Python of its own.
    Platform.current().dropOwn(variables);
    return process;
  }

  /** JDK 17 gives this thread's class loader to a thread of its own, which may stay for good. */
  static Process start(ProcessBuilder process) throws IOException {
    ClassLoader loader = Thread.currentThread().getContextClassLoader();
    Thread.currentThread().setContextClassLoader(null);
    try {
      return process.start();
    } finally {
      Thread.currentThread().setContextClassLoader(loader);
    }
  }
}
