"""Long lists fit an ordinary heap, and one that cannot fit gets a typed error."""

import subprocess
from pathlib import Path

from tests.jvm import jdk


def printed(heap, *words):
    # The JVM exits at its first OutOfMemoryError, so catching one does not pass for a refusal.
    command = jdk.command(Path(__file__).with_name("ManyRecords.java"), f"-Xmx{heap}", "-XX:+ExitOnOutOfMemoryError")
    done = subprocess.run([*command, *words], capture_output=True, text=True, env=jdk.variables(), timeout=170)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.splitlines()


def test_a_million_records_come_back_within_a_gibibyte():
    assert printed("1g", "echo", "1000000") == ["true"]


def test_more_than_the_heap_holds_is_refused_each_way_and_the_session_goes_on():
    assert printed("128m", "refuse", "1000000") == ["heap -Xmx NOT_STARTED", "heap -Xmx STARTED", "7"]
