package dev.executioner.bench;

import java.nio.FloatBuffer;

/** The x of {@code x * 2}. It changes after each check, so that a stale result cannot pass. */
final class Input {
  private static final int SAMPLES = 32;

  private final FloatBuffer x;
  private boolean checkedInFull;

  Input(FloatBuffer x) {
    this.x = x;
    for (int index = 0; index < x.capacity(); index++) {
      x.put(index, index % 8191);
    }
  }

  static int floats(int mebibytes) {
    return (mebibytes << 20) / Float.BYTES;
  }

  /**
   * Reads all of the first result and a sample of the others, since reading costs as much as the
   * work.
   */
  void checkTwice(FloatBuffer y) {
    Check.equal(x.capacity(), y.capacity());
    int step = checkedInFull ? Math.max(x.capacity() / SAMPLES - 1, 15) : 1;
    for (int index = x.capacity() - 1; index >= 0; index -= step) {
      Check.equal(2 * x.get(index), y.get(index));
    }
    checkedInFull = true;
    x.put(x.capacity() - 1, (x.get(x.capacity() - 1) + 1) % 8191);
  }
}
