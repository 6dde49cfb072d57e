package dev.executioner.internal.api;

import com.google.protobuf.ByteString;
import dev.executioner.Cell;
import dev.executioner.Checkpoint;
import dev.executioner.Display;
import dev.executioner.RunningCell;
import dev.executioner.Snippet;
import dev.executioner.Workspace;
import dev.executioner.WorkspaceSpec;
import dev.executioner.error.ExecutionerException;
import dev.executioner.internal.Entries;
import dev.executioner.internal.Errors;
import dev.executioner.internal.Threads;
import dev.executioner.internal.call.Reply;
import dev.executioner.internal.proto.Calls;
import dev.executioner.internal.proto.Failures.Failure;
import dev.executioner.internal.proto.Service.Open;
import dev.executioner.internal.proto.Workspaces.CellResult;
import dev.executioner.internal.proto.Workspaces.Install;
import dev.executioner.internal.proto.Workspaces.WorkspaceFile;
import dev.executioner.internal.proto.Workspaces.WorkspaceRequest;
import dev.executioner.internal.proto.Workspaces.WorkspaceResponse;
import dev.executioner.internal.proto.Workspaces.WorkspaceSettings;
import dev.executioner.internal.rpc.Connection;
import dev.executioner.internal.rpc.Placement;
import dev.executioner.internal.rpc.WorkspaceStep;
import dev.executioner.internal.rpc.WorkspaceStream;
import dev.executioner.internal.values.FromJava;
import dev.executioner.internal.values.Signatures;
import java.io.IOException;
import java.io.InputStream;
import java.lang.System.Logger.Level;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The one implementation of {@link Workspace}. The server does the work. */
final class RemoteWorkspace implements Workspace {
  private final Client client;
  private final WorkspaceStream stream;
  private final WorkspaceSpec spec;

  /** The signatures of each tool, by its name. */
  private final Map<String, List<String>> described =
      Collections.synchronizedMap(new LinkedHashMap<>());

  private volatile Map<String, String> notKept = Map.of();
  private volatile boolean isClosed;

  private record Kept(RemoteWorkspace owner, long number, List<String> notRestored)
      implements Checkpoint {
    @Override
    public void close() {
      owner.stream.post(WorkspaceRequest.newBuilder().setForget(number).build());
    }
  }

  private static final class Running extends CompletableFuture<Cell> implements RunningCell {
    private final WorkspaceStep step;

    /** Unlike this future itself, it is never cancelled. */
    private final CompletableFuture<Cell> ended;

    Running(WorkspaceStep step) {
      this.step = step;
      ended = CompletableFuture.supplyAsync(() -> cellOf(step.take()), Threads.BLOCKING);
      var unused =
          ended.whenComplete(
              (cell, error) -> {
                var ignored =
                    error == null ? complete(cell) : completeExceptionally(error.getCause());
              });
    }

    @Override
    public boolean cancel(boolean mayInterruptIfRunning) {
      boolean isCancelled = super.cancel(mayInterruptIfRunning);
      step.stop();
      return isCancelled;
    }

    @Override
    public Cell stop() {
      step.stop();
      return ended.join();
    }
  }

  private RemoteWorkspace(Client client, WorkspaceStream stream, WorkspaceSpec spec) {
    this.spec = spec;
    this.client = client;
    this.stream = stream;
  }

  static Workspace resume(Client client, Path saved, WorkspaceSpec spec) {
    // Two streams, so that the sandbox can check the whole file before it unpacks any of it.
    try (InputStream first = Files.newInputStream(saved);
        InputStream second = Files.newInputStream(saved)) {
      RemoteWorkspace workspace = open(client, spec);
      try {
        workspace.notKept =
            workspace.transfer(workspace.request().setResume(true), List.of(first, second));
        return workspace;
      } catch (IOException | RuntimeException e) {
        workspace.close();
        throw e;
      }
    } catch (IOException e) {
      throw SavedFile.failure("read", saved, e);
    }
  }

