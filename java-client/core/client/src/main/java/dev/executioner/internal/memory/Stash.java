package dev.executioner.internal.memory;

import dev.executioner.array.NdArray;
import dev.executioner.array.internal.Region;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Holds the content of a segment that has not arrived yet. All stashes together take at most an
 * eighth of the heap, and beyond that each is a temporary file. One thread at a time uses it.
 */
public final class Stash {
  private static final long HEAP_BUDGET =
      Math.min(Region.STEP, Runtime.getRuntime().maxMemory() / 8);
  private static final AtomicLong IN_HEAP = new AtomicLong();
  private static final int PART_BYTES = 64 << 10;

  private byte[] heap;
  private Path path;
  private RandomAccessFile file;
  private long end;

  public Stash(long size) throws IOException {
    if (IN_HEAP.addAndGet(size) <= HEAP_BUDGET) {
      try {
        heap = new byte[(int) size];
        return;
      } catch (OutOfMemoryError e) {
        // A file will do.
      }
    }
    IN_HEAP.addAndGet(-size);
    path = Files.createTempFile("executioner-", ".array");
    try {
      file = new RandomAccessFile(path.toFile(), "rw");
    } finally {
      path = path.toFile().delete() ? null : path; // Windows keeps an open file.
    }
  }

  /** The offset must lie behind all that was put before. */
  public void put(long offset, NdArray array) throws IOException {
    long size = array.byteSize();
    if (heap != null) {
      array.copyTo(0, ByteBuffer.wrap(heap, (int) offset, (int) size).slice());
    } else {
      byte[] part = new byte[PART_BYTES];
      file.seek(offset);
      for (long done = 0; done < size; done += PART_BYTES) {
        int length = (int) Math.min(PART_BYTES, size - done);
        array.copyTo(done, ByteBuffer.wrap(part, 0, length));
        file.write(part, 0, length);
      }
    }
    end = offset + size;
  }

  public void copyTo(Region target) throws IOException {
    if (heap != null) {
      target.view(0, (int) end).put(heap, 0, (int) end);
      return;
    }
    byte[] part = new byte[PART_BYTES];
    file.seek(0);
    for (long done = 0; done < end; done += PART_BYTES) {
      int length = (int) Math.min(PART_BYTES, end - done);
      file.readFully(part, 0, length);
      target.view(done, length).put(part, 0, length);
    }
  }

  public void discard() {
    if (heap != null) {
      IN_HEAP.addAndGet(-heap.length);
      heap = null;
    }
    try {
      if (file != null) {
        file.close();
      }
      if (path != null) {
        Files.deleteIfExists(path);
      }
    } catch (IOException e) {
      // Nothing reads it any more.
    }
  }
}
