package dev.executioner.internal.rpc;

import dev.executioner.error.Execution;
import dev.executioner.internal.Errors;
import dev.executioner.internal.Threads;
import dev.executioner.internal.memory.Tenant;
import dev.executioner.internal.proto.Failures.Failure;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Hands calls, in order, to the interpreters of one run, session or pool.
 *
 * <p>A call waits here until it can start at once, or follow quick calls. Should one of those turn
 * out to be slow, it is recalled and waits here again.
 */
public final class CallQueue {
  /** A call is recalled after this long if another member is idle, and else after the second. */
  private static final Duration BESIDE_IDLE = Duration.ofMillis(2);

  private static final Duration STALLED = Duration.ofMillis(50);

  public final Tenant tenant = new Tenant();
  final Guard guard = new Guard();

  /** Null unless failed calls are saved. */
  final FailedCallRecorder recorder;

  private final HeapShare heap = new HeapShare();

  /** The callers of batched functions whose batches have not been submitted yet. */
  private final AtomicInteger gathering = new AtomicInteger();

  // Under the guard.
  private final WaitingCalls<Call, Interpreter> waiting =
      new WaitingCalls<>(
          Comparator.comparingLong(call -> call.ticket), call -> call.outgoing.home());
  private final List<Interpreter> members = new ArrayList<>();
  private volatile CompletableFuture<Void> saved = CompletableFuture.completedFuture(null);
  private long tickets;
  private Reply refusal;
  private Future<?> expiry;
  private boolean looksForStalls;

  public CallQueue(FailedCallRecorder recorder) {
    this.recorder = recorder;
  }

  public Call submit(Call call) {
    call.enter();
    Interpreter home = call.outgoing.home();
    try (Guard held = guard.enter()) {
      call.ticket = ++tickets;
      if (home != null && home.queue != this) {
        String message =
            "this call has an object of another session; fetch its value() and pass that";
        call.end(unstarted(Failure.Kind.KIND_INVALID_REQUEST, message));
      }
      // The interpreter that waits for a callback cannot take a call in its turn, so it takes it at
      // once.
      for (CallbackScope scope = call.madeFrom; scope != null; scope = scope.outer) {
        Interpreter waiter = scope.interpreter;
        if (call.state == CallState.QUEUED
            && waiter.queue == this
            && (home == null || home == waiter)) {
          waiter.startWithin(scope, call);
        }
      }
      if (call.state == CallState.QUEUED) {
        admit(call);
      }
    }
    return call;
  }

  /** Fails the calls that wait. With {@code forGood}, also all later ones. */
  public void refuse(Reply failure, boolean forGood) {
    try (Guard held = guard.enter()) {
      refusal = forGood && refusal == null ? failure : refusal;
      if (forGood && expiry != null) {
        expiry.cancel(false);
      }
      for (Call call; (call = waiting.first()) != null; ) {
        take(call);
        call.end(failure);
      }
    }
  }

  /**
   * Why the caller of a batched function cannot wait for its batch, or null if it can.
   *
   * @param isBusy whether every interpreter has a batch of that function
   */
  public Reply overloadForBatched(Connection connection, boolean isBusy, boolean isWaitedFor) {
    try (Guard held = guard.enter()) {
      return overload(connection, isBusy || !waiting.isEmpty(), !isWaitedFor);
    }
  }

  /** Counts callers that wait for their batches, and what they hold. Each may be negative. */
  public void countBatched(int callers, long heapBytes) {
    gathering.addAndGet(callers);
    heap.add(heapBytes);
  }

  /** Completes when the calls that have failed until now are saved. */
  public CompletableFuture<Void> saved() {
    return saved;
  }

  /** Whether no call waits or runs. */
  public boolean isIdle() {
    try (Guard held = guard.enter()) {
      return waiting.isEmpty() && members.stream().allMatch(each -> each.window.live().isEmpty());
    }
  }

  void add(Interpreter member) {
    members.add(member);
    dispatch();
  }

  /** It takes no more calls. Once it is lost, those that need its objects fail with it. */
  void remove(Interpreter member) {
    members.remove(member);
    if (member.loss() != null) {
      for (Call orphan; (orphan = waiting.firstOf(member)) != null; ) {
        take(orphan);
        orphan.end(member.loss());
      }
    }
  }

  /** Saves a failed call on a thread that may block, and then answers its caller. */
  void save(Runnable saving, Runnable answer) {
    CompletableFuture<Void> done = new CompletableFuture<>();
    Runnable task =
        () -> {
          Threads.runLogged(saving);
          done.complete(null);
          answer.run();
        };
    guard.afterwards(() -> Deliveries.add(task));
    saved = CompletableFuture.allOf(saved, done);
  }

