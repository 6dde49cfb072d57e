package dev.executioner.internal.launch;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** How to start an embedded server. The server itself checks the values. */
public final class ServerOptions {
  private final List<String> flags = new ArrayList<>();
  private final Map<String, String> environment = new LinkedHashMap<>();
  private String python;

  public void python(String executable) {
    python = executable;
  }

  String python() {
    String configured = python != null ? python : System.getenv("EXECUTIONER_PYTHON");
    return configured == null || configured.isEmpty() ? "python3" : configured;
  }

  public void flag(String name, String value) {
    flags.add("--" + name + "=" + value);
  }

  public void flag(String name) {
    flags.add("--" + name);
  }

  public void environment(String name, String value) {
    environment.put(Objects.requireNonNull(name, "name"), Objects.requireNonNull(value, "value"));
  }

  ServerOptions copy() {
    ServerOptions copy = new ServerOptions();
    copy.flags.addAll(flags);
    copy.environment.putAll(environment);
    copy.python = python;
    return copy;
  }

  ProcessBuilder process() {
    // With -P, a folder named "executioner" in the working directory is not taken for the package.
    List<String> command =
        new ArrayList<>(List.of(python(), "-P", "-m", "executioner", "serve", "--embedded"));
    command.addAll(flags);
    ProcessBuilder process = new ProcessBuilder(command);
    process.environment().remove("EXECUTIONER_TOKEN"); // It is some other server's.
    process.environment().putAll(environment);
    return process;
  }
}
