"""The Python client and the command, on a TCP link that stops passing anything and tells neither side."""

import asyncio
import concurrent.futures
import contextlib
import threading

import pytest

from executioner import errors
from executioner.client import Snippet, WorkspaceSpec, channel, connect
from tests.support.cli import executioner
from tests.support.links import link_to
from tests.support.processes import PATIENCE, wait_until
from tests.support.server import EXECUTIONER, environment, serve

TOKEN = "a-token-of-some-length"
VARIABLES = {"EXECUTIONER_TOKEN": TOKEN}


@pytest.fixture(scope="module")
def server():
    # With this grace, a `close` that waits for the silent server outlasts the test.
    with serve("--bind", "127.0.0.1:0", "--grace", "600", env=VARIABLES) as running:
        yield running


@pytest.fixture
def link(server):
    with link_to(server.tcp) as made:
        yield made


@pytest.fixture
def threads(link):
    """Ends the link first, so that a test that fails leaves no thread waiting."""
    with concurrent.futures.ThreadPoolExecutor(8) as pool, contextlib.closing(link):
        yield pool


def execution_of(future, error_type):
    error = future.exception(PATIENCE)
    assert isinstance(error, error_type), error
    return error.execution


def test_runs_calls_and_openings_end_at_their_timeouts_and_close_at_once(link, threads):
    hasty, py = Snippet("1", timeout=0.2), connect(link.target, token=TOKEN)
    session = py.open_session()
    link.go_silent()
    run, opening, call = (threads.submit(each, hasty) for each in (py.eval, py.open_session, session.eval))
    executions = [execution_of(each, errors.DeadlineExceededError) for each in (run, opening, call)]
    assert executions == ["not_started", "not_started", "unknown"]
    threads.submit(py.close).result(PATIENCE)


@pytest.mark.linux
def test_a_cell_ends_at_its_timeout_and_its_workspace_outlives_the_silence(link, threads):
    py = connect(link.target, token=TOKEN)
    workspace = py.open_workspace(WorkspaceSpec(timeout=2))
    workspace.write("kept", b"42")
    link.go_silent()
    cell, opening = threads.submit(workspace.execute, "1"), threads.submit(py.open_workspace, WorkspaceSpec(timeout=1))
    assert [execution_of(each, errors.DeadlineExceededError) for each in (cell, opening)] == ["unknown", "not_started"]
    link.come_back()
    assert workspace.read("kept") == b"42"
    py.close()


@pytest.mark.linux
def test_a_server_that_answers_may_take_longer_than_the_timeout_to_stop_a_cell(link):
    code = "import time\ntry: time.sleep(600)\nfinally: time.sleep(1.5); print('tidied')"
    with connect(link.target, token=TOKEN) as py:
        cell = py.open_workspace(WorkspaceSpec(timeout=1)).execute(code)
    assert (type(cell.error), cell.error.execution) == (errors.DeadlineExceededError, "started")


def test_keepalive_ends_what_has_no_timeout_and_the_client_goes_on_afterwards(link, threads, monkeypatch):
    monkeypatch.setattr(channel, "KEEPALIVE_SECONDS", 5)  # The server allows no more pings than that.
    py = connect(link.target, token=TOKEN)
    session = py.open_session()
    link.go_silent()
    call, run, status = threads.submit(session.eval, "1"), threads.submit(py.eval, "1"), threads.submit(py.unavailable)
    executions = [execution_of(each, errors.UnavailableError) for each in (call, run, status)]
    assert executions == ["unknown", "not_started", "not_started"]
    link.come_back()
    assert py.eval("6 * 7") == 42
    with pytest.raises(errors.SessionLostError):
        session.eval("1")
    py.close()


def test_closing_on_a_silent_link_ends_the_call_that_waits():
    started = threading.Event()
    with (
        serve("--bind", "127.0.0.1:0", "--grace", "0.1", env=VARIABLES) as server,
        concurrent.futures.ThreadPoolExecutor() as threads,
        link_to(server.tcp) as link,
    ):
        py = connect(link.target, token=TOKEN)
        sleeper = Snippet("import time; print(flush=True); time.sleep(600)", on_output=lambda *_: started.set())
        call = threads.submit(py.open_session().run, sleeper)
        assert started.wait(PATIENCE)
        link.go_silent()
        threads.submit(py.close).result(PATIENCE)
        assert execution_of(call, errors.UnavailableError) == "unknown"


def test_the_commands_timeout_also_ends_its_connecting(link):
    link.go_silent()
    done = executioner("run", "-c1", "--timeout=0.5", "--connect", link.target, env=VARIABLES)
    assert (done.returncode, f"no server answers at {link.target} within 0.5 s" in done.stderr.decode()) == (3, True)


@pytest.mark.linux
def test_an_agent_is_told_that_the_server_is_silent(link):
    from mcp import Client, StdioServerParameters

    words = ["mcp", "--connect", link.target, "--timeout=2"]

    async def converse():
        async with Client(StdioServerParameters(command=EXECUTIONER, args=words, env=environment(VARIABLES))) as agent:
            assert not (await agent.call_tool("list_files", {})).is_error
            link.go_silent()
            return await asyncio.wait_for(agent.call_tool("execute", {"code": "1"}), PATIENCE)

    result = asyncio.run(converse())
    assert (result.is_error, "did not end within 2 s" in result.content[0].text) == (True, True)


def test_a_client_that_is_forgotten_leaves_the_server(server):
    def clients():
        return server_view._connection.channel.status().clients

    with connect(server.tcp, token=TOKEN) as server_view:
        wait_until(lambda: clients() == 1, "the other tests' clients have gone")
        forgotten = connect(server.tcp, token=TOKEN)
        assert clients() == 2
        del forgotten
        wait_until(lambda: clients() == 1, "it has gone")


def test_a_client_goes_on_with_a_server_that_has_been_restarted(tmp_path):
    (tmp_path / "ours.py").write_text("ANSWER = 42")
    with serve("--bind", "127.0.0.1:0", env=VARIABLES) as first:
        py = connect(first.tcp, token=TOKEN, import_path=[tmp_path])
        shared = py.allocate("int32", 1000)
        shared.array[:] = 2
    with serve("--bind", first.tcp, env=VARIABLES), py:
        assert py.eval(Snippet("import ours; ours.ANSWER + x.sum()", inputs={"x": shared})) == 2042
