package dev.executioner.internal.rpc;

import com.google.protobuf.UnsafeByteOperations;
import dev.executioner.array.NdArray;
import dev.executioner.internal.proto.Service.Chunk;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.stream.IntStream;

/** An array that goes in chunks, where memory is not shared. */
final class Upload {
  private static final int CHUNK_BYTES = 512 << 10;

  final long transfer;
  final int chunkCount;
  private final NdArray array;
  private final List<Chunk> copied;

  Upload(long transfer, NdArray array, boolean copyNow) {
    this.transfer = transfer;
    this.array = array;
    chunkCount = Math.toIntExact(Math.max(1, (array.byteSize() + CHUNK_BYTES - 1) / CHUNK_BYTES));
    copied = copyNow ? IntStream.range(0, chunkCount).mapToObj(this::read).toList() : null;
  }

  /** What the copy takes, if it has made one. */
  long heapBytes() {
    return copied == null ? 0 : array.byteSize();
  }

  Chunk chunk(int index) {
    return copied != null ? copied.get(index) : read(index);
  }

  private Chunk read(int index) {
    long offset = (long) index * CHUNK_BYTES;
    byte[] data = new byte[(int) Math.min(CHUNK_BYTES, array.byteSize() - offset)];
    array.copyTo(offset, ByteBuffer.wrap(data));
    return Chunk.newBuilder()
        .setTransfer(transfer)
        .setLength(array.byteSize())
        .setData(UnsafeByteOperations.unsafeWrap(data))
        .build();
  }
}
