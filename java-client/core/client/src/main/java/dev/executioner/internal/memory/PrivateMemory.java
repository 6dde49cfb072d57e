package dev.executioner.internal.memory;

import dev.executioner.array.internal.Region;
import dev.executioner.error.ExecutionerException.Context;
import dev.executioner.error.LimitExceededException;
import dev.executioner.internal.Errors;
import dev.executioner.internal.system.Mapper;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * Memory for an array that is not shared, filled from its start. A large one lives in an unlinked
 * temporary file: no buffer may hold it, and no result of Python's should exhaust the JVM's heap.
 */
public final class PrivateMemory {
  private static final long MAX_IN_HEAP =
      Math.min(Region.STEP, Runtime.getRuntime().maxMemory() / 8);

  private final long size;
  private long filled;
  private ByteBuffer heap;
  private RandomAccessFile file;

  public PrivateMemory(long size) throws IOException {
    this.size = size;
    if (size <= MAX_IN_HEAP) {
      try {
        heap = ByteBuffer.allocate((int) size);
        return;
      } catch (OutOfMemoryError e) {
        // A file will do.
      }
    }
    Path path = Files.createTempFile("executioner-", ".array");
    file = new RandomAccessFile(path.toFile(), "rw");
    if (!path.toFile().delete()) {
      path.toFile().deleteOnExit(); // Windows keeps an open file.
    }
  }

  /** Zeroed memory outside the heap, as shared memory would be. */
  static Region zeros(long size) {
    try {
      if (size <= MAX_IN_HEAP) {
        return Region.of(ByteBuffer.allocateDirect((int) size));
      }
      PrivateMemory memory = new PrivateMemory(size);
      try {
        // Written out, since a page that the disk has no room for would fault on first use.
        byte[] zeros = new byte[1 << 20];
        while (memory.remaining() > 0) {
          memory.append(zeros, (int) Math.min(zeros.length, memory.remaining()));
        }
        return memory.finish();
      } finally {
        memory.abandon();
      }
    } catch (IOException | OutOfMemoryError e) {
      throw noRoom(size, e, Errors.NOT_STARTED);
    }
  }

  /** A copy of a part of a result's segment. */
  public static Region copyOf(Region source, long offset, long size) {
    try {
      PrivateMemory memory = new PrivateMemory(size);
      try {
        byte[] part = new byte[(int) Math.min(size, 64 << 10)];
        while (memory.remaining() > 0) {
          int length = (int) Math.min(part.length, memory.remaining());
          source.view(offset + memory.filled, length).get(part, 0, length);
          memory.append(part, length);
        }
        return memory.finish();
      } finally {
        memory.abandon();
      }
    } catch (IOException e) {
      throw noRoom(size, e, Errors.STARTED);
    }
  }

  public static LimitExceededException noRoom(long size, Throwable cause, Context context) {
    return new LimitExceededException(
        "this JVM has no room for an array of "
            + size
            + " bytes, in memory or in java.io.tmpdir: "
            + cause,
        "memory",
        0,
        "",
        context);
  }

  public long remaining() {
    return size - filled;
  }

  public void append(byte[] bytes, int length) throws IOException {
    if (heap != null) {
      heap.put(bytes, 0, length);
    } else {
      file.write(bytes, 0, length);
    }
    filled += length;
  }

  public Region finish() throws IOException {
    try {
      return heap != null
          ? Region.of(heap.duplicate().flip())
          : Mapper.whole(file.getChannel(), size);
    } finally {
      abandon();
    }
  }

  public void abandon() {
    try {
      if (file != null) {
        file.close();
      }
    } catch (IOException e) {
      // Nothing reads it any more.
    }
  }
}
