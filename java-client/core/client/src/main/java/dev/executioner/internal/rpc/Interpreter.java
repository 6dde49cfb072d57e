package dev.executioner.internal.rpc;

import com.google.protobuf.ByteString;
import dev.executioner.PyObject;
import dev.executioner.error.Execution;
import dev.executioner.internal.Errors;
import dev.executioner.internal.Threads;
import dev.executioner.internal.proto.Calls;
import dev.executioner.internal.proto.Failures.Failure;
import dev.executioner.internal.proto.Service;
import dev.executioner.internal.proto.Service.InterpretRequest;
import dev.executioner.internal.proto.Service.InterpretResponse;
import dev.executioner.internal.proto.Service.Open;
import dev.executioner.internal.proto.Values;
import io.grpc.ClientCall;
import io.grpc.Metadata;
import io.grpc.Status;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/**
 * One Python interpreter: its life, and the calls in flight on it. Its public methods take the
 * guard, and the others expect it.
 */
public final class Interpreter {
  /** The run, session or pool that an interpreter works for. No method may block. */
  public interface Owner {
    CallQueue queue();

    /** It is ready for its first call. */
    void onOpened(Interpreter interpreter);

    /** It has had its share of calls or memory, is idle, and has left the queue. */
    default void onSpent(Interpreter interpreter) {}

    /** It is gone. {@code cause} is null if it ended as asked. */
    void onEnded(Interpreter interpreter, Reply cause);

    PyObject wrap(Handle handle, String typeName);
  }

  public final Connection connection;
  final CallQueue queue;
  final Guard guard;
  final Loans loans = new Loans();
  final Questions questions;
  final Window window;
  final FrameWriter writer;
  final Sender sender;
  private final Owner owner;
  private final KeptObjects objects;
  private final Open open;
  private final ClientCall<InterpretRequest, InterpretResponse> stream;
  private final FrameReader reader;
  private final CompletableFuture<Void> ended = new CompletableFuture<>();

  private boolean wantsCollection;
  private Share share;
  private boolean isRetired;
  private boolean isAsked;
  private boolean isOpened;
  private boolean isWithdrawn;
  private boolean isEnded;
  private volatile Reply loss;
  private volatile Map<String, ByteString> sources = Map.of();

  /** As in the server's log, once it has opened. */
  public volatile String id = "";

  public Interpreter(Connection connection, Open.Builder request, Owner owner) {
    this.connection = connection;
    this.owner = owner;
    queue = owner.queue();
    guard = queue.guard;
    objects = new KeptObjects(connection.welcome.getHandleLimit());
    window = new Window(connection.welcome.getWindow());
    request.setLogLevel(PythonLog.lowestLevel());
    open = connection.complete(request.setReportTime(connection.options.callListener() != null));
    stream = connection.transport.newCall(Transport.INTERPRET);
    writer = new FrameWriter(stream);
    sender = new Sender(this, objects);
    questions = new Questions(this);
    reader = new FrameReader(this, stream, open.getSession());
  }

  public void open() {
    connection.interpreters.add(this);
    stream.start(reader, connection.transport.headers());
    stream.request(1);
    try (Guard held = guard.enter()) {
      writer.sendNow(InterpretRequest.newBuilder().setOpen(open));
      isAsked = true;
    }
  }

  /** Takes calls from the queue, until it has had that many or uses more than that many bytes. */
  public void serve(long calls, long memory) {
    try (Guard held = guard.enter()) {
      if (loss == null) {
        share = new Share(calls, memory);
        queue.add(this);
      }
    }
  }

  /** From now on it takes only calls that need its objects, and is spent when it has none. */
  public void retire() {
    try (Guard held = guard.enter()) {
      isRetired = true;
      if (loss == null) {
        goOn();
      }
    }
  }

  /** The user's modules, as it has reported them after its setup. */
  public Map<String, ByteString> sources() {
    return sources;
  }

  /** Sends a call past the queue, before it serves. */
  public Call run(Call call) {
    call.enter();
    try (Guard held = guard.enter()) {
      if (loss != null) {
        call.end(loss);
      } else if (call.state == CallState.QUEUED) {
        start(call, 0, false);
      }
    }
    return call;
  }

  public CompletableFuture<Void> ended() {
    return ended;
  }

  /** What calls that need this interpreter fail with, once it takes no more; until then null. */
  public Reply loss() {
    return loss;
  }

  /** Whether it has been given a call from the queue. */
  public boolean hasServed() {
    try (Guard held = guard.enter()) {
      return share != null && share.isBegun;
    }
  }

  /** Cancels what runs, and lets the interpreter end as a script ends. */
  public void close(String why) {
    try (Guard held = guard.enter()) {
      if (loss != null) {
        return;
      }
      String message = "this object is gone: " + why;
      loss =
          Reply.failed(
              Errors.failure(Failure.Kind.KIND_INVALID_REQUEST, message, Execution.NOT_STARTED),
              null);
      queue.remove(this);
      window.live().forEach(flight -> flight.call.stop(Pending.Stop.cancel(why)));
      questions.abandonAll();
      writer.finish();
      if (isOpened) {
        Duration patience = connection.patience().multipliedBy(2);
        Threads.unless(ended, patience, () -> abort("the interpreter did not end", null));
      } else {
        abort(why, null);
      }
    }
  }

