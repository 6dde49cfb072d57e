package dev.executioner.internal.api;

import dev.executioner.error.Execution;
import dev.executioner.internal.Threads;
import dev.executioner.internal.call.Reply;
import dev.executioner.internal.rpc.Placement;
import java.lang.System.Logger.Level;

/** One member of a pool, from before it has a server until it has ended. */
final class PoolMember {
  enum State {
    STARTING,
    /** It waits for the other members of its version. */
    SET_UP,
    READY,
    LEAVING
  }

  final PoolVersion version;
  final int index;
  final int failuresBefore;
  final Placement placement;
  State state = State.STARTING;
  long readyAt;
  volatile boolean hasServer;
  volatile boolean hasSetupCall;
  boolean wasMoved;

  /** The pool has grown by it, so it takes no other's place. */
  boolean isAddition;

  /** The pool has shrunk by it. If its index gets another member, the pool has grown again. */
  boolean isSurplus;

  /** What it is a fork of, or null. */
  PoolOrigin origin;

  PoolMember(PoolVersion version, int index, int failuresBefore, Placement placement) {
    this.placement = placement;
    this.version = version;
    this.index = index;
    this.failuresBefore = failuresBefore;
  }

  /** Runs a step of its start. If that throws, no later step would answer the caller. */
  void orFailOpening(Runnable step) {
    try {
      step.run();
    } catch (Throwable e) {
      if (!version.opening.fail(Reply.thrown(e, Execution.UNKNOWN))) {
        Threads.LOG.log(Level.ERROR, "member " + index + " of a pool could not start", e);
      }
    }
  }
}