  void withdraw(Call call) {
    if (waiting.remove(call)) {
      heap.add(-call.heapBytes());
      guard.afterwards(this::dispatchAgain); // It may have held others back.
    }
  }

  /** Lets a call wait, unless it never could start. */
  void place(Call call) {
    Interpreter home = call.outgoing.home();
    Reply failure = home != null && home.loss() != null ? home.loss() : refusal;
    if (failure != null) {
      call.end(failure);
      return;
    }
    waiting.add(call);
    heap.add(call.heapBytes());
    if (expiry == null) {
      expiry = Threads.later(timeLeft(call), this::expire);
    }
  }

  /** Starts what can start. */
  void dispatch() {
    if (!waiting.isEmpty()) {
      waiting.offer(members, this::startIfPossible);
    }
  }

  private boolean startIfPossible(Call call, List<Interpreter> from) {
    Interpreter member = choose(call, from);
    if (member != null) {
      take(call);
      start(call, member, false);
    }
    return member != null;
  }

  /** Takes a call that waits out of the queue. */
  private void take(Call call) {
    waiting.remove(call);
    heap.add(-call.heapBytes());
  }

  private void admit(Call call) {
    Interpreter member = refusal == null ? choose(call, members) : null;
    Reply overload = member == null || member.load() > 0 ? overload(call) : null;
    if (overload != null) {
      call.end(overload);
    } else if (member != null && waiting.isEmpty()) {
      start(call, member, call.outgoing.isWaitedFor);
    } else {
      place(call);
      dispatch();
    }
  }

  /**
   * Why a call that has to wait cannot, or null. The heap limits only those of which one thread can
   * make any number: a map has only a few batches at a time.
   */
  private Reply overload(Call call) {
    if (call.plan.request.getBatch().getStack()) {
      return null; // Each of its callers has been let in.
    }
    boolean canPileUp =
        !call.outgoing.isWaitedFor && !call.outgoing.isPoolsOwn && !call.plan.request.hasBatch();
    return overload(call.outgoing.connection, true, canPileUp);
  }

  private Reply overload(Connection connection, boolean checksCount, boolean checksHeap) {
    int limit = connection.welcome.getCallQueueLimit();
    if (refusal != null) {
      return null; // That says more.
    } else if (checksCount && backlog() >= limit) {
      return Overloads.tooMany(limit);
    }
    return checksHeap && heap.isFull() ? Overloads.HEAP_IS_FULL : null;
  }

  /** The least busy. Of idle ones the first, whose caches are warm while the others sleep. */
  private static Interpreter choose(Call call, List<Interpreter> from) {
    Interpreter home = call.outgoing.home();
    Interpreter best = null;
    for (Interpreter each : from) {
      if ((home == null || home == each)
          && (best == null || each.window.unfinished() < best.window.unfinished())
          && each.admits(call)) {
        best = each;
      }
    }
    return best;
  }

  private void start(Call call, Interpreter member, boolean isWatched) {
    member.start(call, 0, isWatched);
    if (member.load() > 1 && !looksForStalls) {
      looksForStalls = true;
      Threads.later(BESIDE_IDLE, this::lookForStalls);
    }
  }

  private int backlog() {
    int count = waiting.size() + gathering.get();
    for (Interpreter each : members) {
      count += Math.max(0, each.load() - 1);
    }
    return count;
  }

  private void dispatchAgain() {
    try (Guard held = guard.enter()) {
      dispatch();
    }
  }

  private void lookForStalls() {
    try (Guard held = guard.enter()) {
      looksForStalls = members.stream().anyMatch(each -> each.load() > 1);
      if (looksForStalls) {
        Threads.later(BESIDE_IDLE, this::lookForStalls);
      }
      boolean hasIdle = members.stream().anyMatch(Interpreter::isIdle);
      members.forEach(each -> each.recallAfter(hasIdle ? BESIDE_IDLE : STALLED));
    }
  }

  /** One timer serves all calls, since they wait in order. */
  private void expire() {
    try (Guard held = guard.enter()) {
      try {
        for (Call call; (call = waiting.first()) != null && timeLeft(call).isNegative(); ) {
          call.end(Overloads.waitedTooLong(timeout(call).toMillis() / 1000.0));
        }
      } finally {
        expiry = waiting.isEmpty() ? null : Threads.later(timeLeft(waiting.first()), this::expire);
      }
    }
  }

  private static Duration timeLeft(Call call) {
    return timeout(call).minusNanos(System.nanoTime() - call.madeAt);
  }

  private static Duration timeout(Call call) {
    return Duration.ofMillis(
        (long) (call.outgoing.connection.welcome.getQueueTimeoutSeconds() * 1000));
  }

  private static Reply unstarted(Failure.Kind kind, String message) {
    return Reply.failed(Errors.failure(kind, message, Execution.NOT_STARTED), null);
  }
}
