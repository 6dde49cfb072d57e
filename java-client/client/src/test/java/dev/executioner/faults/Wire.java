package dev.executioner.faults;

import dev.executioner.support.Await;
import dev.executioner.support.Server;
import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/** Passes bytes between clients and a server, until it is cut. */
final class Wire implements AutoCloseable {
  private final Path socket;
  private final ServerSocketChannel listener =
      ServerSocketChannel.open(StandardProtocolFamily.UNIX);
  private final Queue<SocketChannel> open = new ConcurrentLinkedQueue<>();

  Wire(Server server) throws IOException {
    socket = Files.createTempDirectory(server.folder, "wire").resolve("s");
    Files.createSymbolicLink(Path.of(socket + ".shm"), Path.of(server.socket + ".shm"));
    listener.bind(UnixDomainSocketAddress.of(socket));
    var unused =
        Await.onNewThread(
            () -> {
              while (true) {
                SocketChannel near = listener.accept();
                SocketChannel far = SocketChannel.open(UnixDomainSocketAddress.of(server.socket));
                open.addAll(List.of(near, far));
                pass(near, far);
                pass(far, near);
              }
            });
  }

  private static void pass(SocketChannel from, SocketChannel to) {
    var unused =
        Await.onNewThread(
            () -> {
              try (to) {
                for (ByteBuffer bytes = ByteBuffer.allocate(1 << 16);
                    from.read(bytes.clear()) >= 0; ) {
                  to.write(bytes.flip());
                }
              }
              return null;
            });
  }

  String target() {
    return "unix://" + socket;
  }

  void cut() throws IOException {
    for (SocketChannel each : List.copyOf(open)) {
      each.close();
    }
  }

  @Override
  public void close() throws IOException {
    listener.close();
    cut();
  }
}
