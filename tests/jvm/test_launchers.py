"""A worker is the same whatever has started it."""

import json
import os
import signal
import subprocess
import sys

import pytest
from jupyter_client.manager import start_new_kernel

from tests.jvm import jdk
from tests.support.cli import executioner, report_of
from tests.support.server import EXECUTIONER

DOCTOR = [EXECUTIONER, "doctor", "--json"]


def fingerprint(command, variables, **options):
    report = json.loads(subprocess.check_output(command, env=variables, **options))
    return report.get("fingerprint", report)


@pytest.fixture(scope="module")
def bare():
    return fingerprint(DOCTOR, {})


@pytest.fixture
def foreign(tmp_path):
    """What a launcher may have for itself."""
    (tmp_path / "threadpoolctl.py").write_text("raise SystemExit('a stranger was imported')")
    return {"PYTHONPATH": str(tmp_path), "LC_ALL": "POSIX", "PYTHONIOENCODING": "ascii", "VIRTUAL_ENV": "/other"}


def meddle():
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR2})
    for number in (signal.SIGHUP, signal.SIGINT):
        signal.signal(number, signal.SIG_IGN)
    os.dup2(2, 77)


def test_a_worker_in_an_empty_environment_has_what_it_needs(bare):
    assert bare["environment"]["PATH"].startswith(os.path.dirname(sys.executable))
    assert os.path.isdir(bare["environment"]["HOME"])
    process = bare["process"]
    assert (process["encoding"], process["blocked_signals"], process["inheritable_descriptors"]) == ("utf-8", [], [])
    assert process["ignored_signals"] == [signal.SIGPIPE, signal.SIGXFSZ]


def test_from_a_shell(bare, foreign):
    assert (
        fingerprint(["/bin/bash", "-c", '"$@"; :', "-", *DOCTOR], foreign, preexec_fn=meddle, close_fds=False) == bare
    )


def test_from_a_jvm_with_no_locale_and_a_foreign_python_home(bare, foreign, tmp_path):
    libraries = ":".join(f"{jdk.home()}/{each}" for each in ("lib/server", "lib", "../lib"))
    variables = {"EXECUTIONER_PYTHON": sys.executable, "PYTHONHOME": "/nowhere", "LD_LIBRARY_PATH": libraries}
    command = jdk.command(jdk.ROOT / "tests/jvm/Fingerprint.java")
    assert fingerprint(command, foreign | variables, cwd=tmp_path, preexec_fn=meddle, close_fds=False) == bare


def test_from_a_jupyter_kernel(bare, foreign, tmp_path):
    manager, kernel = start_new_kernel(env=foreign, cwd=tmp_path)
    code = """if 1:
        import executioner.client, json, os
        assert "JPY_PARENT_PID" in os.environ
        with executioner.client.start() as py, open("found.json", "w") as file:
            json.dump(py.fingerprint(), file)"""
    try:
        assert kernel.execute_interactive(code, timeout=120)["content"]["status"] == "ok"
    finally:
        kernel.stop_channels()
        manager.shutdown_kernel(now=True)
    assert json.loads((tmp_path / "found.json").read_text()) == bare


def test_what_the_user_means_to_pass_arrives_unless_it_is_withheld(tmp_path):
    meant = {"HTTPS_PROXY": "http://proxy.invalid", "CUDA_VISIBLE_DEVICES": "1", "AWS_SECRET_ACCESS_KEY": "s"}
    variables = meant | {"LD_LIBRARY_PATH": f"{jdk.home()}/lib/server:{tmp_path}", "MINE_A": "1", "LC_TIME": "C"}
    flags = ("--withhold", "MINE_*", "--environment", "LC_TIME", "--environment", "NEW=a=b")
    done = executioner("run", "--json", *flags, "-c", "import os; e = dict(os.environ)", "-o", "e", env=variables)
    found = report_of(done.stdout)["outputs"]["e"]
    assert found.items() >= (meant | {"LD_LIBRARY_PATH": str(tmp_path), "LC_TIME": "C", "NEW": "a=b"}).items()
    assert "MINE_A" not in found


def test_preloads_are_imported_in_the_order_given(tmp_path):
    for name in "abc":
        (tmp_path / f"{name}.py").touch()
    code = "import sys; print([each for each in sys.modules if each in 'abc' and len(each) == 1])"
    done = executioner("run", "--import-path", tmp_path, *(f"--preload={each}" for each in "cab"), "-c", code)
    assert done.stdout == b"['c', 'a', 'b']\n"
