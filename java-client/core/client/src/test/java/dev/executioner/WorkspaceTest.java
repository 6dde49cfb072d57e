package dev.executioner;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.executioner.error.CancelledException;
import dev.executioner.error.InvalidRequestException;
import dev.executioner.error.LimitExceededException;
import dev.executioner.error.SessionLostException;
import dev.executioner.error.UnavailableException;
import dev.executioner.error.WorkerDiedException;
import dev.executioner.support.Await;
import dev.executioner.support.Server;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

/** The client's part. The server's is tested in Python. */
@EnabledOnOs(OS.LINUX)
class WorkspaceTest {
  private static Executioner py;

  @BeforeAll
  static void start() {
    py = Executioner.builder().environment("SECRET", "of the JVM").start();
  }

  @AfterAll
  static void stop() {
    py.close();
  }

  private static Path folderOf(Workspace workspace) {
    return Path.of(workspace.execute("import os, time; print(os.getcwd())").stdout().strip());
  }

  @Test
  void aCellsResultsAndItsErrorsAreData() {
    var spec = WorkspaceSpec.defaults().atomic().diskLimit(4 << 20).environment("GIVEN", "é");
    try (Workspace workspace = py.openWorkspace(spec)) {
      workspace.write("in/a.txt", "text");
      Cell cell =
          workspace.execute(
              """
              import os
              class Rich:
                  def _repr_html_(self): return os.environ["GIVEN"] + os.environ.get("SECRET", "")
                  def __repr__(self): return "rich"
              os.rename("in/a.txt", "b.txt")
              print("out"); display(1)
              Rich()\
              """);
      assertThat(cell.value().flatMap(Display::html)).hasValue("é");
      assertThat(cell.summary())
          .isEqualTo("out\n1\nrich\nFiles written: b.txt\nFiles deleted: in/a.txt");
      assertThat(workspace.read("b.txt")).asString().isEqualTo("text");

      Cell crashed = workspace.execute("del Rich; os.remove('b.txt'); os.abort()");
      assertThat(crashed.error()).containsInstanceOf(WorkerDiedException.class);
      assertThat(crashed.summary()).contains("SIGABRT", "undone");
      assertThat(workspace.execute("open('big', 'wb').write(bytes(5 << 20))").error())
          .containsInstanceOf(LimitExceededException.class);
      assertThat(workspace.execute("{}['k']").summary()).contains("{}['k']", "KeyError");
      assertThat(workspace.execute("Rich()").text()).hasValue("rich");
      assertThat(workspace.files()).containsExactly("b.txt");
    }
  }

  @Test
  void aCheckpointServesItsOwnWorkspaceUntilItIsClosed() {
    Workspace workspace = py.openWorkspace();
    Path folder = folderOf(workspace);
    assertThatThrownBy(workspace::rollback).isInstanceOf(InvalidRequestException.class);
    Checkpoint empty = workspace.checkpoint();
    workspace.write("a", new byte[20 << 20]);
    assertThat(workspace.read("a")).hasSize(20 << 20);
    workspace.rollback(empty);
    assertThat(workspace.files()).isEmpty();
    try (Workspace other = py.openWorkspace()) {
      assertThatThrownBy(() -> other.rollback(empty)).hasMessageContaining("this workspace's");
    }
    empty.close();
    assertThatThrownBy(() -> workspace.rollback(empty)).hasMessageContaining("no such checkpoint");
    workspace.close();
    assertThat(folder.getParent()).doesNotExist();
    workspace.close();
    empty.close();
    assertThatThrownBy(workspace::files).isInstanceOf(IllegalStateException.class);
  }

  @Test
  void anInterruptStopsTheCellAndAnIdleWorkspaceExpires() {
    try (Workspace workspace =
        py.openWorkspace(WorkspaceSpec.defaults().idleTimeout(Duration.ofSeconds(3)))) {
      Path folder = folderOf(workspace);
      CompletableFuture<Throwable> thrown = new CompletableFuture<>();
      Thread caller =
          new Thread(
              () ->
                  thrown.complete(
                      catchThrowable(
                          () -> workspace.execute("x = 1; open('runs', 'w'); time.sleep(600)"))));
      caller.start();
      Await.until("the cell runs", () -> Files.exists(folder.resolve("runs")));
      caller.interrupt();
      assertThat(Await.result(thrown)).isInstanceOf(CancelledException.class);
      assertThat(workspace.execute("x").text()).hasValue("1");
      Await.until("it has expired", () -> !Files.exists(folder));
      assertThatThrownBy(workspace::files).isInstanceOf(SessionLostException.class);
    }
  }

  @Test
  void aCheckpointThatItsCallerNeverGotIsNotRolledBackTo() {
    try (Workspace workspace = py.openWorkspace()) {
      Path folder = folderOf(workspace);
      workspace.execute("x = 1");
      workspace.checkpoint();
      workspace.execute(
          """
          def hold_up():
              open("forking", "w")
              while not os.path.exists("go"): time.sleep(0.01)
          x = 2; os.register_at_fork(before=hold_up)\
          """);
      CompletableFuture<Throwable> thrown = new CompletableFuture<>();
      Thread caller = new Thread(() -> thrown.complete(catchThrowable(workspace::checkpoint)));
      caller.start();
      Await.until("the fork has begun", () -> Files.exists(folder.resolve("forking")));
      caller.interrupt();
      assertThat(Await.result(thrown)).isInstanceOf(CancelledException.class);
      assertThat(folder.resolve("go").toFile().mkdir()).isTrue();
      workspace.rollback();
      assertThat(workspace.execute("x").text()).hasValue("1");
    }
  }

  @Test
  void whatARollbackCannotRestoreIsNamed() {
    try (Workspace workspace = py.openWorkspace(WorkspaceSpec.defaults().atomic())) {
      assertThat(workspace.checkpoint().notRestored()).isEmpty();
      String start = "import subprocess; subprocess.Popen(['sleep', '600']).pid";
      String process = "the process " + workspace.execute(start).text().orElseThrow() + " (sleep)";
      assertThat(workspace.checkpoint().notRestored()).containsExactly(process);
      Cell cell = workspace.execute("1 / 0");
      assertThat(cell.rolledBack()).isFalse();
      assertThat(cell.notRestored()).containsExactly(process);
      assertThat(cell.summary()).contains("these are gone: " + process).doesNotContain("undone");
    }
  }

  @Test
  void aLostServerEndsTheCellInFlightAndLeavesNoFile() throws IOException {
    try (Server server = new Server();
        Executioner remote = Executioner.connect(server.target());
        Workspace workspace = remote.openWorkspace(WorkspaceSpec.defaults().atomic())) {
      Path folder = folderOf(workspace);
      var cell = Await.onNewThread(() -> workspace.execute("open('runs', 'w'); time.sleep(600)"));
      Await.until("the cell runs", () -> Files.exists(folder.resolve("runs")));
      var processes = server.process.descendants().toList();
      server.kill();
      Await.failure(cell, UnavailableException.class);
      processes.forEach(each -> Await.dead(each.pid()));
      assertThat(server.folder.resolve("tmp")).isEmptyDirectory();
    }
  }
}
