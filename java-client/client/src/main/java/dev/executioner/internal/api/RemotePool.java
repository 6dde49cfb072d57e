package dev.executioner.internal.api;

import dev.executioner.Pool;
import dev.executioner.PoolSpec;
import dev.executioner.Snippet;
import dev.executioner.error.Execution;
import dev.executioner.internal.Errors;
import dev.executioner.internal.Threads;
import dev.executioner.internal.proto.Failures.Failure;
import dev.executioner.internal.proto.Service.Open;
import dev.executioner.internal.rpc.Call;
import dev.executioner.internal.rpc.Connection;
import dev.executioner.internal.rpc.Interpreter;
import dev.executioner.internal.rpc.Pending;
import dev.executioner.internal.rpc.Reply;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * The one implementation of {@link Pool}. Each index has one member at a time, from start to end.
 */
final class RemotePool extends Host implements Pool {
  private static final Duration FIRST_PAUSE = Duration.ofMillis(100);
  private static final Duration LONGEST_PAUSE = Duration.ofSeconds(10);

  private static final Duration SERVER_PAUSE = Duration.ofMillis(500);

  private enum State {
    STARTING,
    READY,
    LEAVING
  }

  private static final class Member {
    final int index;
    final int failuresBefore;
    State state = State.STARTING;
    long readyAt;
    boolean hasSetupCall;

    Member(int index, int failuresBefore) {
      this.index = index;
      this.failuresBefore = failuresBefore;
    }
  }

  private final Snippet setup;
  private final PoolSpec spec;
  private final List<Open> requests = new ArrayList<>();
  private final Map<Interpreter, Member> members = new HashMap<>();
  private final Opening opening = new Opening(this);

  private RemotePool(Client client, Snippet setup, PoolSpec spec) {
    super(client, "pool");
    this.setup = setup;
    this.spec = spec;
    for (int index = 0; index < spec.size(); index++) {
      requests.add(
          Scripts.opening(setup, spec.environment(index))
              .setSession(true)
              .setPoolSize(spec.size())
              .setPoolIndex(index)
              .setReportMemory(spec.recycleAboveMemory() != Long.MAX_VALUE)
              .build());
    }
  }

  static Pool open(Client client, Snippet setup, PoolSpec spec) {
    RemotePool pool = new RemotePool(client, setup, spec);
    client.adopt(pool);
    for (int index = 0; index < spec.size(); index++) {
      pool.startMember(index, 0);
    }
    pool.opening.awaitOrClose();
    return pool;
  }

  @Override
  public int size() {
    return spec.size();
  }

  @Override
  int concurrency() {
    return setup.concurrency();
  }

  @Override
  public synchronized int ready() {
    return (int) members.values().stream().filter(RemotePool::isServing).count();
  }

  @Override
  synchronized List<Interpreter> stopAndList() {
    opening.stop(Pending.Stop.cancel("the pool was closed"));
    members.values().forEach(member -> member.state = State.LEAVING);
    return List.copyOf(members.keySet());
  }

  private static boolean isServing(Member member) {
    return member.state == State.READY;
  }

  private void startMember(int index, int failuresBefore) {
    Member member = new Member(index, failuresBefore);
    if (!isClosed()) {
      connections.whenConnected(
          connection -> openOn(connection, member),
          failure -> {
            if (!opening.fail(failure) && ready() == 0) {
              queue().refuse(failure, false);
            }
            Threads.later(SERVER_PAUSE, () -> startMember(index, failuresBefore));
          });
    }
  }

  private synchronized void openOn(Connection connection, Member member) {
    if (!isClosed()) {
      Interpreter interpreter =
          new Interpreter(connection, requests.get(member.index).toBuilder(), this);
      members.put(interpreter, member);
      interpreter.open();
    }
  }

  @Override
  public void onOpened(Interpreter interpreter) {
    Member member;
    synchronized (this) {
      member = members.get(interpreter);
      if (member == null) {
        return;
      }
      member.hasSetupCall = true;
    }
    Threads.BLOCKING.execute(() -> setUp(interpreter, member));
  }

  private void setUp(Interpreter interpreter, Member member) {
    Reply reply;
    try {
      Call call = Scripts.call(this, setup, Scripts.Mode.SETUP, true, true);
      reply = interpreter.run(call).await();
    } catch (RuntimeException e) {
      reply = Reply.failed(Errors.failure(e, Execution.NOT_STARTED), null);
    }
    reply.discard();
    if (reply.failure() != null) {
      if (!isCutOff(interpreter)) {
        onSetupFailed(member, reply);
      }
      interpreter.close("its setup failed");
      return;
    }
    synchronized (this) {
      if (member.state != State.STARTING) {
        return;
      }
      member.state = State.READY;
      member.readyAt = System.nanoTime();
    }
    interpreter.serve(spec.recycleAfterCalls(), spec.recycleAboveMemory());
    if (ready() == spec.size()) {
      opening.succeed();
    }
  }

  private void onSetupFailed(Member member, Reply failure) {
    if (opening.fail(failure) || isClosed()) {
      return;
    }
    Throwable cause = failure.exception(-1);
    Threads.LOG.log(
        Level.WARNING, "member " + member.index + " of a pool could not be rebuilt", cause);
    if (ready() == 0) {
      String message =
          "no member of the pool is left, and the setup of a new one failed: " + cause.getMessage();
      queue()
          .refuse(
              Reply.failed(
                  Errors.failure(Failure.Kind.KIND_UNAVAILABLE, message, Execution.NOT_STARTED),
                  cause),
              false);
    }
  }

  /**
   * The new member starts once the old one has ended, and so has given back its GPU or its lock.
   */
  @Override
  public void onSpent(Interpreter interpreter) {
    synchronized (this) {
      members.computeIfPresent(
          interpreter,
          (unused, member) -> {
            member.state = State.LEAVING;
            return member;
          });
    }
    interpreter.close("its member of the pool was recycled");
  }

  @Override
  public void onEnded(Interpreter interpreter, Reply cause) {
    Member member;
    boolean hadWorked;
    synchronized (this) {
      member = members.remove(interpreter);
      // One that dies right after its setup, each time, must not be rebuilt in a tight loop either.
      boolean hasLived =
          isServing(member) && System.nanoTime() - member.readyAt > LONGEST_PAUSE.toNanos();
      hadWorked = hasLived || interpreter.hasServed();
      member.state = State.LEAVING;
    }
    if (!member.hasSetupCall && !isCutOff(interpreter)) {
      onSetupFailed(member, cause != null ? cause.notStarted() : interpreter.loss());
    }
    int failures = hadWorked ? 0 : member.failuresBefore + 1;
    Duration pause =
        failures == 0 ? Duration.ZERO : FIRST_PAUSE.multipliedBy(1L << Math.min(failures - 1, 16));
    Threads.later(
        Collections.min(List.of(pause, LONGEST_PAUSE)), () -> startMember(member.index, failures));
  }

  /** A rebuild that lost its server has not failed, and waits for the next one. */
  private boolean isCutOff(Interpreter interpreter) {
    return interpreter.connection.isLost() && opening.reply().isDone();
  }
}
