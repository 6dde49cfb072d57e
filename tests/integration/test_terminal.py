"""What a person at a terminal gets: standard input, progress, help, completion and the doctor."""

import contextlib
import json
import os
import subprocess
import sys

import pytest

from executioner.cli.main import main
from executioner.cli.parser import parser
from tests.support.cli import executioner, report_of
from tests.support.processes import lines_of
from tests.support.server import EXECUTIONER, environment


@pytest.fixture(params=["own server", "--connect"])
def where(request, server):
    return ["--connect", server.target] if request.param == "--connect" else []


def test_piped_input_is_streamed_to_the_script(where):
    code = "import sys\nprint(input())\nprint(len(sys.stdin.buffer.read()))"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([EXECUTIONER, "run", *where, "-c", code], env=environment(), **pipes) as command:
        os.write(command.stdin.fileno(), "é\n".encode())
        assert next(lines_of(command.stdout.fileno())).decode() == "é\n"
        assert command.communicate(bytes(3 << 20))[0] == b"3145728\n"


def test_a_script_that_reads_nothing_ends_while_its_input_is_open(where):
    with subprocess.Popen([EXECUTIONER, "run", *where, "-c", "pass"], stdin=subprocess.PIPE, env=environment()) as run:
        assert run.wait(60) == 0


@pytest.mark.linux
def test_input_that_the_script_leaves_is_there_for_the_next_command():
    line = ["sh", "-c", '"$0" run -c "import os; os.read(0, 2)"; cat', EXECUTIONER]
    assert subprocess.run(line, input=b"abcd", capture_output=True, env=environment()).stdout == b"cd"


@pytest.mark.linux
def test_progress_is_a_bar_on_a_terminal_and_nothing_in_a_pipe(server):
    code = "from executioner import progress\nprogress(1, 4, 'rows\\x1b')\nprint(input())\nprogress(4, 4)"
    words = ["run", "--connect", server.target, "-c", code]
    assert executioner(*words, stdin=b"hello\n").stderr == b""
    ours, theirs = os.openpty()
    streams = {"stdin": subprocess.PIPE, "stdout": theirs, "stderr": theirs}
    with subprocess.Popen([EXECUTIONER, *words], env=environment({"TERM": "xterm"}), **streams) as command:
        os.close(theirs)
        shown = os.read(ours, 4096)
        os.write(command.stdin.fileno(), b"hello\n")
        with contextlib.suppress(OSError):
            while data := os.read(ours, 4096):
                shown += data
    os.close(ours)
    assert b"[######                  ]  25% 1/4 rows \x1b[K" in shown
    assert b"\r\x1b[Khello" in shown
    assert shown.endswith(b"100% 4/4 \x1b[K\r\x1b[K")


def test_an_array_is_shown_with_its_dtype_and_shape(server):
    done = executioner("run", "--connect", server.target, "-c", "import numpy; y = numpy.eye(2, dtype='f4')", "-o", "y")
    assert done.stdout == b"y = float32 of shape [2, 2]\n[[1., 0.],\n [0., 1.]]\n"


def test_code_and_variables_reach_the_script(where, tmp_path):
    (tmp_path / "helper.py").write_text("import os\nword = os.environ['WORD']")
    words = ["--import-path", tmp_path, "--environment", "WORD=a b", "-c", "from helper import word", "-o", "word"]
    assert executioner("run", *where, *words).stdout == b"word = 'a b'\n"


@pytest.mark.parametrize("command", ["", *parser().commands])
def test_each_help_has_an_example(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([*command.split(), "--help"])
    assert f"executioner {command}" in capsys.readouterr().out.partition("examples:")[2]


@pytest.mark.parametrize(
    ("typed", "offered"), [("do", "doctor"), ("run --ti", "--timeout"), ("serve --shm", "--shm-limit")]
)
@pytest.mark.linux
def test_bash_completes_commands_and_flags(typed, offered):
    script = f"""source <("$0" completion bash); COMP_WORDS=(executioner {typed}); COMP_CWORD={len(typed.split())}
        _executioner; echo "${{COMPREPLY[@]}}" """
    assert subprocess.check_output(["bash", "-c", script, EXECUTIONER], text=True) == f"{offered}\n"


@pytest.mark.linux
def test_the_doctor_passes_masks_secrets_and_flags_two_copies_of_a_runtime(tmp_path):
    variables = {"MY_API_KEY": "hunter2", "HTTPS_PROXY": "http://me:hunter2@proxy.invalid:1", "PLAIN": "shown"}
    done = executioner("doctor", "--json", "--import", "scipy.linalg", env=variables)
    report = report_of(done.stdout)
    found = report["fingerprint"]
    assert (done.returncode, report["ok"], b"hunter2" in done.stdout) == (0, True, False)
    assert [found["environment"][name] for name in variables] == ["***", "http://***@proxy.invalid:1", "shown"]
    assert any("scipy.libs" in each for each in found["imports"]["scipy.linalg"]["loaded"])
    assert len(found["duplicates"]["BLAS"]) == 2

    (tmp_path / "a.json").write_bytes(done.stdout)
    assert executioner("doctor", "--diff", "a.json", cwd=tmp_path, env=variables).stdout == b"no differences\n"
    found["packages"]["numpy"], version = "0.1", found["packages"]["numpy"]
    (tmp_path / "b.json").write_text(json.dumps(found))
    differing = executioner("doctor", "--diff", "a.json", "b.json", cwd=tmp_path)
    assert differing.returncode == 1
    assert differing.stdout.decode() == f"- a.json\n+ b.json\n\n- packages.numpy: {version}\n+ packages.numpy: 0.1\n"


def test_the_doctor_shows_what_a_worker_does_not_get_from_the_terminal(tmp_path):
    variables = {"PYTHONPATH": str(tmp_path), "PATH": os.path.dirname(sys.executable)}
    lines = executioner("doctor", "--diff", env=variables).stdout.decode().splitlines()
    assert f"- sys_path: {tmp_path}" in lines
    assert not [
        line for line in lines if any(each in line for each in ("packages.", "interpreter.prefix", "numpy.libs"))
    ]


@pytest.mark.parametrize(
    ("words", "code", "check", "cause"),
    [
        (["--import", "absent"], 1, "import absent", f"No module named 'absent' (under {sys.executable}"),
        (["--import", "crashing"], 1, "imports", "SIGSEGV"),
        (["--preload", "absent"], 3, "server", "No module named 'absent'"),
        (["--connect", "unix://FOLDER/none.sock"], 3, "server", "no server answers"),
    ],
)
def test_each_failure_of_the_doctor_has_a_fix(tmp_path, words, code, check, cause):
    (tmp_path / "crashing.py").write_text("import ctypes\nctypes.c_int.from_address(0).value = 1")
    done = executioner(
        "doctor", "--json", "--import-path", tmp_path, *(each.replace("FOLDER", str(tmp_path)) for each in words)
    )
    (failed,) = (each for each in report_of(done.stdout)["checks"] if each["status"] == "failed")
    assert (done.returncode, failed["name"]) == (code, check)
    assert cause in failed["detail"]
    assert failed["fix"]
