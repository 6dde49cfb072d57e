package dev.executioner.internal.rpc;

import com.google.protobuf.ByteString;
import dev.executioner.error.Execution;
import dev.executioner.internal.Errors;
import dev.executioner.internal.Threads;
import dev.executioner.internal.proto.Calls;
import dev.executioner.internal.proto.Failures.Failure;
import dev.executioner.internal.proto.Service;
import dev.executioner.internal.rpc.CallState.Event;
import dev.executioner.internal.values.StoredCalls;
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
    } catch (RuntimeException e) {
      outgoing.release();
      throw e;
    }
  }

  /** A call whose values {@code fill} adds, on this thread and now. */
  public static Call build(Outgoing outgoing, Function<Outgoing, Plan> fill) {
    long madeAt = System.nanoTime();
    Plan plan;
    try {
      plan = fill.apply(outgoing);
    } catch (RuntimeException | Error e) {
      outgoing.release();
      throw e;
    }
    return new Call(plan, outgoing, madeAt);
  }

  /** Whether this thread is running a callback for Python. */
  public static boolean isInCallback() {
    return CallbackScope.current() != null;
  }

  /** Whether its values include objects, which tie it to their interpreter. */
  public boolean needsObjects() {
    return outgoing.home() != null;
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

  private void answer(Reply outcome) {
    Reply complete = flight == null ? outcome : flight.complete(outcome);
    if (outgoing.queue.witness != null) {
      outgoing.queue.guard.afterwards(() -> Threads.runLogged(() -> testify(complete)));
    }
    outgoing.queue.guard.afterwards(() -> reply.complete(complete));
  }

  private void testify(Reply outcome) {
    Calls.Call call = plan.request;
    if (call.hasScript()
        || outcome.failure() != null
        || call.getInvoke().getCallee().hasOperation()) {
      ByteString copy = outgoing.values().copy();
      if (copy != null) {
        call = StoredCalls.withValues(call, copy);
      }
      outgoing.queue.witness.onEnded(
          plan.name(), call, copy != null, plan.options.timeout(), outcome.failure());
    }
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
