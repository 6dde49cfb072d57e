package dev.executioner.internal.rpc;

import com.google.protobuf.InvalidProtocolBufferException;
import dev.executioner.Value;
import dev.executioner.error.Execution;
import dev.executioner.error.ExecutionerException;
import dev.executioner.internal.Errors;
import dev.executioner.internal.Threads;
import dev.executioner.internal.proto.Calls;
import dev.executioner.internal.proto.Failures.Death;
import dev.executioner.internal.proto.Failures.Failure;
import dev.executioner.internal.proto.Service;
import dev.executioner.internal.proto.Service.InterpretResponse;
import io.grpc.ClientCall;
import io.grpc.Metadata;
import io.grpc.Status;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.nio.file.NoSuchFileException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/**
 * Handles an interpreter's frames, one at a time and in order.
 *
 * <p>That happens on the transport thread, unless the call has a listener. The next frame is asked
 * for only then, so a slow listener holds Python back and nothing piles up.
 */
final class FrameReader extends ClientCall.Listener<InterpretResponse> implements Lane.Receiver {
  private final Interpreter interpreter;
  private final ClientCall<?, InterpretResponse> stream;
  private final Map<Long, Download> downloads = new HashMap<>();
  private CompletableFuture<Void> handling = CompletableFuture.completedFuture(null);

  /** Why we dropped the stream, if it was the worker's fault. */
  private volatile Failure fault;

  FrameReader(Interpreter interpreter, ClientCall<?, InterpretResponse> stream) {
    this.interpreter = interpreter;
    this.stream = stream;
  }

  @Override
  public void onReady() {
    interpreter.onWritable();
  }

  @Override
  public void onMessage(InterpretResponse frame) {
    inTurn(
        () -> {
          try {
            handle(frame);
          } catch (RuntimeException | OutOfMemoryError e) {
            interpreter.abort("a frame from the server could not be handled", e);
          }
          stream.request(1);
        });
  }

  @Override
  public void onClose(Status status, Metadata trailers) {
    interpreter.connection.transport.onClosed(status);
    inTurn(
        () -> {
          downloads.values().forEach(Download::abandon);
          String message = interpreter.connection.transport.explain(status);
          interpreter.onEnded(
              fault != null
                  ? fault
                  : Errors.failure(Failure.Kind.KIND_UNAVAILABLE, message, Execution.UNKNOWN),
              null);
        });
  }

  @Override
  public void onLaneFrame(byte[] bytes) {
    try {
      InterpretResponse frame = InterpretResponse.parseFrom(bytes);
      Call call = interpreter.running(frame.getOutcome().getCallId());
      if (call == null || call.lane == null || frame.getTransfersCount() > 0) {
        throw new IllegalStateException("a frame is not the Outcome of the call on the lane");
      }
      handle(frame);
    } catch (InvalidProtocolBufferException | RuntimeException | OutOfMemoryError e) {
      onGarbage(e.getMessage());
    }
  }

  @Override
  public void onGarbage(String what) {
    String message =
        "the worker was killed because it wrote something other than a message to its lane ("
            + what
            + ")";
    Failure failure = Errors.failure(Failure.Kind.KIND_WORKER_DIED, message, Execution.UNKNOWN);
    fault = failure.toBuilder().setDeath(Death.newBuilder().setSignal("SIGKILL")).build();
    interpreter.abort(message, null);
  }

  private void inTurn(Runnable work) {
    if (handling.isDone() && !interpreter.hasListener()) {
      work.run();
    } else {
      handling = handling.whenCompleteAsync((unused, error) -> work.run(), Threads.BLOCKING);
    }
  }

  private void handle(InterpretResponse frame) {
    Map<Long, Download> claimed = frame.getTransfersCount() == 0 ? Map.of() : new HashMap<>();
    for (long transfer : frame.getTransfersList()) {
      claimed.computeIfAbsent(transfer, downloads::remove);
    }
    // Values are read, and so take their holds, before the frame's loans come back.
    Runnable next =
        switch (frame.getFrameCase()) {
          case OUTCOME -> readOutcome(frame.getOutcome(), interpreter.incoming(claimed));
          case CALLBACK -> readCallback(frame.getCallback(), interpreter.incoming(claimed));
          case OPENED -> () -> onOpened(frame.getOpened());
          case PRINTED -> () -> onPrinted(frame.getPrinted());
          case PROGRESS -> () -> onProgress(frame.getProgress());
          case CHUNK -> () -> onChunk(frame.getChunk());
          case NEED_SEGMENT ->
              () ->
                  Threads.BLOCKING.execute(
                      () -> interpreter.questions.lendSegment(frame.getNeedSegment()));
          case STOPPING -> () -> onStopping(frame.getStopping());
          case ENDED ->
              () ->
                  interpreter.onEnded(
                      frame.getEnded().hasFailure() ? frame.getEnded().getFailure() : null,
                      frame.getEnded());
          case FRAME_NOT_SET -> () -> {};
        };
    claimed.values().forEach(Download::abandon);
    interpreter.loans.takeBack(frame.getReturnedList());
    next.run();
  }

