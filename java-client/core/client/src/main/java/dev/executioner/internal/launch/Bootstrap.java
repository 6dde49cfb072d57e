package dev.executioner.internal.launch;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import dev.executioner.error.CancelledException;
import dev.executioner.internal.Errors;
import dev.executioner.internal.Threads;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.function.Consumer;

/**
 * Runs a module of the Python package that this jar carries. It gets a line of JSON, answers in
 * such lines, and ends with all that it has started when its input is closed.
 */
public final class Bootstrap {
  private static final int TOO_OLD = 78;

  /** This Python will not do, but another may. */
  static final class Unfit extends RuntimeException {
    private static final long serialVersionUID = 1;

    /** The one to fetch if there is no other. Empty for any. */
    final String version;

    /** Whether it did not get as far as an answer. */
    final boolean isBroken;

    final String printed;

    Unfit(String why, String version) {
      super(why);
      this.version = version;
      isBroken = false;
      printed = "";
    }

    Unfit(String why, String printed, Throwable cause) {
      super(why, cause);
      this.printed = printed;
      isBroken = true;
      version = "";
    }

    static Unfit ended(String python, int status, String printed) {
      String why = status == TOO_OLD ? " is older than 3.11" : " ended with status " + status;
      return new Unfit(python + why, printed, null);
    }
  }

  /** The request needs packages, and was not allowed to install them. */
  static final class NotInstalled extends RuntimeException {
    private static final long serialVersionUID = 1;

    NotInstalled(String message) {
      super(message);
    }
  }

  private Bootstrap() {}

  /** An installer says much. The first and the last line, and one for each package, are steps. */
  public static boolean isStep(String line) {
    return line.strip()
        .matches(
            "(Making|Waiting|The environment|Fetching|Unpacking|Downloading|Installing|Installed"
                + "|Locking|Wrote|Removed|Warning:) (?!.*\\.metadata).*");
  }

  /** Only the plugins' goals see the packages of the Python that runs them. */
  static ProcessBuilder process(String python, ServerOptions options, String... module)
      throws IOException {
    List<String> arguments = new ArrayList<>();
    arguments.add(module[0].equals(ProjectBuild.MODULE) ? "-s" : "-S");
    arguments.add(Code.ours(options.cache()).resolve("executioner/boot").toString());
    arguments.addAll(List.of(module));
    return Pythons.process(python, arguments);
  }

  static Process start(ProcessBuilder builder) {
    try {
      return Pythons.start(builder);
    } catch (IOException e) {
      throw new Unfit(
          "cannot run " + builder.command().get(0) + " (" + e.getMessage() + ")", "", e);
    }
  }

  static String ask(
      String python,
      String module,
      ServerOptions options,
      JsonObject request,
      Consumer<String> progress)
      throws IOException {
    ProcessBuilder builder = process(python, options, module);
    builder.environment().putAll(options.network.variables());
    Process process = start(builder);
    try {
      return await(
          () -> {
            send(request, process.getOutputStream());
            return read(python, process, progress);
          });
    } finally {
      closeInput(process);
    }
  }

  /** On another thread, since an interrupt does not end a read from a process. */
  static <T> T await(Callable<T> work) throws IOException {
    FutureTask<T> answer = new FutureTask<>(work);
    Threads.BLOCKING.execute(answer);
    try {
      return answer.get();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new CancelledException(
          "interrupted while the Python environment was being made", Errors.NOT_STARTED);
    } catch (ExecutionException e) {
      if (e.getCause() instanceof RuntimeException cause) {
        throw cause;
      }
      throw e.getCause() instanceof IOException cause ? cause : new IOException(e.getCause());
    }
  }

  static JsonArray array(List<String> texts) {
    JsonArray array = new JsonArray();
    texts.forEach(array::add);
    return array;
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
    if (report.has("remedy")) {
      return report.get("remedy").getAsString().equals("install")
          ? new NotInstalled(message)
          : new Unfit(message, report.get("version").getAsString());
    }
    return report.get("kind").getAsString().equals("invalid_request")
        ? Errors.invalid(message)
        : Errors.unavailable(message, null);
  }

  private static String read(String python, Process process, Consumer<String> progress)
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
          return report.get("result").getAsString();
        } else if (report.has("kind")) {
          throw failure(report);
        } else {
          other.append('\n').append(line);
        }
      }
    }
    throw Unfit.ended(python, process.waitFor(), other.toString());
  }
}
