package dev.executioner.internal.rpc;

import com.google.common.base.Utf8;
import com.google.protobuf.ByteString;
import dev.executioner.error.Execution;
import dev.executioner.internal.Errors;
import dev.executioner.internal.Threads;
import dev.executioner.internal.proto.Calls;
import dev.executioner.internal.proto.Failures.Failure;
import dev.executioner.internal.proto.Service;
import dev.executioner.internal.rpc.CallState.Event;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeoutException;
import java.util.function.Function;

/** One call, from the queue to its end. It does what {@link CallState} says. */
public final class Call implements Pending {
  /** How long a stopped call waits for the server's word on whether it had started. */
  private static final Duration WORD = Duration.ofMillis(250);

  private static final Reply UNSTARTED = progress(Execution.NOT_STARTED, -1);

  // About what the objects of a waiting call take, as measured: those of any call, of its timer,
  // and of a snippet.
  private static final int CALL_BYTES = 900;
  private static final int TIMER_BYTES = 250;
  private static final int SNIPPET_BYTES = 500;

  final Plan plan;
  final Outgoing outgoing;
  final ByteString values;
  final Events events;
  final long madeAt;

  /** The callback that this call was made from, or null. */
  final CallbackScope madeFrom = CallbackScope.current();

  private final CompletableFuture<Reply> reply = new CompletableFuture<>();
  private final Waiter waiter = new Waiter(reply);
  private Observation observation;
  private long heapBytes;

  /** The carrier that the waiting thread has promised to watch, or null. */
  Carrier watched;

  // Under the guard.
  CallState state = CallState.QUEUED;
  volatile Stop stop;
  Flight flight;
  long ticket;
  int moves;

  /** Takes over a hold on {@code outgoing}. */
  public Call(Plan plan, Outgoing outgoing, long madeAt) {
    this.plan = plan;
    this.outgoing = outgoing;
    this.madeAt = madeAt;
    events =
        plan.options.listener() == null ? null : new Events(plan.options.listener(), reply::isDone);
    try {
      values = outgoing.seal("this call", plan.head.size());
    } catch (RuntimeException | Error e) {
      outgoing.release();
      throw e;
    }
    heapBytes = estimateHeapBytes();
  }

  /** A call whose values {@code fill} adds, on this thread and now. */
  public static Call build(Outgoing outgoing, Function<Outgoing, Plan> fill) {
    long madeAt = System.nanoTime();
    Plan plan;
    try {
      plan = fill.apply(outgoing);
    } catch (OutOfMemoryError e) {
      outgoing.release();
      throw Errors.outOfHeap(e);
    } catch (RuntimeException | Error e) {
      outgoing.release();
      throw e;
    }
    return new Call(plan, outgoing, madeAt);
  }

