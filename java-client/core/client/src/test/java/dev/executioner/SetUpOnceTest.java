package dev.executioner;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.net.httpserver.HttpServer;
import dev.executioner.error.InvalidRequestException;
import dev.executioner.error.WorkerDiedException;
import dev.executioner.support.Await;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Members that are forks behave as if each had run the setup, or the setup is refused. */
@EnabledOnOs(OS.LINUX)
class SetUpOnceTest {
  private static final PoolSpec TWO_FORKS = PoolSpec.of(2).setUpOnce();
  private static final String HELPERS =
      """
      import atexit, copy, ctypes, executioner, fcntl, mmap, multiprocessing, numpy as np, os, pickle
      import random, socket, sqlite3, subprocess, tempfile
      def together(meet, code):
          meet()
          return repr(eval(code))
      """;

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

  private Snippet setup(String code) {
    return Snippet.of(HELPERS + code).input("folder", folder.toString());
  }

  /** What each of the two members makes of this expression. */
  private static List<String> inBoth(Pool pool, String code) {
    CountDownLatch arrived = new CountDownLatch(2);
    Callback meet =
        arguments -> {
          arrived.countDown();
          arrived.await();
          return null;
        };
    PyFunction together = pool.function("together").withTimeout(Duration.ofSeconds(60));
    var calls = Stream.generate(() -> together.callAsync(meet, code)).limit(2).toList();
    return calls.stream().map(each -> Await.result(each).asString()).toList();
  }

  @Test
  void generatorsWithoutASeedDifferAndThoseWithOneAreAsIfEachHadRunTheSetup() {
    String generators =
        """
        from random import Random, seed
        saved = random.getstate(), np.random.get_state()
        seed(1); np.random.seed(1)
        random.setstate(saved[0]); np.random.set_state(saved[1])
        db = sqlite3.connect(":memory:")
        reseeded = Random(1); reseeded.seed()
        parent = np.random.SeedSequence()
        unseeded = {
            "random": random.random,
            "numpy.random": np.random.rand,
            "Random()": Random().random,
            "seed()": reseeded.random,
            "a copy": copy.deepcopy(Random()).random,
            "default_rng()": np.random.default_rng().random,
            "spawn": np.random.default_rng().spawn(2)[1].random,
            "spawn later": lambda: np.random.default_rng(parent.spawn(1)[0]).random(),
            "jumped": np.random.Generator(np.random.PCG64().jumped()).random,
            "RandomState()": np.random.RandomState().randn,
            "SQLite": lambda: db.execute("select random()").fetchone(),
        }
        seeded = [
            Random(1).random,
            pickle.loads(pickle.dumps(Random(2))).random,
            np.random.default_rng(1).random,
            np.random.default_rng(2**127 + 1).random,
            np.random.Generator(np.random.PCG64(1).jumped()).random,
            np.random.Generator(np.random.Philox(key=1)).random,
            np.random.RandomState(1).randn,
        ]
        for draw in (*unseeded.values(), *seeded): draw()
        import gc; gc.freeze()
        """;
    try (Pool pool = py.openPool(setup(generators), TWO_FORKS);
        Session plain = py.openSession(setup(generators))) {
      for (Value name : plain.eval("list(unseeded)").asList()) {
        assertThat(inBoth(pool, "unseeded['%s']()".formatted(name.asString())))
            .as(name.asString())
            .doesNotHaveDuplicates();
      }
      String draw = "[draw() for draw in seeded]";
      assertThat(inBoth(pool, draw)).containsOnly(plain.eval("repr(" + draw + ")").asString());
    }
  }

  @Test
  void theGlobalGeneratorsKeepASeedThatTheSetupGaveThem() {
    Snippet setup = setup("random.seed(1); np.random.seed(2)");
    String draw = "random.random(), np.random.rand()";
    try (Pool pool = py.openPool(setup, TWO_FORKS);
        Session plain = py.openSession(setup)) {
      assertThat(inBoth(pool, draw)).containsOnly(plain.eval("repr((" + draw + "))").asString());
    }
  }

