"""`Session.fork`, through the Python client."""

import concurrent.futures
import gzip
import os
import signal
import socket
import sys
from pathlib import Path

import pytest

from executioner.client import Snippet, connect
from executioner.errors import (
    DeadlineExceededError,
    InvalidRequestError,
    LimitExceededError,
    PythonError,
    SessionLostError,
    UnavailableError,
    WorkerDiedError,
)
from tests.support.processes import descendants, wait_until, wait_until_gone
from tests.support.server import serve

pytestmark = pytest.mark.linux
PID = "__import__('os').getpid()"


@pytest.fixture
def py(server):
    with connect(server.target) as client:
        yield client


def test_a_fork_has_the_state_and_then_its_own_life(py):
    original = py.open_session("import ctypes\nxs = [1]\ndef fail():\n    return 1 / 0")
    first, second = original.fork(), original.fork()
    assert first.run("xs.append(2); print(xs)").stdout == "[1, 2]\n"
    grandchild = first.fork()
    with pytest.raises(WorkerDiedError, match="SIGSEGV at line 1"):
        first.run("ctypes.string_at(0)")
    assert original.eval("xs") == [1]
    original.close()
    assert (second.eval("xs"), grandchild.eval("xs")) == ([1], [1, 2])
    with pytest.raises(PythonError, match=r'File "snippet.py", line 4, in fail\n    return 1 / 0'):
        grandchild.run("fail()")
    with pytest.raises(DeadlineExceededError):
        grandchild.run(Snippet("while True: pass", timeout=0.2))
    assert grandchild.eval("xs") == [1, 2]
    with pytest.raises(SessionLostError):
        first.fork()


def test_each_has_a_memory_limit_of_its_own(py):
    original = py.open_session(Snippet("import numpy, time", memory_limit=200 << 20))
    forks = [original.fork() for _ in range(3)]
    for each in forks:
        each.run("x = numpy.ones(120 << 20, 'u1'); time.sleep(0.2)")
    with pytest.raises(LimitExceededError, match="memory limit"):
        forks[0].run("y = numpy.ones(200 << 20, 'u1'); time.sleep(30)")
    assert [each.eval("1") for each in (original, *forks[1:])] == [1, 1, 1]


def test_random_numbers_go_on_alike(py):
    original = py.open_session("import random, numpy.random as legacy; generator = legacy.default_rng()")
    draw = "random.random(), legacy.rand(), generator.random()"
    assert original.fork().eval(draw) == original.eval(draw)


def test_an_open_file_has_a_position_of_its_own_and_the_originals_endings_stay_its_own(py, tmp_path):
    (tmp_path / "text").write_bytes(b"abcd")
    setup = "import atexit, tempfile\nfile = open(path, 'rb', buffering=0); file.read(1)\n"
    setup += "folder = tempfile.TemporaryDirectory(); atexit.register(lambda: open(path, 'ab').write(b'!'))"
    original = py.open_session(Snippet(setup, inputs={"path": str(tmp_path / "text")}))
    with original.fork() as fork:
        assert (fork.eval("file.read(2)"), original.eval("file.read(1)")) == (b"bc", b"b")
    assert (Path(original.eval("folder.name")).exists(), (tmp_path / "text").read_bytes()) == (True, b"abcd")
    original.close()
    assert (tmp_path / "text").read_bytes() == b"abcd!"


@pytest.mark.parametrize("mode", ["w", "a"])
def test_what_was_written_is_in_the_file_once_and_neither_overwrites_the_other(py, tmp_path, mode):
    setup = "import ctypes; log = open(path, mode); log.write('a'); libc = ctypes.CDLL(None)\n"
    setup += "libc.fopen.restype = ctypes.c_void_p; libc.fputs(b'c', ctypes.c_void_p(libc.fopen(c_path, b'a')))"
    inputs = {"path": str(tmp_path / "log"), "c_path": bytes(tmp_path / "c"), "mode": mode}
    with py.open_session(Snippet(setup, inputs=inputs)) as original, original.fork() as fork:
        for session, text in ((fork, "b"), (original, "c"), (fork, "d")):
            session.run(f"log.write('{text}'); log.flush(); libc.fflush(None)")
    assert ((tmp_path / "log").read_text(), (tmp_path / "c").read_text()) == ("abcd", "c")


def test_a_connection_stays_the_originals_and_is_reset_in_the_copy(py):
    with socket.create_server(("127.0.0.1", 0)) as service:
        setup = Snippet("import socket; db = socket.create_connection(at)", inputs={"at": service.getsockname()})
        with py.open_session(setup) as original, service.accept()[0] as peer, original.fork() as fork:
            peer.send(b"reply")
            for use, error in (("db.recv(9)", "ConnectionResetError"), ("db.send(b'a')", "BrokenPipeError")):
                with pytest.raises(PythonError, match=error):
                    fork.run(use)
            assert original.eval("db.recv(9)") == b"reply"
            original.run("db.close()")
            assert peer.recv(9) == b""


