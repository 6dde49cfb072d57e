"""A JVM with made-up passwords in its variables and its arguments."""

import subprocess
from pathlib import Path

import pytest

from tests.jvm import jdk

pytestmark = pytest.mark.linux


def test_only_code_outside_the_sandbox_finds_the_jvms_passwords():
    command = jdk.command(Path(__file__).with_name("Confined.java"), "-Dpassword=made-up")
    done = subprocess.run(command, env=jdk.variables(PASSWORD="made-up"), capture_output=True, text=True, timeout=120)
    assert done.stdout.splitlines() == ["True made-up None", "False None None", "False None 1"], done.stderr
