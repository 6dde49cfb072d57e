"""The oldest and the newest of all that is supported, and the path of systems other than Linux."""

import os
import sys
import tomllib
from pathlib import Path

import pytest

import executioner.client
from executioner.errors import DeadlineExceededError
from tests.jvm import jdk
from tests.packages.support import check, main_job, tool
from tests.support.server import serve

pytestmark = pytest.mark.timeout(900)
PROJECT = tomllib.loads((jdk.ROOT / "pyproject.toml").read_text())["project"]
FLOORS = [each.replace(">=", "==") for each in PROJECT["dependencies"]]
FOR_TESTS = ["hypothesis", "prometheus_client", "pytest", "pytest-timeout", "pytest-xdist", "trustme"]
SUITES = [f"tests/integration/test_{name}.py" for name in ("protocol", "channel", "shared_memory", "snippet_cases")]
SUITES += ["tests/integration/test_main_module.py"]
SUITES += ["tests/unit/test_values.py", "tests/unit/test_handles.py"]


def pytest_under(python, suites, variables):
    check(python, "-m", "pytest", "-q", "-n2", "-p", "no:cacheprovider", *suites, cwd=jdk.ROOT, env=variables)


@pytest.mark.parametrize(("python", "java", "pins"), [("3.11", 17, FLOORS), ("3.14", 25, [])], ids=["oldest", "newest"])
def test_the_ends_of_the_range(program, wheels, tmp_path, python, java, pins):
    base = sys.executable if sys.version.startswith(python) else tool(f"python{python}")
    check(base, "-m", "venv", "--without-pip", own := tmp_path / "env")
    install = (sys.executable, "-m", "pip", "--python", own / "bin/python", "install", "--only-binary=:all:")
    check(*install, next(wheels.glob("jvm_executioner-*.whl")), *pins, *FOR_TESTS)
    check(
        *install, "--no-deps", "ml_dtypes<0.6" if pins else "ml_dtypes"
    )  # It asks for a numpy that is one patch newer.
    printed = check(*program.command(*pins, home=jdk.find(java)), env=jdk.variables(str(own)))
    assert (main_job(printed), "shared: true" in printed) == (own, True)
    pytest_under(own / "bin/python", SUITES, jdk.environment())


def test_the_portable_path_uses_no_memfd_no_epoll_and_no_fork(program):
    printed = program.run(jdk.variables(EXECUTIONER_PORTABLE="1"))
    assert (str(main_job(printed)), "shared: true" in printed) == (sys.prefix, True)
    with serve(env={"EXECUTIONER_PORTABLE": "1"}) as server, executioner.client.connect(server.target) as py:
        with py.open_session("import os, sys, time") as session:
            with pytest.raises(DeadlineExceededError):
                session.function("time.sleep", timeout=0.2)(600)
            assert "executioner.worker" in session.eval("sys.orig_argv")
            opened = [
                os.readlink(each)
                for pid in (server.pid, session.eval("os.getpid()"))
                for each in Path(f"/proc/{pid}/fd").iterdir()
            ]
        assert len(opened) > 10
        assert [each for each in opened if "memfd" in each or "eventpoll" in each] == []