def test_a_fork_keeps_its_database_when_the_original_closes_it_and_no_transaction_is_split(py, tmp_path):
    setup = "import sqlite3; db = sqlite3.connect(path, isolation_level=None)\n"
    setup += "db.executescript('pragma journal_mode=wal; create table t(x); begin immediate')"
    inputs = {"path": str(tmp_path / "db")}
    with py.open_session(Snippet(setup, inputs=inputs)) as original:
        with pytest.raises(InvalidRequestError, match=r"has locked .*/db-shm for writing"):
            original.fork()
        original.run("db.commit()")
        with original.fork() as fork:
            original.run("db.close()")
            fork.run("db.execute('insert into t values (1)')")
            assert original.eval("sqlite3.connect(path).execute('select * from t').fetchall()") == [(1,)]


def test_memory_and_files_without_a_name_are_copies(py):
    original = py.open_session(
        "import mmap, os, tempfile; m = mmap.mmap(-1, 1); f = tempfile.TemporaryFile(buffering=0)"
    )
    assert original.fork().eval("m[0] = 1; f.write(b'a')") == 1
    assert original.eval("m[0], f.read()") == (0, b"")


def test_closing_a_fork_finishes_its_own_files_and_not_the_originals(py, tmp_path):
    setup = "import gzip, tempfile\nnamed = tempfile.NamedTemporaryFile(dir=folder)\n"
    setup += "log = gzip.open(f'{folder}/log', 'ab'); log.write(b'a'); log.flush()"
    with py.open_session(Snippet(setup, inputs={"folder": str(tmp_path)})) as original:
        with original.fork() as fork:
            fork.run("own = gzip.open(f'{folder}/own', 'wb'); own.write(b'c')")
        assert Path(original.eval("log.write(b'b'); named.name")).exists()
    assert [gzip.decompress((tmp_path / name).read_bytes()) for name in ("log", "own")] == [b"ab", b"c"]


def test_a_shared_array_is_a_copy_and_a_callback_stays_behind(py):
    shared = py.allocate("uint8", 1 << 20)
    original = py.open_session(Snippet("", inputs={"x": shared.writable(), "back": lambda: 7}))
    fork = original.fork()
    shared.array[0] = 5
    assert (fork.eval("x[1] = 9; int(x[0])"), original.eval("int(x[0])"), shared.array[1]) == (0, 5, 0)
    with pytest.raises(PythonError, match="CallbackError"):
        fork.eval("back()")
    assert (original.eval("back()"), fork.eval(Snippet("own()", inputs={"own": lambda: 8}))) == (7, 8)


def test_the_event_loop_and_its_tasks_go_on_apart(py):
    original = py.open_session(
        "import asyncio\ngate = asyncio.Event(); task = asyncio.create_task(gate.wait())\nawait asyncio.sleep(0)"
    )
    finish = (
        "gate.set(); await asyncio.sleep(0.01); await asyncio.get_running_loop().run_in_executor(None, int); await task"
    )
    with original.fork() as fork:
        assert fork.eval(finish) is True
    assert (original.eval("task.done()"), original.eval(finish)) == (False, True)


def test_a_thread_is_named_and_the_session_goes_on(py):
    original = py.open_session(
        "import threading\ngo = threading.Event()\n(one := threading.Thread(target=go.wait, name='Poller')).start()"
    )
    with pytest.raises(InvalidRequestError, match=r"cannot be forked: it has other threads \(Poller\)"):
        original.fork()
    original.run("go.set(); one.join()")
    assert original.fork().eval("go.is_set()")


def test_a_lack_of_descriptors_is_named_and_the_session_goes_on(py):
    original = py.open_session("import os, resource; resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256)); kept = []")
    original.run(
        "exec('try:\\n while True: kept.append(os.dup(0))\\nexcept OSError: os.closerange(kept[9], kept[12])')"
    )
    with pytest.raises(InvalidRequestError, match="Too many open files"):
        original.fork()
    assert original.eval("len(kept) > 9")


def test_a_jvm_is_refused(py):
    original = py.open_session(Snippet("import java.lang", jvm_options=["-Xmx64m"]))
    with pytest.raises(InvalidRequestError, match="it has started a JVM"):
        original.fork()