  @Test
  void eachMemberHasItsOwnPipesLocksAndMemory() {
    String code =
        """
        memory, lock, queue = mmap.mmap(-1, 1), multiprocessing.Lock(), multiprocessing.SimpleQueue()
        queue.put("first")
        file = tempfile.TemporaryFile(buffering=0)
        os.environ["GIVEN"] = "changed"
        def use():
            memory[0] += 1
            file.write(b"a")
            return memory[0], lock.acquire(False), queue.get(), os.fstat(file.fileno()).st_nlink, os.environ["GIVEN"]
        """;
    try (Pool pool = py.openPool(setup(code).environment("GIVEN", "first"), TWO_FORKS)) {
      assertThat(inBoth(pool, "use()")).containsOnly("(1, True, 'first', 0, 'changed')");
      assertThat(inBoth(pool, "os.fstat(file.fileno()).st_ino")).doesNotHaveDuplicates();
    }
  }

  @Test
  void aDatabaseInAFileLosesNoRowAndALogNoLine() throws IOException {
    String code =
        """
        db = sqlite3.connect(f"{folder}/db", 60, isolation_level=None)
        db.executescript("pragma journal_mode=wal; create table t(x); insert into t values (0)")
        log = open(f"{folder}/log", "w"); log.write("setup\\n")
        unflushed = open(f"{folder}/unflushed", "a")
        atexit.register(lambda: print("ended", file=log, flush=True))
        """;
    try (Pool pool = py.openPool(setup(code), TWO_FORKS)) {
      inBoth(pool, "db.execute('insert into t values (1)'), print('call', file=log, flush=True)");
      assertThatThrownBy(() -> pool.function("os.abort").call())
          .isInstanceOf(WorkerDiedException.class);
      assertThat(inBoth(pool, "db.execute('select count(*) from t').fetchone()"))
          .containsOnly("(3,)");
      assertThat(inBoth(pool, "open('/proc/locks').read().count(f' {os.getpid()} ') > 0"))
          .containsOnly("True");
      inBoth(pool, "unflushed.write('a')");
    }
    assertThat(folder.resolve("unflushed")).hasContent("aa");
    // The interpreter that ran the setup ends too.
    assertThat(Files.readAllLines(folder.resolve("log")))
        .containsExactly("setup", "call", "call", "ended", "ended", "ended");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          db = socket.create_connection(('127.0.0.1', port))    | the connection to 127.0.0.1:
          helper = subprocess.Popen('cat', stdin=-1, stdout=-1) | (cat)
          device = executioner.pool_index()                     | has called pool_index()
          device = os.getenv('MINE', 'cpu')                     | has read MINE
          work = tempfile.mkdtemp(dir=folder)                   | has made the temporary
          work = tempfile.NamedTemporaryFile(dir=folder)        | has made the temporary
          fcntl.flock(f := open(f'{folder}/f', 'w'), fcntl.LOCK_EX) | /f for writing
          """)
  void whatMembersCannotShareIsRefusedByName(String code, String named) throws IOException {
    PoolSpec spec = TWO_FORKS.environment(index -> Map.of("MINE", "m" + index));
    try (ServerSocket database = new ServerSocket(0, 5, InetAddress.getLoopbackAddress())) {
      Snippet setup = setup(code).input("port", database.getLocalPort());
      assertThatThrownBy(() -> py.openPool(setup, spec))
          .isInstanceOf(InvalidRequestException.class)
          .hasMessageContaining(named);
    }
  }

  @Test
  void whatASetupHasFinishedWithIsNoObstacle() throws IOException {
    var address = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
    HttpServer hub = HttpServer.create(address, 0);
    hub.createContext(
        "/",
        exchange -> {
          exchange.sendResponseHeaders(200, 1);
          exchange.getResponseBody().write('m');
          exchange.close();
        });
    hub.start();
    String code =
        """
        import httpx2, requests
        clients = requests.Session(), httpx2.Client(trust_env=False)
        clients[0].trust_env = False
        def download(): return [each.get(url).text for each in clients]
        with tempfile.TemporaryDirectory():
            download(); subprocess.run("true")
        """;
    Snippet setup = setup(code).input("url", "http://127.0.0.1:" + hub.getAddress().getPort());
    try (Pool pool = py.openPool(setup, TWO_FORKS)) {
      assertThat(inBoth(pool, "download()")).containsOnly("['m', 'm']");
    } finally {
      hub.stop(0);
    }
  }
}
