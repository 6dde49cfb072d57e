package dev.executioner;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertThrows;

import dev.executioner.binding.PyModule;
import dev.executioner.error.InvalidRequestException;
import dev.executioner.error.PythonException;
import dev.executioner.error.UnavailableException;
import dev.executioner.error.WorkerDiedException;
import dev.executioner.support.Await;
import dev.executioner.support.Load;
import dev.executioner.support.Log;
import dev.executioner.support.Server;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** No member of a pool takes a call before it has imported all that is bound to the pool. */
class ReadyTest {
  /** It notes each import, and waits for as long as the file "slow" exists. */
  private static final String MODEL =
      """
      import os, pathlib, time
      HERE = pathlib.Path(__file__).parent
      IMPORTED_BY = os.getpid()
      with open(HERE / "imports", "a") as notes:
          print(IMPORTED_BY, file=notes)
      while (HERE / "slow").exists():
          time.sleep(0.01)
      WEIGHT = int((HERE / "weight").read_text())
      def predict(x): return WEIGHT * x
      """;

  private static final String SETUP =
      """
      import os, pathlib, sys, time
      def importer(meet):
          meet()
          return getattr(sys.modules.get("model"), "IMPORTED_BY", 0)
      def twice(x): return 2 * x
      """;

  @PyModule("model")
  interface Model {
    long predict(long x);
  }

  private static Executioner py;
  @TempDir Path folder;

  @BeforeAll
  static void start() {
    py = Executioner.start();
  }

  @AfterAll
  static void stop() {
    py.close();
  }

  @BeforeEach
  void save() {
    write("model.py", MODEL);
    write("main.py", SETUP);
    write("weight", "2");
    write("imports", "");
  }

