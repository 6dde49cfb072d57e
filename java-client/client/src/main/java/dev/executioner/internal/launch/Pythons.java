package dev.executioner.internal.launch;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Finds Pythons, and starts them without what belongs to this JVM or its launcher. */
final class Pythons {
  private static final int OLDEST_MINOR = 11;
  private static final int NEWEST_MINOR = 15;

  private Pythons() {}

  /** {@code name} is a Python, an environment's folder, or a command. */
  static String named(String name) {
    Path path = Path.of(name);
    return name.contains("/") && Files.isDirectory(path)
        ? path.resolve("bin/python").toString()
        : name;
  }

  /** Those on the PATH, {@code python3} first. It may be too old, as that of macOS is. */
  static List<Path> onThePath() {
    List<Path> found = new ArrayList<>();
    addCommand("python3", found);
    for (int minor = OLDEST_MINOR; minor <= NEWEST_MINOR; minor++) {
      addCommand("python3.".concat(Integer.toString(minor)), found);
    }
    return found;
  }

  static void addCommand(String command, List<Path> found) {
    String folders = System.getenv().getOrDefault("PATH", "/usr/local/bin:/usr/bin:/bin");
    for (String folder : folders.split(File.pathSeparator, -1)) {
      try {
        Path path = Path.of(folder).resolve(command).toAbsolutePath();
        if (Files.isRegularFile(path) && Files.isExecutable(path)) {
          found.add(path);
          return;
        }
      } catch (InvalidPathException e) {
        // Without a locale, this JVM cannot spell that folder.
      }
    }
  }

  /** With -E no PYTHON variable counts, and with -P not the working folder. */
  static ProcessBuilder process(String python, String... arguments) {
    List<String> command = new ArrayList<>(List.of(python, "-E", "-X", "utf8"));
    if (!System.getenv().getOrDefault("PYTHONDONTWRITEBYTECODE", "").isEmpty()) {
      command.add("-B");
    }
    command.addAll(List.of(arguments));
    ProcessBuilder process = new ProcessBuilder(command).redirectErrorStream(true);
    Map<String, String> variables = process.environment();
    variables.remove("EXECUTIONER_TOKEN"); // It is some other server's.
    variables.remove("PYTHONHOME"); // A wrapper script may run a Python of its own.
    List<String> libraries =
        new ArrayList<>(List.of(variables.getOrDefault("LD_LIBRARY_PATH", "").split(":", -1)));
    String home = System.getProperty("java.home");
    if (libraries.removeAll(
        List.of(home.concat("/lib/server"), home.concat("/lib"), home.concat("/../lib")))) {
      variables.put("LD_LIBRARY_PATH", String.join(":", libraries));
      variables.remove("LD_LIBRARY_PATH", "");
    }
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
