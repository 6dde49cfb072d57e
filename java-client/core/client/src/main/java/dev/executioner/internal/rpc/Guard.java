package dev.executioner.internal.rpc;

import dev.executioner.internal.Threads;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.ReentrantLock;

/**
 * The one lock of a run, session or pool. It guards the queue, the calls and their interpreters.
 * Whoever must be told of a change is told {@link #afterwards}, so no other code runs under it.
 */
final class Guard implements AutoCloseable {
  /** It is held for well under a microsecond, and going to sleep costs many. */
  private static final int TRIES = 100;

  private final ReentrantLock lock = new ReentrantLock();
  private List<Runnable> tasks;

  /** For a {@code try} statement. */
  Guard enter() {
    for (int tries = 0; tries < TRIES; tries++) {
      if (lock.tryLock()) {
        return this;
      }
      Thread.onSpinWait();
    }
    lock.lock();
    return this;
  }

  /**
   * Runs a task that does not block, on this thread, once it has released the lock. Whatever a task
   * throws is logged, and the others still run.
   */
  void afterwards(Runnable task) {
    tasks = tasks == null ? new ArrayList<>() : tasks;
    tasks.add(task);
  }

  @Override
  public void close() {
    List<Runnable> due = lock.getHoldCount() == 1 ? tasks : null;
    tasks = due == null ? tasks : null;
    lock.unlock();
    for (int index = 0; due != null && index < due.size(); index++) {
      Threads.runLogged(due.get(index));
    }
  }
}