  private void write(String name, String text) {
    try {
      Files.writeString(folder.resolve(name), text);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private List<Long> imports() {
    try {
      return Files.readAllLines(folder.resolve("imports")).stream().map(Long::valueOf).toList();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private Snippet setup() {
    return Snippet.fromFile(folder.resolve("main.py"));
  }

  /** For each member, the process that has imported the module that it has, or 0. */
  private static List<Long> importers(Pool pool) {
    return everyone(pool, "importer").stream().map(Value::asLong).toList();
  }

  private static List<Value> everyone(Pool pool, String function) {
    CyclicBarrier all = new CyclicBarrier(pool.size());
    Callback meet = args -> all.await(60, TimeUnit.SECONDS);
    return Stream.generate(() -> pool.function(function).callAsync(meet))
        .limit(pool.size())
        .toList()
        .stream()
        .map(Await::result)
        .toList();
  }

  private static void crash(Pool pool) {
    assertThrows(WorkerDiedException.class, () -> pool.function("os._exit").call(1));
  }

  @Test
  void everyMemberHasTheModuleAfterABindADeathARecyclingAndAReload() {
    try (Pool pool = py.openPool(setup(), PoolSpec.of(3).recycleAfterCalls(6))) {
      pool.bind(Model.class);
      assertThat(importers(pool)).doesNotContain(0L).doesNotHaveDuplicates();
      crash(pool);
      for (int round = 0; round < 8; round++) {
        assertThat(importers(pool)).doesNotContain(0L);
      }
      pool.reload();
      assertThat(importers(pool)).doesNotContain(0L);
    }
  }

  @Test
  void thePoolsOwnImportsBringNoMemberCloserToItsRecycling() {
    try (Pool pool = py.openPool(setup(), PoolSpec.of(1).recycleAfterCalls(2))) {
      var unused = pool.function("model:predict");
      Await.until("it is imported", () -> imports().size() == 1);
      PyFunction pid = pool.function("os.getpid");
      assertThat(List.of(pid.call().asLong(), pid.call().asLong())).containsOnly(imports().get(0));
    }
  }

  @Test
  void aReloadWhoseModelIsCorruptFailsAndNoCallDoes() {
    try (Pool pool = py.openPool(setup(), 2)) {
      Model model = pool.bind(Model.class);
      Runnable call = () -> assertThat(model.predict(3)).isEqualTo(6);
      try (Load load = new Load(call, call, call)) {
        write("weight", "corrupt");
        assertThat(assertThrows(PythonException.class, pool::reload))
            .hasMessageContaining("corrupt");
        load.awaitMore();
        assertThat(load.failures).isEmpty();
      }
      write("weight", "5");
      pool.reload();
      assertThat(model.predict(3)).isEqualTo(15);
    }
  }

  @Test
  void noCallPaysForASlowImport() throws IOException {
    try (Pool pool = py.openPool(setup(), 2)) {
      PyFunction twice = pool.function("twice");
      write("slow", "");
      var binding =
          Await.onNewThread(
              () -> pool.bind(Model.class, each -> each.withTimeout(Duration.ofSeconds(30))));
      Await.until("a member imports", () -> imports().size() == 1);
      assertThat(twice.call(1).asLong()).isEqualTo(2);
      Files.delete(folder.resolve("slow"));
      Model model = Await.result(binding);

      write("slow", "");
      crash(pool);
      CompletableFuture<?> reload = CompletableFuture.runAsync(pool::reload);
      Await.until("a replacement and two new members import", () -> imports().size() == 5);
      assertThat(pool.ready()).isEqualTo(1);
      try (Load load = new Load(() -> model.predict(1), () -> model.predict(2))) {
        load.awaitMore();
        assertThat(reload).isNotDone();
        Files.delete(folder.resolve("slow"));
        Await.result(reload);
        load.awaitMore();
        assertThat(load.failures).isEmpty();
      }
      assertThat(imports()).hasSize(5);
    }
  }

  @Test
  void aReplacementThatCannotImportIsNotReadyUntilItCan() {
    try (Log log = new Log("dev.executioner");
        Pool pool = py.openPool(setup(), 1)) {
      Model model = pool.bind(Model.class);
      write("weight", "corrupt");
      crash(pool);
      assertThrows(UnavailableException.class, () -> model.predict(1));
      assertThat(pool.ready()).isZero();
      assertThat(log.lines().toString()).contains("could not be rebuilt");
      write("weight", "3");
      Await.until("it is back", () -> pool.ready() == 1);
      assertThat(model.predict(1)).isEqualTo(3);
    }
  }

  @Test
  void aReloadFailsIfABoundMethodNoLongerFits() {
    interface Doubler {
      long twice(long x);
    }
    try (Pool pool = py.openPool(setup(), 1)) {
      Model model = pool.bind(Model.class);
      Doubler doubler = pool.bind(Doubler.class);
      for (String change : List.of("del predict", "predict = 1", "def predict(x, y): ...")) {
        write("model.py", MODEL + change);
        assertThat(assertThrows(InvalidRequestException.class, pool::reload))
            .hasMessageStartingWith("Model.predict(long) cannot call predict");
      }
      write("model.py", MODEL);
      write("main.py", "");
      assertThat(assertThrows(InvalidRequestException.class, pool::reload))
          .hasMessageStartingWith("Doubler.twice(long) cannot call twice");
      assertThat(model.predict(doubler.twice(1))).isEqualTo(4);
    }
  }

  @Test
  void aBindThatFailsAsksNothingOfLaterMembers() {
    try (Pool pool = py.openPool(setup(), 2)) {
      write("weight", "corrupt");
      assertThrows(PythonException.class, () -> pool.bind(Model.class));
      assertThrows(PythonException.class, pool.function("missing:predict")::call);
      pool.reload();
      assertThat(importers(pool)).containsOnly(0L);
    }
  }

  @Test
  void aBindDuringAReloadHoldsForMembersThatWereAlreadySetUp() throws IOException {
    String waiting =
        """
        import executioner
        here = pathlib.Path(__file__).parent
        (here / f"up{executioner.pool_index()}").touch()
        while executioner.pool_index() and (here / "held").exists():
            time.sleep(0.01)
        """;
    try (Pool pool = py.openPool(setup(), 2)) {
      write("main.py", SETUP + waiting);
      write("held", "");
      CompletableFuture<?> reload = CompletableFuture.runAsync(pool::reload);
      Await.until("one is set up", () -> Files.exists(folder.resolve("up0")));
      pool.bind(Model.class);
      Files.delete(folder.resolve("held"));
      Await.result(reload);
      assertThat(imports()).hasSize(4).containsAll(importers(pool));
    }
  }

  @Test
  void aBindFromTheCallbacksOfAllMembersEnds() {
    try (Pool pool = py.openPool(setup(), 2)) {
      CyclicBarrier both = new CyclicBarrier(2);
      Callback bind = args -> both.await(60, TimeUnit.SECONDS) + pool.bind(Model.class).predict(1);
      Stream.generate(() -> pool.function("importer").callAsync(bind))
          .limit(2)
          .toList()
          .forEach(Await::result);
      write("weight", "corrupt");
      assertThrows(PythonException.class, pool::reload);
    }
  }

  @Test
  void theModuleOfANamedFunctionCountsAsBound() {
    try (Pool pool = py.openPool(setup(), 2)) {
      PyFunction predict = pool.function("model:predict");
      Await.until("all have it", () -> !importers(pool).contains(0L));
      write("weight", "corrupt");
      assertThrows(PythonException.class, pool::reload);
      assertThat(predict.call(2).asLong()).isEqualTo(4);
    }
  }

  @Test
  void aModuleThatIsTooLargeToKeepIsNeverRunInAnotherVersion() {
    String large = MODEL + "#".repeat(17 << 20) + "\n";
    write("model.py", large);
    try (Pool pool = py.openPool(setup(), 1)) {
      Model model = pool.bind(Model.class);
      crash(pool);
      assertThat(model.predict(1)).isEqualTo(2);
      write("model.py", large + "WEIGHT = 7");
      crash(pool);
      assertThat(assertThrows(UnavailableException.class, () -> model.predict(1)))
          .hasMessageContainingAll("model.py has changed", "reload");
      pool.reload();
      assertThat(model.predict(1)).isEqualTo(7);
    }
  }

  @Test
  void aWatchedPoolKeepsItsMembersWhileABoundModuleIsBroken() {
    try (Log log = new Log("dev.executioner");
        Pool pool = py.openPool(setup(), PoolSpec.of(1).reloadOnSave())) {
      Model model = pool.bind(Model.class);
      write("model.py", "def broken(");
      Await.until("it is logged", () -> log.lines().toString().contains("the new code fails"));
      assertThat(model.predict(1)).isEqualTo(2);
      write("model.py", MODEL + "WEIGHT = 7");
      Await.until("it is reloaded", () -> model.predict(1) == 7);
    }
  }

  @Test
  @EnabledOnOs(OS.LINUX)
  void membersThatAreForkedShareOneImport() {
    write("main.py", SETUP + "with open(__file__ + '.runs', 'a') as runs: runs.write('x')");
    try (Pool pool = py.openPool(setup(), PoolSpec.of(3).setUpOnce())) {
      write("weight", "corrupt");
      assertThrows(PythonException.class, () -> pool.bind(Model.class));
      write("weight", "2");
      write("imports", "");
      Model model = pool.bind(Model.class);
      pool.bind(Model.class);
      crash(pool);
      assertThat(importers(pool)).containsOnly(imports().get(0));
      assertThat(imports()).hasSize(1);
      assertThat(folder.resolve("main.py.runs")).hasContent("x");

      write("weight", "corrupt");
      assertThrows(PythonException.class, pool::reload);
      assertThat(model.predict(1)).isEqualTo(2);
      write("weight", "3");
      write("imports", "");
      pool.reload();
      assertThat(imports()).hasSize(1);
      assertThat(importers(pool)).containsOnly(imports().get(0));
    }
    imports().forEach(Await::gone);
  }

  @Test
  @EnabledOnOs(OS.LINUX)
  void aModuleThatCannotBeForkedIsImportedByEachMember() {
    @PyModule("plain")
    interface Plain {
      boolean isShared();
    }
    write("plain.py", "import os\nBY = os.getpid()\ndef is_shared(): return BY != os.getpid()");
    write(
        "model.py",
        MODEL + "import threading as t\nt.Thread(target=t.Event().wait, daemon=True).start()");
    try (Pool pool = py.openPool(setup(), PoolSpec.of(2).setUpOnce())) {
      pool.bind(Model.class);
      Plain plain = pool.bind(Plain.class);
      assertThat(importers(pool)).doesNotContain(0L).doesNotHaveDuplicates();
      pool.reload();
      assertThat(importers(pool)).doesNotContain(0L).doesNotHaveDuplicates();
      assertThat(plain.isShared()).isTrue();
    }
  }

  @Test
  @EnabledOnOs(OS.LINUX)
  void aSharedImportMakesNoTwinsOfTheMembers() {
    @PyModule("indexed")
    interface Indexed {
      long index();
    }
    write(
        "indexed.py", "import executioner\nAT = executioner.pool_index()\ndef index(): return AT");
    write("model.py", MODEL + "import random\ndice = random.Random()");
    String drawing =
        """
        import random
        dice = random.Random()
        def own(meet):
            import indexed, model
            meet()
            return [dice.random(), model.dice.random(), indexed.index()]
        """;
    write("main.py", SETUP + drawing);
    try (Pool pool = py.openPool(setup(), PoolSpec.of(2).setUpOnce())) {
      pool.bind(Model.class);
      assertThat(pool.bind(Indexed.class).index()).isBetween(0L, 1L);
      assertThat(imports()).hasSize(1);
      assertThat(everyone(pool, "own").stream().flatMap(each -> each.asList().stream()))
          .extracting(each -> each.as(Object.class))
          .hasSize(6)
          .doesNotHaveDuplicates();
    }
  }

  @Test
  void aMemberThatMovesToAnotherServerImportsThere() throws IOException {
    try (Server first = new Server();
        Server second = new Server();
        Executioner both = Executioner.connect(first.target() + "," + second.target());
        Pool pool = both.openPool(setup(), 2)) {
      pool.bind(Model.class);
      second.kill();
      Await.until("it is back", () -> pool.restarts() == 1 && pool.ready() == 2);
      assertThat(imports()).hasSize(3).containsAll(importers(pool));
    }
  }
}
