package dev.executioner.internal.api;

import dev.executioner.Executioner;
import dev.executioner.Pool;
import dev.executioner.PoolSpec;
import dev.executioner.Result;
import dev.executioner.Session;
import dev.executioner.Snippet;
import dev.executioner.Value;
import dev.executioner.array.DType;
import dev.executioner.array.SharedArray;
import dev.executioner.internal.launch.EmbeddedServer;
import dev.executioner.internal.launch.ServerOptions;
import dev.executioner.internal.memory.Shared;
import dev.executioner.internal.rpc.Connection;
import dev.executioner.internal.rpc.Pending;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;

/** The one implementation of {@link Executioner}, for an embedded server and for any other. */
public final class Client implements Executioner {
  final Connection connection;
  final Set<Host> hosts = ConcurrentHashMap.newKeySet();
  private final Runnable stopServer;
  private final AtomicBoolean isClosed = new AtomicBoolean();

  private Client(Connection connection, Runnable stopServer) {
    this.connection = connection;
    this.stopServer = stopServer;
  }

  public static Executioner start(ServerOptions serverOptions, Connection.Options options) {
    EmbeddedServer server = new EmbeddedServer(serverOptions);
    try {
      Connection.warmUp(options);
      return new Client(new Connection(server.target(options.timeout()), options), server::close);
    } catch (RuntimeException | Error e) {
      server.close();
      throw e;
    }
  }

  public static Executioner connect(String target, Connection.Options options) {
    return new Client(new Connection(target, options), () -> {});
  }

  @Override
  public Result run(Snippet snippet) {
    return Scripts.result(Run.start(this, snippet, Scripts.Mode.RUN, true).await().orThrow());
  }

  @Override
  public CompletableFuture<Result> runAsync(Snippet snippet) {
    return Pending.future(() -> Run.start(this, snippet, Scripts.Mode.RUN, false), Scripts::result);
  }

  @Override
  public Value eval(Snippet snippet) {
    return Run.start(this, snippet, Scripts.Mode.EVALUATE, true).await().orThrow().value();
  }

  @Override
  public void check(Snippet snippet) {
    Run.start(this, snippet, Scripts.Mode.CHECK, true).await().orThrow();
  }

  @Override
  public SharedArray allocate(DType dtype, long... shape) {
    checkOpen();
    return Shared.allocate(connection.pool(), dtype, shape);
  }

  @Override
  public Session openSession() {
    checkOpen();
    return RemoteSession.open(this);
  }

  @Override
  public Pool openPool(Snippet setup, PoolSpec spec) {
    checkOpen();
    return RemotePool.open(this, setup, spec);
  }

  @Override
  public boolean sharesMemory() {
    return connection.pool() != null;
  }

  @Override
  public void close() {
    if (isClosed.compareAndSet(false, true)) {
      var ended = hosts.stream().map(Host::beginClosing).toArray(CompletableFuture<?>[]::new);
      connection.awaitEnd(CompletableFuture.allOf(ended));
      connection.close();
      stopServer.run();
    }
  }

  void checkOpen() {
    if (isClosed.get()) {
      throw new IllegalStateException("this client is closed");
    }
  }

  /** Closes the host with this client, even if that has just begun. */
  void adopt(Host host) {
    hosts.add(host);
    if (isClosed.get()) {
      var unused = host.beginClosing();
    }
  }
}