  /** The worker would refuse too much code as well, but only after several copies of it. */
  public static void checkCodeSize(String code, Outgoing outgoing) {
    long limit = outgoing.connection.welcome.getCodeLimit();
    int bytes = Utf8.encodedLength(code);
    if (bytes > limit) {
      throw Errors.codeTooLarge(bytes, limit);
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

  /** About how much of the heap it holds until it ends. */
  public long heapBytes() {
    return heapBytes;
  }

  /** Counts what exists only for this call's sake. Before it is submitted. */
  public void alsoHolds(long bytes) {
    heapBytes += bytes;
  }

  private long estimateHeapBytes() {
    long bytes = CALL_BYTES + plan.head.size() + outgoing.values().heapBytes();
    bytes += plan.options.timeout() == null ? 0 : TIMER_BYTES;
    bytes += plan.request.hasScript() ? SNIPPET_BYTES + plan.head.size() : 0;
    for (int index = 0; index < outgoing.uploads.size(); index++) {
      bytes += outgoing.uploads.get(index).heapBytes();
    }
    return bytes;
  }

  /** How long an interpreter had it, once it has succeeded. */
  public long runningNanos() {
    return flight.endedAt - flight.sentAt;
  }

  @Override
  public CompletableFuture<Reply> reply() {
    return reply;
  }

  @Override
  public Reply await() {
    if (watched != null) {
      watched.spin(reply);
      watched = null;
    }
    if (!reply.isDone()) {
      sleep();
    }
    Reply answer = reply.join();
    if (observation != null && outgoing.isWaitedFor) {
      observation.end(answer, flight);
    }
    return answer;
  }

  private void sleep() {
    boolean wasInterrupted = false;
    boolean isTimed = isTimedByCaller();
    while (!reply.isDone()) {
      try {
        waiter.await(isTimed ? Duration.ofNanos(nanosLeft(madeAt)) : null);
      } catch (TimeoutException e) {
        stop(Stop.deadline(plan.options.timeout()));
        isTimed = false;
      } catch (InterruptedException e) {
        stop(Stop.INTERRUPTED);
        wasInterrupted = true;
      }
    }
    if (wasInterrupted) {
      Thread.currentThread().interrupt();
    }
  }

  /** Runs a task in the caller's logging context, and returns when it has run. */
  void inContext(Runnable task) {
    if (outgoing.isWaitedFor) {
      waiter.run(task);
    } else if (observation != null) {
      observation.context.execute(task);
    } else {
      task.run();
    }
  }

  Map<String, String> trace() {
    return observation == null ? Map.of() : observation.trace;
  }

  boolean isStopped() {
    return stop != null;
  }

  /** Whether its caller will see what it prints now. */
  boolean showsOutput() {
    return plan.request.getShowsOutput() && !reply.isDone();
  }

  @Override
  public void help() {
    Carrier carrier;
    try (Guard held = outgoing.queue.guard.enter()) {
      carrier = state == CallState.SENT ? flight.carrier : null;
      if (carrier == null || !carrier.watch()) {
        return;
      }
    }
    carrier.spin(reply);
  }

  @Override
  public void stop(Stop why) {
    try (Guard held = outgoing.queue.guard.enter()) {
      if (!state.on(Event.STOP).actions().isEmpty()) {
        stop = why;
        on(Event.STOP, UNSTARTED);
      }
    }
  }

  /** Starts the clock. A thread that waits keeps the time itself, since a timer costs more. */
  void enter() {
    observation = Observation.start(outgoing.connection.options.callListener(), plan);
    if (observation != null && !outgoing.isWaitedFor) {
      Threads.then(reply, () -> Deliveries.add(() -> observation.end(reply.join(), flight)));
    }
    boolean isTimed = plan.options.timeout() != null && !plan.isTimedByItem;
    if (isTimed && (!isTimedByCaller() || nanosLeft(madeAt) <= 0)) {
      timeFrom(madeAt);
    }
  }

  void onSent(Flight sent) {
    flight = sent;
    on(Event.SEND, null);
    if (plan.isTimedByItem && plan.options.timeout() != null) {
      long lastItemAt = sent.sentAt + 1000L * plan.request.getBatch().getSliceMicroseconds();
      outgoing.queue.guard.afterwards(() -> timeFrom(lastItemAt));
    }
  }

  /** A batch waits a little longer, for its earlier results. */
  void onStopping(Service.Stopping word) {
    flight.stoppedAtRow = word.getRow();
    flight.stoppedAtStack =
        flight.stoppedAtStack.isEmpty() ? word.getStack() : flight.stoppedAtStack;
    if (flight.isDetached) {
      flight.stopWaiting(); // It may wait for the event loop for as long as a later call runs.
    }
    if (!plan.isTimedByItem) {
      onWord();
    }
  }

  void onReturned() {
    on(Event.RETURN, UNSTARTED);
  }

  void end(Reply outcome) {
    on(Event.END, outcome);
  }

  private void on(Event event, Reply outcome) {
    CallQueue queue = outgoing.queue;
    CallState.Step step = state.on(event);
    state = step.next();
    for (CallState.Action action : step.actions()) {
      switch (action) {
        case WITHDRAW -> queue.withdraw(this);
        case REQUEUE -> {
          flight = null;
          queue.place(this);
        }
        case CANCEL -> {
          Threads.unless(reply, WORD, this::onWord);
          flight.interpreter.cancel(flight, stop);
        }
        case RELEASE -> queue.guard.afterwards(outgoing::release);
        case ANSWER -> answer(outcome);
        case ANSWER_STOPPED -> answer(stopped(outcome));
        case DISCARD -> queue.guard.afterwards(outcome::discard);
      }
    }
  }

  private void onWord() {
    try (Guard held = outgoing.queue.guard.enter()) {
      int row = flight.row(flight.stoppedAtRow);
      on(Event.WORD, progress(row < 0 ? Execution.UNKNOWN : Execution.STARTED, row));
    }
  }

  /** Code that caught the interrupt and went on to its end is late all the same. */
  private Reply stopped(Reply outcome) {
    Failure failure =
        stop.failure(
            outcome.failure() == null ? Execution.STARTED : Errors.execution(outcome.failure()));
    failure =
        flight == null ? failure : failure.toBuilder().setStack(flight.stoppedAtStack).build();
    if (plan.isTimedByItem) {
      return new Reply(outcome.value(), Map.of(), failure, null, outcome.row(), "", "");
    }
    outgoing.queue.guard.afterwards(outcome::discard);
    return Reply.failed(failure, null);
  }

  /** The state has changed already, so nothing else would answer the caller if this threw. */
  private void answer(Reply outcome) {
    CallQueue queue = outgoing.queue;
    try {
      Reply complete = flight == null ? outcome : flight.complete(outcome);
      Runnable saving = queue.recorder == null ? null : record(complete);
      if (saving == null) {
        queue.guard.afterwards(() -> reply.complete(complete));
      } else {
        queue.save(saving, () -> reply.complete(complete));
      }
    } catch (Throwable e) {
      Execution execution =
          outcome.failure() == null ? Execution.STARTED : Errors.execution(outcome.failure());
      queue.guard.afterwards(outcome::discard);
      queue.guard.afterwards(() -> reply.complete(Reply.thrown(e, execution)));
    }
  }

  private Runnable record(Reply outcome) {
    Calls.Call request = plan.request;
    if (outcome.failure() == null
        && !request.hasScript()
        && !request.getInvoke().getCallee().hasOperation()) {
      return null;
    }
    return outgoing.queue.recorder.record(
        new FailedCallRecorder.EndedCall(
            plan.name(),
            request,
            outgoing.values().copy(),
            plan.options.timeout(),
            outcome.failure()));
  }

  private boolean isTimedByCaller() {
    return plan.options.timeout() != null && outgoing.isWaitedFor && !plan.isTimedByItem;
  }

  private long nanosLeft(long since) {
    long nanos = Math.min(Threads.nanos(plan.options.timeout()), Long.MAX_VALUE / 2);
    return nanos < 0 ? 0 : nanos - (System.nanoTime() - since);
  }

  private void timeFrom(long since) {
    long left = nanosLeft(since);
    Runnable expire = () -> stop(Stop.deadline(plan.options.timeout()));
    if (left <= 0) {
      expire.run();
    } else {
      Threads.unless(reply, Duration.ofNanos(left), expire);
    }
  }

  /** No outcome, only what is known of how far the call came. */
  private static Reply progress(Execution execution, int row) {
    return Reply.cutOff(Failure.getDefaultInstance(), execution, row);
  }
}
