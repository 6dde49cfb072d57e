package dev.executioner.internal.api;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import com.google.protobuf.ByteString;
import dev.executioner.PoolSpec;
import dev.executioner.Snippet;
import dev.executioner.error.Execution;
import dev.executioner.internal.Entries;
import dev.executioner.internal.Threads;
import dev.executioner.internal.call.Reply;
import dev.executioner.internal.proto.Failures.Failure;
import dev.executioner.internal.proto.Service.Folder;
import dev.executioner.internal.proto.Service.Open;
import dev.executioner.internal.rpc.Connection;
import dev.executioner.internal.rpc.Interpreter;
import java.lang.System.Logger.Level;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** What the members of a pool run between two reloads: a setup, and the user's modules. */
final class PoolVersion {
  final Snippet setup;
  final Opening opening;
  final MemberIndexes indexes = new MemberIndexes();
  private final Host pool;
  private final Open common;
  private final SetupCopies copies = new SetupCopies();
  private final List<Open> requests = new ArrayList<>();

  @GuardedBy("this")
  private final Map<String, ByteString> sources = new HashMap<>();

  @GuardedBy("this")
  private final List<PoolOrigin> origins = new ArrayList<>();

  /** The bound modules that origins import, so that members that are forked share them. */
  @GuardedBy("this")
  private final Set<String> shared = new LinkedHashSet<>();

  /** {@code code} is empty unless it is to replace what the server was sent. */
  PoolVersion(Host pool, Snippet setup, PoolSpec spec, List<Folder> code, List<String> modules) {
    shared.addAll(modules);
    this.setup = setup;
    opening = new Opening(pool);
    this.pool = pool;
    common =
        Scripts.opening(setup, Map.of())
            .setSession(true)
            .setPoolSize(spec.size())
            .setReportMemory(spec.recycleAboveMemory() != Long.MAX_VALUE)
            .setPinsSources(true)
            .addAllCode(code)
            .build();
    pool.noteOpening(common.toBuilder());
    for (int index = 0; index < spec.size(); index++) {
      var own = Scripts.environment(spec.environment(index));
      requests.add(common.toBuilder().addAllEnvironment(own).setPoolIndex(index).build());
    }
  }

  private PoolVersion(PoolVersion same) {
    setup = same.setup;
    pool = same.pool;
    common = same.common;
    requests.addAll(same.requests);
    opening = new Opening(pool);
  }

  /** The same code with the same origins, for members that also share this module. */
  synchronized PoolVersion sharing(String module) {
    PoolVersion version = new PoolVersion(this);
    synchronized (version) {
      version.sources.putAll(sources);
      version.origins.addAll(origins);
      version.shared.addAll(shared);
      version.shared.add(module);
    }
    return version;
  }

  /** Waits for it to end. Whatever is thrown comes as a failure. */
  Reply runSetup(Interpreter interpreter) {
    Reply reply;
    try {
      reply =
          copies.run(() -> Scripts.call(pool, setup, Scripts.Mode.SETUP, true, true), interpreter);
    } catch (Throwable e) {
      reply = Reply.thrown(e, Execution.NOT_STARTED);
    }
    reply.discard();
    return reply;
  }

  /**
   * The origin on this server that has the most modules. One is opened if there is none. Once it is
   * set up, {@link #after} says whether the members can be forked from it.
   */
  synchronized PoolOrigin origin(Connection connection) {
    origins.removeIf(each -> !each.isUsable());
    Set<String> wanted = shared;
    return origins.stream()
        .filter(each -> each.interpreter.connection == connection)
        .filter(each -> wanted.containsAll(each.modules))
        .max(Comparator.comparingInt(each -> each.modules.size()))
        .orElseGet(() -> opened(new PoolOrigin(pool, this, connection)));
  }

  /** The origin that imports the next module that this one lacks, or null if it lacks none. */
  synchronized PoolOrigin after(PoolOrigin origin) {
    String module =
        shared.stream().filter(each -> !origin.modules.contains(each)).findFirst().orElse(null);
    if (module == null) {
      return null;
    }
    return origins.stream()
        .filter(each -> each.parent == origin && each.isUsable())
        .filter(each -> each.lastModule().equals(module))
        .findFirst()
        .orElseGet(() -> opened(new PoolOrigin(this, origin, module)));
  }

  private synchronized PoolOrigin opened(PoolOrigin origin) {
    origins.add(origin);
    origin.interpreter.open();
    return origin;
  }

  /**
   * Whether to try again, after this origin has failed to import its module or to be forked. If
   * that is the module's doing, as when it starts a thread or asks for its member's index, each
   * member imports it from now on. A module that is broken then fails there.
   */
  boolean stopsSharing(PoolOrigin origin, Reply failed) {
    if (origin.parent == null) {
      return false;
    }
    Failure.Kind kind = failed.failure().getKind();
    synchronized (this) {
      if (!shared.contains(origin.lastModule())) {
        return true;
      } else if (kind != Failure.Kind.KIND_INVALID_REQUEST && kind != Failure.Kind.KIND_PYTHON) {
        return false;
      }
      shared.remove(origin.lastModule());
    }
    Threads.LOG.log(
        Level.INFO,
        "each member of a pool imports {0} itself, since one import cannot serve them all: {1}",
        origin.lastModule(),
        failed.failure().getMessage());
    origin.interpreter.close("its module cannot be shared");
    return true;
  }

  synchronized List<Interpreter> origins() {
    return origins.stream().map(each -> each.interpreter).toList();
  }

  /** They are the caller's to close. The next member gets a new one. */
  synchronized List<Interpreter> takeOrigins() {
    List<Interpreter> taken = origins();
    origins.clear();
    return taken;
  }

  List<Interpreter> originsApartFrom(PoolVersion other) {
    List<Interpreter> kept = other.origins();
    return origins().stream().filter(each -> !kept.contains(each)).toList();
  }

  Open.Builder requestForOrigin(PoolOrigin parent) {
    return common.toBuilder().clearCode().setIsOrigin(true).setForkOf(parent.interpreter.id);
  }

  synchronized Open.Builder requestForOrigin() {
    return common.toBuilder().setIsOrigin(true).addAllSources(Entries.ofBytes(sources));
  }

  Open.Builder requestForFork(int index, PoolOrigin origin) {
    return requests.get(index).toBuilder().clearCode().setForkOf(origin.interpreter.id);
  }

  synchronized Open.Builder request(int index) {
    return requests.get(index).toBuilder().addAllSources(Entries.ofBytes(sources));
  }

  /** False if a member has read a file after it had changed, and must be made again. */
  synchronized boolean adopt(Map<String, ByteString> reported) {
    for (Map.Entry<String, ByteString> each : reported.entrySet()) {
      if (!each.getValue().equals(sources.getOrDefault(each.getKey(), each.getValue()))) {
        return false;
      }
    }
    if (!opening.reply().isDone()) {
      sources.putAll(reported);
    }
    return true;
  }
}
