package dev.executioner.internal.api;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.executioner.Pool;
import dev.executioner.PoolSpec;
import dev.executioner.Snippet;
import dev.executioner.error.Execution;
import dev.executioner.error.LimitExceededException;
import dev.executioner.error.OverloadedException;
import dev.executioner.internal.Errors;
import dev.executioner.internal.Threads;
import dev.executioner.internal.api.PoolMember.State;
import dev.executioner.internal.call.Reply;
import dev.executioner.internal.call.Stop;
import dev.executioner.internal.proto.Failures.Failure;
import dev.executioner.internal.proto.Service.Folder;
import dev.executioner.internal.proto.Service.Open;
import dev.executioner.internal.rpc.Connection;
import dev.executioner.internal.rpc.Interpreter;
import dev.executioner.internal.rpc.Placement;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** The one implementation of {@link Pool}. In each version, an index has one member at a time. */
final class RemotePool extends Host implements Pool {
  private static final int TRIES_ELSEWHERE = 3;

  /** How long no member is moved, after one could not be made on a server that seems sound. */
  private static final Duration CALM = Duration.ofSeconds(30);

  private final PoolSpec spec;
  private final PoolNeeds needs = new PoolNeeds(this);
  private final MemberChecks checks;
  private final PoolSizer sizer;
  private final MemberStarter starter;
  final CompletableFuture<Void> closed = new CompletableFuture<>();

  /** That of the current version. It is written under the lock. */
  private volatile int size;

  /** Whether it has shrunk to none, and no member has become ready or has failed to since. */
  private volatile boolean isAsleep;

  @GuardedBy("this")
  private final Map<Interpreter, PoolMember> members = new HashMap<>();

  /** Held for the whole of a reload. The order of the locks is this, the next, and the pool. */
  private final Object reloading = new Object();

  /** Held while members begin to serve, and those of the version before them stop. */
  private final Object handover = new Object();

  @GuardedBy("this")
  private long restarts;

  @GuardedBy("this")
  private long calmUntil = System.nanoTime();

  /** The one that serves, and the one that is about to. Each may be null. */
  private volatile PoolVersion current;

  private volatile PoolVersion next;

  private RemotePool(Client client, PoolSpec spec) {
    super(client, "pool");
    this.spec = spec;
    checks = new MemberChecks(this, spec);
    sizer = new PoolSizer(this, spec);
    starter = new MemberStarter(this, spec);
    size = Math.max(1, spec.least());
  }

  static Pool open(Client client, Snippet setup, PoolSpec spec) {
    RemotePool pool = new RemotePool(client, spec);
    PoolVersion first = new PoolVersion(pool, setup, spec, List.of(), List.of());
    SaveWatch watch = spec.reloadsOnSave() ? new SaveWatch(pool, setup) : null;
    pool.sizer.start();
    client.adopt(pool);
    pool.begin(first);
    first.opening.awaitOrClose();
    if (watch != null) {
      watch.lookLater();
    }
    return pool;
  }

  @Override
  public void reload() {
    synchronized (reloading) {
      reload(setup().reread());
    }
  }

  @Override
  public void reload(Snippet setup) {
    synchronized (reloading) {
      changeTo(new PoolVersion(this, setup, spec, changedCode(), needs.boundModules()));
    }
  }

  /** Members that are forks are forked anew, from an origin that has imported this module. */
  void share(String module) {
    if (spec.setsUpOnce()) {
      synchronized (reloading) {
        try {
          if (!lookUp("sys:modules.__contains__").call(module).asBoolean()) {
            changeTo(current.sharing(module));
          }
        } catch (LimitExceededException | OverloadedException e) {
          Threads.LOG.log(Level.INFO, "each member of a pool imports " + module + " itself", e);
        }
      }
    }
  }

  private void changeTo(PoolVersion version) {
    admit();
    begin(version);
    Reply outcome = version.opening.await();
    if (outcome.failure() != null) {
      List<Interpreter> unwanted;
      synchronized (this) {
        next = null;
        unwanted = leave(member -> member.version == version);
      }
      Stream.concat(unwanted.stream(), version.originsApartFrom(current).stream())
          .forEach(each -> each.close("the pool could not be reloaded"));
      outcome.orThrow();
    }
  }

