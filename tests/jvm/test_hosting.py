"""The client in JVMs that are stricter than most, and in one that outlives its application."""

import signal
import subprocess
from pathlib import Path

import pytest

from tests.jvm import jdk
from tests.support.server import serve

NATIVE = "--enable-native-access=ALL-UNNAMED"
WORKED = "[42, 500000, 3, 4, 5, 1, late]"


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    """In a folder for each, so that the container cannot see the application."""
    folder = tmp_path_factory.mktemp("classes")
    for name in ("Redeploy", "WebApp", "Undeploy"):
        source = Path(__file__).with_name(f"{name}.java")
        options = [f"-J{jdk.QUICK}", "--release=17", "-cp", f"{jdk.JAR}:{folder}/Redeploy", "-d", folder / name]
        subprocess.run([jdk.home() / "bin/javac", *options, source], check=True)
    return folder


def deploy(classes, version, options, *words):
    """What each of two deployments printed, and the JVM's warnings. Both must have been collected."""
    java = [jdk.find(version) / "bin/java", jdk.QUICK, *options, "-cp", classes / "Redeploy", "Redeploy"]
    command = [*java, jdk.JAR, classes / "WebApp", *words]
    done = subprocess.run(command, env=jdk.variables(), capture_output=True, text=True, timeout=150)
    lines = done.stdout.splitlines()
    assert (done.returncode, lines[1::2]) == (0, ["collected"] * 2), done.stdout + done.stderr
    assert lines[0] == lines[2]
    return lines[0], done.stderr


@pytest.mark.parametrize(("version", "options"), [(17, []), (25, [NATIVE])])
def test_an_application_with_its_own_server_is_collected_and_draws_no_warning(classes, version, options):
    assert deploy(classes, version, options) == (WORKED, "")


@pytest.mark.parametrize("how", ["stopping", "forgetting"])
def test_the_server_of_a_lingering_pool_ends_after_its_application(classes, how):
    java = [jdk.find(17) / "bin/java", jdk.QUICK, "-cp", classes / "Undeploy", "Undeploy", jdk.JAR, how]
    done = subprocess.run(java, env=jdk.variables(), capture_output=True, text=True, timeout=150)
    assert (done.returncode, done.stdout) == (0, "ended\n"), done.stderr


def test_an_application_that_streams_over_tls_without_unsafe_is_collected(classes, secrets):
    options = [NATIVE, "--sun-misc-unsafe-memory-access=deny"]
    with serve("--bind", "localhost:0", *secrets.server_flags()) as server:
        assert deploy(classes, 25, options, server.tcp, secrets["token"], secrets["ca.crt"]) == (WORKED, "")


def test_an_application_that_could_not_connect_is_collected(classes, tmp_path):
    assert deploy(classes, 17, ["-Dpatience=0"], f"unix://{tmp_path}/absent")[0].startswith(
        "dev.executioner.error.Unavailable"
    )


def test_where_native_access_is_denied_arrays_are_streamed_and_the_flag_is_named(classes, server):
    options = ["--illegal-native-access=deny", "--sun-misc-unsafe-memory-access=deny"]
    printed, warnings = deploy(classes, 25, options, server.target)
    assert printed == WORKED
    assert NATIVE in warnings
    assert "tmpdir" not in warnings


def test_a_closed_client_leaves_no_thread_that_delays_the_exit():
    command = jdk.command(Path(__file__).with_name("Exit.java"))
    done = subprocess.run(command, env=jdk.variables(), capture_output=True, text=True, timeout=150)
    assert (done.returncode, done.stdout) == (0, "42\nmain\n"), done.stderr


def test_connecting_to_a_server_that_never_answers_ends():
    with serve() as server:
        server.process.send_signal(signal.SIGSTOP)
        try:
            with pytest.raises(jdk.api("error.UnavailableException"), match="no answer within"):
                jdk.builder().connectTimeout(jdk.seconds(0)).connect(server.target)
        finally:
            server.process.send_signal(signal.SIGCONT)
