package dev.executioner.internal.launch;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.executioner.internal.Errors;
import dev.executioner.internal.proto.Service.AttachRequest;
import dev.executioner.internal.rpc.Connection;
import dev.executioner.internal.rpc.Connections;
import dev.executioner.internal.rpc.WarmUp;
import java.util.List;
import java.util.function.Consumer;

/** The embedded server of one client. Each connection gets a new process, in place of the last. */
public final class OwnServer implements Connections.Server {
  private final ServerOptions serverOptions;
  private final Connection.Options options;
  private final String python;
  private final List<String> flags;

  @GuardedBy("this")
  private EmbeddedServer running;

  @GuardedBy("this")
  private boolean isClosed;

  /** Makes the environment, unless one is named or cached. */
  public OwnServer(
      ServerOptions serverOptions, Connection.Options options, Consumer<String> progress) {
    this.serverOptions = serverOptions;
    this.options = options;
    flags = serverOptions.flags();
    python =
        serverOptions.python != null
            ? Pythons.named(serverOptions.python)
            : ManagedEnvironment.python(serverOptions, progress);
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
      started = running = new EmbeddedServer(python, flags, serverOptions);
    }
    WarmUp.run(options);
    return started.target(options.startTimeout());
  }

  @Override
  public AttachRequest needs() {
    return serverOptions.python != null
        ? serverOptions.toCheck()
        : AttachRequest.getDefaultInstance();
  }

  @Override
  public synchronized void close() {
    isClosed = true;
    if (running != null) {
      running.close();
    }
  }
}
