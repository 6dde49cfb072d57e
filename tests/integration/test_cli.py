"""`executioner run`, as a person or a shell script uses it."""

import io
import json
import os
import signal
import subprocess

import numpy as np
import pytest

from executioner.cli.main import main
from tests.support.cli import executioner, report_of
from tests.support.forked_cli import forked_executioner
from tests.support.processes import KILL, descendants, lines_of, wait_until_gone
from tests.support.server import EXECUTIONER, environment


@pytest.fixture
def run(server, tmp_path):
    return lambda *words, **options: forked_executioner(
        "run", "--connect", server.target, *words, cwd=tmp_path, **options
    )


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def test_a_person_sees_the_output_and_then_the_values(run):
    code = "import sys; print('a', end=''); print('b', file=sys.stderr); y = [n * 2, t]"
    done = run("-c", code, "-i", "n=21", "-s", "t=@1=é", "-o", "y", "-o", "n")
    assert (done.returncode, done.stdout.decode(), done.stderr) == (0, "a\ny = [42, '@1=é']\nn = 21\n", b"b\n")


def test_a_person_sees_pythons_own_traceback(run):
    done = run("-c", "raise KeyError('k')")
    expected = b"""Traceback (most recent call last):\n  File "snippet.py", line 1, in <module>\n"""
    assert (done.returncode, done.stdout, done.stderr) == (
        1,
        b"",
        expected + b"    raise KeyError('k')\nKeyError: 'k'\n",
    )


def test_files_go_in_and_come_out(run, tmp_path):
    large = np.asfortranarray(np.arange(300_000, dtype=">f4").reshape(500, 600))
    np.save(tmp_path / "large.npy", large)
    np.save(tmp_path / "none.npy", np.zeros((0, 3), "int16"))
    (tmp_path / "in.json").write_text('{"word": "café", "raw": {"$bytes": "AP8="}}', encoding="utf-8-sig")
    inputs = ["-i", "x=@large.npy", "-i", "e=@none.npy", "-i", "d=@in.json"]
    done = run("-c", "x *= 2; d['n'] = d['raw'][1]", *inputs, "-o", "x=x.npy", "-o", "d=d.json", "-o", "e", "--json")
    assert report_of(done.stdout)["outputs"] == {"e": {"dtype": "int16", "shape": [0, 3], "data": []}}
    doubled = np.load(tmp_path / "x.npy")
    assert (doubled.dtype, doubled.tolist()) == (np.float32, (large * 2).tolist())
    assert np.array_equal(np.load(tmp_path / "large.npy"), large)
    assert json.loads((tmp_path / "d.json").read_bytes()) == {"word": "café", "raw": {"$bytes": "AP8="}, "n": 255}


def test_a_script_comes_from_stdin_with_arguments(run):
    done = run("-", "--", "--json", "a b", "--", stdin=b"import sys; print(sys.argv[1:], repr(sys.stdin.read()))")
    assert done.stdout == b"['--json', 'a b', '--'] ''\n"


def test_a_latin_1_script_imports_its_neighbour_and_runs_in_the_callers_folder(tmp_path):
    (folder := tmp_path / "my scripts").mkdir()
    (folder / "near.py").write_text("word = 'hi'")
    code = "# coding: latin-1\nimport near, os\nprint(near.word, 'é', __file__, os.getcwd())"
    (folder / "main.py").write_bytes(code.encode("latin-1"))
    done = executioner("run", "my scripts/main.py", cwd=tmp_path, env={"LC_ALL": "C"})
    assert (done.stdout.decode(), done.stderr) == (f"hi é {folder / 'main.py'} {tmp_path}\n", b"")


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("a = b = 1; raise KeyError('k')", "'k'"),
        ("a = 1; b = [1]", "b: only an array fits b.npy"),
        ("import numpy; a = b = numpy.array(['\\udce9'])", "a: it cannot be written as text"),
        ("import numpy; a = b = 1; c = numpy.uint32([2 ** 31]).view('U1')", "c: it cannot be written as text"),
    ],
)
def test_a_failed_run_leaves_old_output_files_whole(run, tmp_path, code, message):
    for name in ("a.json", "b.npy"):
        (tmp_path / name).write_text("old")
    done = run("-c", f"c = 1; {code}", "-o", "a=a.json", "-o", "b=b.npy", "-o", "c", "--json")
    assert done.returncode == 1
    assert message in report_of(done.stdout)["error"]["message"]
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a.json": "old", "b.npy": "old"}


def test_a_result_that_cannot_be_read_back_keeps_the_output_and_counts_as_started(run):
    code = "import dataclasses\n@dataclasses.dataclass(frozen=True)\nclass K:\n    n: int\nprint('ran')\ny = {K(1): 2}"
    report = report_of(run("-c", code, "-o", "y", "--json").stdout)
    assert (report["stdout"], report["error"]["kind"], report["error"]["execution"]) == (
        "ran\n",
        "conversion",
        "started",
    )


