package dev.executioner.internal.rpc;

import dev.executioner.PyObject;
import dev.executioner.error.Execution;
import dev.executioner.internal.Errors;
import dev.executioner.internal.Threads;
import dev.executioner.internal.memory.Segment;
import dev.executioner.internal.proto.Failures.Failure;
import dev.executioner.internal.proto.Service;
import dev.executioner.internal.proto.Service.InterpretRequest;
import dev.executioner.internal.proto.Service.InterpretResponse;
import dev.executioner.internal.proto.Service.Open;
import io.grpc.ClientCall;
import io.grpc.Metadata;
import io.grpc.Status;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/**
 * One Python interpreter: its stream, and the calls in flight on it.
 *
 * <p>Its lock is taken before a call's, and never held while an owner, a queue or a caller is told.
 */
public final class Interpreter {
  /** The run, session or pool that an interpreter works for. No method may block. */
  public interface Owner {
    CallQueue queue();

    /** It is ready for its first call. */
    void onOpened(Interpreter interpreter);

    /** A call has ended. {@code memory} is in bytes, if it was asked for. */
    void onIdle(Interpreter interpreter, long memory);

    /** The last object that was held by handle has been released. */
    default void onNoObjects(Interpreter interpreter) {}

    /** It is gone. {@code cause} is null if it ended as asked. */
    void onEnded(Interpreter interpreter, Reply cause);

    PyObject wrap(Handle handle, String typeName);
  }

  public final Connection connection;
  final CallQueue queue;
  final Loans loans = new Loans();
  final Questions questions;
  private final Owner owner;
  private final Open open;
  private final ClientCall<InterpretRequest, InterpretResponse> stream;
  private final FrameWriter writer;
  private final FrameReader reader;
  private final CompletableFuture<Void> ended = new CompletableFuture<>();
  private final Map<Long, Call> running = new LinkedHashMap<>();
  private final KeptObjects objects;
  private Lane lane;

  /** Whether the next call must take the stream, to stay behind a frame that has. */
  private boolean mustFollow;

  private Call outer;
  private long lastCallId;

  private boolean isOpened;
  private boolean isEnded;
  private volatile Reply loss;

  /** As in the server's log, once it has opened. */
  volatile String id = "";

  public Interpreter(Connection connection, Open.Builder request, Owner owner) {
    this.connection = connection;
    this.owner = owner;
    queue = owner.queue();
    objects = new KeptObjects(connection.welcome.getHandleLimit());
    Open.Results results =
        connection.pool() != null ? Open.Results.RESULTS_SHARED : Open.Results.RESULTS_UNSPECIFIED;
    if (request.getSession() && connection.hasLanes) {
      request.setLane(Service.Lane.getDefaultInstance());
    }
    open = request.setClient(connection.welcome.getClient()).setResults(results).build();
    stream = connection.transport.newCall(Transport.INTERPRET);
    writer = new FrameWriter(stream);
    questions = new Questions(this, writer);
    reader = new FrameReader(this, stream);
  }

  public void open() {
    connection.interpreters.add(this);
    stream.start(reader, connection.transport.headers());
    stream.request(1);
    synchronized (this) {
      writer.sendNow(InterpretRequest.newBuilder().setOpen(open));
    }
  }

  public CompletableFuture<Void> ended() {
    return ended;
  }

  /** What calls that need this interpreter fail with, once it takes no more; until then null. */
  public Reply loss() {
    return loss;
  }

  public synchronized boolean hasObjects() {
    return !objects.isEmpty();
  }

  /** Cancels what runs, and lets the interpreter end as a script ends. */
  public void close(String why) {
    boolean isWaitingToOpen;
    synchronized (this) {
      if (loss != null) {
        return;
      }
      loss =
          Reply.failed(
              Errors.failure(
                  Failure.Kind.KIND_INVALID_REQUEST,
                  "this object is gone: " + why,
                  Execution.NOT_STARTED),
              null);
      isWaitingToOpen = !isOpened;
    }
    queue.onLost(this);
    running().forEach(call -> call.stop(Pending.Stop.cancel(why)));
    synchronized (this) {
      questions.abandonAll();
      writer.finish();
    }
    if (isWaitingToOpen) {
      abort(why, null);
    } else {
      Threads.unless(
          ended,
          connection.patience().multipliedBy(2),
          () -> abort("the interpreter did not end", null));
    }
  }

