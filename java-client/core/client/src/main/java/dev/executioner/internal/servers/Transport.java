package dev.executioner.internal.servers;

import com.google.protobuf.Empty;
import com.google.protobuf.Int32Value;
import com.google.protobuf.MessageLite;
import dev.executioner.error.UnauthenticatedException;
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
import dev.executioner.internal.proto.Workspaces.WorkspaceRequest;
import dev.executioner.internal.proto.Workspaces.WorkspaceResponse;
import dev.executioner.internal.system.Platform;
import io.grpc.CallOptions;
import io.grpc.ClientCall;
import io.grpc.Context;
import io.grpc.Grpc;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.MethodDescriptor.MethodType;
import io.grpc.Status;
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.shaded.io.netty.channel.IoEventLoop;
import io.grpc.netty.shaded.io.netty.channel.SingleThreadIoEventLoop;
import io.grpc.netty.shaded.io.netty.channel.epoll.EpollIoHandler;
import io.grpc.netty.shaded.io.netty.channel.nio.NioIoHandler;
import io.grpc.netty.shaded.io.netty.handler.ssl.NotSslRecordException;
import io.grpc.protobuf.lite.ProtoLiteUtils;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;

/**
 * The gRPC channel. Listeners run on its one thread, so they neither block nor run a user's code.
 */
public final class Transport {
  public static final int PROTOCOL_VERSION = 1;

  public static final MethodDescriptor<AttachRequest, AttachResponse> ATTACH =
      method(
          "Attach",
          MethodType.SERVER_STREAMING,
          AttachRequest.getDefaultInstance(),
          AttachResponse.getDefaultInstance());
  public static final MethodDescriptor<InterpretRequest, InterpretResponse> INTERPRET =
      method(
          "Interpret",
          MethodType.BIDI_STREAMING,
          InterpretRequest.getDefaultInstance(),
          InterpretResponse.getDefaultInstance());
  public static final MethodDescriptor<WorkspaceRequest, WorkspaceResponse> WORKSPACE =
      method(
          "Workspace",
          MethodType.BIDI_STREAMING,
          WorkspaceRequest.getDefaultInstance(),
          WorkspaceResponse.getDefaultInstance());
  public static final MethodDescriptor<CreateSegmentRequest, CreateSegmentResponse> CREATE_SEGMENT =
      method(
          "CreateSegment",
          MethodType.UNARY,
          CreateSegmentRequest.getDefaultInstance(),
          CreateSegmentResponse.getDefaultInstance());
  public static final MethodDescriptor<FreeSegmentsRequest, FreeSegmentsResponse> FREE_SEGMENTS =
      method(
          "FreeSegments",
          MethodType.UNARY,
          FreeSegmentsRequest.getDefaultInstance(),
          FreeSegmentsResponse.getDefaultInstance());

  /** gRPC's standard health service, whose messages these two match on the wire. */
  private static final MethodDescriptor<Empty, Int32Value> HEALTH =
      method("Check", MethodType.UNARY, Empty.getDefaultInstance(), Int32Value.getDefaultInstance())
          .toBuilder()
          .setFullMethodName("grpc.health.v1.Health/Check")
          .build();

  private static final int SERVING = 1;
  private static final Duration ENDING = Duration.ofSeconds(2);

  // A server that is stopped, or whose host has vanished, closes nothing. So any link that has been
  // quiet for the first time is pinged, and is lost if nothing at all comes within the second.
  private static final Duration QUIET = Duration.ofSeconds(30);
  private static final Duration PING_ANSWER = Duration.ofSeconds(30);

  public final String target;
  private final Credentials credentials;
  private volatile String token;

  /** Whether an answer has named its web server, as those of gRPC itself do not. */
  public volatile boolean hasSeenAProxy;

  /**
   * The TCP port of our end of the connection, once the server has answered; 0 on a Unix socket.
   */
  public volatile int localPort;

