package dev.executioner.internal.launch;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import dev.executioner.error.CancelledException;
import dev.executioner.internal.Errors;
import dev.executioner.internal.Threads;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.function.Consumer;

/** Runs {@code executioner.launch} from the copy of the server that this jar carries. */
final class Bootstrap {
  private static final int TOO_OLD = 78;
  private static final String PROGRAM =
      """
      import sys, runpy
      if sys.version_info < (3, 11): sys.exit(78)
      sys.path.insert(0, sys.argv[1])
      runpy.run_module('executioner.launch', run_name='__main__')
      """;

  private Bootstrap() {}

  static byte[] server() throws IOException {
    try (InputStream zip = Bootstrap.class.getResourceAsStream("server.zip")) {
      if (zip == null) {
        throw new IOException(
            "this jar was repacked without dev/executioner/internal/launch/server.zip");
      }
      return zip.readAllBytes();
    }
  }

  /** Empty if that Python is too old. It ends, with its installer, when its input is closed. */
  static Optional<String> ask(
      String python, Cache cache, JsonObject request, Consumer<String> progress)
      throws IOException {
    byte[] server = server();
    Path zip = cache.write("servers", Cache.nameFor(server) + ".zip", server);
    request.addProperty("cache", cache.root().toString());
    Process process = Pythons.start(Pythons.process(python, "-I", "-c", PROGRAM, zip.toString()));
    FutureTask<Optional<String>> answer = new FutureTask<>(() -> read(python, process, progress));
    Threads.BLOCKING.execute(answer);
    try {
      send(request, process.getOutputStream());
      return answer.get();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new CancelledException(
          "interrupted while the Python environment was being made", Errors.NOT_STARTED);
    } catch (ExecutionException e) {
      if (e.getCause() instanceof RuntimeException cause) {
        throw cause;
      }
      throw new IOException(e.getCause());
    } finally {
      closeInput(process);
    }
  }

  static void send(JsonObject line, OutputStream input) {
    try {
      input.write((line + "\n").getBytes(UTF_8));
      input.flush();
    } catch (IOException e) {
      // It has ended already, and its output says why.
    }
  }

  static void closeInput(Process process) {
    try {
      process.getOutputStream().close();
    } catch (IOException e) {
      // It has ended already.
    }
  }

  static RuntimeException failure(JsonObject report) {
    String message = report.get("message").getAsString();
    return report.get("kind").getAsString().equals("invalid_request")
        ? Errors.invalid(message)
        : Errors.unavailable(message, null);
  }

  private static Optional<String> read(String python, Process process, Consumer<String> progress)
      throws IOException, InterruptedException {
    StringBuilder other = new StringBuilder();
    try (BufferedReader output = process.inputReader(UTF_8)) {
      for (String line = output.readLine(); line != null; line = output.readLine()) {
        JsonObject report =
            line.startsWith("{\"")
                ? JsonParser.parseString(line).getAsJsonObject()
                : new JsonObject();
        if (report.has("progress")) {
          progress.accept(report.get("progress").getAsString());
        } else if (report.has("result")) {
          return Optional.of(report.get("result").getAsString());
        } else if (report.has("kind")) {
          throw failure(report);
        } else {
          other.append('\n').append(line);
        }
      }
    }
    if (process.waitFor() == TOO_OLD) {
      return Optional.empty();
    }
    throw new IOException(python + " ended with status " + process.exitValue() + other);
  }
}
