"""A user's module that has the name of another, such as `calendar.py`."""

import importlib.util
import subprocess
import sys

import pandas as pd
import pytest

import executioner.client
from executioner.client import Snippet
from executioner.errors import ConversionError, PythonError
from tests.support import cli
from tests.support.server import serve

CALENDAR = """
import dataclasses
@dataclasses.dataclass
class Holiday:
    day: int
def holidays(): return 3
"""
MAIN = """
import calendar, importlib, os, pickle, sys, time
import helper
from email.utils import OURS
holiday = pickle.loads(pickle.dumps(calendar.Holiday(1)))
same = [helper.calendar, sys.modules["calendar"], importlib.import_module("calendar")] == [calendar] * 3
print(calendar.holidays(), holiday, same, OURS, importlib.import_module("json").OURS)
import google, queue, random
print(google.OURS, random.OURS, queue.OURS, hasattr(os, "OURS"), hasattr(time, "OURS"), hasattr(pickle, "dumps"))
"""
# Libraries, and work of the worker's that imports them only when it is asked for.
OTHERS = """
await loop_turn()
frame["day"] = frame["text"].astype("datetime64[us]").dt.strftime("%b")
y = frame.assign(shout=frame["day"].str.replace("(J)", r"\\1!", regex=True))
"""


@pytest.fixture
def project(tmp_path):
    (tmp_path / "calendar.py").write_text(CALENDAR)
    (tmp_path / "helper.py").write_text("import calendar")
    (tmp_path / "email").mkdir()
    (tmp_path / "pickle").mkdir()  # Only a folder.
    for name in ("email/__init__", "email/utils", "google", "json", "os", "queue", "random", "time"):
        (tmp_path / f"{name}.py").write_text("OURS = 1")
    (tmp_path / "main.py").write_text(MAIN)
    return tmp_path


@pytest.fixture
def py(server):
    with executioner.client.connect(server.target) as client:
        yield client


def under_python(project):
    return subprocess.run([sys.executable, project / "main.py"], capture_output=True, text=True, check=True).stdout


def test_a_script_gets_the_modules_beside_it_as_under_python(py, project):
    expected = "3 Holiday(day=1) True 1 1\n1 1 1 False False True\n"
    assert py.run(Snippet.from_file(project / "main.py")).stdout == under_python(project) == expected
    assert py.eval("import calendar\ncalendar.isleap(2024)") is True


def test_code_on_the_command_line_gets_those_of_the_working_folder(project):
    assert cli.executioner("run", "-c", MAIN, cwd=project).stdout.decode() == under_python(project)


@pytest.mark.parametrize("portable", ["0", "1"])
def test_an_import_path_serves_snippets_preloads_and_named_functions(project, portable):
    flags = ("--import-path", str(project), "--preload", "helper")
    with (
        serve(*flags, env={"EXECUTIONER_PORTABLE": portable}) as server,
        executioner.client.connect(server.target) as py,
        py.open_session() as session,
    ):
        assert session.function("calendar:holidays")() == 3
        assert session.run(MAIN).stdout == under_python(project)


def test_a_folder_that_the_client_sends_counts_too(server, project):
    with executioner.client.connect(server.target, import_path=[project]) as py:
        assert py.run(MAIN).stdout == under_python(project)


@pytest.mark.parametrize("is_imported", [False, True], ids=["unused", "imported"])
def test_the_worker_and_libraries_work_beside_a_file_for_every_standard_module(py, tmp_path, is_imported):
    names = [*filter(importlib.util.find_spec, sorted(sys.stdlib_module_names)), "google", "msgpack"]
    for name in names:
        (tmp_path / f"{name}.py").write_text("OURS = 1\nprint(__name__)")
    imports = "".join(f"try: import {name}\nexcept ImportError: pass\n" for name in names if name[0] != "_")
    (tmp_path / "main.py").write_text(f"{imports * is_imported}async def loop_turn(): pass")
    with py.open_session(Snippet.from_file(tmp_path / "main.py")) as session:
        result = session.run(Snippet(OTHERS, inputs={"frame": pd.DataFrame({"text": ["2024-01-02"]})}, outputs=["y"]))
        assert (result["y"]["shout"].tolist(), result.stdout) == (["J!an"], "")
        with pytest.raises(PythonError, match=r"(?s)ZeroDivisionError.*y = 1 / 0"):
            session.run("y = 1 / 0")
        with pytest.raises(ConversionError, match="did you mean 'frame'"):
            session.get("frames")
        assert session.eval("import asyncio, inspect, logging\n[asyncio.OURS, inspect.OURS, logging.OURS]") == [1] * 3
        assert session.eval("await loop_turn()") is None


def test_a_library_that_is_imported_by_the_users_module_gets_the_original(py, tmp_path):
    (tmp_path / "calendar.py").write_text("import http.cookiejar\nEPOCH = http.cookiejar.http2time('2 Jan 1970')")
    (tmp_path / "main.py").write_text("import calendar\nprint(calendar.EPOCH)")
    assert py.run(Snippet.from_file(tmp_path / "main.py")).stdout == "86400\n"


def test_a_name_that_the_users_module_lacks_is_missing_for_the_user(py, project):
    with py.open_session(Snippet.from_file(project / "main.py")) as session:
        with pytest.raises(PythonError, match="ImportError: cannot import name 'isleap'"):
            session.run("from calendar import isleap")
        with pytest.raises(PythonError, match="AttributeError: module 'calendar' has no attribute 'isleap'"):
            session.function("calendar:isleap")(2024)


def test_imports_are_left_alone_where_no_name_clashes(py, tmp_path):
    (tmp_path / "main.py").write_text("print(__import__)")
    assert py.run(Snippet.from_file(tmp_path / "main.py")).stdout == "<built-in function __import__>\n"