  /** Sends a call past the queue, to an interpreter that is not in service yet. */
  public Call run(Call call) {
    call.enter(null);
    if (!start(call, null) && loss != null) {
      call.settle(loss);
    }
    return call;
  }

  /** Whether it ended in the middle of a call. */
  public synchronized boolean wasBusyAtItsEnd() {
    return isEnded && outer != null;
  }

  /**
   * Sends a call: in its turn, or at once to the thread that waits for the callback {@code within}.
   * False if the call was stopped, or this interpreter or that callback is no longer there for it.
   */
  boolean start(Call call, CallbackScope within) {
    Pending.Stop outerStop =
        within == null || within.during == null ? null : within.during.stopReason();
    if (outerStop != null) {
      call.stop(outerStop);
      return true;
    } else if (call.outgoing.isForeignTo(connection)) {
      call.stop(
          new Pending.Stop(
              Failure.Kind.KIND_UNAVAILABLE, "the server that had this call's arrays has gone"));
      return false;
    }
    synchronized (this) {
      if (loss != null
          || (within != null && !questions.isWaitedFor(within))
          || !call.assignTo(this)) {
        return false;
      }
      running.put(++lastCallId, call);
      outer = within == null ? call : outer;
      call.request.setId(lastCallId).setWithin(within == null ? 0 : within.id);
      send(call);
    }
    call.onSent();
    return true;
  }

  private void send(Call call) {
    Supplier<InterpretRequest.Builder> frame = () -> callFrame(call);
    if (lane != null && lane.isOpen() && !mustFollow && call == outer && call.fitsLane()) {
      InterpretRequest request = frame.get().build();
      if (request.getSerializedSize() <= Lane.MAX_FRAME_BYTES) {
        call.sendOn(lane, request);
        return;
      }
      frame = request::toBuilder;
    }
    mustFollow &= call != outer;
    call.unsent =
        new FrameWriter.Entry(
            call.outgoing.uploads,
            frame,
            error ->
                Threads.BLOCKING.execute(
                    () -> onWithdrawn(call, Errors.failure(error, Execution.NOT_STARTED))));
    writer.add(call.unsent);
  }

  private InterpretRequest.Builder callFrame(Call call) {
    call.sparesLent.clear();
    List<Long> spares = connection.forecasts.of(call.options.code());
    InterpretRequest.Builder frame = frame(call.outgoing, spares, call.sparesLent);
    boolean isBare =
        frame.getLoansCount() == 0
            && frame.getReleasedObjectsCount() == 0
            && !open.getReportMemory();
    return frame.setCall(call.request).setPlain(isBare && Plain.holdsFor(call.request));
  }

  void cancel(Call call, Pending.Stop why) {
    boolean wasUnsent;
    List<Call> nested = new ArrayList<>();
    List<CallbackScope> waitedFor;
    synchronized (this) {
      if (running.get(call.request.getId()) != call) {
        return;
      }
      waitedFor = questions.askedDuring(call);
      for (Call each : running.values()) {
        if (each != call
            && waitedFor.stream().anyMatch(scope -> scope.id == each.request.getWithin())) {
          nested.add(each);
        }
      }
      wasUnsent = call.lane == null && writer.withdraw(call.unsent);
      if (!wasUnsent) {
        var cancel =
            Service.Cancel.newBuilder()
                .setCallId(call.request.getId())
                .setDeadline(why.isDeadline())
                .setLane(call.lane != null);
        writer.sendNow(InterpretRequest.newBuilder().setCancel(cancel));
      }
    }
    nested.forEach(each -> each.stop(why));
    waitedFor.forEach(CallbackScope::abandon);
    if (wasUnsent) {
      onWithdrawn(call, why.failure(Execution.NOT_STARTED));
    } else {
      // The server does the killing, but never hears of it if the cancel is stuck behind other
      // frames.
      Threads.unless(
          call.settled, connection.patience(), () -> abort("a stopped call did not end", null));
    }
  }

  /** Drops the stream, at which the server kills the worker. */
  synchronized void abort(String why, Throwable cause) {
    writer.close();
    if (!isEnded) {
      stream.cancel(why, cause);
    }
  }

  synchronized Call running(long id) {
    return running.get(id);
  }

  synchronized List<Call> running() {
    return List.copyOf(running.values());
  }

