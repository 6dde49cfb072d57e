package dev.executioner.internal.rpc;

import dev.executioner.error.ExecutionerException;
import dev.executioner.internal.proto.Service;
import dev.executioner.internal.proto.Service.InterpretRequest;
import io.grpc.ClientCall;
import java.util.ArrayDeque;
import java.util.List;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * Writes frames in order, each after its uploads. Chunks are read only as the stream can take them,
 * so an array of any size costs no copy of itself. Under the guard.
 */
final class FrameWriter {
  /** A frame that waits its turn. It is built, and its loans are made, at the moment it goes. */
  static final class Entry {
    private final List<Upload> uploads;
    private final Supplier<InterpretRequest.Builder> frame;
    private final Consumer<RuntimeException> onUnreadable;
    private Future<?> awaited;
    private int upload;
    private int chunk;

    Entry(
        List<Upload> uploads,
        Supplier<InterpretRequest.Builder> frame,
        Consumer<RuntimeException> onUnreadable) {
      this.uploads = uploads;
      this.frame = frame;
      this.onUnreadable = onUnreadable;
    }

    /** Neither it nor those behind it go before that. Whoever asks must pump then. */
    void holdUntil(Future<?> done) {
      awaited = done;
    }

    private InterpretRequest withTransfers(InterpretRequest.Builder request) {
      uploads.forEach(each -> request.addTransfers(each.transfer));
      return request.build();
    }
  }

  private final ClientCall<InterpretRequest, ?> stream;
  private final ArrayDeque<Entry> waiting = new ArrayDeque<>();
  private InterpretRequest.Builder records;
  private boolean isPumping;
  private boolean isFinishing;
  private boolean isClosed;

  FrameWriter(ClientCall<InterpretRequest, ?> stream) {
    this.stream = stream;
  }

  void add(Entry entry) {
    if (!isFinishing && !isClosed) {
      waiting.add(entry);
      pump();
    }
  }

  /** Keeps a record until {@link #flush} or the next frame. Says whether it is the first. */
  boolean gather(Service.Record record) {
    records = records == null ? InterpretRequest.newBuilder() : records;
    return records.addRecords(record).getRecordsCount() == 1;
  }

  void flush() {
    if (records != null) {
      InterpretRequest frame = records.build();
      records = null;
      send(frame);
    }
  }

  /** Ahead of whatever waits. */
  void sendNow(InterpretRequest.Builder frame) {
    send(frame.build());
  }

  /** False if the frame has gone already. */
  boolean withdraw(Entry entry) {
    if (!waiting.remove(entry)) {
      return false;
    }
    if (!entry.uploads.isEmpty()) {
      send(entry.withTransfers(InterpretRequest.newBuilder()));
    }
    pump();
    return true;
  }

  /** Half-closes after what waits. */
  void finish() {
    isFinishing = true;
    pump();
  }

  void close() {
    isClosed = true;
    waiting.clear();
  }

  /**
   * After its last frame, the server waits for us to end the stream, unless we have half-closed.
   */
  void onLastFrame() {
    if (!isClosed) {
      close();
      stream.cancel("the interpreter has ended", null);
    }
  }

  void pump() {
    // With a direct executor, a send on the transport thread can call back into this.
    if (isPumping) {
      return;
    }
    isPumping = true;
    try {
      while (!waiting.isEmpty() && step(waiting.getFirst())) {}
    } finally {
      isPumping = false;
    }
    if (isFinishing && waiting.isEmpty() && !isClosed) {
      flush();
      isClosed = true;
      stream.halfClose();
    }
  }

  private boolean step(Entry entry) {
    if (entry.awaited != null && !entry.awaited.isDone()) {
      return false;
    } else if (entry.upload == entry.uploads.size()) {
      InterpretRequest.Builder frame;
      try {
        frame = entry.frame.get();
      } catch (ExecutionerException e) { // It has got no shared memory.
        withdraw(entry);
        entry.onUnreadable.accept(e);
        return true;
      }
      waiting.removeFirst();
      send(entry.withTransfers(frame));
      return true;
    } else if (!stream.isReady()) {
      return false;
    }
    Upload upload = entry.uploads.get(entry.upload);
    InterpretRequest.Builder chunk = InterpretRequest.newBuilder();
    try {
      chunk.setChunk(upload.chunk(entry.chunk));
    } catch (RuntimeException e) { // Another thread has closed the array.
      withdraw(entry);
      entry.onUnreadable.accept(e);
      return true;
    }
    if (++entry.chunk == upload.chunkCount) {
      entry.upload++;
      entry.chunk = 0;
    }
    send(chunk.build());
    return true;
  }

  private void send(InterpretRequest frame) {
    flush();
    if (!isClosed) {
      stream.sendMessage(frame);
    }
  }
}