  static RemoteWorkspace open(Client client, WorkspaceSpec spec) {
    Map<String, List<String>> tools = new LinkedHashMap<>();
    spec.tools().forEach((name, tool) -> tools.put(name, Signatures.ofVariable(name, tool)));
    WorkspaceSettings.Builder settings =
        WorkspaceSettings.newBuilder()
            .setAtomic(spec.isAtomic())
            .setNetwork(spec.hasNetwork())
            .setInstalls(spec.allowsInstalls())
            .setTimeoutSeconds(seconds(spec.timeout()))
            .setCpuSeconds(seconds(spec.cpuLimit()))
            .setIdleSeconds(seconds(spec.idleTimeout()))
            .setDiskLimit(spec.diskLimit())
            .setProcessLimit(spec.processLimit());
    for (Placement placement = new Placement(); ; ) {
      Connection awaited = client.connections.await();
      List<Connection> live = client.connections.live();
      Connection connection = live.isEmpty() ? awaited : placement.choose(live, each -> 0);
      WorkspaceStream stream = new WorkspaceStream(connection);
      WorkspaceResponse answer =
          stream.open(
              Open.newBuilder()
                  .addAllEnvironment(Scripts.environment(spec.environment()))
                  .setMemoryLimit(spec.memoryLimit()),
              settings);
      if (!answer.hasFailure()) {
        RemoteWorkspace workspace = new RemoteWorkspace(client, stream, spec);
        workspace.described.putAll(tools);
        return workspace;
      }
      stream.close();
      Reply refusal = Reply.failed(answer.getFailure(), null);
      if (!placement.onRefused(connection, refusal)) {
        throw refusal.exception(-1);
      }
    }
  }

  @Override
  public Cell execute(Snippet snippet) {
    return cellOf(prepare(snippet).take());
  }

  @Override
  public RunningCell executeAsync(Snippet snippet) {
    return new Running(prepare(snippet));
  }

  private WorkspaceStep prepare(Snippet snippet) {
    if (!snippet.outputSpecs().isEmpty()
        || snippet.memoryLimit().isPresent()
        || snippet.concurrency() > 1
        || !snippet.classpath().isEmpty()
        || !snippet.jvmOptions().isEmpty()) {
      throw Errors.invalid(
          "a cell's snippet can have inputs, an environment, a name, a listener and a timeout, and"
              + " nothing else");
    }
    Map<String, Snippet.Input> inputs = new LinkedHashMap<>();
    spec.tools()
        .forEach((name, tool) -> inputs.put(name, new Snippet.Input(tool, Optional.empty())));
    inputs.putAll(snippet.inputs());
    WorkspaceRequest.Builder request =
        request().setExecute(FromJava.text(snippet.code(), "the cell's code"));
    request
        .getOptionsBuilder()
        .setName(snippet.name().equals(Snippet.of("").name()) ? "" : snippet.name())
        .setTimeoutSeconds(snippet.timeout().map(each -> Math.max(1e-9, seconds(each))).orElse(0.0))
        .addAllEnvironment(Scripts.environment(snippet.environment()))
        .addAllInputs(Scripts.variables(inputs));
    return stream.prepare(
        request,
        values -> {
          Scripts.pack(inputs, values);
          snippet
              .inputs()
              .forEach(
                  (name, input) -> described.put(name, Signatures.ofVariable(name, input.value())));
        },
        snippet.listener().orElse(null));
  }

  @Override
  public String describeTools() {
    synchronized (described) {
      return described.values().stream().flatMap(List::stream).collect(Collectors.joining("\n"));
    }
  }

  @Override
  public List<String> install(String... requirements) {
    var install = Install.newBuilder();
    Stream.of(requirements)
        .forEach(each -> install.addRequirements(FromJava.text(each, "a package")));
    return List.copyOf(step(request().setInstall(install)).getInstalledList());
  }

  @Override
  public Map<String, String> save(Path file) {
    long memory = spec.memoryLimit() > 0 ? spec.memoryLimit() : 2L << 30;
    try (SavedFile saved = new SavedFile(file, spec.diskLimit() + 2.0 * memory)) {
      List<Object> arguments = new ArrayList<>(List.of(saved));
      arguments.addAll(spec.tools().keySet());
      Map<String, String> leftOut = transfer(request().setSave(true), arguments);
      saved.commit();
      return leftOut;
    } catch (IOException e) {
      throw SavedFile.failure("write", file, e);
    }
  }

  @Override
  public Map<String, String> notKept() {
    return notKept;
  }

