package dev.executioner.internal.rpc;

import dev.executioner.error.Execution;
import dev.executioner.internal.Errors;
import dev.executioner.internal.Threads;
import dev.executioner.internal.memory.Tenant;
import dev.executioner.internal.proto.Failures.Failure;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.Future;
import java.util.function.Predicate;

/**
 * Hands calls, in order, to the interpreters of one run, session or pool as they become free.
 *
 * <p>Calls wait here and not in the server, so one that is stopped while it waits is known not to
 * have started, and no call is ever stuck behind another's arrays.
 */
public final class CallQueue {
  public final Tenant tenant = new Tenant();
  private final ArrayDeque<Call> waiting = new ArrayDeque<>();
  private final ArrayDeque<Interpreter> idle = new ArrayDeque<>();
  private Reply refusal;
  private Future<?> expiry;

  public Call submit(Call call) {
    call.enter(this);
    Interpreter home = call.outgoing.home();
    if (home != null && home.queue != this) {
      String message =
          "this call has an object of another session; fetch its value() and pass that";
      call.settle(
          Reply.failed(
              Errors.failure(Failure.Kind.KIND_INVALID_REQUEST, message, Execution.NOT_STARTED),
              null));
      return call;
    }
    // The interpreter that waits for a callback cannot take a call in its turn, so it takes it at
    // once.
    for (CallbackScope scope = call.madeFrom; scope != null; scope = scope.outer) {
      Interpreter waiter = scope.interpreter;
      if (waiter.queue == this && (home == null || home == waiter) && waiter.start(call, scope)) {
        return call;
      }
    }
    place(call, false);
    return call;
  }

  /** An interpreter has nothing to do. */
  public void offer(Interpreter interpreter) {
    Call next;
    do {
      synchronized (this) {
        next =
            take(
                waiting,
                call -> call.outgoing.home() == null || call.outgoing.home() == interpreter);
        if (next == null) {
          if (interpreter.loss() == null) {
            idle.push(
                interpreter); // The latest first: its caches are warm, and the others may sleep.
          }
          return;
        }
      }
    } while (!dispatch(next, interpreter) && interpreter.loss() == null);
  }

  /** Fails the calls that wait. With {@code forGood}, also all later ones. */
  public void refuse(Reply failure, boolean forGood) {
    List<Call> refused;
    synchronized (this) {
      refusal = forGood && refusal == null ? failure : refusal;
      if (forGood && expiry != null) {
        expiry.cancel(false);
      }
      refused = List.copyOf(waiting);
      waiting.clear();
    }
    refused.forEach(call -> call.settle(failure));
  }

  /** Takes a free interpreter out of service. False if it is not free. */
  public synchronized boolean claim(Interpreter interpreter) {
    return idle.remove(interpreter);
  }

  /** An interpreter has ended, and the calls that need its objects fail with it. */
  void onLost(Interpreter interpreter) {
    List<Call> orphans;
    synchronized (this) {
      idle.remove(interpreter);
      orphans = waiting.stream().filter(call -> call.outgoing.home() == interpreter).toList();
      waiting.removeIf(call -> call.outgoing.home() == interpreter);
    }
    orphans.forEach(call -> call.settle(interpreter.loss()));
  }

  synchronized void withdraw(Call call) {
    waiting.remove(call);
  }

  /** With {@code again}, at the head of the queue: the call has had its turn, but never started. */
  void place(Call call, boolean again) {
    Interpreter home = call.outgoing.home();
    Interpreter free = null;
    Reply failure;
    synchronized (this) {
      failure = home != null && home.loss() != null ? home.loss() : refusal;
      if (failure == null && call.stopReason() == null) {
        free = take(idle, each -> home == null || each == home);
        if (free == null && again) {
          waiting.addFirst(call);
          time(call);
        } else if (free == null) {
          failure = enqueue(call);
        }
      }
    }
    if (failure != null) {
      call.settle(failure);
    } else if (free != null && !dispatch(call, free)) {
      offer(free);
    }
  }

  /** Null, or why the call cannot wait. */
  private Reply enqueue(Call call) {
    int limit = call.outgoing.connection.welcome.getCallQueueLimit();
    if (waiting.size() >= limit) {
      return overloaded(
          limit + " calls are waiting, which is the limit; raise it with --call-queue-limit");
    }
    waiting.addLast(call);
    time(call);
    return null;
  }

  private void time(Call call) {
    call.queuedAt = System.nanoTime();
    if (expiry == null) {
      expiry = Threads.later(timeout(call), this::expire);
    }
  }

  /** One timer serves all calls, since they wait in order. */
  private void expire() {
    List<Call> late = new ArrayList<>();
    synchronized (this) {
      expiry = null;
      while (expiry == null && !waiting.isEmpty()) {
        Call first = waiting.getFirst();
        Duration left = timeout(first).minusNanos(System.nanoTime() - first.queuedAt);
        if (left.isNegative()) {
          late.add(waiting.removeFirst());
        } else {
          expiry = Threads.later(left, this::expire);
        }
      }
    }
    for (Call call : late) {
      call.settle(
          overloaded(
              "the call waited "
                  + timeout(call).toMillis() / 1000.0
                  + " s for its turn, which is the limit; raise it with --queue-timeout"));
    }
  }

  private static Duration timeout(Call call) {
    return Duration.ofMillis(
        (long) (call.outgoing.connection.welcome.getQueueTimeoutSeconds() * 1000));
  }

  private static Reply overloaded(String message) {
    return Reply.failed(
        Errors.failure(Failure.Kind.KIND_OVERLOADED, message, Execution.NOT_STARTED), null);
  }

  /** False if the call had been stopped, or the interpreter has ended. */
  private boolean dispatch(Call call, Interpreter interpreter) {
    if (interpreter.start(call, null)) {
      return true;
    }
    place(call, true);
    return false;
  }

  private static <T> T take(ArrayDeque<T> from, Predicate<T> fits) {
    for (Iterator<T> each = from.iterator(); each.hasNext(); ) {
      T candidate = each.next();
      if (fits.test(candidate)) {
        each.remove();
        return candidate;
      }
    }
    return null;
  }
}
