package dev.executioner.internal.rpc;

import com.google.protobuf.ByteString;
import dev.executioner.error.ExecutionerException;
import dev.executioner.internal.Errors;
import dev.executioner.internal.Threads;
import dev.executioner.internal.memory.PrivateMemory;
import dev.executioner.internal.memory.Segment;
import dev.executioner.internal.memory.SegmentPool;
import dev.executioner.internal.memory.Stash;
import dev.executioner.internal.memory.Tenant;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ThreadLocalRandom;

/**
 * The segments that a call was packed without, because none was free and its caller does not wait.
 *
 * <p>Its arrays are copied into stashes, and their handles name a random placeholder in place of a
 * segment. When the segments arrive, the stashes are copied into them, and their ids replace the
 * placeholders in the packed values. Until then the call keeps its turn, and its frame waits.
 */
final class LateSegments {
  /** A placeholder is a protobuf varint of this length, to which any segment's id can be padded. */
  private static final int ID_BYTES = 9;

  private static final class Part {
    final long size;
    final Stash stash;
    CompletableFuture<Segment> order;
    CompletableFuture<Segment> filled;

    Part(long size, Stash stash) {
      this.size = size;
      this.stash = stash;
    }
  }

  /** The values as they are to be sent. It fails if a segment cannot be had. */
  final CompletableFuture<ByteString> values = new CompletableFuture<>();

  private final Map<Long, Part> byPlaceholder = new LinkedHashMap<>();

  static long newPlaceholder() {
    return ThreadLocalRandom.current().nextLong(1L << (7 * (ID_BYTES - 1)), 1L << 62);
  }

  /** Takes over the stash. */
  void add(long placeholder, long size, Stash stash) {
    byPlaceholder.put(placeholder, new Part(size, stash));
  }

  /** Asks for the segments, once all values are packed. */
  void order(SegmentPool pool, Tenant tenant, ByteString packed) {
    List<CompletableFuture<Segment>> all = new ArrayList<>();
    for (Part part : byPlaceholder.values()) {
      part.order = pool.order(part.size, tenant);
      part.filled = part.order.thenApplyAsync(segment -> fill(segment, part), Threads.BLOCKING);
      Threads.then(part.filled, part.stash::discard);
      all.add(part.filled);
    }
    var unused =
        CompletableFuture.allOf(all.toArray(CompletableFuture<?>[]::new))
            .thenApplyAsync(done -> withIds(packed), Threads.BLOCKING)
            .handle(
                (done, error) ->
                    error == null ? values.complete(done) : values.completeExceptionally(error));
  }

  /** Once {@link #values} has completed. Throws what kept a segment from being made. */
  ByteString valuesOrThrow() {
    try {
      return values.join();
    } catch (CompletionException e) {
      throw e.getCause() instanceof ExecutionerException cause
          ? cause
          : Errors.unavailable("no shared memory could be had: " + e.getCause(), e.getCause());
    }
  }

  /** Once {@link #values} has succeeded. */
  List<Segment> segments() {
    return byPlaceholder.values().stream().map(part -> part.filled.join()).toList();
  }

  /** Lets go of each segment: now, or when it has arrived. */
  void release() {
    for (Part part : byPlaceholder.values()) {
      if (part.order == null) {
        part.stash.discard();
      } else {
        part.order.cancel(false);
        var unused = part.filled.thenAccept(Segment::release);
      }
    }
  }

  private static Segment fill(Segment segment, Part part) {
    try {
      part.stash.copyTo(segment.region());
      return segment;
    } catch (IOException e) {
      segment.release();
      throw PrivateMemory.noRoom(part.size, e, Errors.NOT_STARTED);
    }
  }

  private ByteString withIds(ByteString packed) {
    List<ByteString> pieces = new ArrayList<>();
    int copied = 0;
    int continued = 0; // How many bytes before this one say that their varint goes on.
    long number = 0; // What the last ID_BYTES bytes stand for, as a varint.
    for (int index = 0; index < packed.size(); index++) {
      byte next = packed.byteAt(index);
      number = (number >>> 7) | ((next & 0x7FL) << (7 * (ID_BYTES - 1)));
      Part part = next >= 0 && continued >= ID_BYTES - 1 ? byPlaceholder.get(number) : null;
      if (part != null) {
        pieces.add(packed.substring(copied, index + 1 - ID_BYTES));
        pieces.add(paddedVarint(part.filled.join().id()));
        copied = index + 1;
      }
      continued = next < 0 ? continued + 1 : 0;
    }
    pieces.add(packed.substring(copied));
    return ByteString.copyFrom(pieces);
  }

  private static ByteString paddedVarint(long id) {
    byte[] bytes = new byte[ID_BYTES];
    for (int index = 0; index < ID_BYTES; index++) {
      bytes[index] = (byte) (((id >>> (7 * index)) & 0x7F) | (index < ID_BYTES - 1 ? 0x80 : 0));
    }
    return ByteString.copyFrom(bytes);
  }
}
