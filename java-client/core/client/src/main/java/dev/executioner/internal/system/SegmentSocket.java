package dev.executioner.internal.system;

import dev.executioner.array.internal.Region;
import dev.executioner.internal.Errors;
import io.grpc.netty.shaded.io.netty.channel.unix.DomainSocketAddress;
import io.grpc.netty.shaded.io.netty.channel.unix.FileDescriptor;
import io.grpc.netty.shaded.io.netty.channel.unix.Socket;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.NoSuchFileException;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** Receives segments' descriptors, which takes Netty's native code: Java itself cannot. */
public final class SegmentSocket implements Mapper {
  private final Socket socket;

  /** Ends a wait for an answer, which holds the lock that closing needs. */
  private volatile boolean isClosing;

  private final ByteBuffer buffer = ByteBuffer.allocateDirect(64).order(ByteOrder.LITTLE_ENDIAN);

  private interface Attempt {
    /** 0 if there is no answer yet. */
    int make() throws IOException;
  }

  private SegmentSocket(Socket socket) {
    this.socket = socket;
  }

  /** The exception's message says why memory cannot be shared. */
  public static SegmentSocket open(String path, byte[] ticket, Duration timeout)
      throws IOException {
    String whyNot = Platform.current().whyNoDescriptors();
    if (whyNot != null) {
      throw new IOException(whyNot);
    }
    SegmentSocket opened = new SegmentSocket(Socket.newSocketDomain());
    try {
      opened.present(path, ticket, timeout);
      return opened;
    } catch (IOException | RuntimeException e) {
      opened.close();
      throw e;
    }
  }

  private void present(String path, byte[] ticket, Duration timeout) throws IOException {
    if (ticket.length == 0 || ticket.length > buffer.capacity()) {
      throw new IOException("the server does not share memory");
    }
    try {
      socket.connect(new DomainSocketAddress(path));
    } catch (IOException e) {
      throw new IOException(
          path.startsWith("\0")
              ? "the server is on another host or in another network namespace; run both in one"
                  + " pod, or connect by a Unix socket on a shared volume"
              : "the socket "
                  + path
                  + " cannot be opened ("
                  + e.getMessage()
                  + "); share the folder of the server's socket, not only that one file",
          e);
    }
    send(buffer.clear().put(ticket).position());
    if (!isGranted(TimeUnit.NANOSECONDS.convert(timeout))) {
      throw new IOException("the segment socket refused the ticket");
    }
  }

  /**
   * The descriptor that the server has under this id. Throws {@link NoSuchFileException} if it has
   * none. It waits until the server answers or this is closed, so it is for our own threads.
   */
  public synchronized FileDescriptor fetch(long id) throws IOException {
    try {
      send(buffer.clear().putLong(id).position());
      if (isGranted(Long.MAX_VALUE)) {
        return new FileDescriptor(await(socket::recvFd, Long.MAX_VALUE));
      }
    } catch (IOException | RuntimeException e) {
      close(); // A late answer would be taken for the next segment's.
      throw e;
    }
    throw new NoSuchFileException("the server has no descriptor " + id);
  }

  private boolean isGranted(long nanos) throws IOException {
    await(() -> socket.read(buffer, 0, 1), nanos);
    return buffer.get(0) == 1;
  }

  @Override
  public Region map(long id, long size) throws IOException {
    FileDescriptor descriptor = fetch(id);
    try (RandomAccessFile file =
        new RandomAccessFile("/proc/self/fd/" + descriptor.intValue(), "rw")) {
      if (file.length() == size && canShrink(file, size)) {
        throw new IOException(
            "segment " + id + " is not sealed, so a snippet could crash this JVM");
      }
      return Mapper.whole(file.getChannel(), size);
    } finally {
      descriptor.close();
    }
  }

  @Override
  public void close() {
    isClosing = true;
    synchronized (this) {
      try {
        socket.close();
      } catch (IOException e) {
        // The descriptor is gone all the same.
      }
    }
  }

  /** Java cannot read a file's seals, but it can try what they forbid. No seal can be removed. */
  private static boolean canShrink(RandomAccessFile file, long size) {
    try {
      file.setLength(size - 1);
      return true;
    } catch (IOException e) {
      return false;
    }
  }

  private void send(int length) throws IOException {
    if (!socket.isOpen() || socket.write(buffer, 0, length) != length) {
      throw new IOException("the segment socket is closed");
    }
  }

  /** Netty's sockets do not block, and the answer is due within microseconds. */
  private int await(Attempt attempt, long nanos) throws IOException {
    long start = System.nanoTime();
    int answer;
    while ((answer = attempt.make()) == 0) {
      long waited = System.nanoTime() - start;
      if (isClosing) {
        throw new IOException("the segment socket is closed");
      } else if (Thread.currentThread().isInterrupted()) {
        throw Errors.unavailable("interrupted while waiting for the segment socket", null);
      } else if (waited > nanos) {
        throw new IOException("the segment socket does not answer");
      }
      LockSupport.parkNanos(Math.min(20_000 + waited / 4, 10_000_000));
    }
    if (answer < 0) {
      throw new IOException("the server closed the segment socket");
    }
    return answer;
  }
}
