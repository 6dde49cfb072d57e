package dev.executioner.internal.launch;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import com.google.gson.JsonObject;
import dev.executioner.internal.Errors;
import dev.executioner.internal.Threads;
import dev.executioner.internal.proto.Service.AttachRequest;
import dev.executioner.internal.rpc.Connection;
import dev.executioner.internal.rpc.Connections;
import dev.executioner.internal.rpc.WarmUp;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** The embedded server of one client. Each connection gets a new process, in place of the last. */
public final class OwnServer implements Connections.Server {
  private final ServerOptions serverOptions;
  private final Connection.Options options;
  private final Launcher launcher;
  private final List<String> flags;
  private final CompletableFuture<?> warmUp;

  /** Null until a server has been ready. Later ones keep to it, whatever has been edited since. */
  private volatile String workersPython;

  @GuardedBy("this")
  private EmbeddedServer running;

  @GuardedBy("this")
  private boolean isClosed;

  public OwnServer(
      ServerOptions serverOptions, Connection.Options options, Consumer<String> progress) {
    this.serverOptions = serverOptions;
    this.options = options;
    warmUp = WarmUp.begin(options);
    flags = serverOptions.flags();
    launcher = new Launcher(serverOptions, progress);
  }

  @Override
  public boolean isOurs() {
    return true;
  }

  @Override
  public String target() {
    try {
      return launcher.withSomePython(this::installAndStartUnder);
    } finally {
      Threads.await(warmUp, options.startTimeout());
    }
  }

  private String installAndStartUnder(String python) throws IOException {
    try {
      return startUnder(python);
    } catch (Bootstrap.NotInstalled e) {
      workersPython = launcher.installUnder(python);
      return startUnder(python);
    }
  }

  private String startUnder(String python) throws IOException {
    JsonObject request = launcher.request();
    if (workersPython != null) {
      request.addProperty("python", workersPython);
    }
    EmbeddedServer started;
    synchronized (this) {
      if (isClosed) {
        throw Errors.unavailable("the client was closed", null);
      } else if (running != null) {
        running.close();
      }
      started = running = new EmbeddedServer(python, request, flags, serverOptions);
    }
    String target = started.target(options.startTimeout());
    workersPython = started.workersPython;
    launcher.noteFound(started.ownPython);
    return target;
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
