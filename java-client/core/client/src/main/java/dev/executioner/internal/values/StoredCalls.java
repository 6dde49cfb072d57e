package dev.executioner.internal.values;

import com.google.common.collect.Lists;
import com.google.protobuf.ByteString;
import dev.executioner.internal.proto.Calls;
import dev.executioner.internal.proto.Values;
import java.util.Iterator;
import java.util.List;

/** A stored call has its values as protobuf messages, since the packed form may change. */
public final class StoredCalls {
  private StoredCalls() {}

  /** The call, with the packed values in the fields that they belong to. */
  public static Calls.Call withValues(Calls.Call request, ByteString packed) {
    if (packed.isEmpty()) {
      return request;
    }
    Iterator<Values.Value> values = Unpacker.messages(packed).iterator();
    Calls.Call.Builder call = request.toBuilder();
    call.setKeepResult(call.getKeepResult() || call.getDiscardResult());
    if (call.hasScript()) {
      call.getScriptBuilder().getInputsBuilderList().forEach(each -> each.setValue(values.next()));
    } else if (call.hasInvoke()) {
      Calls.Invoke.Builder invoke = call.getInvokeBuilder();
      invoke.getKeywordsBuilderList().forEach(each -> each.setValue(values.next()));
      values.forEachRemaining(invoke::addArguments);
    } else {
      Calls.Batch.Builder batch = call.getBatchBuilder();
      batch.getKeywordsBuilderList().forEach(each -> each.setValue(values.next()));
      List<List<Values.Value>> rows =
          Lists.partition(Lists.newArrayList(values), batch.getColumnsCount());
      for (int index = 0; index < batch.getColumnsCount(); index++) {
        int column = index;
        batch.setColumns(index, Encoder.column(Lists.transform(rows, row -> row.get(column))));
      }
    }
    return call.build();
  }
}
