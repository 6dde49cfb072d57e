package dev.executioner.internal.rpc;

import dev.executioner.error.CancelledException;
import dev.executioner.error.Execution;
import dev.executioner.error.UnavailableException;
import dev.executioner.internal.Errors;
import dev.executioner.internal.Threads;
import dev.executioner.internal.proto.Failures.Failure;
import dev.executioner.internal.proto.Service.AttachRequest;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import javax.net.ssl.SSLException;

/**
 * A client's connection, and after its loss the next one, which is made when something needs it.
 */
public final class Connections {
  private static final Duration FIRST_PAUSE = Duration.ofMillis(20);
  private static final Duration LONGEST_PAUSE = Duration.ofMillis(500);

  /** Where connections lead. */
  public interface Server {
    /** Blocks until a server is there, or throws. */
    String target();

    /** The requirements that it must meet, and the code that it is sent. */
    AttachRequest needs();

    /** Whether {@link #target} starts it. If that fails, waiting would not help. */
    default boolean isOurs() {
      return false;
    }

    /** Ends the server, if it is ours, and starts no other. */
    default void close() {}
  }

  private final Server server;
  private final Connection.Options options;
  private volatile Connection latest;
  private CompletableFuture<Connection> next;
  private boolean isClosed;

  public Connections(Server server, Connection.Options options) {
    this.server = server;
    this.options = options;
    try {
      latest =
          server.isOurs()
              ? new Connection(server.target(), server.needs(), options)
              : connect(System.nanoTime(), () -> Thread.currentThread().isInterrupted());
    } catch (RuntimeException | Error e) {
      server.close();
      throw e;
    }
  }

  /** It may have been lost. */
  public Connection latest() {
    return latest;
  }

  /** Runs one of two tasks that do not block: at once, unless the connection has been lost. */
  public void whenConnected(Consumer<Connection> onConnected, Consumer<Reply> onFailed) {
    CompletableFuture<Connection> connected = connected();
    Threads.then(
        connected,
        () -> {
          Throwable error = connected.handle((unused, thrown) -> thrown).join();
          if (error == null) {
            onConnected.accept(connected.join());
          } else {
            onFailed.accept(
                Reply.failed(
                    Errors.failure(
                        Failure.Kind.KIND_UNAVAILABLE, error.getMessage(), Execution.NOT_STARTED),
                    error.getCause()));
          }
        });
  }

  public Connection await() {
    try {
      return connected().get();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new CancelledException("interrupted while waiting for the server", Errors.NOT_STARTED);
    } catch (ExecutionException e) {
      throw Errors.unavailable(e.getCause().getMessage(), e.getCause().getCause());
    }
  }

  public void close() {
    CompletableFuture<Connection> awaited;
    synchronized (this) {
      isClosed = true;
      awaited = next;
    }
    if (awaited != null) {
      awaited.completeExceptionally(Errors.unavailable("the client was closed", null));
    }
    latest.close();
    server.close();
    latest.transport.awaitEnd();
  }

  private synchronized CompletableFuture<Connection> connected() {
    if (!latest.isLost() || isClosed) {
      return CompletableFuture.completedFuture(latest);
    } else if (next == null || next.isDone()) {
      CompletableFuture<Connection> awaited = new CompletableFuture<>();
      next = awaited;
      Threads.BLOCKING.execute(() -> reconnect(latest, awaited));
    }
    return next;
  }

  private void reconnect(Connection lost, CompletableFuture<Connection> awaited) {
    lost.retire();
    try {
      adopt(connect(lost.transport.lostAt(), awaited::isDone), awaited);
    } catch (RuntimeException | Error e) {
      awaited.completeExceptionally(
          Errors.unavailable("the server has gone, and is not back: " + e.getMessage(), e));
    }
  }

  /** Tries at least once, and goes on until the timeout has passed since that moment. */
  private Connection connect(long since, BooleanSupplier isUnwanted) {
    for (long pause = FIRST_PAUSE.toNanos();
        ;
        pause = Math.min(2 * pause, LONGEST_PAUSE.toNanos())) {
      try {
        return new Connection(server.target(), server.needs(), options);
      } catch (UnavailableException e) {
        long left = Threads.nanos(options.connectTimeout()) - (System.nanoTime() - since);
        if (left <= 0 || e.getCause() instanceof SSLException || isUnwanted.getAsBoolean()) {
          throw e;
        }
        LockSupport.parkNanos(Math.min(pause, left));
      }
    }
  }

  private void adopt(Connection connection, CompletableFuture<Connection> awaited) {
    synchronized (this) {
      if (isClosed) {
        connection.close();
        return;
      }
      latest = connection;
    }
    Threads.LOG.log(
        Level.WARNING, "the server had gone, and is back at {0}", connection.transport.target);
    awaited.complete(connection);
  }
}
