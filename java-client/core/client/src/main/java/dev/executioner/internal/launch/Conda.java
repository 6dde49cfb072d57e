package dev.executioner.internal.launch;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import dev.executioner.internal.Errors;
import dev.executioner.internal.Texts;
import dev.executioner.internal.system.Platform;
import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/**
 * Gets a Python and conda packages: from the project's jar if they are there, else from
 * conda-forge.
 */
final class Conda {
  private final ServerOptions options;
  private final String version;
  private final Project project;
  private final Scratch scratch;
  private final Consumer<String> progress;
  private final String mirror;
  private final Map<String, String> variables = new HashMap<>();
  private String program;

  /** {@code version} is Python's. If it is null, the launch in Python fills it in. */
  Conda(ServerOptions options, String version, Scratch scratch, Consumer<String> progress)
      throws IOException {
    this.options = options;
    this.version = version;
    this.scratch = scratch;
    this.progress = progress;
    project = options.project();
    String named = options.condaMirror != null ? options.condaMirror : CondaSettings.mirror();
    mirror = named == null ? null : named.replaceFirst("/+$", "");
    // It keeps nothing of its own, so it needs no home, and a killed one spoils nothing.
    for (String name : List.of("MAMBA_ROOT_PREFIX", "CONDA_PKGS_DIRS", "XDG_CACHE_HOME")) {
      variables.put(name, scratch.path(name).toString());
    }
    variables.put("CONDA_CHANNELS", "conda-forge");
    variables.putAll(options.network.variables());
    variables.putAll(Platform.current().variablesForInstaller());
  }

  /** What decides the content of a prefix: the lock's files, or else specs. */
  static List<String> wanted(ServerOptions options, String version) {
    List<String> wanted = new ArrayList<>(options.project().condaPins());
    if (wanted.isEmpty()) {
      wanted.addAll(List.of(version == null ? "python" : "python=" + version, "pip"));
      wanted.addAll(Platform.current().condaLibraries());
      wanted.addAll(options.condaRequirements());
    }
    return wanted;
  }

  /** Where that Python is kept, once it has been fetched. */
  static Path prefix(ServerOptions options, String version) {
    String identity = Platform.current().name() + wanted(options, version);
    return options
        .cache()
        .root()
        .resolve("pythons")
        .resolve(Cache.nameFor(identity.getBytes(UTF_8)));
  }

  Path python() throws IOException {
    Path prefix = prefix(options, version);
    if (!Files.exists(prefix)) {
      List<String> command = creation();
      Path made = scratch.path("python");
      command.addAll(List.of("--prefix", made.toString(), "--relocate-prefix", prefix.toString()));
      run(command, progress);
      scratch.publish(made, prefix);
    }
    Cache.markUsed(prefix);
    return Platform.current().pythonIn(prefix);
  }

  /** The command that makes a prefix, but for its place. */
  List<String> creation() throws IOException {
    String what =
        String.join(
                " ",
                version == null ? "Python" : "Python " + version,
                String.join(" ", options.condaRequirements()))
            .strip();
    if (options.isOffline && !project.hasInterpreter()) {
      throw Errors.unavailable(
          what
              + " would have to be fetched, which offline() forbids. Install it, bundle it in the"
              + " jar, or start once with the network",
          null);
    }
    List<String> command = new ArrayList<>(List.of(program(), "create", "--yes"));
    if (!options.needsOwnPython) {
      command.add("--no-pyc"); // That takes a shell. Python compiles them, where it can write.
    }
    if (project.hasInterpreter()) {
      progress.accept("Unpacking " + what + " from the jar");
      command.add("--offline");
    } else {
      progress.accept(
          "Fetching "
              + what
              + " from "
              + (mirror == null ? "conda-forge" : Network.masked(mirror)));
    }
    if (project.condaPins().isEmpty()) {
      command.addAll(
          List.of("--override-channels", "--channel", mirror == null ? "conda-forge" : mirror));
      command.addAll(wanted(options, version));
      return command;
    }
    String channel = project.hasInterpreter() ? null : channel();
    List<String> lines = new ArrayList<>(List.of("@EXPLICIT"));
    for (String pin : project.condaPins()) {
      String[] parts = pin.split("#", 2);
      lines.add(
          channel == null
              ? project.unpackConda(parts[0], scratch.path("bundled")).toUri() + "#" + parts[1]
              : pin.contains("://") ? pin : channel + "/" + pin);
    }
    command.addAll(List.of("--file", Files.write(scratch.path("pins.txt"), lines).toString()));
    return command;
  }

