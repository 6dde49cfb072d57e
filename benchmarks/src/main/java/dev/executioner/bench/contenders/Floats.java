package dev.executioner.bench.contenders;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.util.Collection;

/** Conversions that several peers need. */
final class Floats {
  private Floats() {}

  static FloatBuffer view(ByteBuffer bytes) {
    return bytes.order(ByteOrder.nativeOrder()).asFloatBuffer();
  }

  static float[] copy(FloatBuffer buffer) {
    float[] floats = new float[buffer.capacity()];
    buffer.get(0, floats);
    return floats;
  }

  static byte[] toBytes(float[] floats) {
    byte[] bytes = new byte[floats.length * Float.BYTES];
    view(ByteBuffer.wrap(bytes)).put(floats);
    return bytes;
  }

  static float[] fromBytes(byte[] bytes) {
    return copy(view(ByteBuffer.wrap(bytes)));
  }

  static double[] unbox(Object doubles) {
    return ((Collection<?>) doubles).stream().mapToDouble(item -> (Double) item).toArray();
  }
}
