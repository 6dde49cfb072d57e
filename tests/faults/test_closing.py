"""Closing things that other threads use never crashes a JVM, whichever version and collector it has."""

import subprocess
from pathlib import Path

import pytest

from tests.jvm import jdk


@pytest.mark.parametrize("collector", ["G1", "Z"])
@pytest.mark.parametrize("version", [17, 25])
def test_closing_under_other_threads_gives_only_exceptions(server, tmp_path, version, collector):
    program = Path(__file__).with_name("CloseRace.java")
    command = [jdk.find(version) / "bin" / "java", f"-XX:+Use{collector}GC", "-Xmx1g", "-cp", jdk.JAR, program]
    done = subprocess.run([*command, server.target], capture_output=True, text=True, cwd=tmp_path, timeout=170)
    assert (done.returncode, done.stdout) == (0, f"survived on {version}\n"), done.stderr
