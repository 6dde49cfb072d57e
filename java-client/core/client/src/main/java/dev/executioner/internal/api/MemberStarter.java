package dev.executioner.internal.api;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.executioner.PoolSpec;
import dev.executioner.internal.Threads;
import dev.executioner.internal.call.Reply;
import dev.executioner.internal.call.Stop;
import dev.executioner.internal.proto.Failures.Failure;
import dev.executioner.internal.rpc.Connection;
import dev.executioner.internal.rpc.Placement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.BooleanSupplier;

/**
 * Gets a pool's member its interpreter: it finds a server, and forks the origin if there is one.
 */
final class MemberStarter {
  private static final Duration SERVER_PAUSE = Duration.ofMillis(500);
  private static final Duration FIRST_PAUSE = Duration.ofMillis(100);
  static final Duration LONGEST_PAUSE = Duration.ofSeconds(10);

  private final RemotePool pool;
  private final PoolSpec spec;

  /** The server of each member that waits for the setup that it is to be forked from. */
  @GuardedBy("pool")
  private final List<Connection> awaitingOrigin = new ArrayList<>();

  MemberStarter(RemotePool pool, PoolSpec spec) {
    this.pool = pool;
    this.spec = spec;
  }

  void start(PoolMember member) {
    if (pool.isWanted(member.version)) {
      limitWait(member.version, () -> member.hasServer);
      pool.connections.whenConnected(
          live -> member.orFailOpening(() -> openOn(live, member)),
          failure -> {
            if (!member.version.opening.fail(failure) && pool.ready() == 0) {
              pool.queue().refuse(failure, false);
            }
            Threads.later(SERVER_PAUSE, () -> start(member));
          });
    }
  }

  /** Starts the successor of a member that has ended. The pause doubles with each failure. */
  void restart(PoolMember member, int failures, Placement placement) {
    Duration pause =
        failures == 0 ? Duration.ZERO : FIRST_PAUSE.multipliedBy(1L << Math.min(failures - 1, 16));
    Threads.later(
        Collections.min(List.of(pause, LONGEST_PAUSE)),
        () -> {
          if (pool.isStillWanted(member, failures)) {
            var successor = new PoolMember(member.version, member.index, failures, placement);
            successor.isAddition = member.isSurplus;
            start(successor);
          }
        });
  }

  /**
   * The setup's timeout also limits each wait for a server or an interpreter, while a caller waits
   * for the pool to open or to reload. The setup's own call is timed from when it is made.
   */
  static void limitWait(PoolVersion version, BooleanSupplier isOver) {
    Duration timeout = version.setup.timeout().orElse(null);
    if (timeout == null) {
      return;
    }
    String message =
        "the pool got no interpreter from its server within the setup's timeout of %s s"
            .formatted(timeout.toMillis() / 1000.0);
    Threads.unless(
        version.opening.reply(),
        timeout,
        () -> {
          if (!isOver.getAsBoolean()) {
            version.opening.stop(new Stop(Failure.Kind.KIND_DEADLINE_EXCEEDED, message));
          }
        });
  }

  private void openOn(List<Connection> live, PoolMember member) {
    synchronized (pool) {
      member.hasServer = true;
      PoolVersion version = member.version;
      if (!pool.isWanted(version)) {
        return;
      }
      List<Connection> awaiting = List.copyOf(awaitingOrigin);
      Connection server =
          member.placement.choose(
              live, each -> pool.on(each, version).size() + Collections.frequency(awaiting, each));
      if (spec.setsUpOnce()) {
        awaitingOrigin.add(server);
        forkLater(version.origin(server), member);
      } else {
        pool.open(server, version.request(member.index), member);
      }
    }
  }

  private void forkLater(PoolOrigin origin, PoolMember member) {
    limitWait(member.version, () -> origin.hasOpened() || origin.setUp.isDone());
    var unused =
        origin.setUp.thenAcceptAsync(
            reply -> member.orFailOpening(() -> forkFrom(origin, reply, member)), Threads.BLOCKING);
  }

  private void forkFrom(PoolOrigin origin, Reply setUp, PoolMember member) {
    Connection server = origin.interpreter.connection;
    synchronized (pool) {
      if (setUp.failure() == null && pool.isWanted(member.version)) {
        PoolOrigin further = member.version.after(origin);
        if (further != null) {
          forkLater(further, member);
          return;
        }
        member.origin = origin;
        pool.open(server, member.version.requestForFork(member.index, origin), member);
      }
      awaitingOrigin.remove(server);
    }
    if (setUp.failure() == null) {
      return;
    }
    PoolOrigin atFault = origin.parent == null || origin.hasOpened() ? origin : origin.parent;
    boolean movesOn =
        member.version.stopsSharing(atFault, setUp) || member.placement.onRefused(server, setUp);
    if (!movesOn && !pool.isCutOff(origin.interpreter, member)) {
      pool.onSetupFailed(member, setUp);
    }
    restart(member, member.failuresBefore + (movesOn ? 0 : 1), member.placement);
  }
}
