package dev.executioner.internal.rpc;

import dev.executioner.internal.proto.Failures.Failure;
import dev.executioner.internal.proto.Service;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Future;

/** A call's stay with one interpreter, from its sending to its Outcome. Under the guard. */
final class Flight {
  static final long NOT_YET = Long.MIN_VALUE;

  final Interpreter interpreter;
  final Call call;
  final long id;

  /** The callback that it is within, or 0. */
  final long within;

  /** The one that takes it as a record, or null for a whole frame. */
  final Carrier carrier;

  final long sentAt = System.nanoTime();
  final List<Long> sparesLent = new ArrayList<>();
  final List<Long> sparesAsked = new ArrayList<>();
  int bytes;
  long endedAt;
  int stoppedAtRow = -1;
  String stoppedAtStack = "";

  /** When the calls before it had ended, if they have. */
  long turnAt = NOT_YET;

  /** As its Outcome says, or 0. */
  long pythonNanos;

  /** It goes on as a task, while later calls have their turns. */
  boolean isDetached;

  FrameWriter.Entry unsent;

  /** Its call has gone back to the queue. The worker still answers for it. */
  boolean isRecalled;

  /** Its outcome, if that has overtaken the outcome of an earlier call. */
  Service.Record early;

  /** Drops the stream, should it not end after a cancel. */
  Future<?> patience;

  private Capture stdout;
  private Capture stderr;

  Flight(Interpreter interpreter, Call call, long id, long within, Carrier carrier) {
    this.interpreter = interpreter;
    this.call = call;
    this.id = id;
    this.within = within;
    this.carrier = carrier;
  }

  boolean isInTurn() {
    return within == 0 && !isDetached;
  }

  /** Which row of its batch was running, given the worker's word on the latest call in turn. */
  int row(int latest) {
    return isDetached ? call.plan.request.getBatch().getStart() : latest;
  }

  void stopWaiting() {
    if (patience != null) {
      patience.cancel(false);
    }
  }

  /** As the server's log has it. */
  String name() {
    return interpreter.id + "-" + id;
  }

  /** What a nested call prints is the outer call's too. */
  boolean hasPrinted(Service.Printed printed) {
    long outer = printed.getOuterCallId();
    return id <= printed.getCallId() && (within != 0 || outer == 0 || outer == id);
  }

  boolean hasStarted(Service.Ended report) {
    return id <= (within != 0 ? report.getLastStartedCall() : report.getLastStartedOuterCall());
  }

  void capture(Service.Printed printed) {
    if (stdout == null) {
      stdout = new Capture(interpreter.connection.welcome.getOutputLimit());
      stderr = new Capture(interpreter.connection.welcome.getOutputLimit());
    }
    (printed.getStderr() ? stderr : stdout).add(printed.getData());
  }

  /** With its output and its name. */
  Reply complete(Reply outcome) {
    Failure failure = outcome.failure();
    if (stdout == null && failure == null) {
      return outcome;
    }
    return new Reply(
        outcome.value(),
        outcome.outputs(),
        failure == null ? null : failure.toBuilder().setCallId(name()).build(),
        outcome.cause(),
        outcome.row(),
        stdout == null ? "" : stdout.text(),
        stderr == null ? "" : stderr.text());
  }
}
