"""The Java client against a server on TCP."""

import subprocess
from pathlib import Path

import jpype
import pytest

from tests.jvm import jdk
from tests.jvm.jdk import api, seconds, snippet
from tests.support.credentials import TOKEN
from tests.support.processes import wait_until
from tests.support.server import serve


def connecting():
    return api("Executioner").builder().connectTimeout(seconds(0))


def test_loopback_needs_the_token_shares_memory_and_counts_calls_on_the_lane(secrets):
    with serve("--bind", "127.0.0.1:0", "--token-file", secrets["token"], "--metrics", "127.0.0.1:0") as server:
        for wrong in (connecting(), connecting().token(TOKEN + "x")):
            with pytest.raises(api("error.UnauthenticatedException")) as refused:
                wrong.connect(server.tcp)
            assert TOKEN not in str(refused.value)
        with connecting().token(TOKEN).requireSharedMemory().connect(server.tcp) as py, py.openSession() as session:
            assert py.whyMemoryIsNotShared().isEmpty()
            absolute = session.function("abs")
            assert {absolute.call(jpype.JLong(-1)).asLong() for _ in range(3000)} == {1}
            with pytest.raises(api("error.PythonException")) as failed:
                absolute.call("x")
            # The outcome does not pass through the server, which hears of it separately.
            wait_until(lambda: f'"call_id": "{failed.value.callId().get()}"' in server.log(), "the failure is logged")
            assert [server.metrics()["calls_total", outcome] for outcome in ("ok", "python")] == [3000, 1]


def test_java_objects_and_streams_are_called_over_tcp(secrets):
    with (
        serve("--bind", "127.0.0.1:0", "--token-file", secrets["token"]) as server,
        connecting().token(TOKEN).sharedMemory(False).connect(server.tcp) as py,
        py.openSession() as session,
    ):
        names = jpype.JClass("java.util.ArrayList")()
        session.set("names", api("JavaObject").of(jpype.JClass("java.util.List"), names))
        session.set("numbers", jpype.JClass("java.util.stream.IntStream").range(0, 50_000))
        assert session.eval("names.add(str(sum(numbers)))\nnames.is_empty()").asBoolean() is False
        assert [str(each) for each in names] == [str(sum(range(50_000)))]


def test_tls_checks_both_sides(secrets):
    def trusting(authority):
        return connecting().tokenFile(Path(secrets["token"])).tlsCa(Path(secrets[authority]))

    def named(name):
        return trusting("ca.crt").tlsClientCert(Path(secrets[f"{name}.crt"]), Path(secrets[f"{name}.key"]))

    with serve("--bind", "localhost:0", *secrets.server_flags(), "--tls-client-ca", secrets["ca.crt"]) as server:
        with named("client").connect(server.tcp) as py:
            assert py.eval(snippet("6 * 7")).asLong() == 42
        for wrong in (connecting().token(TOKEN), trusting("ca.crt"), trusting("other-ca.crt"), named("stranger")):
            with pytest.raises(api("error.UnavailableException"), match="TLS"):
                wrong.connect(server.tcp)
        with pytest.raises(api("error.UnavailableException"), match=r"127\.0\.0\.1"):
            named("client").connect(server.tcp.replace("localhost", "127.0.0.1"))
        for unreadable in ("token", "absent"):
            with pytest.raises(api("error.InvalidRequestException")):
                trusting(unreadable).connect(server.tcp)


def test_a_client_that_cannot_share_memory_says_why_or_refuses(server):
    alone = server.folder / "only-the-socket"
    alone.symlink_to(server.socket)
    with connecting().connect(f"unix://{alone}") as py:
        assert "share the folder" in str(py.whyMemoryIsNotShared().get())
        assert py.eval(snippet("x.size").input("x", jpype.JInt[100_000])).asLong() == 100_000
    with pytest.raises(api("error.InvalidRequestException"), match=r"required, but .* share the folder"):
        connecting().requireSharedMemory().connect(f"unix://{alone}")
    with pytest.raises(api("error.InvalidRequestException"), match="has no sandbox"):
        connecting().sandbox().connect(server.target)


def test_open_waits_for_the_sidecar_that_the_environment_names_and_else_starts_a_server(secrets, tmp_path):
    (program := tmp_path / "Where.java").write_text("""
        public class Where { public static void main(String[] args) {
          System.out.println("opening");
          try (var py = dev.executioner.Executioner.open()) {
            System.out.println(py.eval("import os; os.environ.get('PLACE', 'own')"));
          }
        } }""")
    assert subprocess.check_output(jdk.command(program), env=jdk.variables(), timeout=90) == b"opening\nown\n"
    target = f"unix://{secrets.folder}/late"
    variables = jdk.variables(EXECUTIONER_CONNECT=target, EXECUTIONER_TOKEN=TOKEN, EXECUTIONER_CONNECT_TIMEOUT="60")
    with subprocess.Popen(jdk.command(program), env=variables, stdout=subprocess.PIPE) as early:
        assert early.stdout.readline() == b"opening\n"
        with serve("--bind", target, "--token-file", secrets["token"], env={"PLACE": "sidecar"}):
            assert early.stdout.read() == b"sidecar\n"