  synchronized boolean hasListener() {
    for (Call call : running.values()) {
      if (call.events != null) {
        return true;
      }
    }
    return false;
  }

  Incoming incoming(Map<Long, Download> downloads) {
    return new Incoming(
        loans,
        downloads,
        object -> {
          synchronized (this) {
            objects.add();
          }
          return owner.wrap(new Handle(this, object.getId()), object.getTypeName());
        });
  }

  void releaseObject(long id) {
    synchronized (this) {
      objects.release(id);
      tidyIfIdle(false);
      if (!objects.isEmpty()) {
        return;
      }
    }
    owner.onNoObjects(this);
  }

  synchronized void collectIfIdle() {
    tidyIfIdle(!loans.isEmpty());
  }

  /** Python had to ask for a segment of this size, so the next such call will bring one. */
  synchronized void onSpareAsked(long size) {
    if (outer != null && outer.sparesAsked.size() < Forecasts.SEGMENTS) {
      outer.sparesAsked.add(size);
    }
  }

  synchronized boolean isEnded() {
    return isEnded;
  }

  void onConnectionClosed() {
    reader.onClose(Status.UNAVAILABLE.withDescription("it has been closed"), new Metadata());
  }

  synchronized void onWritable() {
    writer.pump();
  }

  /** {@code opened} is its lane, or null. */
  void onOpened(Lane opened) {
    boolean isWanted;
    synchronized (this) {
      isWanted = !isOpened && !isEnded;
      isOpened = true;
      lane = isWanted ? opened : lane;
    }
    if (isWanted) {
      owner.onOpened(this);
    } else if (opened != null) {
      opened.close();
    }
  }

  void onOutcome(Call call, Reply reply, List<Long> segmentSizes, long memory) {
    if (call.events != null) {
      call.events.finish();
    }
    synchronized (this) {
      connection.forecasts.learn(
          call.options.code(), call.sparesLent, call.sparesAsked, segmentSizes);
    }
    finish(call, reply, memory);
  }

  /** With {@code report} null, the stream broke, and nothing is known of the worker. */
  void onEnded(Failure failure, Service.Ended report) {
    List<Call> calls;
    Reply cause;
    synchronized (this) {
      if (isEnded) {
        return;
      }
      isEnded = true;
      calls = List.copyOf(running.values());
      running.clear();
      calls.forEach(Call::leaveLane);
      if (lane != null) {
        lane.close();
      }
      questions.abandonAll();
      writer.close();
      cause = failure == null ? null : Reply.failed(failure, null);
      loss = loss != null ? loss : Endings.lost(failure);
    }
    loans.takeAllBack(report != null);
    connection.interpreters.remove(this);
    owner.onEnded(this, cause);
    queue.onLost(this);
    for (Call call : calls) {
      Endings.cutOff(call, failure != null ? failure : loss.failure(), report, open, queue);
    }
    ended.complete(null);
  }

  private void onWithdrawn(Call call, Failure failure) {
    finish(call, Reply.failed(failure, null), 0);
  }

  private void finish(Call call, Reply reply, long memory) {
    boolean isIdle;
    synchronized (this) {
      isIdle = running.remove(call.request.getId(), call) && call == outer;
      outer = isIdle ? null : outer;
      call.leaveLane();
      tidyIfIdle(false);
    }
    if (isIdle) {
      owner.onIdle(this, memory);
    }
    call.settle(reply);
  }

  /**
   * A busy worker does not read, so this waits for the next call's frame or for the end of this
   * one.
   */
  private void tidyIfIdle(boolean collect) {
    if (running.isEmpty() && isOpened && open.getSession() && (collect || objects.hasReleased())) {
      writer.sendNow(objects.newFrame().setCollect(collect));
      mustFollow = true;
    }
  }

  /** Lends what {@code outgoing} lies in, and spares of the wanted sizes where some are free. */
  InterpretRequest.Builder frame(Outgoing outgoing, List<Long> wanted, List<Long> lentSizes) {
    InterpretRequest.Builder frame = objects.newFrame();
    outgoing.loans.values().forEach(loan -> loans.lend(loan, frame));
    for (long size : wanted) {
      Segment spare = connection.pool().poll(size, queue.tenant);
      if (spare != null) {
        loans.lendSpare(spare, frame);
        lentSizes.add(spare.size());
        spare.release();
      }
    }
    return frame;
  }
}
