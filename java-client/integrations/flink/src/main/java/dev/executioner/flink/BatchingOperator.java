package dev.executioner.flink;

import dev.executioner.Pool;
import dev.executioner.PyFunction;
import dev.executioner.PyIterator;
import dev.executioner.Value;
import dev.executioner.error.ConversionException;
import dev.executioner.error.Execution;
import dev.executioner.error.ExecutionerException.Context;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.watermark.Watermark;
import org.apache.flink.streaming.runtime.streamrecord.RecordAttributes;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.streaming.runtime.watermarkstatus.WatermarkStatus;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;

/**
 * While Python has one batch, the task passes on the results of the one before and gathers the
 * next. It has no state, since it holds no element at a checkpoint. Flink calls it on one thread.
 */
final class BatchingOperator<T, R> extends AbstractStreamOperator<R>
    implements OneInputStreamOperator<T, R> {
  private static final long serialVersionUID = 1;

  private record Sent<T, R>(List<StreamRecord<T>> elements, Future<List<R>> results) {}

  private final PythonMap<R> settings;
  private transient List<StreamRecord<T>> batch;
  private transient Sent<T, R> sent;
  private transient ExecutorService caller;
  private transient Pool pool;
  private transient PyFunction function;
  private transient boolean hasTimer;

  /** These two are for the caller's thread. */
  private transient Elements arguments;

  private transient Results.Reader reader;

  /**
   * Why a batch was lost. After a failure in a timer, Flink runs the task a little longer, and no
   * checkpoint, watermark or later result may pass the gap.
   */
  private transient Exception failure;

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
    arguments = new Elements();
    reader = new Results(getExecutionConfig().getSerializerConfig()).of(settings.type);
    caller = Executors.newSingleThreadExecutor();
    JobEnd.register(getRuntimeContext());
    pool = settings.pool.acquire();
    function = pool.function(settings.function);
    function = settings.timeout == null ? function : function.withTimeout(settings.timeout);
  }

  @Override
  public void processElement(StreamRecord<T> element) throws Exception {
    if (element.getValue() instanceof Row row
        && row.getKind() != RowKind.INSERT
        && settings.type.getTypeClass() != Row.class) {
      throw new ConversionException(
          "the Python function %s got a row of the kind %s, which a result of the type %s cannot carry on. Declare a Row as the result, or filter such rows out."
              .formatted(settings.function, row.getKind(), settings.type),
          Context.of(Execution.NOT_STARTED));
    }
    batch.add(element.copy(copier == null ? element.getValue() : copier.copy(element.getValue())));
    if (batch.size() >= settings.batchSize) {
      advance();
    }
    setTimer();
  }

  private void setTimer() {
    if (!hasTimer) {
      hasTimer = true;
      long due =
          getProcessingTimeService().getCurrentProcessingTime() + settings.maxWait.toMillis();
      var unused = getProcessingTimeService().registerTimer(due, time -> onTimer());
    }
  }

  /** In a busy stream a batch stays in flight, until the next one or the next timer. */
  private void onTimer() throws Exception {
    hasTimer = false;
    if (sent == null || batch.isEmpty()) {
      flush();
    } else {
      advance();
      setTimer();
    }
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
  public void processRecordAttributes(RecordAttributes attributes) throws Exception {
    flush();
    super.processRecordAttributes(attributes);
  }

  @Override
  public void prepareSnapshotPreBarrier(long checkpoint) throws Exception {
    flush();
  }

  @Override
  public void finish() throws Exception {
    flush();
  }

  @Override
  public void close() throws Exception {
    if (caller != null) {
      caller.shutdownNow();
    }
    if (pool != null) {
      pool.close();
    }
    super.close();
  }

  private void flush() throws Exception {
    do {
      advance();
    } while (sent != null);
  }

  private void advance() throws Exception {
    if (failure != null) {
      throw failure;
    }
    try {
      exchange();
    } catch (Exception e) {
      failure = e;
      throw e;
    }
  }

  /** Sends what has gathered, and passes on the results of what was sent before. */
  private void exchange() throws Exception {
    Sent<T, R> earlier = sent;
    List<StreamRecord<T>> elements = batch;
    sent = elements.isEmpty() ? null : new Sent<>(elements, caller.submit(() -> call(elements)));
    batch = new ArrayList<>();
    if (earlier == null) {
      return;
    }
    List<R> results;
    try {
      results = earlier.results().get();
    } catch (ExecutionException e) {
      throw e.getCause() instanceof Exception cause ? cause : e;
    }
    for (int index = 0; index < results.size(); index++) {
      output.collect(earlier.elements().get(index).replace(results.get(index)));
    }
  }

  private List<R> call(List<StreamRecord<T>> elements) throws ReflectiveOperationException {
    List<Object> items = new ArrayList<>(elements.size());
    for (StreamRecord<T> each : elements) {
      items.add(arguments.toPython(each.getValue()));
    }
    List<R> results = new ArrayList<>(elements.size());
    try (PyIterator values = function.map(items)) {
      while (values.hasNext()) {
        results.add(read(values.next(), elements.get(results.size()).getValue()));
      }
    }
    return results;
  }

  @SuppressWarnings("unchecked") // The reader was made for this type.
  private R read(Value value, T element) throws ReflectiveOperationException {
    try {
      Object result = reader.read(value);
      if (result instanceof Row row && element instanceof Row source) {
        row.setKind(source.getKind());
      }
      return (R) result;
    } catch (ConversionException e) {
      throw Results.refusalOf(settings.function, settings.type, e);
    }
  }
}