def test_the_idle_pools_of_common_libraries_are_no_obstacle(py, tmp_path):
    setup = """
import numpy, pandas, sklearn.cluster
def work():
    x = numpy.random.default_rng(0).random((3000, 200))
    pandas.DataFrame(x, columns=map(str, range(200))).to_parquet(path)
    return len(pandas.read_parquet(path)), (x @ x.T).shape[0], sklearn.cluster.KMeans(2, n_init=1).fit(x).n_clusters
work()
"""
    inputs, threads = {"path": str(tmp_path / "x")}, {"OMP_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "2"}
    original = py.open_session(Snippet(setup, inputs=inputs, environment=threads))
    assert original.eval("len(__import__('os').listdir('/proc/self/task'))") > 3
    assert original.fork().eval("work()") == original.eval("work()") == (3000, 3000, 2)


@pytest.mark.parametrize("hook", ["before", "after_in_child", "after_in_parent"])
def test_a_death_in_the_middle_of_a_fork_is_an_error_and_leaves_nothing(py, server, hook):
    original = py.open_session(f"import os; os.register_at_fork({hook}=os.abort)")
    pid = original.eval(PID)
    with pytest.raises((UnavailableError, SessionLostError)):
        original.fork()
    assert not descendants(pid)


def test_many_forks_at_once_leave_no_process_and_no_file():
    with serve() as server, connect(server.target) as py:
        original = py.open_session("x = 1")
        with concurrent.futures.ThreadPoolExecutor(4) as threads:
            forks = list(threads.map(lambda _: original.fork(), range(12)))
        pids = [each.eval(PID) for each in (original, *forks)]
        folder = Path(original.eval("__file__")).parents[1]
        for each in forks:
            each.close()
        wait_until(lambda: not list(folder.glob("fork-*")), "the forks' files are gone")
        original.close()
        wait_until_gone(pids)
        wait_until(lambda: not folder.exists(), "the folder is gone")


def test_forks_outlive_the_template_and_end_with_the_server():
    with serve() as server, connect(server.target) as py:
        original = py.open_session("import os")
        earlier = original.fork()
        os.kill(template := original.eval("os.getppid()"), signal.SIGKILL)
        wait_until_gone([template])
        pids = [each.eval(PID) for each in (earlier, earlier.fork())]
        with pytest.raises(WorkerDiedError, match="code 3"):
            original.fork().run("os._exit(3)")
        os.kill(server.pid, signal.SIGKILL)
        wait_until_gone(pids)


@pytest.mark.skipif(sys.platform != "linux", reason="it needs the sandbox")
def test_a_confined_fork_has_a_copy_of_the_scratch_folder():
    with serve("--sandbox") as server, connect(server.target) as py:
        original = py.open_session("import os; log = open('log', 'ab', buffering=0); log.write(b'a')")
        fork = original.fork()
        fork.run("log.write(b'b'); os.chmod('log', 0o600)")
        read = "open(os.path.expanduser('~/log')).read()"
        assert (original.eval(read), fork.eval(read)) == ("a", "ab")
        own = Path(original.eval("os.getcwd()"))
        original.close()
        wait_until(lambda: not own.exists(), "the original's scratch folder is gone")
        assert fork.fork().eval(read) == "ab"
        with pytest.raises(PythonError, match="PermissionError"):
            fork.run("os.listdir('/var')")


def test_a_confined_forks_mappings_and_databases_do_not_reach_the_originals_files():
    with serve("--sandbox") as server, connect(server.target) as py:
        original = py.open_session("import numpy, sqlite3; m = numpy.memmap('m', 'u1', 'w+', shape=1)")
        read = "int(m[0]), open('m', 'rb').read()"
        assert (original.fork().eval(f"m[0] = 1; {read}"), original.eval(read)) == ((1, b"\1"), (0, b"\0"))
        original.run("db = sqlite3.connect('db'); db.execute('create table t(x)')")
        with pytest.raises(InvalidRequestError, match=r"SQLite database .*/db open"):
            original.fork()


def test_a_preloads_generators_are_as_if_each_worker_had_imported_it(tmp_path):
    code = "import numpy, random\nfree = random.Random(), numpy.random.default_rng(); fixed = random.Random(1)"
    (tmp_path / "dice.py").write_text(code)
    with serve(f"--import-path={tmp_path}", "--preload=dice") as server, connect(server.target) as py:
        draw = "import dice, numpy, random; [each.random() for each in (dice.fixed, *dice.free, random, numpy.random)]"
        assert [one == other for one, other in zip(py.eval(draw), py.eval(draw), strict=True)] == [True, *[False] * 4]


def test_workers_do_not_share_a_preloads_connection(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as service:
        (tmp_path / "db.py").write_text(f"import socket; link = socket.create_connection({service.getsockname()})")
        with serve(f"--import-path={tmp_path}", "--preload=db") as server, connect(server.target) as py:
            sessions = [py.open_session("import db") for _ in range(2)]
            assert len({each.eval("db.link.getsockname()") for each in sessions}) == 2
            assert f"the connection to 127.0.0.1:{service.getsockname()[1]}" in server.log()


def test_another_system_refuses():
    with serve(env={"EXECUTIONER_PORTABLE": "1"}) as server, connect(server.target) as py:
        with pytest.raises(InvalidRequestError, match="needs Linux"):
            py.open_session().fork()
        with pytest.raises(Exception, match="always sandboxed"):
            py.open_workspace()
