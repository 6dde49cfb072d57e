package dev.executioner.internal.launch;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** How to start an embedded server. The server itself checks the values. */
public final class ServerOptions {
  private final List<String> flags = new ArrayList<>();
  private final Map<String, String> environment = new LinkedHashMap<>();
  private String python;

  public void add(String name, String value) {
    switch (name) {
      case "python" -> python = value;
      case "environment" -> {
        String[] parts = value.split("=", 2);
        environment.put(parts[0], parts.length > 1 ? parts[1] : "");
      }
      case "sandbox", "sandbox-network" -> {
        if (!value.equals("false")) {
          flags.add("--" + name);
        }
      }
      default -> flags.add("--" + name + "=" + value);
    }
  }

  String python() {
    String configured = python != null ? python : System.getenv("EXECUTIONER_PYTHON");
    return configured == null || configured.isEmpty() ? "python3" : configured;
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
