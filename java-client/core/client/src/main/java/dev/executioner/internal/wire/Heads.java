package dev.executioner.internal.wire;

import com.google.protobuf.ByteString;
import dev.executioner.internal.Entries;
import dev.executioner.internal.proto.Calls;
import dev.executioner.internal.proto.Failures.Failure;
import dev.executioner.internal.proto.Failures.Limit;
import dev.executioner.internal.proto.Failures.PythonError;
import dev.executioner.internal.proto.Values;
import java.util.List;

/** The heads of messages. Each is a list of the fields that {@code channel/heads.py} names. */
public final class Heads {
  /** Has an idle worker collect garbage, so that loans which only cycles hold come back. */
  public static final ByteString COLLECT = new PackedWriter().list(1).bool(true).written();

  private Heads() {}

  /** With {@code followsOutput}, its outcome comes after what it has printed. */
  public static ByteString of(Calls.Call call, boolean followsOutput) {
    PackedWriter out = new PackedWriter().list(11);
    if (call.hasScript()) {
      script(call.getScript(), out);
      out.none().none();
    } else if (call.hasInvoke()) {
      Calls.Invoke invoke = call.getInvoke();
      out.none().list(6);
      callable(invoke.getCallee(), invoke.getKeywordsList(), invoke.getArgumentSpecsList(), out);
      out.bool(invoke.getIterate()).bool(invoke.getAwaits()).integer(invoke.getSteps()).none();
    } else {
      Calls.Batch batch = call.getBatch();
      out.none().none().list(7);
      callable(batch.getCallee(), batch.getKeywordsList(), batch.getArgumentSpecsList(), out);
      out.integer(batch.getColumnsCount()).integer(batch.getStart());
      out.integer(batch.getSliceMicroseconds()).bool(batch.getStack());
    }
    spec(call.getResultSpec(), out);
    out.bool(call.getKeepResult()).bool(call.getDiscardResult()).bool(call.getReportProgress());
    out.bool(call.getShowsOutput()).bool(followsOutput).bool(call.getUnderPdb());
    return out.bool(call.getKeepWhatCannotCross()).written();
  }

  /** For a reply. {@code exception} is the loan that stands for what a callback threw, or 0. */
  public static ByteString of(Failure failure, long exception) {
    PackedWriter out = new PackedWriter().list(8).integer(failure.getKindValue());
    out.text(failure.getMessage()).bool(true).text(failure.getPython().getType());
    out.integer(0).text("").integer(exception);
    if (!failure.hasLimit()) {
      return out.none().written();
    }
    Limit limit = failure.getLimit();
    return out.list(3)
        .text(limit.getName())
        .integer(limit.getValue())
        .text(limit.getSetting())
        .written();
  }

  /** With a port, the worker connects to that for its bell, and sends the secret. */
  public static ByteString useRing(boolean spins, int port, byte[] secret) {
    return new PackedWriter().list(3).bool(spins).integer(port).bytes(secret).written();
  }

  public static Failure failureOrNull(PackedReader in) {
    return in.skipNone() ? null : failure(in);
  }

  static Failure failure(PackedReader in) {
    Failure.Builder failure = Failure.newBuilder().setKindValue(in.fields(8).smallInteger());
    failure.setMessage(in.text());
    failure.setExecution(
        in.bool() ? Failure.Execution.EXECUTION_STARTED : Failure.Execution.EXECUTION_NOT_STARTED);
    PythonError.Builder python = PythonError.newBuilder().setType(in.text());
    python.setLine(in.smallInteger()).setTraceback(in.text()).setClientException(in.integer());
    if (!in.skipNone()) {
      Limit.Builder limit = Limit.newBuilder().setName(in.fields(3).text());
      failure.setLimit(limit.setValue(in.integer()).setSetting(in.text()));
    } else if (failure.getKind() == Failure.Kind.KIND_PYTHON) {
      failure.setPython(python);
    }
    return failure.build();
  }

  private static void script(Calls.Script script, PackedWriter out) {
    out.list(14).text(script.getCode()).text(script.getName()).text(script.getPath());
    named(script.getInputsList(), out);
    out.list(
        script.getOutputsList(), each -> spec(each.getSpec(), out.list(2).text(each.getName())));
    out.bool(script.getEvaluate())
        .bool(script.getCheckOnly())
        .map(Entries.texts(script.getEnvironmentList()));
    out.list(script.getArgumentsList(), out::text).list(script.getClasspathList(), out::text);
    out.list(script.getJvmOptionsList(), out::text).bool(script.hasStdin());
    out.bool(script.getCell()).bool(script.getStaysForkable());
  }

  private static void callable(
      Calls.Callee callee,
      List<Calls.Variable> keywords,
      List<Values.ArraySpec> argumentSpecs,
      PackedWriter out) {
    out.list(5).text(callee.getGlobalName()).integer(callee.getObjectId());
    out.integer(callee.getOperationValue()).list(callee.getAttributesList(), out::text);
    named(keywords, out.bool(callee.getFollowHints()));
    out.list(argumentSpecs, each -> spec(each, out));
  }

  private static void named(List<Calls.Variable> variables, PackedWriter out) {
    out.list(variables, each -> spec(each.getSpec(), out.list(2).text(each.getName())));
  }

  private static void spec(Values.ArraySpec spec, PackedWriter out) {
    if (spec.getDtype().isEmpty()) {
      out.none();
    } else if (spec.getAnyShape()) {
      out.list(2).text(spec.getDtype()).none();
    } else {
      out.list(2).text(spec.getDtype()).list(spec.getShapeList(), out::integer);
    }
  }
}