  /** Completes when the Attach stream ends, and with it all that the server kept for us. */
  public final CompletableFuture<Void> detached = new CompletableFuture<>();

  private final AtomicReference<Long> lostAt = new AtomicReference<>();
  private final AtomicBoolean isClosed = new AtomicBoolean();
  public final CompletableFuture<Void> ended = new CompletableFuture<>();

  /**
   * No group, and no listener for its end: Netty runs those on a global thread, which is no daemon
   * and would keep the JVM alive for another second.
   */
  private final IoEventLoop loop;

  private final ManagedChannel channel;

  /** Only with {@code useEpoll} can its thread listen to a descriptor from the server. */
  public Transport(Endpoint endpoint, Credentials credentials, boolean useEpoll) {
    target = endpoint.target();
    Platform.Address address = Channels.addressOf(target);
    boolean hasSecret = address != null && !address.secret().isEmpty();
    this.credentials = hasSecret ? Credentials.NONE : credentials;
    token = hasSecret ? address.secret() : credentials.token();
    NettyChannelBuilder builder;
    try {
      builder = Channels.to(endpoint, address, credentials, useEpoll);
    } finally {
      Traceless.wipe();
    }
    loop =
        new SingleThreadIoEventLoop(
            null,
            Threads.factory("transport"),
            useEpoll ? EpollIoHandler.newFactory() : NioIoHandler.newFactory());
    channel =
        builder
            .eventLoopGroup(loop)
            .keepAliveTime(QUIET.toSeconds(), TimeUnit.SECONDS)
            .keepAliveTimeout(PING_ANSWER.toSeconds(), TimeUnit.SECONDS)
            .flowControlWindow(4 << 20)
            .maxInboundMessageSize(Integer.MAX_VALUE)
            .disableRetry()
            .directExecutor()
            .offloadExecutor(Threads.BLOCKING)
            .build();
  }

  public Metadata headers() {
    Metadata headers = new Metadata();
    String now = credentials.tokenAfter(token);
    token = now;
    if (!now.isEmpty()) {
      headers.put(
          Metadata.Key.of("authorization", Metadata.ASCII_STRING_MARSHALLER), "Bearer " + now);
    }
    return headers;
  }

  public IoEventLoop thread() {
    return loop;
  }

  public <Q, A> ClientCall<Q, A> newCall(MethodDescriptor<Q, A> method) {
    // Our streams outlive whatever gRPC call the application may be serving on this thread.
    Context previous = Context.ROOT.attach();
    try {
      return new Traceless<>(channel.newCall(method, CallOptions.DEFAULT));
    } finally {
      Context.ROOT.detach(previous);
    }
  }

  /**
   * The first answer, or a failure within the timeout whatever becomes of gRPC. A stream stays open
   * after the answer, until the channel is closed. The timeout may be null.
   */
  public <Q, A> CompletableFuture<A> ask(
      MethodDescriptor<Q, A> method, Q request, Duration timeout) {
    CompletableFuture<A> answer = new CompletableFuture<>();
    ClientCall<Q, A> call = newCall(method);
    call.start(
        new ClientCall.Listener<A>() {
          @Override
          public void onHeaders(Metadata headers) {
            if (headers.keys().contains("server")) {
              hasSeenAProxy = true;
            }
            if (method == ATTACH
                && call.getAttributes().get(Grpc.TRANSPORT_ATTR_LOCAL_ADDR)
                    instanceof InetSocketAddress local) {
              localPort = local.getPort();
            }
          }

          @Override
          public void onMessage(A message) {
            answer.complete(message);
            call.request(1);
          }

          @Override
          public void onClose(Status status, Metadata trailers) {
            onClosed(status);
            answer.completeExceptionally(
                status.getCode() == Status.Code.UNAUTHENTICATED
                    ? new UnauthenticatedException(
                        target + ": " + status.getDescription(), Errors.NOT_STARTED)
                    : Errors.unavailable(explain(status), status.getCause()));
            if (method == ATTACH) {
              detached.complete(null);
            }
          }
        },
        headers());
    call.request(2);
    call.sendMessage(request);
    call.halfClose();
    if (timeout == null) {
      return answer;
    }
    Threads.unless(
        answer,
        timeout,
        () -> {
          Status late = Status.CANCELLED.withDescription("no answer within " + timeout);
          if (answer.completeExceptionally(Errors.unavailable(explain(late), null))) {
            call.cancel(late.getDescription(), null);
          }
        });
    return answer;
  }

