package dev.executioner.internal.rpc;

import dev.executioner.error.Execution;
import dev.executioner.internal.Errors;
import dev.executioner.internal.Threads;
import dev.executioner.internal.proto.Failures.Failure;
import dev.executioner.internal.proto.Service;
import dev.executioner.internal.proto.Service.InterpretResponse;
import io.grpc.ClientCall;
import io.grpc.Metadata;
import io.grpc.Status;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/**
 * Handles the frames of an interpreter's stream, one at a time and in order.
 *
 * <p>That happens on the transport thread, unless a listener or a logger may run. The next frame is
 * asked for only then, so a slow one holds Python back and nothing piles up.
 */
final class FrameReader extends ClientCall.Listener<InterpretResponse> {
  private final Interpreter interpreter;
  private final Guard guard;
  private final Outcomes outcomes;
  private final ClientCall<?, InterpretResponse> stream;
  private final boolean isSession;
  private final Map<Long, Download> downloads = new HashMap<>();
  private final PythonLog log = new PythonLog();
  private final LogQueue logging =
      new LogQueue(() -> live().stream().anyMatch(flight -> flight.call.isStopped()));
  private volatile boolean hasLoggedOutput;
  private CompletableFuture<Void> handling = CompletableFuture.completedFuture(null);

  FrameReader(Interpreter interpreter, ClientCall<?, InterpretResponse> stream, boolean isSession) {
    this.interpreter = interpreter;
    this.stream = stream;
    this.isSession = isSession;
    guard = interpreter.guard;
    outcomes = new Outcomes(interpreter);
  }

  @Override
  public void onReady() {
    interpreter.onWritable();
  }

  @Override
  public void onMessage(InterpretResponse frame) {
    inTurn(
        mayLog(frame),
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
        hasLoggedOutput,
        () -> {
          downloads.values().forEach(Download::abandon);
          String message = interpreter.connection.transport.explain(status);
          boolean isRefused = status.getCode() == Status.Code.UNAUTHENTICATED;
          end(
              isRefused
                  ? Errors.failure(
                      Failure.Kind.KIND_UNAUTHENTICATED, message, Execution.NOT_STARTED)
                  : Errors.failure(Failure.Kind.KIND_UNAVAILABLE, message, Execution.UNKNOWN),
              null);
        });
  }

  private boolean mayLog(InterpretResponse frame) {
    return frame.hasLogged()
        || (frame.hasPrinted() && !frame.getPrinted().getIsLogged())
        || (frame.hasEnded() && hasLoggedOutput);
  }

  private void inTurn(boolean mayLog, Runnable work) {
    if (!mayLog
        && handling.isDone()
        && live().stream().allMatch(flight -> flight.call.events == null)) {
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
    // Values are read, and so take their holds, before the frame's loans come back. That goes for
    // the values of earlier records too.
    if (frame.getReturnedCount() > 0) {
      try (Guard held = guard.enter()) {
        outcomes.drain();
      }
    }
    try {
      switch (frame.getFrameCase()) {
        case OUTCOME -> outcomes.onFrame(frame, claimed);
        case CALLBACK -> interpreter.questions.onCallback(frame, claimed);
        default -> {
          interpreter.loans.takeBack(frame.getReturnedList());
          handleValueless(frame);
        }
      }
    } finally {
      claimed.values().forEach(Download::abandon);
    }
  }

  private void handleValueless(InterpretResponse frame) {
    switch (frame.getFrameCase()) {
      case OPENED -> onOpened(frame.getOpened());
      case PRINTED -> onPrinted(frame.getPrinted());
      case LOGGED -> onLogged(frame.getLogged());
      case PROGRESS ->
          withFlight(
              frame.getProgress().getCallId(),
              flight -> tell(flight, events -> events.progress(frame.getProgress())));
      case CHUNK ->
          downloads
              .computeIfAbsent(
                  frame.getChunk().getTransfer(),
                  transfer -> new Download(frame.getChunk().getLength()))
              .add(frame.getChunk());
      case NEED_SEGMENT ->
          Threads.BLOCKING.execute(() -> interpreter.questions.lendSegment(frame.getNeedSegment()));
      case STOPPING ->
          withFlight(
              frame.getStopping().getCallId(), flight -> onStopping(flight, frame.getStopping()));
      case RECALLED -> {
        try (Guard held = guard.enter()) {
          interpreter.onRecalled(frame.getRecalled());
        }
      }
      case ENDED ->
          end(
              frame.getEnded().hasFailure() ? frame.getEnded().getFailure() : null,
              frame.getEnded());
      default -> frame.getRecordsList().forEach(outcomes::onRelayed);
    }
  }

  private void onOpened(Service.Opened opened) {
    Connection connection = interpreter.connection;
    interpreter.id = opened.getId();
    if (opened.hasLane() && connection.hasLanes) {
      Threads.BLOCKING.execute(
          () -> use(Lanes.open(connection, opened.getLane(), guard, outcomes)));
    } else if (isSession) {
      use(new StreamCarrier(interpreter.writer, connection.transport.thread(), guard));
    } else {
      use(null);
    }
  }

  private void use(Carrier carrier) {
    try (Guard held = guard.enter()) {
      interpreter.onOpened(carrier);
    }
  }

  private void onPrinted(Service.Printed printed) {
    List<Flight> flights = live().stream().filter(flight -> flight.hasPrinted(printed)).toList();
    if (!printed.getIsLogged() && flights.stream().noneMatch(flight -> flight.call.showsOutput())) {
      hasLoggedOutput = true;
      logging.add(printed.getData().size(), () -> log.printed(printed));
    }
    try (Guard held = guard.enter()) {
      flights.forEach(flight -> flight.capture(printed));
    }
    flights.forEach(flight -> tell(flight, events -> events.printed(printed)));
  }

  private void onLogged(Service.Logged logged) {
    Runnable record = () -> Threads.runLogged(() -> PythonLog.record(logged));
    Flight flight;
    try (Guard held = guard.enter()) {
      flight = interpreter.window.find(logged.getCallId());
    }
    logging.add(
        logged.getSerializedSize(), flight == null ? record : () -> flight.call.inContext(record));
  }

  private void onStopping(Flight flight, Service.Stopping stopping) {
    tell(flight, Events::finish);
    try (Guard held = guard.enter()) {
      if (flight.call.flight == flight) {
        flight.call.onStopping(stopping);
      }
    }
  }

  private void end(Failure failure, Service.Ended report) {
    live().forEach(flight -> tell(flight, Events::finish));
    if (hasLoggedOutput) {
      logging.add(0, log::finish);
    }
    try (Guard held = guard.enter()) {
      outcomes.drain();
      boolean isOurDoing = report == null && outcomes.fault != null;
      interpreter.onEnded(isOurDoing ? outcomes.fault : failure, report);
    }
  }

  private List<Flight> live() {
    try (Guard held = guard.enter()) {
      return interpreter.window.live();
    }
  }

  private void withFlight(long id, Consumer<Flight> action) {
    live().stream().filter(flight -> flight.id == id).forEach(action);
  }

  /**
   * A listener is the user's code, so it never runs under the guard. It is waited for only until
   * its call has been answered: from then on the frames must be read, or the session could not go
   * on.
   */
  private static void tell(Flight flight, Consumer<Events> event) {
    Call call = flight.call;
    if (call.events != null && !call.reply().isDone()) {
      var told = CompletableFuture.runAsync(() -> event.accept(call.events), Threads.BLOCKING);
      CompletableFuture.anyOf(told, call.reply()).join();
    }
  }
}
