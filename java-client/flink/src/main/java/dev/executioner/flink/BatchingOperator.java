package dev.executioner.flink;

import dev.executioner.Pool;
import dev.executioner.PyFunction;
import dev.executioner.PyIterator;
import dev.executioner.Value;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.watermark.Watermark;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.streaming.runtime.watermarkstatus.WatermarkStatus;

/** It has no state, since it holds no element at a checkpoint. Flink calls it on one thread. */
final class BatchingOperator<T, R> extends AbstractStreamOperator<R>
    implements OneInputStreamOperator<T, R> {
  private static final long serialVersionUID = 1;

  private final PythonMap<R> settings;
  private transient List<StreamRecord<T>> batch;
  private transient Pool pool;
  private transient PyFunction function;
  private transient boolean hasTimer;

  /** Null unless Flink reuses objects. */
  private transient TypeSerializer<T> copier;

  BatchingOperator(PythonMap<R> settings) {
    this.settings = settings;
  }

  @Override
  public void open() throws Exception {
    super.open();
    batch = new ArrayList<>();
    if (getExecutionConfig().isObjectReuseEnabled()) {
      copier = getOperatorConfig().getTypeSerializerIn(0, getUserCodeClassloader());
    }
    pool = settings.pool.acquire();
    function = pool.function(settings.function);
    function = settings.timeout == null ? function : function.withTimeout(settings.timeout);
  }

  @Override
  public void processElement(StreamRecord<T> element) {
    batch.add(element.copy(copier == null ? element.getValue() : copier.copy(element.getValue())));
    if (batch.size() >= settings.batchSize) {
      flush();
    } else if (!hasTimer) {
      hasTimer = true;
      long due =
          getProcessingTimeService().getCurrentProcessingTime() + settings.maxWait.toMillis();
      var unused = getProcessingTimeService().registerTimer(due, time -> onTimer());
    }
  }

  private void onTimer() {
    hasTimer = false;
    flush();
  }

  @Override
  public void processWatermark(Watermark mark) throws Exception {
    flush();
    super.processWatermark(mark);
  }

  @Override
  public void processWatermarkStatus(WatermarkStatus status) throws Exception {
    flush();
    super.processWatermarkStatus(status);
  }

  @Override
  public void prepareSnapshotPreBarrier(long checkpoint) {
    flush();
  }

  @Override
  public void finish() {
    flush();
  }

  @Override
  public void close() throws Exception {
    if (pool != null) {
      pool.close();
    }
    super.close();
  }

  private void flush() {
    if (batch.isEmpty()) {
      return;
    }
    try (PyIterator results = function.map(batch.stream().map(StreamRecord::getValue).toList())) {
      for (StreamRecord<T> each : batch) {
        Value result = results.next();
        output.collect(each.replace(result.as(settings.type)));
      }
    }
    batch.clear();
  }
}