  @Override
  Binding bindTo(String module, Supplier<Binding> checked) {
    return needs.bind(module, checked);
  }

  @Override
  void onNamed(String module) {
    needs.onNamed(module);
  }

  /** No call that is made from now on goes to an earlier version. */
  PoolVersion serving() {
    synchronized (handover) {
      return current;
    }
  }

  /** Runs the task, while no member begins to serve, unless another version has taken over. */
  boolean whileServing(PoolVersion version, Runnable task) {
    synchronized (handover) {
      if (version == current) {
        task.run();
      }
      return version == current;
    }
  }

  List<Interpreter> servingMembers() {
    return find(RemotePool::isServing);
  }

  Snippet setup() {
    return current.setup;
  }

  @Override
  public int size() {
    return size;
  }

  @Override
  int mostMembers() {
    return spec.size();
  }

  @Override
  int callsAtOnce() {
    return Math.max(1, size) * concurrency();
  }

  @Override
  public boolean isHealthy() {
    return !isClosed() && (ready() > 0 || isAsleep);
  }

  /** By one member, unless another is still starting. */
  void grow() {
    PoolMember member;
    synchronized (this) {
      if (next != null || size == spec.size() || ready() < size) {
        return;
      }
      member = new PoolMember(current, current.indexes.add(spec.size()), 0, new Placement());
      member.isAddition = true;
      size = current.indexes.count();
    }
    if (member.index >= 0) {
      starter.start(member);
    }
  }

  /** Lets this member go, once its calls have ended. False if the pool cannot spare it. */
  boolean shrink(Interpreter interpreter) {
    synchronized (handover) {
      synchronized (this) {
        PoolMember member = members.get(interpreter);
        if (next != null || member == null || !isServing(member) || ready() <= spec.least()) {
          return false;
        }
        member.state = State.LEAVING;
        member.isSurplus = true;
        drop(member.index);
        isAsleep = size == 0;
      }
      if (isAsleep) {
        queue().suspendWaitLimit();
      }
      interpreter.retire();
      return true;
    }
  }

  @GuardedBy("this")
  private void drop(int index) {
    current.indexes.drop(index);
    size = current.indexes.count();
  }

  /** For a member that has failed its health check. It ends its calls and streams first. */
  void replace(Interpreter interpreter, Throwable why) {
    PoolMember member;
    synchronized (this) {
      member = members.get(interpreter);
      if (member == null || !isServing(member) || interpreter.loss() != null) {
        return;
      }
    }
    interpreter.retire(); // First, so that it gets no call once it no longer counts as ready.
    var unused = leave(each -> each == member);
    Threads.LOG.log(
        Level.WARNING,
        "member " + member.index + " of a pool is not healthy, and is replaced",
        why);
  }

  @Override
  int concurrency() {
    return setup().concurrency();
  }

  @Override
  public synchronized int ready() {
    return (int) members.values().stream().filter(RemotePool::isServing).count();
  }

  @Override
  public synchronized long restarts() {
    return restarts;
  }

  @Override
  synchronized List<Interpreter> stopAndList() {
    closed.complete(null);
    if (next != null) {
      next.opening.stop(Stop.cancel("the pool was closed"));
    }
    List<Interpreter> all = new ArrayList<>(leave(member -> true));
    Stream.of(current, next).filter(Objects::nonNull).forEach(each -> all.addAll(each.origins()));
    return all;
  }

  /** Retires one member that is badly placed, which is then rebuilt on the emptiest server. */
  @Override
  void spread() {
    List<Connection> servers = connections.live().stream().filter(Connection::isInService).toList();
    Interpreter moved;
    synchronized (this) {
      if (servers.isEmpty()
          || next != null
          || ready() < size()
          || System.nanoTime() - calmUntil < 0) {
        return;
      }
      int fewest = servers.stream().mapToInt(each -> on(each, current).size()).min().orElseThrow();
      moved =
          find(RemotePool::isServing).stream()
              .filter(
                  each ->
                      !each.connection.isListed || on(each.connection, current).size() > fewest + 1)
              .filter(each -> !each.connection.isLost())
              .findAny()
              .orElse(null);
      if (moved == null) {
        return;
      }
      members.get(moved).state = State.LEAVING;
      members.get(moved).wasMoved = true;
    }
    moved.retire();
  }

