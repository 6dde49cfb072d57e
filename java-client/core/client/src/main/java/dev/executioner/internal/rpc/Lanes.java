package dev.executioner.internal.rpc;

import dev.executioner.internal.Threads;
import dev.executioner.internal.proto.Service;
import dev.executioner.internal.system.SegmentSocket;
import io.grpc.netty.shaded.io.netty.channel.IoEventLoop;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.nio.ByteBuffer;
import java.nio.file.NoSuchFileException;

/** Makes a carrier of the lane that a server has offered. */
final class Lanes {
  private Lanes() {}

  /** Null if that fails. It blocks. */
  static Carrier open(
      Connection connection, Service.Lane ends, Guard guard, Carrier.Receiver receiver) {
    SegmentSocket descriptors = connection.descriptors;
    IoEventLoop loop = connection.transport.thread();
    try {
      if (ends.getRings() == 0) {
        return new SocketCarrier(descriptors.fetch(ends.getSocket()), loop, guard, receiver);
      }
      ByteBuffer memory =
          descriptors.map(ends.getRings(), RingCarrier.SIZE).view(0, RingCarrier.SIZE);
      return new RingCarrier(memory, descriptors.fetch(ends.getSocket()), loop, guard, receiver);
    } catch (IOException | RuntimeException e) {
      boolean isGone = e instanceof NoSuchFileException || connection.isLost();
      Threads.LOG.log(
          isGone ? Level.DEBUG : Level.WARNING,
          "a session has no lane, so its calls go through the server",
          e);
      return null;
    }
  }
}
