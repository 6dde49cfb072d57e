package dev.executioner.internal.api;

import dev.executioner.error.Execution;
import dev.executioner.internal.proto.Failures.Failure;
import dev.executioner.internal.rpc.Pending;
import dev.executioner.internal.rpc.Reply;
import java.util.concurrent.CompletableFuture;

/** The wait until a session or a pool is ready. The first word, good or bad, counts. */
final class Opening implements Pending {
  private final Host host;
  private final CompletableFuture<Reply> reply = new CompletableFuture<>();

  Opening(Host host) {
    this.host = host;
  }

  void succeed() {
    reply.complete(Reply.of(null));
  }

  /** False if it comes too late to fail the opening. */
  boolean fail(Reply failure) {
    return reply.complete(failure);
  }

  void awaitOrClose() {
    Reply outcome = await();
    if (outcome.failure() != null) {
      closeAfter(outcome);
      outcome.orThrow();
    }
  }

  /** A caller that has given up does not wait until Python has stopped. */
  void closeAfter(Reply failed) {
    Failure.Kind kind = failed.failure().getKind();
    if (kind == Failure.Kind.KIND_DEADLINE_EXCEEDED || kind == Failure.Kind.KIND_CANCELLED) {
      var unused = host.beginClosing();
    } else {
      host.close();
    }
  }

  @Override
  public CompletableFuture<Reply> reply() {
    return reply;
  }

  @Override
  public void stop(Stop why) {
    fail(Reply.failed(why.failure(Execution.UNKNOWN), null));
  }
}
