"""The Python client and the command, behind real proxies with two servers."""

import contextlib
import socket
import subprocess

import numpy as np
import pytest

from executioner import errors
from executioner.client import Snippet, connect
from tests.support.cli import executioner
from tests.support.processes import wait_until
from tests.support.server import serve

pytestmark = pytest.mark.linux

TOKEN = "a-token-of-some-length"
NAME = "__import__('os').environ['SERVER']"
SILENCE = 2  # The seconds after which nginx ends a stream.

NGINX = """
daemon off; master_process off; pid nginx.pid; error_log errors; events {{}}
http {{
  access_log off; client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  grpc_read_timeout {silence}s; grpc_send_timeout {silence}s; client_body_timeout {silence}s;
  upstream python {{ server {0}; server {1}; }}
  server {{ listen {listen} http2; client_max_body_size 16m; location / {{ grpc_pass grpc://python; }} }}
}}
"""
HAPROXY = """
listen python
  mode http
  maxconn 100
  timeout connect 60s
  timeout client 60s
  timeout server 60s
  balance roundrobin
  bind {listen} proto h2
  server first {0} proto h2
  server second {1} proto h2
"""
# nginx names itself in each answer. HAProxy does not, so it is noticed only when a stream reaches the other server.
every_proxy = pytest.mark.parametrize(
    "front", ["nginx on tcp", "nginx on unix", "haproxy on tcp", "haproxy on unix"], indirect=True
)


@pytest.fixture(scope="module")
def servers():
    flags, variables = ("--bind", "127.0.0.1:0", "--heartbeat=0.2"), {"EXECUTIONER_TOKEN": TOKEN}
    with contextlib.ExitStack() as stack:
        yield [stack.enter_context(serve(*flags, f"--environment=SERVER={each}", env=variables)) for each in "01"]


@pytest.fixture
def front(request, servers, tmp_path):
    """The proxy's target."""
    proxy, _, kind = request.param.partition(" on ")
    if kind == "unix":
        family, address = socket.AF_UNIX, str(servers[0].folder / tmp_path.name[-12:])
        target, listen = f"unix://{address}", f"unix:{address}" if proxy == "nginx" else address
    else:
        with socket.create_server(("127.0.0.1", 0)) as free:
            family, address = socket.AF_INET, free.getsockname()
        target = listen = f"127.0.0.1:{address[1]}"
    (settings := tmp_path / "settings").write_text(
        (NGINX if proxy == "nginx" else HAPROXY).format(*(each.tcp for each in servers), listen=listen, silence=SILENCE)
    )

    def listens():
        with socket.socket(family) as probe:
            return probe.connect_ex(address) == 0

    flags = ["-p", tmp_path, "-c", settings] if proxy == "nginx" else ["-n", "100", "-f", settings]
    with subprocess.Popen([proxy, *flags]) as process:
        try:
            wait_until(listens, "the proxy listens")
            yield target
        finally:
            process.terminate()


@pytest.fixture
def code(tmp_path):
    (folder := tmp_path / "code").mkdir()
    (folder / "ours.py").write_text("ANSWER = 42\n" + "#" * 200_000)
    return folder


@every_proxy
def test_both_servers_take_every_kind_of_work(front, code):
    job = Snippet(f"import ours\n{NAME}, ours.ANSWER, x.size", inputs={"x": np.ones(1 << 20)})
    with connect(front, token=TOKEN, import_path=[code]) as py:
        with py.open_workspace() as workspace:
            assert workspace.execute("6 * 7").text == "42"
        assert sorted(py.eval(job) for _ in range(10)) == [("0", 42, 1 << 20)] * 5 + [("1", 42, 1 << 20)] * 5
        with py.open_session("x = 7") as session, session.fork() as fork, py.allocate("int32", 1 << 20) as shared:
            fork.run(Snippet("y += x", inputs={"y": shared.writable()}))
            assert (shared.array[-1], py.shares_memory()) == (7, False)


@pytest.mark.parametrize("front", ["haproxy on tcp"], indirect=True)
def test_the_end_of_a_stream_does_not_overtake_its_result(front):
    with connect(front, token=TOKEN) as py:
        assert {py.eval("import numpy; numpy.ones(1 << 19)").sum() for _ in range(30)} == {1 << 19}


@every_proxy
def test_the_command_runs(front, code):
    words = ["run", "-c", "import ours; print(ours.ANSWER)", "--import-path", code, "--connect", front]
    done = executioner(*words, env={"EXECUTIONER_TOKEN": TOKEN})
    assert (done.stdout, done.stderr) == (b"42\n", b"")


@pytest.mark.parametrize("front", ["haproxy on tcp"], indirect=True)
def test_the_first_allocation_can_be_what_reveals_the_proxy(front):
    with connect(front, token=TOKEN) as py, py.allocate("int32", 1 << 20) as shared:
        py.run(Snippet("x += 1", inputs={"x": shared.writable()}))
        assert (shared.array[-1], py.shares_memory()) == (1, False)


@pytest.mark.parametrize("front", ["haproxy on tcp"], indirect=True)
def test_what_was_made_before_the_proxy_was_noticed_stays_usable(front):
    with connect(front, token=TOKEN) as py:
        py.unavailable()  # Each of these takes the other server's turn.
        shared = py.allocate("int32", 1 << 20)
        py.unavailable()
        session = py.open_session("x = 7")
        assert py.shares_memory()
        for _ in range(2):
            py.run(Snippet("x += 1", inputs={"x": shared.writable()}))
        assert (shared.array[-1], py.shares_memory(), session.fork().get("x")) == (2, False, 7)


@pytest.mark.parametrize("front", ["nginx on unix"], indirect=True)
def test_idle_and_busy_sessions_and_workspaces_outlast_nginxs_timeouts(front):
    with connect(front, token=TOKEN) as py:
        idle, workspace = py.open_session("x = 1"), py.open_workspace()
        assert py.open_session().eval(f"import time; time.sleep({SILENCE + 1.5}); 7") == 7
        assert (idle.get("x"), workspace.execute("2").text) == (1, "2")


@pytest.mark.parametrize("front", ["nginx on unix"], indirect=True)
def test_a_stream_that_nginx_cuts_off_for_its_size_names_the_setting(front):
    with connect(front, token=TOKEN) as py, pytest.raises(errors.UnavailableError, match="client_max_body_size"):
        py.eval(Snippet("x.size", inputs={"x": np.ones(4 << 20)}))
