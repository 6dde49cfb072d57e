package dev.executioner.internal.launch;

import dev.executioner.internal.Errors;
import dev.executioner.internal.rpc.Connection;
import dev.executioner.internal.rpc.Connections;

/** The embedded server of one client. Each connection gets a new process, in place of the last. */
public final class OwnServer implements Connections.Server {
  private final ServerOptions serverOptions;
  private final Connection.Options options;
  private EmbeddedServer running;
  private boolean isClosed;

  public OwnServer(ServerOptions serverOptions, Connection.Options options) {
    this.serverOptions = serverOptions;
    this.options = options;
  }

  @Override
  public boolean isOurs() {
    return true;
  }

  @Override
  public String target() {
    EmbeddedServer started;
    synchronized (this) {
      if (isClosed) {
        throw Errors.unavailable("the client was closed", null);
      } else if (running != null) {
        running.close();
      }
      started = running = new EmbeddedServer(serverOptions);
    }
    Connection.warmUp(options);
    return started.target(options.startTimeout());
  }

  @Override
  public synchronized void close() {
    isClosed = true;
    if (running != null) {
      running.close();
    }
  }
}
