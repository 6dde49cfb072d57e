package dev.executioner.internal.api;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.executioner.error.Execution;
import dev.executioner.internal.Errors;
import dev.executioner.internal.Threads;
import dev.executioner.internal.proto.Calls;
import dev.executioner.internal.proto.Failures.Failure;
import dev.executioner.internal.proto.Saved.SavedCall;
import dev.executioner.internal.proto.Service.Open;
import dev.executioner.internal.rpc.FailedCallRecorder;
import dev.executioner.internal.values.Encoder;
import dev.executioner.internal.values.StoredCalls;
import java.lang.System.Logger.Level;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** The scripts that a run, a session or a pool has had, so that a call that fails can be saved. */
final class Journal implements FailedCallRecorder {
  private static final int MAX_STEPS = 256;
  private static final long MAX_BYTES = 256 << 20;
  private static final Set<Failure.Kind> SAVED =
      Set.of(
          Failure.Kind.KIND_PYTHON,
          Failure.Kind.KIND_CONVERSION,
          Failure.Kind.KIND_WORKER_DIED,
          Failure.Kind.KIND_LIMIT_EXCEEDED,
          Failure.Kind.KIND_DEADLINE_EXCEEDED);

  private final FailedCalls folder;

  /** What a saved call has besides its calls. */
  @GuardedBy("this")
  private SavedCall.Builder header = SavedCall.newBuilder();

  /** Their values stay packed until a call fails, since unpacking takes time. */
  @GuardedBy("this")
  private final List<EndedCall> earlier = new ArrayList<>();

  @GuardedBy("this")
  private long bytes;

  /** All its scripts are then one setup, which each member runs. */
  @GuardedBy("this")
  private boolean isForPool;

  Journal(FailedCalls folder) {
    this.folder = folder;
  }

  synchronized void onOpening(Open.Builder request) {
    isForPool = request.getPoolSize() > 0;
    header.addAllEnvironment(request.getEnvironmentList()).setMemoryLimit(request.getMemoryLimit());
  }

  synchronized void copyTo(Journal fork) {
    synchronized (fork) {
      fork.header = header.clone();
      fork.earlier.addAll(earlier);
      fork.bytes = bytes;
    }
  }

  @Override
  public Encoder.Sink newSink() {
    return new StoredSnippets();
  }

  @Override
  public Runnable record(EndedCall call) {
    Calls.Call request = call.request();
    Failure failure = call.failure();
    Calls.Callee callee =
        request.hasBatch() ? request.getBatch().getCallee() : request.getInvoke().getCallee();
    if (failure == null) {
      if (request.hasScript() || callee.getOperation() == Calls.Operation.OPERATION_SET_VARIABLE) {
        remember(call);
      }
      return null;
    } else if (!SAVED.contains(failure.getKind())
        || Errors.execution(failure) == Execution.NOT_STARTED) {
      return null;
    } else if (call.values() == null || callee.hasObjectId()) {
      String why = "it has a Python object, a callback, or more than 1 GiB of values";
      return () ->
          Threads.LOG.log(Level.WARNING, "the failed call {0} is not saved: {1}", call.name(), why);
    }
    return folder.isFull() ? null : saving(call);
  }

  /** The task saves the journal as it is now, whatever ends before it runs. */
  private synchronized Runnable saving(EndedCall failed) {
    List<EndedCall> calls =
        new ArrayList<>(isForPool && failed.request().hasScript() ? List.of() : earlier);
    calls.add(failed);
    double seconds = failed.timeout() == null ? 0 : Threads.nanos(failed.timeout()) / 1e9;
    SavedCall.Builder saved =
        header.clone().setFailure(failed.failure()).setTimeoutSeconds(seconds);
    return () ->
        folder.save(
            failed.name(), () -> saved.addAllCalls(calls.stream().map(Journal::stored).toList()));
  }

  private static Calls.Call stored(EndedCall call) {
    return StoredCalls.withValues(call.request(), call.values());
  }

  private synchronized void remember(EndedCall call) {
    if (isForPool) {
      earlier.clear();
      header.clearIsPartial();
      bytes = 0;
    }
    boolean isWhole = call.values() != null;
    bytes += call.request().getSerializedSize() + (isWhole ? call.values().size() : 0L);
    if (isWhole && bytes <= MAX_BYTES && earlier.size() < MAX_STEPS) {
      earlier.add(call);
    } else {
      header.setIsPartial(true);
    }
  }
}
