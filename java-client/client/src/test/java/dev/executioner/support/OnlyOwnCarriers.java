package dev.executioner.support;

import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.extension.ConditionEvaluationResult;
import org.junit.jupiter.api.extension.ExecutionCondition;
import org.junit.jupiter.api.extension.ExtensionContext;

/** Only Linux has lanes. Elsewhere a test with one would repeat that with {@code RELAYED}. */
public final class OnlyOwnCarriers implements ExecutionCondition {
  @Override
  public ConditionEvaluationResult evaluateExecutionCondition(ExtensionContext test) {
    return test.getDisplayName().matches(".*\\b(SHARED|SOCKET)\\b.*") && !OS.LINUX.isCurrentOs()
        ? ConditionEvaluationResult.disabled("only Linux has lanes")
        : ConditionEvaluationResult.enabled("");
  }
}