  List<Interpreter> on(Connection server, PoolVersion version) {
    return find(each -> each.version == version && each.state != State.LEAVING).stream()
        .filter(each -> each.connection == server)
        .toList();
  }

  private static boolean isServing(PoolMember member) {
    return member.state == State.READY;
  }

  /** A sidecar has the code as it was when the client connected. */
  private List<Folder> changedCode() {
    List<Folder> code = client.server.isOurs() ? List.of() : client.wanted.folders();
    if (code.isEmpty() || code.equals(client.server.needs().getImportPathList())) {
      return List.of();
    }
    return code;
  }

  private void begin(PoolVersion version) {
    int count;
    synchronized (this) {
      if (isClosed()) {
        throw new IllegalStateException("this pool is closed");
      }
      next = version;
      count = Math.max(1, size);
      version.indexes.takeFirst(count);
    }
    for (int index = 0; index < count; index++) {
      starter.start(new PoolMember(version, index, 0, new Placement()));
    }
  }

  private synchronized List<Interpreter> find(Predicate<PoolMember> which) {
    return members.entrySet().stream()
        .filter(each -> which.test(each.getValue()))
        .map(Map.Entry::getKey)
        .toList();
  }

  private synchronized List<Interpreter> leave(Predicate<PoolMember> which) {
    List<Interpreter> found = find(which);
    for (Interpreter each : found) {
      members.get(each).state = State.LEAVING;
    }
    return found;
  }

  synchronized boolean isWanted(PoolVersion version) {
    return !isClosed() && (version == current || version == next);
  }

  synchronized void open(Connection server, Open.Builder request, PoolMember member) {
    Interpreter interpreter = new Interpreter(server, request, this);
    members.put(interpreter, member);
    MemberStarter.limitWait(
        member.version, () -> member.hasSetupCall || interpreter.loss() != null);
    interpreter.open();
  }

  @Override
  public void onOpened(Interpreter interpreter) {
    PoolMember member;
    synchronized (this) {
      member = members.get(interpreter);
      if (member == null) {
        return;
      }
      member.hasSetupCall = true;
    }
    Threads.BLOCKING.execute(() -> member.orFailOpening(() -> setUp(interpreter, member)));
  }

  private void setUp(Interpreter interpreter, PoolMember member) {
    Reply reply = spec.setsUpOnce() ? Reply.of(null) : member.version.runSetup(interpreter);
    if (reply.failure() != null) {
      giveUp(interpreter, member, reply);
    } else if (member.version.adopt(interpreter.sources())) {
      meetNeeds(interpreter, member);
    } else {
      interpreter.close("its code changed while the pool was being set up");
    }
  }

  private void meetNeeds(Interpreter interpreter, PoolMember member) {
    Reply reply = needs.meetIn(interpreter);
    reply = reply.failure() == null ? checks.checkNew(interpreter) : reply;
    if (reply.failure() != null) {
      giveUp(interpreter, member, reply);
    } else {
      onSetUp(member);
    }
  }

  private void giveUp(Interpreter interpreter, PoolMember member, Reply failed) {
    // Its server began to drain just as it had opened.
    boolean wasTurnedAway =
        member.placement.hasOthersThan(interpreter.connection)
            && interpreter.loss() != null
            && Errors.execution(failed.failure()) == Execution.NOT_STARTED
            && member.failuresBefore < TRIES_ELSEWHERE;
    if (!wasTurnedAway && !isCutOff(interpreter, member)) {
      onSetupFailed(member, failed);
    }
    interpreter.close("its setup failed");
  }

  /** Sends those back to their preparation for which something has been bound meanwhile. */
  private synchronized List<Interpreter> fitToServe(PoolVersion version) {
    Predicate<PoolMember> isSetUp = each -> each.version == version && each.state == State.SET_UP;
    for (Interpreter each : find(isSetUp)) {
      if (!needs.areMetBy(each)) {
        PoolMember member = members.get(each);
        member.state = State.STARTING;
        Threads.BLOCKING.execute(() -> member.orFailOpening(() -> meetNeeds(each, member)));
      }
    }
    return find(isSetUp);
  }