def test_a_limit_exits_with_5_and_names_its_setting():
    done = executioner("run", "-c", "y = bytes(2 << 20)", "-o", "y", env={"EXECUTIONER_MESSAGE_LIMIT": "1M"})
    assert done.returncode == 5
    assert b"raise it with --message-limit" in done.stderr


def test_a_bad_variable_exits_with_2_and_is_named():
    done = executioner("run", "-c", "1", env={"EXECUTIONER_WORKERS": "many"})
    assert done.returncode == 2
    assert b"EXECUTIONER_WORKERS is 'many'" in done.stderr


def test_a_missing_server_exits_with_3(server):
    done = executioner("run", "-c", "1", "--connect", f"unix://{server.folder}/none.sock", "--json")
    assert (done.returncode, report_of(done.stdout)["error"]["kind"]) == (3, "unavailable")


@pytest.mark.parametrize(
    ("rest", "code", "stderr"),
    [
        ("- <&- >&-", 0, b""),
        ("-c 'while True: print(1)' | true", 141, b""),
        ("-c 'print(1)' >/dev/full", 3, b"executioner: unavailable: [Errno 28] No space left on device\n"),
    ],
)
@pytest.mark.linux
def test_a_stream_that_is_closed_or_full_gives_no_traceback(server, rest, code, stderr):
    command = ["bash", "-o", "pipefail", "-c", f'"$0" run --connect "$1" {rest}', EXECUTIONER, server.target]
    done = subprocess.run(command, capture_output=True, timeout=60)
    assert (done.returncode, done.stderr) == (code, stderr)


@pytest.mark.parametrize(("stop", "code"), [(signal.SIGINT, 130), (KILL, -9)])
@pytest.mark.linux
def test_a_stopped_command_leaves_nothing_behind(tmp_path, stop, code):
    with subprocess.Popen(
        [EXECUTIONER, "run", "-c", "import signal; print('in'); signal.pause()"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=environment({"TMPDIR": str(tmp_path)}),
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # A background job inherits "ignore".
    ) as command:
        try:
            assert next(lines_of(command.stdout.fileno())) == b"in\n"
            family = descendants(command.pid)
        finally:
            os.killpg(command.pid, stop)  # As a terminal does.
        _, stderr = command.communicate(timeout=30)
    assert command.returncode == code
    assert stderr == (b"executioner: cancelled: the run was interrupted\n" if stop == signal.SIGINT else b"")
    assert len(family) >= 3
    wait_until_gone(family)
    assert list(tmp_path.iterdir()) == []


FILES = {
    "empty.json": b"",
    "comma.json": b'{\n"a": 1,}',
    "twice.json": b'{"a": 1, "a": 2}',
    "text.npy": b"1,2,3",
    "short.npy": npy(np.zeros(100))[:-8],
    "pickled.npy": npy(np.array([None])),
    "latin.py": b"x = '\xe9'",
}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "give the script once"),
        ("a.py -c 1", "give the script once"),
        ("gone.py", "cannot read the script gone.py: No such file"),
        ("latin.py", "latin.py cannot be decoded"),
        ("-c 1 --tmeout 1", "unrecognized arguments: --tmeout"),
        ("-c 1 --timeout 0", "--timeout is '0'"),
        ("-c 1 -i x", "-i 'x' is not a variable's name, then ="),
        ("-c 1 -i x=hello", "for text use -s x=TEXT"),
        ("-c 1 -i x=1 -s x=1", "the input x is given twice"),
        ("-c 1 -i x=@gone.json", "cannot read gone.json for the input x: No such file"),
        ("-c 1 -i x=@empty.json", "it is empty"),
        ("-c 1 -i x=@comma.json", "at line 2, column"),
        ("-c 1 -i x=@twice.json", "the key 'a' appears twice"),
        ("-c 1 -i x=@text.npy", "does not start as a .npy file does"),
        ("-c 1 -i x=@short.npy", "less data than its header claims"),
        ("-c 1 -i x=@pickled.npy", "Python objects"),
        ("-c 1 -o y=y.txt", "must end in .json, .npy"),
        ("-c 1 -o y=gone/y.npy", "is not a folder that can be written to"),
        ("-c 1 -o y=y.npy -o z=./y.npy", "another output goes there too"),
    ],
)
def test_bad_usage_exits_with_2_and_names_the_cause(server, tmp_path, monkeypatch, capsysbinary, words, message):
    monkeypatch.chdir(tmp_path)
    for name, content in FILES.items():
        (tmp_path / name).write_bytes(content)
    assert main(["run", "--json", "--connect", server.target, *words.split()]) == 2
    error = report_of(capsysbinary.readouterr().out)["error"]
    assert (error["kind"], error["execution"]) == ("invalid_request", "not_started")
    assert message in error["message"]


def test_variables_stand_in_for_the_flags_of_run(server):
    sleeper = ("run", "-c", "import time; time.sleep(600)")
    assert (
        executioner(*sleeper, env={"EXECUTIONER_TIMEOUT": "0.2", "EXECUTIONER_CONNECT": server.target}).returncode
        == 124
    )
    assert executioner(*sleeper, env={"EXECUTIONER_CONNECT": server.target + ".absent"}).returncode == 3
