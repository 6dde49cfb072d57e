package dev.executioner.internal.rpc;

import com.google.protobuf.MessageLite;
import dev.executioner.error.InvalidRequestException;
import dev.executioner.internal.Errors;
import dev.executioner.internal.Threads;
import dev.executioner.internal.proto.Service.AttachRequest;
import dev.executioner.internal.proto.Service.AttachResponse;
import dev.executioner.internal.proto.Service.CreateSegmentRequest;
import dev.executioner.internal.proto.Service.CreateSegmentResponse;
import dev.executioner.internal.proto.Service.FreeSegmentsRequest;
import dev.executioner.internal.proto.Service.FreeSegmentsResponse;
import dev.executioner.internal.proto.Service.InterpretRequest;
import dev.executioner.internal.proto.Service.InterpretResponse;
import io.grpc.CallOptions;
import io.grpc.ChannelCredentials;
import io.grpc.ClientCall;
import io.grpc.Context;
import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.MethodDescriptor.MethodType;
import io.grpc.Status;
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.shaded.io.netty.channel.ChannelOption;
import io.grpc.netty.shaded.io.netty.channel.IoEventLoop;
import io.grpc.netty.shaded.io.netty.channel.MultiThreadIoEventLoopGroup;
import io.grpc.netty.shaded.io.netty.channel.epoll.EpollDomainSocketChannel;
import io.grpc.netty.shaded.io.netty.channel.epoll.EpollIoHandler;
import io.grpc.netty.shaded.io.netty.channel.nio.NioIoHandler;
import io.grpc.netty.shaded.io.netty.channel.socket.nio.NioDomainSocketChannel;
import io.grpc.netty.shaded.io.netty.channel.unix.DomainSocketAddress;
import io.grpc.protobuf.lite.ProtoLiteUtils;
import java.net.UnixDomainSocketAddress;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;

/**
 * The gRPC channel. Listeners run on its one thread, so they neither block nor run a user's code.
 */
final class Transport {
  static final MethodDescriptor<AttachRequest, AttachResponse> ATTACH =
      method(
          "Attach",
          MethodType.SERVER_STREAMING,
          AttachRequest.getDefaultInstance(),
          AttachResponse.getDefaultInstance());
  static final MethodDescriptor<InterpretRequest, InterpretResponse> INTERPRET =
      method(
          "Interpret",
          MethodType.BIDI_STREAMING,
          InterpretRequest.getDefaultInstance(),
          InterpretResponse.getDefaultInstance());
  static final MethodDescriptor<CreateSegmentRequest, CreateSegmentResponse> CREATE_SEGMENT =
      method(
          "CreateSegment",
          MethodType.UNARY,
          CreateSegmentRequest.getDefaultInstance(),
          CreateSegmentResponse.getDefaultInstance());
  static final MethodDescriptor<FreeSegmentsRequest, FreeSegmentsResponse> FREE_SEGMENTS =
      method(
          "FreeSegments",
          MethodType.UNARY,
          FreeSegmentsRequest.getDefaultInstance(),
          FreeSegmentsResponse.getDefaultInstance());

  final String target;
  final String socketPath;

  /** Completes when the Attach stream ends, and with it all that the server kept for us. */
  final CompletableFuture<Void> detached = new CompletableFuture<>();

  private final AtomicReference<Long> lostAt = new AtomicReference<>();
  private final AtomicBoolean isClosed = new AtomicBoolean();
  private final MultiThreadIoEventLoopGroup loop;
  private final ManagedChannel channel;

