"""Hosts as Compose names them. The JVM knows only the names in a file, and all are loopback."""

import subprocess
from pathlib import Path

import pytest

from tests.jvm import jdk
from tests.support.odd_names import secrets_for
from tests.support.server import serve


@pytest.mark.parametrize("version", [17, 25])
def test_any_name_connects_and_tls_still_checks_it(tmp_path, version):
    secrets = secrets_for(tmp_path, "my_host", "my-host")
    hosts = tmp_path / "hosts"
    hosts.write_text("127.0.0.2 two_addresses\n127.0.0.1 two_addresses my_host my-host other_host app_1.2nd\n")
    ours, other = secrets["ca.crt"], secrets["other-ca.crt"]
    with (
        serve("--bind", "127.0.0.1:0", "--token-file", secrets["token"]) as plain,
        serve("--bind", "127.0.0.1:0", *secrets.server_flags()) as tls,
    ):
        cases = [
            (plain, "my_host", "plain", "42"),
            (plain, "app_1.2nd", "plain", "42"),
            (plain, "two_addresses", "plain", "42"),
            (plain, "no_host", "plain", "the host is not known"),
            (plain, "[:::]", "plain", "InvalidRequestException"),
            (plain, "my_host", "default", "it does not speak TLS"),
            (tls, "my_host", ours, "42"),
            (tls, "my-host", ours, "42"),
            (tls, "other_host", ours, "the certificate is not for other_host"),
            (tls, "my_host", other, "PKIX path"),
            (tls, "my_host", "default", "PKIX path"),
        ]
        words = [each for server, host, trust, _ in cases for each in (server.tcp.replace("127.0.0.1", host), trust)]
        command = jdk.command(Path(__file__).with_name("Names.java"), f"-Djdk.net.hosts.file={hosts}", version=version)
        printed = subprocess.check_output([*command, secrets["token"], *words], text=True, timeout=150)
    for line, (*case, expected) in zip(printed.splitlines(), cases, strict=True):
        assert line == expected if expected == "42" else expected in line, (case[1:], line)
