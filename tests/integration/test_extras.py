"""What needs an optional package, with it and without it."""

import subprocess

import pytest

from tests.jvm import jdk
from tests.support.cli import executioner, report_of


def test_a_script_imports_a_class_from_the_classpath(server, tmp_path):
    (tmp_path / "Shout.java").write_text(
        "package com.acme; public class Shout { public static String of(String s) { return s.toUpperCase(); } }"
    )
    subprocess.run([*jdk.compiler(), "-d", "my classes", "Shout.java"], cwd=tmp_path, check=True)
    words = ("--classpath", "my classes", "-c", "from com.acme import Shout; y = Shout.of('é')", "-o", "y")
    done = executioner("run", "--connect", server.target, *words, cwd=tmp_path)
    assert (done.stdout.decode(), done.stderr) == ("y = 'É'\n", b"")


@pytest.mark.parametrize(
    ("missing", "words", "remedy"),
    [
        ("pyarrow", ["-c", "import pandas; y = pandas.DataFrame({'a': [1]})", "-o", "y"], "--with pyarrow"),
        ("jpype", ["-c", "pass", "--classpath", "."], "add jpype1 to the requirements"),
    ],
)
def test_a_missing_package_is_named_with_the_remedy(tmp_path, missing, words, remedy):
    (tmp_path / "hide.py").write_text(f"import sys\nsys.modules[{missing!r}] = None")
    done = executioner(
        "run", "--json", *words, env={"EXECUTIONER_IMPORT_PATH": str(tmp_path), "EXECUTIONER_PRELOAD": "hide"}
    )
    assert remedy in report_of(done.stdout)["error"]["message"]
