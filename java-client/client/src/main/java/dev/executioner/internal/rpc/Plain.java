package dev.executioner.internal.rpc;

import dev.executioner.internal.proto.Calls;
import dev.executioner.internal.proto.Values.Value.KindCase;
import java.util.EnumSet;
import java.util.Set;

/** What {@code InterpretRequest.plain} promises of a call. */
final class Plain {
  private static final Set<KindCase> PLAIN =
      EnumSet.of(KindCase.BOOLEAN, KindCase.INTEGER, KindCase.REAL, KindCase.TEXT, KindCase.BINARY);

  private Plain() {}

  static boolean holdsFor(Calls.CallOrBuilder request) {
    if (!request.hasInvoke()
        || request.getWithin() != 0
        || request.getKeepResult()
        || request.hasResultSpec()
        || request.getReportProgress()) {
      return false;
    }
    Calls.Invoke invoke = request.getInvoke();
    for (int index = 0; index < invoke.getArgumentsCount(); index++) {
      if (!PLAIN.contains(invoke.getArguments(index).getKindCase())) {
        return false;
      }
    }
    return invoke.getKeywordsCount() == 0
        && invoke.getArgumentSpecsCount() == 0
        && invoke.getCallee().getOperation() == Calls.Operation.OPERATION_UNSPECIFIED;
  }
}
