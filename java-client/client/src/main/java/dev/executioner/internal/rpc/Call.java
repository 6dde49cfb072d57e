package dev.executioner.internal.rpc;

import dev.executioner.Listener;
import dev.executioner.array.ArraySpec;
import dev.executioner.error.Execution;
import dev.executioner.internal.Errors;
import dev.executioner.internal.Threads;
import dev.executioner.internal.proto.Calls;
import dev.executioner.internal.proto.Failures.Failure;
import dev.executioner.internal.proto.Service.InterpretRequest;
import dev.executioner.internal.proto.Service.Printed;
import dev.executioner.internal.values.Declared;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BiConsumer;

/**
 * One call, from the queue to its end.
 *
 * <p>It is <em>answered</em> when the caller has its reply, and <em>settled</em> when Python has
 * let go of it. The two differ after a deadline or a cancel.
 */
public final class Call implements Pending {
  /** How long a stopped call waits for the server's word on whether it had started. */
  private static final Duration WORD = Duration.ofMillis(250);

  /**
   * What surrounds a call's work. All but the code may be null.
   *
   * @param code equal for calls whose results are likely to be alike in size
   */
  public record Options(
      Object code,
      Duration timeout,
      Listener listener,
      ArraySpec result,
      Map<String, Optional<ArraySpec>> outputs) {}

  final Calls.Call.Builder request;
  final Outgoing outgoing;
  final Options options;
  final Events events;
  final CompletableFuture<Void> settled = new CompletableFuture<>();

  /** The callback that this call was made from, or null. */
  final CallbackScope madeFrom = CallbackScope.current();

  // Guarded by the interpreter's lock.
  FrameWriter.Entry unsent;
  volatile Lane lane; // The one that it is on now, or null.
  final List<Long> sparesLent = new ArrayList<>();
  final List<Long> sparesAsked = new ArrayList<>();

  long queuedAt; // Guarded by its queue.

  private final CompletableFuture<Reply> reply = new CompletableFuture<>();
  private final AtomicBoolean isSettled = new AtomicBoolean();
  private final long outputLimit;
  private final long madeAt;
  private final long size;
  private final Thread maker = Thread.currentThread();
  // Only for that thread: the lane on which it has promised to spin, and for which id.
  private Lane spinOn;
  private long spinFor;
  private volatile CallQueue queue;
  private volatile int stoppedAtRow = -1;
  private Observation observation;
  private Interpreter interpreter;
  private long assignedAt;
  private long settledAt;
  private Stop stop;
  private int moves;
  private Capture stdout;
  private Capture stderr;

  /** Takes over a hold on {@code outgoing}. */
  public Call(Calls.Call.Builder request, Outgoing outgoing, Options options, long madeAt) {
    Connection connection = outgoing.connection;
    this.request = request.setReportProgress(options.listener() != null);
    this.outgoing = outgoing;
    this.options = options;
    this.madeAt = madeAt;
    events = options.listener() == null ? null : new Events(options.listener(), reply::isDone);
    outputLimit = connection.welcome.getOutputLimit();
    if (options.result() != null) {
      request.setResultSpec(Declared.message(options.result()));
    }
    long limit = connection.welcome.getMessageLimit();
    size = Integer.toUnsignedLong(request.build().getSerializedSize());
    if (size > limit) {
      outgoing.release();
      throw Errors.messageTooLarge("this call", limit);
    }
  }

  /** A call whose request and values {@code fill} provides, on this thread and now. */
  public static Call build(
      Outgoing outgoing, Options options, BiConsumer<Calls.Call.Builder, Outgoing> fill) {
    long madeAt = System.nanoTime();
    Calls.Call.Builder request = Calls.Call.newBuilder();
    try {
      fill.accept(request, outgoing);
    } catch (RuntimeException | Error e) {
      outgoing.release();
      throw e;
    }
    return new Call(request, outgoing, options, madeAt);
  }

  @Override
  public CompletableFuture<Reply> reply() {
    return reply;
  }

  @Override
  public Reply await() {
    if (spinOn != null) {
      spinOn.spin(spinFor, reply);
      spinOn = null;
    }
    if (isTimedByCaller() && !reply.isDone()) {
      stopAfter(System.nanoTime() - madeAt);
    }
    Reply answer = Pending.super.await();
    if (observation != null && outgoing.isWaitedFor) {
      observation.end(answer, id());
    }
    return answer;
  }

  @Override
  public void stop(Stop why) {
    Interpreter runningOn;
    synchronized (this) {
      if (stop != null || reply.isDone()) {
        return;
      }
      stop = why;
      runningOn = interpreter;
    }
    if (runningOn != null) {
      Threads.unless(reply, WORD, this::answerStopped);
      runningOn.cancel(this, why);
      return;
    }
    CallQueue waitingIn = queue;
    if (waitingIn != null) {
      waitingIn.withdraw(this);
    }
    settle(Reply.failed(why.failure(Execution.NOT_STARTED), null));
  }

  /**
   * Starts the clock. A batch's runs only while Python has it, as it is no fault of its items to
   * wait.
   */
  void enter(CallQueue waitingIn) {
    queue = waitingIn;
    observation = Observation.start(outgoing.connection.options.callListener(), request);
    if (observation != null && !outgoing.isWaitedFor) {
      Threads.then(
          reply, () -> Threads.BLOCKING.execute(() -> observation.end(reply.join(), id())));
    }
    Duration timeout = options.timeout();
    if (timeout == null || isTimedByItem()) {
      return;
    }
    long elapsed = System.nanoTime() - madeAt;
    if (!isTimedByCaller() || Threads.nanos(timeout) <= elapsed) {
      stopAfter(elapsed);
    }
  }

