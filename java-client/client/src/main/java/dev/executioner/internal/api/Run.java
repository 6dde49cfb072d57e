package dev.executioner.internal.api;

import dev.executioner.Snippet;
import dev.executioner.internal.Threads;
import dev.executioner.internal.proto.Service.Open;
import dev.executioner.internal.rpc.Call;
import dev.executioner.internal.rpc.Interpreter;
import dev.executioner.internal.rpc.Reply;
import java.util.List;

/** An interpreter for one call. */
final class Run extends Host {
  private final Interpreter interpreter;

  private Run(Client client, Snippet snippet) {
    super(client, "client");
    interpreter =
        new Interpreter(
            connection,
            Open.newBuilder().putAllEnvironment(Scripts.environment(snippet.environment())),
            this);
  }

  static Call start(Client client, Snippet snippet, Scripts.Mode mode, boolean isWaitedFor) {
    client.checkOpen();
    Run run = new Run(client, snippet);
    Call call =
        run.queue().submit(Scripts.call(client.connection, snippet, mode, true, isWaitedFor));
    if (!call.reply().isDone()) {
      run.interpreter.open();
      client.adopt(run);
      // Gives up the place in the server's queue, if the call was stopped before it had a worker.
      Threads.then(call.reply(), () -> run.interpreter.close("the run is over"));
      Threads.then(run.interpreter.ended(), run::forget);
    }
    return call;
  }

  @Override
  int size() {
    return 1;
  }

  @Override
  List<Interpreter> stopAndList() {
    return List.of(interpreter);
  }

  @Override
  public void onOpened(Interpreter opened) {
    queue().offer(opened);
  }

  @Override
  public void onIdle(Interpreter idle, long memory) {}

  @Override
  public void onEnded(Interpreter ended, Reply cause) {
    queue().refuse(cause != null ? cause.notStarted() : ended.loss(), true);
  }
}
