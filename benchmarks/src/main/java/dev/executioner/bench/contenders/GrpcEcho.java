package dev.executioner.bench.contenders;

import io.grpc.CallOptions;
import io.grpc.ClientCall;
import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.shaded.io.netty.channel.ChannelOption;
import io.grpc.netty.shaded.io.netty.channel.EventLoopGroup;
import io.grpc.netty.shaded.io.netty.channel.MultiThreadIoEventLoopGroup;
import io.grpc.netty.shaded.io.netty.channel.nio.NioIoHandler;
import io.grpc.netty.shaded.io.netty.channel.socket.nio.NioDomainSocketChannel;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.UnixDomainSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** A bare gRPC stream to {@code echo_server.py}, on the same kind of channel as Executioner's. */
final class GrpcEcho extends ClientCall.Listener<byte[]> implements Contender {
  private static final class Bytes implements MethodDescriptor.Marshaller<byte[]> {
    @Override
    public InputStream stream(byte[] message) {
      return new ByteArrayInputStream(message);
    }

    @Override
    public byte[] parse(InputStream stream) {
      try {
        return stream.readNBytes(stream.available());
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }

  private final Path socket = Files.createTempDirectory("echo").resolve("socket");
  private final Process server = Python.start("python/echo_server.py", socket.toString());
  private final EventLoopGroup loop = new MultiThreadIoEventLoopGroup(1, NioIoHandler.newFactory());
  private final ManagedChannel channel;
  private final ClientCall<byte[], byte[]> stream;
  private volatile CompletableFuture<byte[]> answer = new CompletableFuture<>();

  GrpcEcho() throws IOException {
    Python.greeting(server);
    channel =
        NettyChannelBuilder.forAddress(
                UnixDomainSocketAddress.of(socket), InsecureChannelCredentials.create())
            .channelType(NioDomainSocketChannel.class, UnixDomainSocketAddress.class)
            .eventLoopGroup(loop)
            .withOption(ChannelOption.SO_KEEPALIVE, null)
            .overrideAuthority("localhost")
            .flowControlWindow(4 << 20)
            .disableRetry()
            .directExecutor()
            .build();
    stream =
        channel.newCall(
            MethodDescriptor.newBuilder(new Bytes(), new Bytes())
                .setFullMethodName("bench/Echo")
                .setType(MethodDescriptor.MethodType.BIDI_STREAMING)
                .build(),
            CallOptions.DEFAULT);
    stream.start(this, new Metadata());
    stream.request(Integer.MAX_VALUE);
  }

  /** Python only echoes the operands. */
  @Override
  public long add(int a, int b) {
    answer = new CompletableFuture<>();
    stream.sendMessage(new byte[] {(byte) a, (byte) b});
    byte[] echoed = answer.join();
    return echoed[0] + echoed[1];
  }

  @Override
  public void onMessage(byte[] message) {
    answer.complete(message);
  }

  @Override
  public void onClose(Status status, Metadata trailers) {
    answer.completeExceptionally(status.asException());
  }

  @Override
  public void close() throws IOException {
    channel.shutdownNow();
    server.getOutputStream().close();
    server.onExit().join();
    loop.shutdownGracefully(0, 1, TimeUnit.SECONDS);
    Files.deleteIfExists(socket);
    Files.delete(socket.getParent());
  }
}
