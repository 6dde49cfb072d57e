package dev.executioner.internal.rpc;

import io.grpc.netty.shaded.io.netty.channel.IoEvent;
import io.grpc.netty.shaded.io.netty.channel.IoEventLoop;
import io.grpc.netty.shaded.io.netty.channel.IoRegistration;
import io.grpc.netty.shaded.io.netty.channel.epoll.EpollIoHandle;
import io.grpc.netty.shaded.io.netty.channel.epoll.EpollIoOps;
import io.grpc.netty.shaded.io.netty.channel.unix.FileDescriptor;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.Consumer;

/**
 * Frames on a lane's socket. The transport thread reads, and callers write for themselves, which
 * saves a change of threads that a Netty channel would make.
 *
 * <p>A write cannot find the socket full, since it holds one small frame at a time. If the worker
 * has gone, the server reports that.
 */
final class LaneSocket implements EpollIoHandle {
  private static final int HEADER_BYTES = 8;

  private final FileDescriptor descriptor;
  private final IoEventLoop loop;
  private final Consumer<byte[]> onFrame;
  private final Consumer<String> onGarbage;
  private final Runnable onEnd;
  private final ByteBuffer in = buffer();
  private final ByteBuffer out = buffer();
  private final IoRegistration registration;

  /**
   * Takes over a descriptor that does not block. Not for the transport thread, which it waits for.
   */
  LaneSocket(
      FileDescriptor descriptor,
      IoEventLoop loop,
      Consumer<byte[]> onFrame,
      Consumer<String> onGarbage,
      Runnable onEnd) {
    this.onEnd = onEnd;
    this.descriptor = descriptor;
    this.loop = loop;
    this.onFrame = onFrame;
    this.onGarbage = onGarbage;
    registration = loop.register(this).syncUninterruptibly().getNow();
    loop.execute(() -> registration.submit(EpollIoOps.EPOLLIN));
  }

  private static ByteBuffer buffer() {
    return ByteBuffer.allocateDirect(HEADER_BYTES + Lane.MAX_FRAME_BYTES)
        .order(ByteOrder.LITTLE_ENDIAN);
  }

  synchronized void send(byte[] frame) {
    int length = out.clear().putInt(frame.length).putInt(~frame.length).put(frame).position();
    try {
      if (descriptor.isOpen() && descriptor.write(out, 0, length) != length) {
        loop.execute(() -> onGarbage.accept("it does not read its calls"));
      }
    } catch (IOException e) {
      // See above.
    }
  }

  @Override
  public FileDescriptor fd() {
    return descriptor;
  }

  @Override
  public void handle(IoRegistration unused, IoEvent event) {
    int count;
    try {
      count = descriptor.read(in, in.position(), in.capacity());
    } catch (IOException e) {
      count = -1;
    }
    if (count < 0) {
      registration.cancel();
      onEnd.run();
      return;
    }
    if (!split(in.position(in.position() + count), onFrame)) {
      registration.cancel();
      onGarbage.accept("a frame has no valid header");
    }
  }

  /**
   * Takes the whole frames out of a buffer that is being filled. False if it holds anything else.
   */
  static boolean split(ByteBuffer bytes, Consumer<byte[]> onFrame) {
    bytes.flip();
    while (bytes.remaining() >= HEADER_BYTES) {
      int length = bytes.getInt(bytes.position());
      if (length < 0
          || length > Lane.MAX_FRAME_BYTES
          || bytes.getInt(bytes.position() + 4) != ~length) {
        return false;
      } else if (bytes.remaining() < HEADER_BYTES + length) {
        break;
      }
      byte[] frame = new byte[length];
      bytes.position(bytes.position() + HEADER_BYTES).get(frame);
      onFrame.accept(frame);
    }
    bytes.compact();
    return true;
  }

  /**
   * On the transport thread and under the writers' lock, so that no one uses the number afterwards.
   */
  @Override
  public void close() {
    if (!loop.inEventLoop()) {
      try {
        loop.execute(this::close);
      } catch (RejectedExecutionException e) {
        closeDescriptor(); // The loop has ended, so nothing reads.
      }
      return;
    }
    registration.cancel();
    closeDescriptor();
  }

  private synchronized void closeDescriptor() {
    try {
      descriptor.close();
    } catch (IOException e) {
      // It is gone all the same.
    }
  }
}
