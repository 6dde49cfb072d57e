package dev.executioner.internal.rpc;

import dev.executioner.internal.Threads;
import io.grpc.EquivalentAddressGroup;
import io.grpc.NameResolver;
import io.grpc.NameResolverProvider;
import io.grpc.NameResolverRegistry;
import io.grpc.Status;
import io.grpc.StatusOr;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.UnknownHostException;
import java.util.List;
import java.util.stream.Stream;

/**
 * Finds a host's addresses for gRPC, whose own resolver refuses names such as {@code my_host}. It
 * looks once, since each connection has a channel of its own.
 */
final class Hosts extends NameResolverProvider {
  private static final String SCHEME = "executioner";

  static {
    NameResolverRegistry.getDefaultRegistry().register(new Hosts());
  }

  private Hosts() {}

  /** The target by which gRPC comes here. */
  static String target(String hostAndPort) {
    return SCHEME + ":///" + hostAndPort.replace("[", "%5B").replace("]", "%5D");
  }

  @Override
  public NameResolver newNameResolver(URI target, NameResolver.Args args) {
    String hostAndPort = target.getPath().substring(1);
    return new NameResolver() {
      @Override
      public String getServiceAuthority() {
        return hostAndPort;
      }

      @Override
      public void start(Listener2 listener) {
        Threads.BLOCKING.execute(
            () -> {
              var result =
                  ResolutionResult.newBuilder().setAddressesOrError(lookUp(hostAndPort)).build();
              args.getSynchronizationContext().execute(() -> listener.onResult2(result));
            });
      }

      @Override
      public void shutdown() {}
    };
  }

  private static StatusOr<List<EquivalentAddressGroup>> lookUp(String hostAndPort) {
    int colon = hostAndPort.lastIndexOf(':');
    int port = Integer.parseInt(hostAndPort.substring(colon + 1));
    try {
      return StatusOr.fromValue(
          Stream.of(InetAddress.getAllByName(hostAndPort.substring(0, colon)))
              .map(each -> new EquivalentAddressGroup(new InetSocketAddress(each, port)))
              .toList());
    } catch (UnknownHostException e) {
      return StatusOr.fromStatus(Status.UNAVAILABLE.withCause(e));
    }
  }

  @Override
  public String getDefaultScheme() {
    return SCHEME;
  }

  @Override
  protected boolean isAvailable() {
    return true;
  }

  @Override
  protected int priority() {
    return 0;
  }
}