  /** The old members stop before the first new one starts, so that answers never go back. */
  private void onSetUp(PoolMember member) {
    synchronized (handover) {
      PoolVersion version = member.version;
      List<Interpreter> joining;
      List<Interpreter> retiring;
      List<Interpreter> unready = new ArrayList<>();
      synchronized (this) {
        if (member.state != State.STARTING) {
          return;
        }
        member.state = State.SET_UP;
        joining = fitToServe(version);
        restarts += version == current && !member.isAddition ? joining.size() : 0;
        if (version != current) {
          if (joining.size() < version.indexes.count() || !version.opening.claim()) {
            return;
          }
          unready.addAll(current == null ? List.of() : current.originsApartFrom(version));
          checkedClasses.clear();
          needs.onReloaded();
          current = version;
          size = version.indexes.count();
          next = null;
        }
        retiring = leave(each -> each.version != version && isServing(each));
        unready.addAll(
            leave(
                each ->
                    each.version != version
                        && each.version != next
                        && each.state != State.LEAVING));
        for (Interpreter each : joining) {
          members.get(each).state = State.READY;
          members.get(each).readyAt = System.nanoTime();
          isAsleep = false;
        }
      }
      retiring.forEach(Interpreter::retire);
      unready.forEach(each -> each.close("the pool was reloaded"));
      joining.forEach(each -> each.serve(spec.recycleAfterCalls(), spec.recycleAboveMemory()));
      joining.forEach(checks::watch);
      sizer.onGrown();
      Threads.BLOCKING.execute(this::sendDueBatches);
      version.opening.succeed();
    }
  }

  void onSetupFailed(PoolMember member, Reply failure) {
    if (member.version.opening.fail(failure) || isClosed() || member.version != current) {
      return;
    }
    Throwable cause = failure.exception(-1);
    Threads.LOG.log(
        Level.WARNING, "member " + member.index + " of a pool could not be rebuilt", cause);
    isAsleep = false;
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
    PoolMember member;
    boolean hadWorked;
    synchronized (this) {
      member = members.remove(interpreter);
      // One that dies right after its setup, each time, must not be rebuilt in a tight loop either.
      boolean hasLived =
          isServing(member)
              && System.nanoTime() - member.readyAt > MemberStarter.LONGEST_PAUSE.toNanos();
      hadWorked = hasLived || member.wasMoved || member.isSurplus || interpreter.hasServed();
      if (member.readyAt == 0 && interpreter.connection.isInService()) {
        calmUntil = System.nanoTime() + CALM.toNanos();
      }
      member.state = State.LEAVING;
    }
    originsOfNone().forEach(each -> each.close("the pool has shrunk to no member"));
    boolean wasNotForked = member.origin != null && !member.hasSetupCall && cause != null;
    boolean movesOn =
        (wasNotForked && member.version.stopsSharing(member.origin, cause))
            || (!hadWorked
                && member.placement.onRefused(interpreter.connection, cause)
                && !member.hasSetupCall);
    if (!member.hasSetupCall && !movesOn && !isCutOff(interpreter, member)) {
      onSetupFailed(member, cause != null ? cause.notStarted() : interpreter.loss());
    }
    int failures = hadWorked ? 0 : member.failuresBefore + (movesOn ? 0 : 1);
    starter.restart(member, failures, hadWorked ? new Placement() : member.placement);
  }

  /** A member that the pool has grown by, and that fails, is tried again only while calls wait. */
  synchronized boolean isStillWanted(PoolMember member, int failures) {
    boolean isSpare = member.version == current && size > Math.max(1, spec.least());
    if (failures > 0 && isSpare && !queue().isSaturated()) {
      drop(member.index);
    }
    return member.version.indexes.renew(member.index);
  }

  /** An origin holds the model too. */
  private synchronized List<Interpreter> originsOfNone() {
    return size == 0 && next == null && members.isEmpty() ? current.takeOrigins() : List.of();
  }

  /** A rebuild that lost its server has not failed, and waits for the next one. */
  boolean isCutOff(Interpreter interpreter, PoolMember member) {
    return interpreter.connection.isLost() && member.version.opening.reply().isDone();
  }
}
