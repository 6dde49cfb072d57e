package dev.executioner;

import static org.assertj.core.api.Assertions.assertThat;

import dev.executioner.error.Execution;
import dev.executioner.error.ExecutionerException;
import dev.executioner.support.Await;
import dev.executioner.support.Server;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

/** One of two servers keeps its connection open and answers nothing, as after SIGSTOP. */
@EnabledOnOs(OS.LINUX)
class StoppedServerTest {
  private static final String NAME = "__import__('os').environ['SERVER']";
  private static final Snippet SETUP = Snippet.of("def where(): return " + NAME);

  private Server stopped;
  private Server other;
  private Executioner py;

  @BeforeEach
  void start() throws IOException {
    stopped = new Server("--environment=SERVER=stopped");
    other = new Server("--environment=SERVER=other");
    py = Executioner.connect(stopped.target() + "," + other.target());
    Await.until("both are in use", () -> placesOfSessions(2).contains("stopped"));
  }

  @AfterEach
  void stop() throws IOException {
    if (stopped.process.isAlive()) {
      stopped.signal("CONT");
    }
    py.close();
    stopped.close();
    other.close();
  }

  /** They are open together, so the second goes to another server than the first if it can. */
  private List<String> placesOfSessions(int count) {
    List<Session> sessions = Stream.generate(py::openSession).limit(count).toList();
    List<String> places = sessions.stream().map(each -> each.eval(NAME).asString()).toList();
    sessions.forEach(Session::close);
    return places;
  }

  private static <T> List<CompletableFuture<T>> twice(Callable<T> work) {
    return List.of(Await.onNewThread(work), Await.onNewThread(work));
  }

  @Test
  void newWorkGoesToTheOtherFromTheFirstMomentAndComesBackLater() throws IOException {
    // So that the stopped server looks like the emptier one.
    List<Session> kept = Stream.generate(py::openSession).limit(8).toList();
    kept.stream()
        .filter(each -> each.eval(NAME).asString().equals("stopped"))
        .forEach(Session::close);
    stopped.signal("STOP");
    var workspace = Await.onNewThread(() -> py.openWorkspace(WorkspaceSpec.defaults()));
    var runs = twice(() -> py.eval(NAME).asString());
    var sessions = twice(() -> py.openSession().eval(NAME).asString());
    var pool = Await.onNewThread(() -> py.openPool(SETUP, 2));
    var forked = Await.onNewThread(() -> py.openPool(SETUP, PoolSpec.of(2).setUpOnce()));

    assertThat(runs).map(Await::result).containsOnly("other");
    assertThat(sessions).map(Await::result).containsOnly("other");
    for (Pool each : List.of(Await.result(pool), Await.result(forked))) {
      assertThat(each.ready()).isEqualTo(2);
      assertThat(each.function("where").call().asString()).isEqualTo("other");
    }
    assertThat(Await.result(workspace).execute("print(1)").stdout()).isEqualTo("1\n");
    assertThat(placesOfSessions(4)).containsOnly("other");

    stopped.signal("CONT");
    Await.until("it is used again", () -> placesOfSessions(2).contains("stopped"));
  }

  @Test
  void aPoolPassesItsMembersThereByAndItsSessionsGoOnAfterwards() throws IOException {
    List<Session> sessions = Stream.generate(() -> py.openSession(SETUP)).limit(2).toList();
    Pool pool = py.openPool(SETUP, 2);
    stopped.signal("STOP");
    // One of the two is offered to the stopped server, so by their end its silence is known.
    assertThat(Await.result(Await.onNewThread(() -> placesOfSessions(2)))).containsOnly("other");
    var calls = Stream.generate(() -> pool.function("where").callAsync()).limit(20).toList();
    assertThat(calls).map(each -> Await.result(each).asString()).containsOnly("other");

    var waiting = sessions.stream().map(each -> each.function("where").callAsync()).toList();
    stopped.signal("CONT");
    assertThat(waiting)
        .map(each -> Await.result(each).asString())
        .containsExactlyInAnyOrder("stopped", "other");
    assertThat(pool.restarts()).isZero();
  }

  @Test
  void aCallThatWaitsForItIsKnownNotToHaveStartedIfItDies() throws IOException {
    Session session =
        Stream.generate(() -> py.openSession(SETUP))
            .filter(each -> each.eval(NAME).asString().equals("stopped"))
            .findFirst()
            .orElseThrow();
    stopped.signal("STOP");
    assertThat(Await.result(Await.onNewThread(() -> placesOfSessions(3)))).containsOnly("other");
    var waiting = session.function("where").callAsync();
    stopped.kill();
    assertThat(Await.failure(waiting, ExecutionerException.class).execution())
        .isEqualTo(Execution.NOT_STARTED);
  }
}