  private void onOpened(Service.Opened opened) {
    interpreter.id = opened.getId();
    if (!opened.hasLane() || !interpreter.connection.hasLanes) {
      interpreter.onOpened(null);
      return;
    }
    Threads.BLOCKING.execute(
        () -> {
          Connection connection = interpreter.connection;
          Lane lane = null;
          try {
            lane =
                new Lane(
                    connection.pool().socket(),
                    opened.getLane(),
                    connection.transport.thread(),
                    this);
          } catch (IOException | RuntimeException e) {
            boolean isGone = e instanceof NoSuchFileException || connection.isLost();
            Threads.LOG.log(
                isGone ? Level.DEBUG : Level.WARNING,
                "a session has no lane, so its calls go through the server",
                e);
          }
          interpreter.onOpened(lane);
        });
  }

  private Runnable readOutcome(Calls.Outcome outcome, Incoming incoming) {
    Call call = interpreter.running(outcome.getCallId());
    if (call == null) {
      throw new IllegalStateException(
          "an Outcome came for call " + outcome.getCallId() + ", which is not running");
    }
    long exception = outcome.getFailure().getPython().getClientException();
    CallbackScope.Thrown thrown =
        exception == 0 ? null : interpreter.loans.find(exception, CallbackScope.Thrown.class);
    Reply reply = incoming.read(call, outcome, thrown == null ? null : thrown.exception());
    return () ->
        interpreter.onOutcome(call, reply, incoming.segmentSizes(), outcome.getMemoryBytes());
  }

  private Runnable readCallback(Service.Callback request, Incoming incoming) {
    Outgoing.CallbackLoan callback =
        interpreter.loans.find(request.getFunction(), Outgoing.CallbackLoan.class);
    if (callback == null) {
      throw new IllegalStateException(
          "Python called callback " + request.getFunction() + ", which it does not have");
    }
    List<Value> arguments = new ArrayList<>();
    try {
      request
          .getArgumentsList()
          .forEach(
              each ->
                  arguments.add(
                      incoming.decode(
                          each, "the callback's arguments[" + arguments.size() + "]", null)));
    } catch (ExecutionerException e) {
      incoming.discard();
      return () -> interpreter.questions.refuse(request.getId(), e);
    }
    return () -> {
      CallbackScope scope = interpreter.questions.openScope(request.getId(), request.getCallId());
      Threads.BLOCKING.execute(
          () ->
              scope.run(
                  callback.function(),
                  Collections.unmodifiableList(arguments),
                  incoming.segmentSizes()));
    };
  }

  /** What a nested call prints is the outer call's too. */
  private void onPrinted(Service.Printed printed) {
    List<Call> calls =
        interpreter.running().stream()
            .filter(call -> call.request.getId() <= printed.getCallId())
            .toList();
    if (calls.isEmpty()) {
      Threads.LOG.log(
          Level.DEBUG,
          () -> "a session printed " + printed.getData().size() + " bytes between calls");
    }
    for (Call call : calls) {
      call.printed(printed);
      if (call.events != null) {
        call.events.printed(printed);
      }
    }
  }

  private void onProgress(Service.Progress progress) {
    Call call = interpreter.running(progress.getCallId());
    if (call != null && call.events != null) {
      call.events.progress(progress);
    }
  }

  private void onChunk(Service.Chunk chunk) {
    downloads
        .computeIfAbsent(chunk.getTransfer(), transfer -> new Download(chunk.getLength()))
        .add(chunk);
  }

  private void onStopping(Service.Stopping stopping) {
    Call call = interpreter.running(stopping.getCallId());
    if (call != null) {
      if (call.events != null) {
        call.events.finish();
      }
      call.onStopping(stopping.getRow());
    }
  }
}
