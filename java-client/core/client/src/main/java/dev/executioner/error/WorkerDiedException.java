package dev.executioner.error;

import java.util.Optional;
import java.util.OptionalInt;

/** The interpreter's process ended without an answer, as after a segfault or {@code os._exit}. */
public final class WorkerDiedException extends ExecutionerException {
  private static final long serialVersionUID = 1;
  private static final int LAST_OUTPUT = 2000;

  private final String signal;
  private final int exitCode;
  private final int exceptionCode;
  private final int line;
  private final String pythonStack;

  /** For tests that fake Python. The {@code signal} is empty if the process exited. */
  public WorkerDiedException(
      String message, String signal, int exitCode, int line, String pythonStack, Context context) {
    this(message, signal, exitCode, 0, line, pythonStack, context);
  }

  /** The same with the code of a Windows exception, or 0. */
  public WorkerDiedException(
      String message,
      String signal,
      int exitCode,
      int exceptionCode,
      int line,
      String pythonStack,
      Context context) {
    super((message + "\n" + pythonStack + lastWords(context.stderr())).stripTrailing(), context);
    this.signal = signal;
    this.exitCode = exitCode;
    this.exceptionCode = exceptionCode;
    this.line = line;
    this.pythonStack = pythonStack;
  }

  private static String lastWords(String stderr) {
    int length = stderr.codePointCount(0, stderr.length());
    String end = stderr.substring(stderr.offsetByCodePoints(0, Math.max(0, length - LAST_OUTPUT)));
    return end.isBlank() ? "" : "Its last output on stderr:\n" + end;
  }

  /** The signal that killed it, such as {@code SIGSEGV}. On Windows it is the nearest one. */
  public Optional<String> signal() {
    return signal.isEmpty() ? Optional.empty() : Optional.of(signal);
  }

  /** Its exit code, if it was not killed. */
  public OptionalInt exitCode() {
    return signal.isEmpty() ? OptionalInt.of(exitCode) : OptionalInt.empty();
  }

  /** The code of the exception that killed it on Windows, such as {@code 0xC0000005}. */
  public OptionalInt exceptionCode() {
    return exceptionCode == 0 ? OptionalInt.empty() : OptionalInt.of(exceptionCode);
  }

  /** The snippet's line that was running, from 1; or 0 if there is no stack. */
  public int line() {
    return line;
  }

  /** The Python stack at a crash. It is empty after SIGKILL or an exit, which leave none. */
  public String pythonStack() {
    return pythonStack;
  }
}