  /** Asks once whether the server is serving. One that declines to tell counts as serving. */
  public void checkHealth(Consumer<Boolean> onAnswer, Runnable onUnreachable) {
    ClientCall<Empty, Int32Value> call = newCall(HEALTH);
    call.start(
        new ClientCall.Listener<>() {
          private boolean isServing = true;

          @Override
          public void onMessage(Int32Value status) {
            isServing = status.getValue() == SERVING;
          }

          @Override
          public void onClose(Status status, Metadata trailers) {
            if (isLoss(status)) {
              onUnreachable.run();
            } else {
              onAnswer.accept(isServing);
            }
          }
        },
        new Metadata());
    call.request(2);
    call.sendMessage(Empty.getDefaultInstance());
    call.halfClose();
  }

  /** The {@code nanoTime} at which the connection was lost, or null. */
  public Long lostAt() {
    return lostAt.get();
  }

  /** Streams hear of a lost connection in no fixed order, so whichever is first tells. */
  public void onClosed(Status status) {
    if (isLoss(status)) {
      lostAt.compareAndSet(null, System.nanoTime());
    }
  }

  private static boolean isLoss(Status status) {
    return status.getCode() == Status.Code.UNAVAILABLE || status.getCause() instanceof IOException;
  }

  public String explain(Status status) {
    if (status.getCode() == Status.Code.UNIMPLEMENTED) {
      return "the server at "
          + target
          + " does not speak version "
          + PROTOCOL_VERSION
          + " of Executioner's protocol";
    }
    Object reason =
        status.getCause() != null ? status.getCause().getMessage() : status.getDescription();
    if (status.getCause() instanceof NotSslRecordException) {
      reason = "it does not speak TLS";
    } else if (status.getCause() instanceof FileNotFoundException) {
      reason = "there is no such socket";
    } else if (status.getCause() instanceof UnknownHostException) {
      reason = "the host is not known: " + reason;
    } else if (String.valueOf(status.getDescription()).startsWith("Keepalive failed")) {
      reason =
          "it has not answered a ping for %d s; check that it is not stopped or cut off"
              .formatted(PING_ANSWER.toSeconds());
    } else if (hasSeenAProxy) {
      reason += "; see the proxy's log, and in nginx set client_max_body_size to 0";
    } else if (Channels.socketPath(target) == null
        && !(status.getCause() instanceof ConnectException)) {
      reason += "; if the server is up, check that both sides agree on TLS and its certificates";
    }
    return "no connection to a server at " + target + " (" + status.getCode() + ": " + reason + ")";
  }

  /** {@code last} runs on the transport thread. */
  public void close(Runnable last) {
    onClosed(Status.UNAVAILABLE);
    if (isClosed.getAndSet(true)) {
      return;
    }
    channel.shutdownNow();
    loop.execute(last);
    Traceless.wipe();
    Threads.BLOCKING.execute(
        () -> {
          try {
            channel.awaitTermination(10, TimeUnit.SECONDS);
          } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
          }
          var unused = loop.shutdownGracefully(0, 1, TimeUnit.SECONDS).awaitUninterruptibly();
          ended.complete(null);
        });
  }

  /** Ending loads classes, which it cannot do once the application has closed its class loader. */
  public void awaitEnd() {
    Threads.await(ended, ENDING);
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
