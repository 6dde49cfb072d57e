"""`executioner serve`: its sockets, its preloads and its end."""

import os
import signal
import stat

import pytest

from tests.support.cli import executioner
from tests.support.processes import IS_WINDOWS, KILL, descendants, wait_until, wait_until_gone
from tests.support.protocol import Client, script, values_of
from tests.support.server import serve

PRELOAD = """
import multiprocessing, numpy.random, os, random
pid = os.getpid()
log = open(os.path.join(os.path.dirname(__file__), "log"), "a")
log.write("loaded;")
print("chatter")
"""


@pytest.fixture(scope="module")
def preload_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("preload")
    (folder / "warm.py").write_text(PRELOAD)
    return folder


@pytest.fixture(scope="module")
def preloaded(preload_folder):
    with serve("--preload", "warm", "--import-path", str(preload_folder)) as server, Client(server) as client:
        yield client


@pytest.mark.linux
def test_a_preload_is_imported_once_and_workers_are_forked_from_it(preloaded):
    response = preloaded.run(script("import os, sys; y = sys.modules['warm'].pid == os.getppid()", "y"))
    assert (values_of(response), response.stdout) == ({"y": True}, "")


@pytest.mark.linux
def test_what_runs_write_to_a_preloads_file_is_there_once(preloaded, preload_folder):
    for word in ("one", "two"):
        values_of(preloaded.run(script(f"import warm; warm.log.write('{word};')")))
    assert (preload_folder / "log").read_text() == "loaded;one;two;"


def test_a_spawned_child_can_return_a_class_when_multiprocessing_was_preloaded(preloaded):
    code = """
        import multiprocessing
        class Box:
            size = 3
        if __name__ == "__main__":
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                y = pool.apply_async(Box).get(20).size
    """
    assert values_of(preloaded.run(script(code, "y"))) == {"y": 3}


def test_every_worker_draws_its_own_random_numbers(preloaded):
    draw = script("import numpy, random; y = [random.random(), numpy.random.random()]", "y")
    numbers = [number for _ in range(2) for number in values_of(preloaded.run(draw))["y"]]
    death = preloaded.run(script("import os; os.kill(os.getpid(), 9)")).failure.death
    assert death.exit_code == 9 if IS_WINDOWS else death.signal == "SIGKILL"
    numbers += [number for _ in range(2) for number in values_of(preloaded.run(draw))["y"]]
    assert len(set(numbers)) == 8


@pytest.mark.linux
def test_a_preload_that_leaves_a_thread_gets_spawned_workers(tmp_path):
    (tmp_path / "busy.py").write_text(
        "import os, threading\npid = os.getpid()\nprint('chatter')\n"
        "thread = threading.Thread(target=threading.Event().wait, daemon=True)\nthread.start()"
    )
    with serve("--preload", "busy", "--import-path", str(tmp_path)) as server, Client(server) as client:
        response = client.run(script("import busy, os; y = [busy.pid == os.getpid(), busy.thread.is_alive()]", "y"))
        assert (values_of(response), response.stdout) == ({"y": [True, True]}, "")
        assert "workers are spawned" in server.log()


@pytest.mark.linux
def test_a_preloads_temporary_folder_lasts_as_long_as_the_server(tmp_path):
    (tmp_path / "cache.py").write_text("import tempfile\nfolder = tempfile.TemporaryDirectory()")
    look = script("import cache, os; y = os.path.isdir(cache.folder.name)", "y")
    with serve("--preload", "cache", "--import-path", str(tmp_path)) as server, Client(server) as client:
        assert [values_of(client.run(look)) for _ in range(2)] == [{"y": True}] * 2
        server.process.terminate()
        assert (server.process.wait(30), list(server.temp.iterdir())) == (0, [])


EXITING = """
import atexit, logging.handlers, os
log = open(os.path.join(os.path.dirname(__file__), "log"), "a")
atexit.register(log.write, "preload;")
atexit.unregister(atexit.register(lambda: log.write("withdrawn;")))
"""


