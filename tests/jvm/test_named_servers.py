"""A name with several addresses, as Kubernetes gives a headless service. A hosts file stands in for DNS."""

import subprocess
from pathlib import Path

import pytest

from tests.jvm import jdk
from tests.support import credentials
from tests.support.server import serve

pytestmark = pytest.mark.linux
NAME = "python.example.test"


def test_a_pool_follows_the_addresses_of_a_name(tmp_path):
    own = credentials.make(tmp_path, NAME)
    (hosts := tmp_path / "hosts").write_text(f"127.0.0.2 {NAME}\n")
    with serve("--bind=127.0.0.2:0", "--environment=SERVER=a", *own.server_flags()) as first:
        port = first.tcp.rpartition(":")[2]
        variables = jdk.variables(
            EXECUTIONER_CONNECT=f"{NAME}:{port}",
            EXECUTIONER_TOKEN_FILE=own["token"],
            EXECUTIONER_TLS_CA=own["ca.crt"],
            EXECUTIONER_SHARED_MEMORY="false",
            JAVA_TOOL_OPTIONS=f"-Djdk.net.hosts.file={hosts} -Dsun.net.inetaddr.ttl=0",
        )
        command = jdk.command(Path(__file__).with_name("Named.java"))
        with (
            serve(f"--bind=127.0.0.3:{port}", "--environment=SERVER=b", *own.server_flags()),
            subprocess.Popen(
                command, env=variables, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
            ) as program,
        ):
            try:
                for listed, servers in [("2", "[a]"), ("23", "[a, b]"), ("3", "[b]")]:
                    hosts.write_text("".join(f"127.0.0.{each} {NAME}\n" for each in listed))
                    print(servers, file=program.stdin, flush=True)
                    assert program.stdout.readline().strip() == servers
            finally:
                program.kill()