  /** For Python to run it too. */
  JsonObject describe(List<String> command) {
    JsonObject all = new JsonObject();
    all.add("command", Bootstrap.array(command));
    all.add("variables", new JsonObject());
    variables.forEach(all.getAsJsonObject("variables")::addProperty);
    return all;
  }

  /** The address of conda-forge, by the user's settings. */
  String channel() throws IOException {
    if (mirror != null) {
      return mirror;
    }
    String printed = run(List.of(program(), "info", "--json"), line -> {});
    JsonObject info =
        JsonParser.parseString(
                printed.substring(printed.indexOf('{'), printed.lastIndexOf('}') + 1))
            .getAsJsonObject();
    return info.getAsJsonArray("channels").get(0).getAsString().replaceFirst("/[^/]+/?$", "");
  }

  String program() throws IOException {
    if (program == null) {
      String home = CondaSettings.copyOfHome(scratch.path("home")).toString();
      variables.putAll(Map.of("HOME", home, "USERPROFILE", home));
      Path installed = project.hasInterpreter() ? null : Pythons.command("micromamba");
      program = (installed == null ? own() : installed).toString();
    }
    return program;
  }

  private Path own() throws IOException {
    Micromamba installer = Micromamba.forThisMachine();
    if (project.hasInterpreter()) {
      Path archive = project.unpackConda(installer.path(), scratch.path("bundled"));
      return installer.unpack(
          Files.readAllBytes(archive), "the jar's " + installer.path(), scratch.path("bin"));
    } else if (options.isOffline) {
      throw Errors.unavailable(
          "micromamba would have to be fetched, which offline mode forbids", null);
    }
    return installer.fetch(options.network, mirror, scratch.path("bin"), progress);
  }

  /** Windows reports why a program could not start by a negative status, such as 0xc0000135. */
  private String whyFailed(int status, String printed) {
    String start =
        "Python could not be installed, and nothing of it was kept. %s ended with status %s"
            .formatted(program, status < 0 ? "0x" + Integer.toHexString(status) : status);
    return printed.isEmpty()
        ? start + " and printed nothing, so it may lack a library, or be forbidden to run there"
        : start
            + ". Check the version, the packages and the network; EXECUTIONER_CONDA_MIRROR names a"
            + " mirror of conda-forge. The installer said:"
            + Network.masked(Texts.end(printed, 3000));
  }

  private String run(List<String> command, Consumer<String> lines) throws IOException {
    ProcessBuilder builder = new ProcessBuilder(command).redirectErrorStream(true);
    // Windows takes Path for PATH.
    builder
        .environment()
        .keySet()
        .removeIf(each -> each.equals("Path") && variables.containsKey("PATH"));
    builder.environment().putAll(variables);
    Platform.current().dropOwn(builder.environment());
    Process process = Pythons.start(builder);
    try {
      return Bootstrap.await(
          () -> {
            StringBuilder printed = new StringBuilder();
            try (BufferedReader output = process.inputReader(UTF_8)) {
              output
                  .lines()
                  .filter(line -> !line.isBlank())
                  .forEach(
                      line -> {
                        lines.accept(Network.masked(line));
                        printed.append('\n').append(line);
                      });
            }
            if (process.waitFor() == 0) {
              return printed.toString();
            }
            throw Errors.unavailable(whyFailed(process.exitValue(), printed.toString()), null);
          });
    } finally {
      process.destroyForcibly();
    }
  }
}