@pytest.mark.linux
def test_a_preloads_exit_handler_runs_once_and_a_snippets_at_its_own_end(tmp_path):
    (tmp_path / "exiting.py").write_text(EXITING)
    code = """
        import atexit, exiting, logging.handlers
        atexit.register(exiting.log.write, "snippet;")
        logging.root.addHandler(logging.handlers.MemoryHandler(9, target=logging.StreamHandler()))
        logging.warning("held back")
    """
    with serve("--preload", "exiting", "--import-path", str(tmp_path)) as server, Client(server) as client:
        assert [client.run(script(code)).stderr for _ in range(2)] == ["held back\n"] * 2
        assert (tmp_path / "log").read_text() == "snippet;snippet;"
    assert (tmp_path / "log").read_text() == "snippet;snippet;preload;"


@pytest.mark.linux
def test_an_exit_handler_that_hangs_does_not_outlive_a_killed_server(tmp_path):
    (tmp_path / "hanging.py").write_text("import atexit, time\natexit.register(time.sleep, 600)")
    with serve("--preload", "hanging", "--import-path", str(tmp_path)) as server, Client(server) as client:
        template = values_of(client.run(script("import os; y = os.getppid()", "y")))["y"]
        server.process.kill()
        wait_until_gone([template])


def test_a_failing_preload_stops_the_server_with_its_reason(server, tmp_path):
    (tmp_path / "broken.py").write_text("raise RuntimeError('no licence file')")
    (tmp_path / "tmp").mkdir()
    variables = {"EXECUTIONER_IMPORT_PATH": str(tmp_path), "TMPDIR": str(tmp_path / "tmp")}
    done = executioner("serve", "--bind", f"unix://{server.folder}/broken.sock", "--preload", "broken", env=variables)
    assert (done.returncode, done.stdout) == (3, b"")
    assert b"RuntimeError: no licence file" in done.stderr
    assert list((tmp_path / "tmp").iterdir()) == []


@pytest.mark.linux
def test_no_other_user_can_open_the_sockets():
    umask = os.umask(0)
    try:
        with serve() as server:
            paths = [server.socket.parent, *server.socket.parent.iterdir(), *server.temp.iterdir()]
            assert {"server.sock", "server.sock.shm"} < {path.name for path in paths}
            assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in paths} == {0}
    finally:
        os.umask(umask)


def test_a_second_server_leaves_a_live_socket_alone(server):
    for _ in range(2):
        done = executioner("serve", "--bind", server.target)
        assert (done.returncode, done.stdout) == (3, b"")
        assert b"another server is listening" in done.stderr
    with Client(server) as client:
        assert len(client.segment(8)[1]) == 8


def test_a_file_in_the_sockets_place_is_kept(server):
    (path := server.folder / "notes").write_text("mine")
    done = executioner("serve", "--bind", f"unix://{path}")
    assert (done.returncode, path.read_text()) == (3, "mine")
    assert (b"another file is there" if IS_WINDOWS else b"is not a socket") in done.stderr


@pytest.mark.parametrize("stop", [signal.SIGTERM, KILL])
@pytest.mark.linux
def test_a_stopped_server_leaves_no_process_and_no_temporary_file(stop):
    code = "import signal, subprocess; subprocess.Popen(['sleep', '100'], start_new_session=True); print('in')"
    with serve("--drain", "1") as server, Client(server) as client:
        stream = client.stream().start(script(code + "; signal.pause()"))
        assert stream.line() == "in"
        family = descendants(server.pid)
        assert len(family) >= 3
        assert list(server.temp.iterdir())
        server.process.send_signal(stop)
        if stop == signal.SIGTERM:
            failure = stream.expect("ended").ended.failure
            assert (failure.message, failure.execution) == ("the server is shutting down", failure.EXECUTION_STARTED)
            assert server.process.wait(30) == 0
            assert list(server.socket.parent.iterdir()) == []
        wait_until_gone(family)
        wait_until(lambda: not list(server.temp.iterdir()), "the temporary folder is empty")
        if stop == signal.SIGKILL:
            with serve("--bind", server.target), Client(server) as heir:
                assert values_of(heir.run(script("y = 1", "y"))) == {"y": 1}
