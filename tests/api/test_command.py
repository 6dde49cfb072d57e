"""Flags and variables from their declarations, and exit codes, JSON fields and metrics from real runs."""

import argparse
import json
import re
import subprocess

import executioner.client
from executioner.cli.parser import parser
from executioner.cli.report import EXIT_CODES
from executioner.common import settings
from tests.api.dumps import assert_keeps_its_promises
from tests.jvm.jdk import ROOT
from tests.support.server import EXECUTIONER, serve

# One of our processes sets these for another.
INTERNAL = {
    "EXECUTIONER_CONFINED",
    "EXECUTIONER_LANDLOCK_VERSION",
    "EXECUTIONER_LAUNCH",
    "EXECUTIONER_SWITCHED",
    "EXECUTIONER_VARIABLES_TO_COME",
}
# Their keys are the user's.
OPEN_ENDED = {"duplicates", "environment", "packages"}
RUNS = {
    "an array": ["-c", "import numpy; y = numpy.ones(1)", "-o", "y"],
    "an exception": ["-c", "1 / 0"],
    "a signal": ["-c", "import os; os.abort()"],
    "an exit": ["-c", "import os; os._exit(9)"],
    "a limit": ["-c", "import time; x = b'x' * (200 << 20); time.sleep(60)", "--memory-limit", "100M"],
    "a bad flag": ["--no-such-flag"],
}


def actions():
    top = parser()
    for name, command in {"": top, **top.commands}.items():
        yield from ((name, each) for each in command._actions if each.help != argparse.SUPPRESS)


def flags():
    for command, action in actions():
        takes = "" if action.nargs == 0 else f" VALUE{'...' * (action.nargs == '*')}"
        takes += ", repeatable" * isinstance(action, argparse._AppendAction) + ", required" * action.required
        for name in action.option_strings or [action.metavar or action.dest.upper()]:
            yield f"flag: {command} {name}{takes}".replace("  ", " ")
            yield from (f"flag: {command} {name} = {each}".replace("  ", " ") for each in action.choices or ())


def variables():
    python = "".join(each.read_text() for each in ROOT.glob("executioner/**/*.py"))
    java = "".join(each.read_text() for each in ROOT.glob("java-client/*/*/src/main/**/*.java"))
    found = {each.variable for each in settings.SETTINGS} | set(re.findall(r'"(EXECUTIONER_[A-Z_]+)"', python + java))
    found |= {name for _, action in actions() for name in re.findall(r"EXECUTIONER_[A-Z_]+", action.help or "")}
    of_the_builder = re.findall(r'(?<!scratch\.)\b(?:isOn|path|seconds|text)\("([a-z-]+)"', java)
    return (found | {"EXECUTIONER_" + each.upper().replace("-", "_") for each in of_the_builder}) - INTERNAL


def fields(place, content):
    yield f"json: {place}"
    if isinstance(content, dict) and place.rpartition(".")[2] not in OPEN_ENDED:
        for name, each in content.items():
            yield from fields(f"{place}.{name}", each)
    elif isinstance(content, list):
        for each in filter(lambda each: isinstance(each, dict), content):
            yield from fields(f"{place}[]", each)


def printed(*words):
    return subprocess.run([EXECUTIONER, *words, "--json"], capture_output=True, text=True).stdout


def outputs(folder):
    with (
        serve("--metrics", "127.0.0.1:0") as server,
        executioner.client.connect(server.target) as py,
        py.open_session(),
    ):
        yield from fields("serve ", server.announced)
        for name, words in RUNS.items():
            yield from fields(f"run, with {name} ", json.loads(printed("run", "--connect", server.target, *words)))
        yield from fields("status ", json.loads(printed("status", "--connect", server.target)))
        (saved := folder / "doctor.json").write_text(printed("doctor", "--connect", server.target))
        yield from fields("doctor ", json.loads(saved.read_text()))
        differences = printed("doctor", "--connect", server.target, "--import", "zlib", "--diff", saved)
        yield from fields("doctor --diff ", json.loads(differences))
        yield from (f"metric: executioner_{name}" for name, *_ in server.metrics())


def test_the_command_keeps_its_promises(tmp_path):
    facts = [*flags(), *(f"variable: {each}" for each in variables()), *map(str.strip, outputs(tmp_path))]
    assert_keeps_its_promises("command.txt", facts + [f"exit: {kind} {code}" for kind, code in EXIT_CODES.items()])


def test_the_manual_has_every_flag_and_variable():
    manual = "".join(each.read_text() for each in ROOT.glob("docs/**/*.md"))
    named = {flag for _, action in actions() for flag in action.option_strings} - {"-h"}
    named |= variables() - {each.variable for each in settings.SETTINGS}
    assert sorted(each for each in named if not re.search(rf"(?<![\w-]){each}(?![\w-])", manual)) == []