  /** False if the call has been stopped. */
  synchronized boolean assignTo(Interpreter assigned) {
    if (stop != null) {
      return false;
    }
    interpreter = assigned;
    assignedAt = System.nanoTime();
    return true;
  }

  /** Whether its Outcome can do without its output, which always goes through the server. */
  boolean fitsLane() {
    boolean showsOutput =
        events != null || (request.hasScript() && !request.getScript().getEvaluate());
    return !showsOutput && outgoing.uploads.isEmpty() && size <= Lane.MAX_FRAME_BYTES;
  }

  void sendOn(Lane chosen, InterpretRequest frame) {
    lane = chosen;
    if (chosen.send(
        request.getId(), frame, outgoing.isWaitedFor && maker.equals(Thread.currentThread()))) {
      spinOn = chosen;
      spinFor = request.getId();
    }
  }

  void leaveLane() {
    Lane sentOn = lane;
    if (sentOn != null) {
      lane = null;
      sentOn.onCallEnded();
    }
  }

  /** Whether this thread is running a callback for Python. */
  public static boolean isInCallback() {
    return CallbackScope.current() != null;
  }

  /** Whether its values include objects, which tie it to their interpreter. */
  public boolean needsObjects() {
    return outgoing.home() != null;
  }

  /** How long an interpreter had it, once it has its reply. */
  public long runningNanos() {
    return settledAt - assignedAt;
  }

  void onSent() {
    if (isTimedByItem()) {
      stopAfter(-1000L * request.getBatch().getSliceMicroseconds());
    }
  }

  /**
   * Takes back a call that its interpreter never started: unless it has been stopped, or moved too
   * often.
   */
  synchronized boolean unassign(int maxMoves) {
    if (stop != null || queue == null || moves >= maxMoves) {
      return false;
    }
    moves++;
    interpreter = null;
    return true;
  }

  /** As the server's log has it; null unless an interpreter has been given this call. */
  private synchronized String id() {
    return interpreter == null ? null : interpreter.id + "-" + request.getId();
  }

  synchronized Stop stopReason() {
    return stop;
  }

  synchronized void printed(Printed printed) {
    if (stdout == null) {
      stdout = new Capture(outputLimit);
      stderr = new Capture(outputLimit);
    }
    (printed.getStderr() ? stderr : stdout).add(printed.getData());
  }

  /**
   * The server says that this stopped call had started. A batch waits a little for its earlier
   * results.
   */
  void onStopping(int row) {
    stoppedAtRow = row;
    if (!isTimedByItem()) {
      answerStopped();
    }
  }

  /** Lets the caller of a stopped call go, while Python is still stopping. */
  private void answerStopped() {
    Stop why = stopReason();
    int row = stoppedAtRow;
    if (why != null) {
      answer(
          new Reply(
              null,
              Map.of(),
              why.failure(row < 0 ? Execution.UNKNOWN : Execution.STARTED),
              null,
              row,
              "",
              ""));
    }
  }

  /** Python is done with this call, or will never have it. */
  public void settle(Reply outcome) {
    if (!isSettled.compareAndSet(false, true)) {
      return;
    }
    settledAt = System.nanoTime();
    outgoing.release();
    settled.complete(null);
    Stop why = stopReason();
    if (why == null) {
      answer(outcome);
      return;
    }
    // Code that caught the interrupt and went on to its end is late all the same.
    Failure failure =
        why.failure(
            outcome.failure() == null ? Execution.STARTED : Errors.execution(outcome.failure()));
    if (isTimedByItem()) {
      answer(new Reply(outcome.value(), Map.of(), failure, null, outcome.row(), "", ""));
    } else {
      outcome.discard();
      answer(Reply.failed(failure, null));
    }
  }

  /**
   * Whether the caller should hear only at the end, which for a batch tells the item that was late.
   */
  boolean isTimedByItem() {
    return request.hasBatch() && !request.getBatch().getStack();
  }

  /**
   * A timer costs more than a call on the lane, so it is set only when the caller stops spinning.
   */
  private boolean isTimedByCaller() {
    return outgoing.isWaitedFor && !isTimedByItem();
  }

  private void stopAfter(long elapsedNanos) {
    Duration timeout = options.timeout();
    if (timeout == null) {
      return;
    }
    long left = Math.min(Threads.nanos(timeout), Long.MAX_VALUE / 2) - elapsedNanos;
    if (timeout.isNegative() || left <= 0) {
      stop(Stop.deadline(timeout));
    } else {
      Threads.unless(reply, Duration.ofNanos(left), () -> stop(Stop.deadline(timeout)));
    }
  }

  private void answer(Reply outcome) {
    Reply complete = outcome;
    synchronized (this) {
      Failure failure = outcome.failure();
      if (failure != null && interpreter != null) {
        failure = failure.toBuilder().setCallId(id()).build();
      }
      if (stdout != null || failure != null) {
        complete =
            new Reply(
                outcome.value(),
                outcome.outputs(),
                failure,
                outcome.cause(),
                outcome.row(),
                stdout == null ? "" : stdout.text(),
                stderr == null ? "" : stderr.text());
      }
    }
    if (!reply.complete(complete)) {
      outcome.discard();
    }
  }
}