  /** Has the sandbox write or read a saved workspace. Returns the variables that are left out. */
  private Map<String, String> transfer(WorkspaceRequest.Builder request, List<?> arguments)
      throws IOException {
    WorkspaceStep.Ending ending =
        stream
            .prepare(
                request,
                values -> arguments.forEach(each -> values.add(each, "the file", null)),
                null)
            .take();
    if (ending.cause() instanceof IOException ours) {
      throw ours;
    }
    Optional<ExecutionerException> error = cellOf(ending).error();
    if (error.isPresent()) {
      throw error.get();
    }
    return Collections.unmodifiableMap(
        new TreeMap<>(Entries.texts(ending.answer().getCell().getNotKeptList())));
  }

  /** Throws if the step itself has failed, as when its thread was interrupted. */
  private static Cell cellOf(WorkspaceStep.Ending ending) {
    CellResult result = ending.answer().getCell();
    Function<Failure, ExecutionerException> exception =
        failure ->
            new Reply(
                    null,
                    Map.of(),
                    failure,
                    ending.cause(),
                    -1,
                    result.getStdout(),
                    result.getStderr())
                .exception(-1);
    if (ending.answer().hasFailure()) {
      throw exception.apply(ending.answer().getFailure());
    }
    return new Cell(
        result.getStdout(),
        result.getStderr(),
        shown(result, Calls.Display::getIsValue).stream().findFirst(),
        shown(result, each -> !each.getIsValue() && !each.getIsFigure()),
        shown(result, Calls.Display::getIsFigure).stream()
            .flatMap(each -> each.png().stream())
            .toList(),
        List.copyOf(result.getChangedList()),
        List.copyOf(result.getDeletedList()),
        result.hasFailure() ? Optional.of(exception.apply(result.getFailure())) : Optional.empty(),
        result.getRolledBack(),
        result.getVariablesLost(),
        List.copyOf(result.getNotRestoredList()),
        result.getFilesRolledBack(),
        List.copyOf(result.getNotesList()));
  }

  @Override
  public void write(String path, byte[] content) {
    var file =
        WorkspaceFile.newBuilder().setPath(path(path)).setContent(ByteString.copyFrom(content));
    step(request().setWrite(file));
  }

  @Override
  public byte[] read(String path) {
    return step(request().setRead(path(path))).getContent().toByteArray();
  }

  @Override
  public void delete(String path) {
    step(request().setDelete(path(path)));
  }

  @Override
  public List<String> files() {
    return List.copyOf(step(request().setList(true)).getPathsList());
  }

  @Override
  public Checkpoint checkpoint() {
    WorkspaceResponse answer = step(request().setCheckpoint(true));
    return new Kept(this, answer.getNumber(), List.copyOf(answer.getNotRestoredList()));
  }

  @Override
  public void rollback() {
    rollBackTo(0);
  }

  @Override
  public void rollback(Checkpoint checkpoint) {
    if (!(checkpoint instanceof Kept kept && kept.owner() == this)) {
      throw Errors.invalid("this checkpoint is not one of this workspace's");
    }
    rollBackTo(kept.number());
  }

  @Override
  public List<String> undo() {
    return List.copyOf(step(request().setUndo(true)).getNotRestoredList());
  }

  private void rollBackTo(long number) {
    List<String> lost = step(request().setRollback(number)).getNotRestoredList();
    if (!lost.isEmpty()) {
      String names = String.join(", ", lost);
      Threads.LOG.log(Level.WARNING, "A workspace was rolled back, but not these: {0}", names);
    }
  }

  @Override
  public void close() {
    isClosed = true;
    stream.close();
  }

  private WorkspaceRequest.Builder request() {
    client.checkOpen();
    if (isClosed) {
      throw new IllegalStateException("this workspace is closed");
    }
    return WorkspaceRequest.newBuilder();
  }

  private WorkspaceResponse step(WorkspaceRequest.Builder request) {
    WorkspaceResponse answer = stream.prepare(request, null, null).take().answer();
    if (answer.hasFailure()) {
      throw Errors.exception(answer.getFailure());
    }
    return answer;
  }

  private static List<Display> shown(CellResult result, Predicate<Calls.Display> which) {
    return result.getDisplaysList().stream()
        .filter(which)
        .map(
            each ->
                new Display(
                    each.getFormsList().stream()
                        .collect(
                            Collectors.toUnmodifiableMap(
                                form -> form.getKey(), form -> form.getValue().toByteArray()))))
        .toList();
  }

  private static String path(String path) {
    return FromJava.text(path, "the path");
  }

  private static double seconds(Duration time) {
    return Math.min(1e9, time.getSeconds() + time.getNano() / 1e9);
  }
}
