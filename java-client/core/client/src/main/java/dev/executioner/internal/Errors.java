package dev.executioner.internal;

import dev.executioner.error.CancelledException;
import dev.executioner.error.ConversionException;
import dev.executioner.error.DeadlineExceededException;
import dev.executioner.error.Execution;
import dev.executioner.error.ExecutionerException;
import dev.executioner.error.ExecutionerException.Context;
import dev.executioner.error.InvalidRequestException;
import dev.executioner.error.LimitExceededException;
import dev.executioner.error.OverloadedException;
import dev.executioner.error.PythonException;
import dev.executioner.error.SessionLostException;
import dev.executioner.error.UnauthenticatedException;
import dev.executioner.error.UnavailableException;
import dev.executioner.error.WorkerDiedException;
import dev.executioner.internal.proto.Failures.Death;
import dev.executioner.internal.proto.Failures.Failure;
import dev.executioner.internal.proto.Failures.Limit;
import dev.executioner.internal.proto.Failures.PythonError;

/** Between the wire's failures and exceptions. */
public final class Errors {
  public static final Context NOT_STARTED = Context.of(Execution.NOT_STARTED);
  public static final Context STARTED = Context.of(Execution.STARTED);

  private Errors() {}

  public static Failure failure(Failure.Kind kind, String message, Execution execution) {
    return with(Failure.newBuilder().setKind(kind).setMessage(message).build(), execution);
  }

  /** What was thrown here, to be thrown anew on another thread or raised in Python. */
  public static Failure failure(Throwable error, Execution execution) {
    if (error instanceof OutOfMemoryError full) {
      return failure(outOfHeap(full), execution);
    }
    if (error instanceof LimitExceededException over) {
      return failure(Failure.Kind.KIND_LIMIT_EXCEEDED, over.getMessage(), execution).toBuilder()
          .setLimit(
              Limit.newBuilder()
                  .setName(over.limit())
                  .setValue(over.value())
                  .setSetting(over.setting()))
          .build();
    }
    Failure.Kind kind = Failure.Kind.KIND_INVALID_REQUEST;
    if (error instanceof ConversionException) {
      kind = Failure.Kind.KIND_CONVERSION;
    } else if (error instanceof UnavailableException) {
      kind = Failure.Kind.KIND_UNAVAILABLE;
    }
    String message = error instanceof Error ? error.toString() : error.getMessage();
    return failure(kind, String.valueOf(message), execution);
  }

  public static Failure with(Failure failure, Execution execution) {
    Failure.Execution onWire =
        switch (execution) {
          case NOT_STARTED -> Failure.Execution.EXECUTION_NOT_STARTED;
          case STARTED -> Failure.Execution.EXECUTION_STARTED;
          case UNKNOWN -> Failure.Execution.EXECUTION_UNSPECIFIED;
        };
    return failure.toBuilder().setExecution(onWire).build();
  }

  public static Execution execution(Failure failure) {
    return switch (failure.getExecution()) {
      case EXECUTION_NOT_STARTED -> Execution.NOT_STARTED;
      case EXECUTION_STARTED -> Execution.STARTED;
      case EXECUTION_UNSPECIFIED, UNRECOGNIZED -> Execution.UNKNOWN;
    };
  }

  public static ExecutionerException exception(Failure failure) {
    return exception(failure, new Context(execution(failure), "", "", -1, failure.getCallId()));
  }

  public static ExecutionerException exception(Failure failure, Context context) {
    String message = failure.getMessage();
    PythonError python = failure.getPython();
    Death death = failure.getDeath();
    Limit limit = failure.getLimit();
    return switch (failure.getKind()) {
      case KIND_PYTHON ->
          new PythonException(
              python.getType(), message, python.getLine(), python.getTraceback(), context);
      case KIND_WORKER_DIED ->
          new WorkerDiedException(
              message,
              death.getSignal(),
              death.getExitCode(),
              death.getExceptionCode(),
              death.getLine(),
              death.getStack(),
              context);
      case KIND_LIMIT_EXCEEDED ->
          new LimitExceededException(
              message, limit.getName(), limit.getValue(), limit.getSetting(), context);
      case KIND_CONVERSION -> new ConversionException(message, context);
      case KIND_INVALID_REQUEST -> new InvalidRequestException(message, context);
      case KIND_UNAUTHENTICATED -> new UnauthenticatedException(message, context);
      case KIND_OVERLOADED -> new OverloadedException(message, context);
      case KIND_SESSION_LOST -> new SessionLostException(message, context);
      case KIND_DEADLINE_EXCEEDED ->
          new DeadlineExceededException(message, failure.getStack(), context);
      case KIND_CANCELLED -> new CancelledException(message, context);
      case KIND_UNAVAILABLE, KIND_UNSPECIFIED, UNRECOGNIZED ->
          new UnavailableException(message, context);
    };
  }

  public static InvalidRequestException invalid(String message) {
    return new InvalidRequestException(message, NOT_STARTED);
  }

  public static UnavailableException unavailable(String message, Throwable cause) {
    UnavailableException error = new UnavailableException(message, NOT_STARTED);
    error.initCause(cause);
    return error;
  }

  public static LimitExceededException outOfHeap(OutOfMemoryError cause) {
    long heap = Runtime.getRuntime().maxMemory();
    String message =
        "this JVM ran out of memory (%s); its heap has %s bytes, which -Xmx raises"
            .formatted(cause.getMessage(), heap);
    var error = new LimitExceededException(message, "heap", heap, "-Xmx", NOT_STARTED);
    error.initCause(cause);
    return error;
  }

  public static LimitExceededException codeTooLarge(long bytes, long limit) {
    String message =
        "the snippet has %s bytes, but the code size limit is %s; raise it with --code-limit"
            .formatted(bytes, limit);
    return new LimitExceededException(message, "code size", limit, "--code-limit", NOT_STARTED);
  }

  public static LimitExceededException messageTooLarge(String what, long limit) {
    return new LimitExceededException(
        what
            + " needs more bytes than one message holds, but the message size limit is "
            + limit
            + "; raise it with --message-limit, or send arrays",
        "message size",
        limit,
        "--message-limit",
        NOT_STARTED);
  }
}