  /** Without {@code useEpoll} no native code is loaded, and there can be no lanes. */
  Transport(String target, boolean useEpoll) {
    if (!target.startsWith("unix:///") || target.indexOf('\0') >= 0) {
      throw new InvalidRequestException(
          "cannot connect to '" + target + "': a target must be unix:// and an absolute path",
          Errors.NOT_STARTED);
    }
    this.target = target;
    socketPath = target.substring("unix://".length());
    loop =
        new MultiThreadIoEventLoopGroup(
            1,
            Threads.factory("transport"),
            useEpoll ? EpollIoHandler.newFactory() : NioIoHandler.newFactory());
    ChannelCredentials plain = InsecureChannelCredentials.create();
    NettyChannelBuilder builder =
        useEpoll
            ? NettyChannelBuilder.forAddress(new DomainSocketAddress(socketPath), plain)
                .channelType(EpollDomainSocketChannel.class, DomainSocketAddress.class)
            : NettyChannelBuilder.forAddress(UnixDomainSocketAddress.of(socketPath), plain)
                .channelType(NioDomainSocketChannel.class, UnixDomainSocketAddress.class);
    channel =
        builder
            .eventLoopGroup(loop)
            .withOption(ChannelOption.SO_KEEPALIVE, null)
            .overrideAuthority("localhost")
            .flowControlWindow(4 << 20)
            .maxInboundMessageSize(Integer.MAX_VALUE)
            .disableRetry()
            .directExecutor()
            .build();
  }

  IoEventLoop thread() {
    return loop.next();
  }

  <Q, A> ClientCall<Q, A> newCall(MethodDescriptor<Q, A> method) {
    // Our streams outlive whatever gRPC call the application may be serving on this thread.
    Context previous = Context.ROOT.attach();
    try {
      return channel.newCall(method, CallOptions.DEFAULT);
    } finally {
      Context.ROOT.detach(previous);
    }
  }

  /** The first answer. A stream stays open after it, until the channel is closed. */
  <Q, A> CompletableFuture<A> ask(MethodDescriptor<Q, A> method, Q request, Duration timeout) {
    CompletableFuture<A> answer = new CompletableFuture<>();
    ClientCall<Q, A> call = newCall(method);
    call.start(
        new ClientCall.Listener<A>() {
          @Override
          public void onMessage(A message) {
            answer.complete(message);
          }

          @Override
          public void onClose(Status status, Metadata trailers) {
            onClosed(status);
            answer.completeExceptionally(Errors.unavailable(explain(status), status.getCause()));
            if (method == ATTACH) {
              detached.complete(null);
            }
          }
        },
        new Metadata());
    call.request(2);
    call.sendMessage(request);
    call.halfClose();
    Threads.unless(answer, timeout, () -> call.cancel("no answer within " + timeout, null));
    return answer;
  }

  /** The {@code nanoTime} at which the connection was lost, or null. */
  Long lostAt() {
    return lostAt.get();
  }

  /** Streams hear of a lost connection in no fixed order, so whichever is first tells. */
  void onClosed(Status status) {
    if (status.getCode() == Status.Code.UNAVAILABLE) {
      lostAt.compareAndSet(null, System.nanoTime());
    }
  }

  String explain(Status status) {
    if (status.getCode() == Status.Code.UNIMPLEMENTED) {
      return "the server at "
          + target
          + " does not speak version "
          + Connection.PROTOCOL_VERSION
          + " of Executioner's protocol";
    }
    Object reason =
        status.getCause() != null ? status.getCause().getMessage() : status.getDescription();
    return "no connection to a server at " + target + " (" + status.getCode() + ": " + reason + ")";
  }

  void close() {
    onClosed(Status.UNAVAILABLE);
    if (isClosed.getAndSet(true)) {
      return;
    }
    channel.shutdownNow();
    Threads.BLOCKING.execute(
        () -> {
          try {
            channel.awaitTermination(10, TimeUnit.SECONDS);
          } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
          }
          var unused = loop.shutdownGracefully(0, 1, TimeUnit.SECONDS);
        });
  }

  private static <Q extends MessageLite, A extends MessageLite> MethodDescriptor<Q, A> method(
      String name, MethodType type, Q request, A response) {
    return MethodDescriptor.newBuilder(
            ProtoLiteUtils.marshaller(request), ProtoLiteUtils.marshaller(response))
        .setFullMethodName("executioner.v1.ExecutionerService/" + name)
        .setType(type)
        .build();
  }
}
