"""A worker whose code has had gevent patch the standard library."""

import pytest

import executioner.client
from executioner.client import Snippet
from executioner.common import wire
from executioner.errors import DeadlineExceededError
from tests.support.processes import is_running
from tests.support.protocol import script
from tests.support.server import serve

PATCH = "import gevent.monkey\ngevent.monkey.patch_all()\ngevent.sleep(0.001)\n"
IMPORTS = "import asyncio, gevent, subprocess, threading, time\n"
WAITS = {
    "a sleep": "time.sleep(20)",
    "a loop": "while True: pass",
    "greenlets": "gevent.joinall([gevent.spawn(time.sleep, 20) for _ in range(3)])",
    "a loop in a greenlet": "gevent.spawn(exec, 'while True: pass', {}).join()",
    "a thread": "(thread := threading.Thread(target=time.sleep, args=(20,), daemon=True)).start(); thread.join()",
    "a coroutine": "await asyncio.sleep(20)",
}


@pytest.fixture(scope="module", params=["in the setup", "in a preload"])
def py(request, server, tmp_path_factory):
    if request.param == "in the setup":
        with executioner.client.connect(server.target) as client:
            yield client
        return
    (folder := tmp_path_factory.mktemp("preload")).joinpath("patching.py").write_text(PATCH)
    with (
        serve("--preload", "patching", "--import-path", str(folder)) as own,
        executioner.client.connect(own.target) as client,
    ):
        yield client


@pytest.fixture
def session(py):
    with py.open_session(f"{PATCH}{IMPORTS}kept = 7") as opened:
        yield opened


@pytest.mark.parametrize("code", WAITS.values(), ids=WAITS)
def test_a_timeout_keeps_the_session(session, code):
    for _ in range(2):
        with pytest.raises(DeadlineExceededError):
            session.run(Snippet(code, timeout=0.1))
        assert session.eval("time.sleep(0.001)\nkept") == 7


def test_a_timeout_kills_the_calls_process(client):
    code = "import sys\nchild = subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(600)'])"
    code += "\nprint(child.pid)\nchild.wait()"
    stream = client.stream(session=True).start(script(PATCH + IMPORTS + code))
    child = int(stream.line())
    stream.send(cancel=wire.Cancel(call_id=1, deadline=True))
    assert stream.expect("outcome").outcome.failure.python.type == "KeyboardInterrupt"
    assert not is_running(child)


@pytest.mark.parametrize("pool", ["gevent.pool.Pool(3)", "gevent.get_hub().threadpool"])
def test_greenlets_and_real_threads_call_back(session, pool):
    code = Snippet(f"import gevent.pool\n{pool}.map(twice, range(200))", inputs={"twice": lambda x: 2 * x}, timeout=30)
    assert session.eval(code) == list(range(0, 400, 2))


def test_calls_share_one_event_loop(session):
    session.run("async def loop(): return asyncio.get_running_loop()\nfirst = await loop()")
    assert session.eval("first is await loop()")


def test_a_run_reads_its_input_and_ends_as_a_script(py):
    code = "import sys\nthreading.Thread(target=lambda: time.sleep(0.01) or print(sys.stdin.read())).start()"
    assert py.run(Snippet(PATCH + IMPORTS + code, stdin=iter([b"fed", b""]).__next__, timeout=20)).stdout == "fed\n"


def test_a_jvm_starts_after_the_patching(session, tmp_path):
    code = "from java.lang import Math\nint(Math.max(1, 2))"
    assert session.eval(Snippet(code, classpath=[tmp_path], timeout=60)) == 2
