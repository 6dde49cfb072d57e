package dev.executioner.internal.channel;

import dev.executioner.error.LimitExceededException;
import dev.executioner.internal.Errors;
import dev.executioner.internal.wire.GarbageException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicLong;

/**
 * A part of a large message, as its chunks arrive.
 *
 * <p>All such parts in this JVM share an allowance of the heap, since one can take three times its
 * size: itself, the values read from it, and the caller's copy of those. One that finds no room is
 * passed over, which fails its own call and no other.
 */
final class Part {
  private static final long HEAP = Runtime.getRuntime().maxMemory();
  private static final long ALLOWANCE = HEAP / 3;
  private static final int FIRST_BYTES = 256 << 10;
  private static final AtomicLong RESERVED = new AtomicLong();

  private final long length;
  private long filled;
  private long reserved;

  /** Null if there was no room. */
  private byte[] bytes = {};

  Part(long length) {
    this.length = length;
  }

  void add(ByteBuffer source, int at, int size) {
    if (size > length - filled) {
      throw new GarbageException("a transfer brought more than its " + length + " bytes");
    } else if (bytes != null && filled + size > bytes.length) {
      // A length costs its sender nothing, so a large one is believed only after some bytes.
      grow(filled + size <= FIRST_BYTES && length > 4 * FIRST_BYTES ? FIRST_BYTES : length);
    }
    if (bytes != null) {
      source.get(at, bytes, (int) filled, size);
    }
    filled += size;
  }

  private void grow(long size) {
    byte[] before = bytes;
    release();
    if (size <= Math.min(ALLOWANCE, Integer.MAX_VALUE - 8)) {
      try {
        bytes = RESERVED.addAndGet(size) <= ALLOWANCE ? Arrays.copyOf(before, (int) size) : null;
      } catch (OutOfMemoryError e) {
        // As if the allowance were spent.
      }
      reserved = bytes == null ? 0 : size;
      RESERVED.addAndGet(reserved - size);
    }
  }

  byte[] content() {
    if (filled < length) {
      throw new GarbageException("a transfer brought less than its " + length + " bytes");
    } else if (bytes == null) {
      String message =
          ("Python sent %d bytes of values, and this JVM's heap of %d bytes has no room to read"
                  + " them now; raise it with -Xmx, or return arrays, which lie outside the heap")
              .formatted(length, HEAP);
      throw new LimitExceededException(message, "heap", HEAP, "-Xmx", Errors.STARTED);
    }
    return bytes;
  }

  void release() {
    bytes = null;
    RESERVED.addAndGet(-reserved);
    reserved = 0;
  }
}
