"""With the jar and a python3, `start()` makes its own environment."""

import functools
import http.server
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from tests.packages.indexes import write_source, write_wheel
from tests.packages.support import main_job, results
from tests.support.processes import descendants, wait_until_gone
from tests.support.server import EXECUTIONER

pytestmark = pytest.mark.timeout(600)


@pytest.fixture
def index(wheels, tmp_path):
    """The address of an index with those wheels, and the paths that it is asked for."""
    for wheel in wheels.iterdir():
        (folder := tmp_path / "index" / wheel.name.partition("-")[0].replace("_", "-")).mkdir(parents=True)
        shutil.copy(wheel, folder)
    asked = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    with http.server.ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(Handler, directory=tmp_path / "index")
    ) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}", asked
        server.shutdown()


def test_jvms_that_start_together_after_one_was_killed_make_one_environment(program, variables):
    with program.start(variables, "six") as killed:
        assert any("Installing collected packages" in line and "six" in line for line in killed.stdout)
        installers = descendants(killed.pid)
        killed.kill()
    assert len(installers) >= 2
    wait_until_gone(installers)

    printed = [each.communicate()[0] for each in [program.start(variables, "six") for _ in range(3)]]
    (prefix,) = set(map(main_job, printed))
    assert sum("Making a Python environment" in each for each in printed) == 1
    assert list(prefix.glob("lib/*/site-packages/six.py"))

    warm = program.run(variables, "six")
    assert (main_job(warm), "installer:" in warm) == (prefix, False)
    assert main_job(program.run(variables | {"PYTHONHOME": "/nowhere"}, "six")) == prefix


def test_uv_is_used_with_pips_index_and_a_removed_environment_is_made_again(program, with_uv, index, tmp_path):
    address, asked = index
    (tmp_path / "pip.conf").write_text(f"[global]\nindex-url = {address}\n")
    variables = {
        name: value for name, value in with_uv.items() if not name.startswith(("PIP_", "UV_", "EXECUTIONER_W"))
    }
    variables |= {"PIP_CONFIG_FILE": str(tmp_path / "pip.conf"), "UV_CACHE_DIR": str(tmp_path / "uv")}
    prefix = main_job(program.run(variables, "six"))
    assert "uv = " in (prefix / "pyvenv.cfg").read_text()
    assert "/six/" in asked
    shutil.rmtree(prefix)
    assert main_job(program.run(variables, "six")) == prefix


def test_a_failure_shows_the_installers_words_and_leaves_no_environment(program, with_uv):
    printed = program.run(with_uv, "numpy<1")
    assert "UnavailableException: the Python environment could not be made" in printed
    assert "No solution found" in printed.partition("The installer said:")[2]
    assert not [each for each in Path(with_uv["EXECUTIONER_CACHE"], "environments").iterdir() if each.is_dir()]
    assert "is not a requirement" in program.run(with_uv, "--target=elsewhere")


def test_a_requirements_file_in_the_jar_is_installed_with_what_it_includes(program, with_uv):
    prefix = main_job(program.run(with_uv | {"NEEDS": "/needs/all.txt"}))
    assert list(prefix.glob("lib/*/site-packages/six.py"))


def test_a_start_sees_the_new_content_of_a_local_package(program, with_uv, tmp_path):
    write_source(tmp_path / "lib", "sample", "before")
    arguments = [f"needs={tmp_path / 'lib'}", "dir(__import__('sample'))[-1]"]
    assert results(program.run(with_uv, *arguments, main="Start")) == ["before"]
    write_wheel(tmp_path / "lib", "sample", "1", "later")
    assert results(program.run(with_uv, *arguments, main="Start")) == ["later"]


def test_a_python_that_is_missing_or_too_old_is_named(program, variables, tmp_path):
    variables |= {"PATH": str(tmp_path / "bin"), "EXECUTIONER_OFFLINE": "1"}
    (tmp_path / "bin/python3").unlink()
    assert "there is no python3 on the PATH" in program.run(variables)
    boot = "next(each for each in sys.argv if each.endswith('boot')) + '/__main__.py'"
    pretend = f"import sys; sys.version_info = (3, 9); exec(open({boot}).read())"
    (tmp_path / "bin/python3").write_text(f'#!/bin/sh\nexec "{sys.executable}" -c "{pretend}" "$@"\n')
    (tmp_path / "bin/python3").chmod(0o755)
    assert "bin/python3 is older" in program.run(variables)


def test_a_stub_that_is_no_python_is_passed_over(program, with_uv, tmp_path):
    """As those of Windows and macOS, which offer to install one."""
    (tmp_path / "bin/python3").rename(tmp_path / "bin/python3.15")
    (tmp_path / "bin/python3").write_text("#!/bin/sh\necho Get Python from the store; exit 49\n")
    (tmp_path / "bin/python3.11").write_text("#!/no/such/program\n")
    for each in ("python3", "python3.11"):
        (tmp_path / "bin" / each).chmod(0o755)
    assert results(program.run(with_uv | {"PATH": f"{tmp_path}/bin"}, "sys.base_prefix", main="Start")) == [
        sys.base_prefix
    ]


def test_the_command_makes_a_cached_environment_for_its_packages(with_uv):
    run = [EXECUTIONER, "run", "--with", "six", "-c", "import six, sys; print(sys.prefix, input())"]
    first = subprocess.run(run, env=with_uv, input="a", capture_output=True, text=True)
    assert first.stdout.startswith(with_uv["EXECUTIONER_CACHE"])
    assert "Making a Python environment" in first.stderr
    second = subprocess.run(run, env=with_uv, input="a", capture_output=True, text=True)
    assert (second.stdout, second.stderr) == (first.stdout, "")