  int load() {
    return window.load();
  }

  boolean isIdle() {
    return window.first() == null && hasRoom() && !isRetired;
  }

  boolean admits(Call call) {
    return hasRoom()
        && !connection.isSilent()
        && (!isRetired || call.outgoing.home() == this)
        && (window.first() == null || (sender.fitsRecord(call) && window.admitsBehind(call)));
  }

  /** Sends a call to the thread that waits for a callback, if that still waits. */
  void startWithin(CallbackScope scope, Call call) {
    if (scope.during != null && scope.during.stop != null) {
      call.stop(scope.during.stop);
    } else if (loss == null && questions.isWaitedFor(scope)) {
      start(call, scope.id, false);
    }
  }

  /** {@code isWatched} promises that this thread goes on to await the call. */
  void start(Call call, long within, boolean isWatched) {
    if (call.outgoing.isForeignTo(connection)) {
      String message = "the server that had this call's arrays has gone";
      call.stop(new Pending.Stop(Failure.Kind.KIND_UNAVAILABLE, message));
      return;
    }
    if (share != null) {
      share.isBegun = true;
    }
    sender.send(call, within, isWatched);
  }

  void cancel(Flight flight, Pending.Stop why) {
    List<CallbackScope> waitedFor = questions.askedDuring(flight.call);
    boolean wasUnsent = flight.carrier == null && writer.withdraw(flight.unsent);
    if (!wasUnsent) {
      boolean isRecord = flight.carrier != null && !flight.isDetached;
      sendCancel(
          Service.Cancel.newBuilder()
              .setCallId(flight.id)
              .setDeadline(why.isDeadline())
              .setWantsStack(why.isDeadline())
              .setLane(isRecord)
              .setRecallThrough(isRecord ? window.beginRecall() : 0));
      // The server does the killing, but never hears of it if the cancel is stuck behind other
      // frames.
      flight.patience = Patience.start(connection, () -> abort("a stopped call did not end", null));
    }
    for (Flight each : window.live()) {
      if (waitedFor.stream().anyMatch(scope -> scope.id == each.within)) {
        each.call.stop(why);
      }
    }
    waitedFor.forEach(CallbackScope::abandon);
    if (wasUnsent) {
      finish(flight, Reply.failed(why.failure(Execution.NOT_STARTED), null), null);
    }
  }

  /** Asks for the calls back that wait behind another, if they have waited this long. */
  void recallAfter(Duration wait) {
    if (window.stalledNanos(System.nanoTime()) > wait.toNanos()) {
      recall();
    }
  }

  void onRecalled(Service.Recalled recalled) {
    window.recall(recalled.getTaken(), recalled.getThrough()).forEach(Call::onReturned);
    queue.dispatch();
  }

  /** {@code outcome} is null if the call was never sent. */
  void finish(Flight flight, Reply reply, Calls.Outcome outcome) {
    if (!window.remove(flight)) {
      guard.afterwards(reply::discard);
      return;
    }
    if (flight.isRecalled) {
      guard.afterwards(reply::discard);
    } else if (outcome != null && outcome.getRecalled()) {
      flight.call.onReturned();
    } else {
      flight.pythonNanos = outcome == null ? 0 : 1000 * outcome.getMicroseconds();
      if (share == null && outcome != null) {
        sources = outcome.getSourcesMap();
      }
      flight.call.end(reply);
      if (flight.within == 0 && outcome != null) {
        if (!flight.isDetached) {
          window.learn(flight, outcome.getMicroseconds());
        }
        if (share != null
            && !flight.call.outgoing.isPoolsOwn
            && share.spend(outcome.getMemoryBytes())
            && objects.isEmpty()) {
          recall();
        }
      }
    }
    goOn();
  }

  void onDetached(Flight flight, Calls.Outcome outcome) {
    if (window.detach(flight)) {
      window.learn(flight, outcome.getMicroseconds());
      if (flight.call.stop != null) {
        cancel(flight, flight.call.stop); // The server has forgotten the first.
      }
      goOn();
    }
  }

  void onTidied() {
    sender.tidying = 0;
    goOn();
  }

  void onOpened(Carrier opened) {
    if (isOpened || isWithdrawn || isEnded) {
      if (opened != null) {
        opened.close();
      }
      return;
    }
    isOpened = true;
    sender.carrier = opened;
    guard.afterwards(() -> owner.onOpened(this));
  }

