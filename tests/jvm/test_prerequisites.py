"""A missing prerequisite gets one line that says what to install."""

import shlex
import subprocess
import sys

import pytest

from tests.jvm import jdk


@pytest.fixture
def tools(tmp_path):
    """The only folder on the PATH, with everything that a build needs."""
    (tmp_path / "javac").symlink_to(jdk.home() / "bin" / "javac")
    program(tmp_path / "mvn", "exit 0")
    python_with(tmp_path, "")
    return tmp_path


def program(path, line):
    path.unlink(missing_ok=True)
    path.write_text(f"#!/bin/sh\n{line}\n")
    path.chmod(0o755)


def python_with(tools, prelude):
    """The real Python, changed by a statement that runs ahead of its `-c` code."""
    program(tools / "python3", f'exec {shlex.quote(sys.executable)} -c "import sys\n{prelude}\n$2"')


def check(tools, *words, **variables):
    command = [jdk.ROOT / "scripts" / "check-prerequisites", *words]
    return subprocess.run(command, env={"PATH": str(tools), **variables}, capture_output=True, text=True, timeout=60)


def assert_one_line(done, start):
    assert (done.returncode, done.stdout) == (1, "")
    (line,) = done.stderr.splitlines()
    assert line.startswith(start)
    assert "apt install" in line


def test_nothing_is_said_when_all_is_there(tools):
    done = check(tools)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


@pytest.mark.parametrize(("tool", "advice"), [("python3", "Python 3.11"), ("javac", "a JDK 17"), ("mvn", "Maven")])
def test_a_missing_program_gets_one_line(tools, tool, advice):
    (tools / tool).unlink()
    assert_one_line(check(tools), f"Install {advice}")


def test_an_old_python_gets_one_line(tools):
    python_with(tools, "sys.version_info = (3, 10, 14)")
    assert_one_line(check(tools), "Install Python 3.11")


def test_a_python_that_cannot_make_environments_gets_one_line(tools):
    python_with(tools, "sys.modules['ensurepip'] = None")
    assert_one_line(check(tools), "Install Python's venv module")


def test_a_free_threaded_python_gets_one_line(tools):
    python_with(tools, "import sysconfig; sysconfig.get_config_vars()['Py_GIL_DISABLED'] = 1")
    assert_one_line(check(tools), "Install a Python that is not free-threaded")


def test_an_old_jdk_gets_one_line(tools):
    program(tools / "javac", "echo 'error: release version 17 not supported' >&2; echo 'Usage: javac'; exit 2")
    assert_one_line(check(tools), "Install a JDK 17")


def test_the_python_that_was_named_is_the_one_checked(tools):
    assert_one_line(check(tools, tools / "absent"), "Install Python 3.11")


def test_java_home_counts_and_not_the_path(tools):
    assert_one_line(check(tools, JAVA_HOME=str(tools / "absent")), "Install a JDK 17")
    (tools / "javac").unlink()
    assert check(tools, JAVA_HOME=str(jdk.home())).returncode == 0
