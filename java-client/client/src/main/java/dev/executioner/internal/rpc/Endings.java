package dev.executioner.internal.rpc;

import dev.executioner.error.Execution;
import dev.executioner.internal.Errors;
import dev.executioner.internal.proto.Failures.Failure;
import dev.executioner.internal.proto.Service;
import dev.executioner.internal.proto.Service.Open;
import java.util.Map;

/** What the end of an interpreter means for the calls that it had, and for later ones. */
final class Endings {
  private Endings() {}

  /** With {@code report} null, nothing is known of the worker. */
  static void cutOff(Call call, Failure failure, Service.Ended report, Open open, CallQueue queue) {
    if (call.events != null) {
      call.events.finish();
    }
    long id = call.request.getId();
    boolean isKnownUnstarted = report != null && id > report.getLastStartedCall();
    // A call that met an interpreter already dead has not failed, and can have another. All of a
    // pool may be dead, but no more: a call that kills workers before it starts must not go round
    // for ever.
    if (isKnownUnstarted
        && open.getSession()
        && call.request.getWithin() == 0
        && call.unassign(Math.max(1, open.getPoolSize()))) {
      queue.place(call, true);
      return;
    }
    Execution execution =
        isKnownUnstarted
            ? Execution.NOT_STARTED
            : report != null ? Execution.STARTED : Execution.UNKNOWN;
    int row =
        report != null && !isKnownUnstarted && call.request.getWithin() == 0
            ? report.getLastStartedRow()
            : -1;
    call.settle(new Reply(null, Map.of(), Errors.with(failure, execution), null, row, "", ""));
  }

  static Reply lost(Failure cause) {
    String message = "the session is gone" + (cause == null ? "" : ": " + cause.getMessage());
    Failure failure =
        Errors.failure(Failure.Kind.KIND_SESSION_LOST, message, Execution.NOT_STARTED).toBuilder()
            .setCallId(cause == null ? "" : cause.getCallId())
            .build();
    return Reply.failed(failure, cause == null ? null : Errors.exception(cause));
  }
}