  /** With {@code report} null, the stream broke, and nothing is known of the worker. */
  void onEnded(Failure failure, Service.Ended report) {
    if (isEnded) {
      return;
    }
    isEnded = true;
    sender.dropCarrier();
    questions.abandonAll();
    if (report != null) {
      writer.onLastFrame();
    }
    writer.close();
    loss = loss != null ? loss : Reply.lost(failure);
    loans.takeAllBack(report != null);
    connection.interpreters.remove(this);
    guard.afterwards(
        () -> owner.onEnded(this, failure == null ? null : Reply.failed(failure, null)));
    queue.remove(this);
    Flight first = window.first();
    for (Flight flight : window.clear()) {
      // All of a pool may be dead, but no more: a call that kills workers before it starts must not
      // go round for ever.
      boolean mayMove =
          open.getSession()
              && share != null
              && flight.within == 0
              && (flight != first || flight.call.moves++ < Math.max(1, open.getPoolSize()));
      cutOff(flight, failure != null ? failure : loss.failure(), report, mayMove);
    }
    queue.dispatch();
    guard.afterwards(() -> ended.complete(null));
  }

  boolean isEnded() {
    return isEnded;
  }

  // These take the guard.

  /** Drops the stream, at which the server kills the worker. */
  void abort(String why, Throwable cause) {
    try (Guard held = guard.enter()) {
      writer.close();
      if (!isEnded) {
        stream.cancel(why, cause);
      }
    }
  }

  /** Drops the stream if it has not opened yet, and if another server could open it instead. */
  void withdraw(String why) {
    boolean needsThisServer = !open.getForkOf().isEmpty() && open.getPoolSize() == 0;
    try (Guard held = guard.enter()) {
      if (isAsked && !isOpened && !isWithdrawn && !needsThisServer) {
        isWithdrawn = true;
        abort(why, null);
      }
    }
  }

  /** A frame that waited may be able to go now. */
  void onWritable() {
    try (Guard held = guard.enter()) {
      writer.pump();
    }
  }

  /** Calls have waited in the queue while its server was silent. */
  void onServerBack() {
    try (Guard held = guard.enter()) {
      queue.dispatch();
    }
  }

  PyObject keep(Values.Object object) {
    try (Guard held = guard.enter()) {
      objects.add();
    }
    return owner.wrap(new Handle(this, object.getId()), object.getTypeName());
  }

  void releaseObject(long object) {
    try (Guard held = guard.enter()) {
      objects.release(object);
      goOn();
    }
  }

  void beat() {
    try (Guard held = guard.enter()) {
      if (isAsked) {
        writer.sendNow(InterpretRequest.newBuilder());
      }
    }
  }

  void collectIfIdle() {
    try (Guard held = guard.enter()) {
      wantsCollection = window.isEmpty() && !loans.isEmpty();
      goOn();
    }
  }

  void onConnectionClosed() {
    reader.onClose(Status.UNAVAILABLE.withDescription("it has been closed"), new Metadata());
  }

  void onUnreadable(Flight flight, RuntimeException error) {
    try (Guard held = guard.enter()) {
      finish(flight, Reply.failed(Errors.failure(error, Execution.NOT_STARTED), null), null);
    }
  }

  private boolean hasRoom() {
    int concurrency = open.getConcurrency();
    return hasShareLeft() && (concurrency <= 1 || window.unfinished() < concurrency);
  }

  /** One that has had its share stays for as long as one of its objects is held. */
  private boolean hasShareLeft() {
    return (!isRetired && share.covers(window.unfinished() + 1)) || !objects.isEmpty();
  }

  private void goOn() {
    boolean isDone = window.first() == null && window.unfinished() == 0;
    if (share != null && isDone && !hasShareLeft() && !share.isReported) {
      share.isReported = true;
      queue.remove(this);
      guard.afterwards(() -> owner.onSpent(this));
    }
    queue.dispatch();
    // A busy worker does not read, so this waits for the next call or for the end of this one.
    if ((wantsCollection || objects.hasReleased())
        && window.isEmpty()
        && sender.tidying == 0
        && isOpened
        && open.getSession()) {
      sender.tidy(wantsCollection);
      wantsCollection = false;
    }
  }

  private void recall() {
    long through = window.beginRecall();
    if (through != 0) {
      sendCancel(Service.Cancel.newBuilder().setRecallThrough(through));
    }
  }

  private void sendCancel(Service.Cancel.Builder cancel) {
    writer.sendNow(InterpretRequest.newBuilder().setCancel(cancel));
  }

  private static void cutOff(
      Flight flight, Failure failure, Service.Ended report, boolean mayMove) {
    if (report == null) {
      flight.call.end(Reply.cutOff(failure, Execution.UNKNOWN, -1));
    } else if (flight.hasStarted(report)) {
      int row = flight.within == 0 ? flight.row(report.getLastStartedRow()) : -1;
      flight.call.end(Reply.cutOff(failure, Execution.STARTED, row));
    } else if (mayMove) {
      flight.call.onReturned();
    } else {
      flight.call.end(Reply.cutOff(failure, Execution.NOT_STARTED, -1));
    }
  }
}
