package dev.executioner.internal.launch;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import dev.executioner.internal.Errors;
import dev.executioner.internal.Threads;
import dev.executioner.internal.system.Platform;
import java.io.BufferedReader;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/**
 * A server process of this JVM's own. It ends when its standard input does, and the kernel closes
 * that however the JVM ends.
 */
final class EmbeddedServer {
  private static final Duration STOP = Duration.ofSeconds(10);
  private static final int KEPT_OUTPUT = 8000;

  private final String python;
  private final Process process;
  private final StringBuilder earlyOutput = new StringBuilder();

  /** Null if the server ended without one. */
  private final CompletableFuture<String> readyLine = new CompletableFuture<>();

  /** Null until the launch has settled on one. From then on, no other Python would do better. */
  volatile String workersPython;

  /** The program itself, where it was started through a shim. */
  volatile String ownPython;

  EmbeddedServer(String python, JsonObject request, List<String> flags, ServerOptions options)
      throws IOException {
    this.python = python;
    ProcessBuilder builder =
        Bootstrap.process(python, options, "executioner", "serve", "--embedded");
    builder.environment().putAll(options.environment);
    // For the packages that workspaces install.
    if (options.isOffline) {
      builder.environment().put("EXECUTIONER_OFFLINE", "1");
    }
    if (options.wheels != null) {
      builder.environment().put("EXECUTIONER_WHEELS", options.wheels);
    }
    Platform.current().passZone(builder.environment());
    process = Bootstrap.start(builder);
    Threads.factory("server-output").newThread(this::readOutput).start();
    // Not as arguments, which others can read, and which a JVM without a locale cannot spell.
    JsonObject start = new JsonObject();
    start.add("flags", Bootstrap.array(flags));
    start.add("request", request);
    Bootstrap.send(start, process.getOutputStream());
  }

  /** Waits until the server is ready, and returns its target. */
  String target(Duration timeout) {
    if (!Threads.await(readyLine, timeout)) {
      String why =
          Thread.currentThread().isInterrupted()
              ? "before this thread was interrupted"
              : "within " + timeout;
      throw Errors.unavailable(
          "the server (" + python + ") was not ready " + why + printed(), null);
    }
    String line = readyLine.join();
    if (line == null && workersPython == null && awaitExit()) {
      throw Bootstrap.Unfit.ended(python, process.exitValue(), printed());
    } else if (line == null) {
      throw Errors.unavailable("the server did not start under " + python + printed(), null);
    }
    JsonObject report = JsonParser.parseString(line).getAsJsonObject();
    if (report.get("ready").getAsBoolean()) {
      return report.getAsJsonArray("targets").get(0).getAsString();
    }
    throw Bootstrap.failure(report);
  }

  void close() {
    Bootstrap.closeInput(process);
    // Killing it leaves nothing behind: its template, or its job on Windows, does the clearing up.
    if (!readyLine.isDone() || !awaitExit()) {
      process.destroyForcibly();
    }
  }

  private boolean awaitExit() {
    try {
      return process.waitFor(STOP.toSeconds(), TimeUnit.SECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return false;
    }
  }

  private void readOutput() {
    try (BufferedReader output = process.inputReader(UTF_8)) {
      for (String line = output.readLine(); line != null; line = output.readLine()) {
        if (readyLine.isDone()) {
          Threads.LOG.log(Level.WARNING, "server: {0}", line);
        } else if (line.startsWith("{\"ready\"")) {
          if (!printed().isEmpty()) {
            Threads.LOG.log(Level.WARNING, "server: {0}", printed().strip());
          }
          readyLine.complete(line);
        } else if (line.startsWith("{\"python\"")) {
          JsonObject chosen = JsonParser.parseString(line).getAsJsonObject();
          ownPython = chosen.get("servers_python").getAsString();
          workersPython = chosen.get("python").getAsString();
        } else {
          remember(line);
        }
      }
    } catch (IOException e) {
      remember(e.toString());
    } finally {
      readyLine.complete(null);
    }
  }

  private synchronized void remember(String line) {
    earlyOutput
        .append('\n')
        .append(line)
        .delete(0, Math.max(0, earlyOutput.length() - KEPT_OUTPUT));
  }

  private synchronized String printed() {
    return earlyOutput.toString();
  }
}
