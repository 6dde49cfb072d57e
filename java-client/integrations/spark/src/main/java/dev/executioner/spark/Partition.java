package dev.executioner.spark;

import dev.executioner.Pool;
import dev.executioner.PyFunction;
import dev.executioner.Table;
import dev.executioner.Value;
import dev.executioner.arrow.ArrowTable;
import dev.executioner.arrow.ArrowTables;
import dev.executioner.error.ConversionException;
import dev.executioner.error.Execution;
import dev.executioner.error.ExecutionerException.Context;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.concurrent.CompletableFuture;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.JoinedRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.execution.arrow.ArrowWriter;
import org.apache.spark.sql.util.ArrowUtils;
import org.apache.spark.sql.vectorized.ArrowColumnVector;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.sql.vectorized.ColumnarBatch;
import org.apache.spark.util.TaskCompletionListener;

/**
 * The rows of one task. While Python has a batch, the task gives out the results of the one before
 * and gathers the next.
 */
final class Partition implements Iterator<InternalRow> {
  private static final long BATCH_BYTES = 64 << 20;

  /** {@code rows} are those that the results are appended to, if any. */
  private record Sent(CompletableFuture<Value> result, List<InternalRow> rows) {}

  private final Work work;
  private final Iterator<InternalRow> input;
  private final BufferAllocator allocator =
      ArrowUtils.rootAllocator().newChildAllocator("executioner", 0, Long.MAX_VALUE);
  private final VectorSchemaRoot gathered;
  private final VectorSchemaRoot declared;
  private final ArrowWriter writer;
  private final JoinedRow joined = new JoinedRow();
  private Pool pool;
  private Sent sent;

  /** Read from the input, but left for the next batch. */
  private InternalRow held;

  private ArrowTable table;
  private Iterator<InternalRow> results = Collections.emptyIterator();
  private Iterator<InternalRow> originals;

  Partition(Work work, Iterator<InternalRow> input) {
    this.work = work;
    this.input = input;
    gathered = VectorSchemaRoot.create(work.arrowSchema(work.sent()), allocator);
    declared = VectorSchemaRoot.create(work.arrowSchema(work.result()), allocator);
    writer = ArrowWriter.create(gathered);
    TaskContext.get().addTaskCompletionListener((TaskCompletionListener) task -> close());
  }

  @Override
  public boolean hasNext() {
    while (!results.hasNext()) {
      if (sent == null) {
        if (!hasInput()) {
          freeBatches(); // After a coalesce, one task goes through many partitions.
          return false;
        }
        send(gather());
      }
      List<InternalRow> following = hasInput() ? gather() : null;
      Sent answered = sent;
      Value result = Tasks.await(answered.result());
      sent = null;
      try (result) {
        if (following != null) {
          send(following);
        }
        receive(result, answered.rows());
      }
    }
    return true;
  }

  @Override
  public InternalRow next() {
    if (!hasNext()) {
      throw new NoSuchElementException();
    }
    return work.form() == Work.Form.COLUMNS
        ? joined.apply(originals.next(), results.next())
        : results.next();
  }

  private boolean hasInput() {
    return held != null || input.hasNext();
  }

  /** A batch of groups ends only where a group does. */
  private List<InternalRow> gather() {
    writer.reset();
    List<InternalRow> rows = new ArrayList<>();
    long bytes = 0;
    boolean isGrouped = work.form() == Work.Form.GROUPS;
    for (int count = 0; ; count++) {
      boolean isFull = count >= work.batchRows() || bytes >= BATCH_BYTES;
      if ((isFull && !isGrouped) || !hasInput()) {
        break;
      }
      InternalRow row = held != null ? held : input.next();
      held = isFull && row.getBoolean(0) ? row.copy() : null;
      if (held != null) {
        break;
      }
      writer.write(row);
      bytes = row instanceof UnsafeRow packed ? bytes + packed.getSizeInBytes() : sizeOf(count + 1);
      if (work.form() == Work.Form.COLUMNS) {
        rows.add(row.copy());
      }
    }
    writer.finish();
    return rows;
  }

  /** For rows that do not know their size. It is slow, so most rows get 0. */
  private long sizeOf(int rows) {
    long bytes = 0;
    if (rows % 64 == 0) {
      for (FieldVector column : gathered.getFieldVectors()) {
        bytes += column.getBufferSizeFor(rows);
      }
    }
    return bytes;
  }

  private void send(List<InternalRow> rows) {
    pool = pool != null ? pool : Tasks.acquire(work.pool());
    String helper =
        switch (work.form()) {
          case ARROW, PANDAS -> "map_batch";
          case COLUMNS -> "map_columns";
          case GROUPS -> "map_groups";
        };
    PyFunction function = pool.function("executioner.frames:" + helper);
    Table batch = ArrowTables.toTable(gathered);
    Table schema = ArrowTables.toTable(declared);
    PyFunction timed = work.timeout() == null ? function : function.withTimeout(work.timeout());
    CompletableFuture<Value> result =
        work.form() == Work.Form.GROUPS
            ? timed.callAsync(work.function(), batch, schema, work.keepsNaN(), work.keys())
            : timed.callAsync(
                work.function(),
                work.form() == Work.Form.ARROW || work.keepsNaN() ? batch : batch.asPandas(),
                schema,
                work.keepsNaN());
    sent = new Sent(result, rows);
  }

  private void receive(Value result, List<InternalRow> rows) {
    closeTable();
    table = ArrowTables.read(result, allocator);
    VectorSchemaRoot root = table.root();
    boolean hasItsRows = work.form() != Work.Form.COLUMNS || root.getRowCount() == rows.size();
    if (!hasItsRows
        || !ArrowUtils.fromArrowSchema(root.getSchema())
            .sameType(ArrowUtils.fromArrowSchema(declared.getSchema()))) {
      throw new ConversionException(
          "declared as "
              + declared.getSchema()
              + ", but "
              + root.getRowCount()
              + " rows of "
              + root.getSchema()
              + " came",
          Context.of(Execution.STARTED));
    }
    ColumnVector[] columns =
        root.getFieldVectors().stream().map(ArrowColumnVector::new).toArray(ColumnVector[]::new);
    results = new ColumnarBatch(columns, root.getRowCount()).rowIterator();
    originals = rows.iterator();
  }

  private void closeTable() {
    results = Collections.emptyIterator();
    if (table != null) {
      table.close();
      table = null;
    }
  }

  private void freeBatches() {
    closeTable();
    originals = null;
    gathered.clear();
    declared.clear();
  }

  private void close() {
    try (allocator;
        gathered;
        declared;
        Pool acquired = pool) {
      if (sent != null && !sent.result().cancel(true)) {
        var unused = sent.result().thenAccept(Value::close);
      }
      closeTable();
    }
  }
}
