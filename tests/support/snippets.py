"""The snippet cases, and the comparison of a run's report with what a case expects."""

import json
import re
from pathlib import Path
from typing import Any

import pytest

from tests.support.processes import IS_WINDOWS

DATA = Path(__file__).parent.parent / "data"


def load_cases() -> list[dict[str, Any]]:
    return json.loads((DATA / "snippets.json").read_text(encoding="utf-8"))


def for_this_system(code: str) -> str:
    """Skips the test if this system cannot run the code. Windows has no core files to turn off."""
    if not IS_WINDOWS:
        return code
    if re.search(r"fork|fcntl|SIGALRM|mmap|/bin/sh", code):
        pytest.skip("it needs POSIX")
    code = re.sub(r", resource\b|resource\.setrlimit.*", "", code)
    return code.replace("CDLL(None)", "cdll.ucrtbase")


def check(case: dict[str, Any], report: dict[str, Any]) -> None:
    """`report` is the object that `executioner run --json` prints."""
    expected = dict(case["expect"])
    error = expected.pop("error", None)
    assert report["ok"] is (error is None), f"ok is {report['ok']}, with the error {_brief(report['error'])}"
    if error is None:
        assert report["error"] is None, _brief(report["error"])
        assert sorted(report["outputs"]) == sorted(case.get("outputs", [])), _brief(report["outputs"])
    else:
        assert report["outputs"] == {}, _brief(report["outputs"])
        _check_fields(error, report["error"])
    _check_fields(expected, report)


def _check_fields(expected: dict[str, Any], actual: dict[str, Any]) -> None:
    for key, wanted in expected.items():
        name = key.removesuffix("_contains")
        assert name in actual, f"there is no {name} in {_brief(actual)}"
        holds = _exact(actual[name]) == _exact(wanted) if name == key else wanted in actual[name]
        assert holds, f"{key}: expected {_brief(wanted)}, got {_brief(actual[name])} in {_brief(actual)}"


def _exact(value: Any) -> str:
    """As text, because == takes 1, 1.0 and True for the same."""
    return json.dumps(value, sort_keys=True)


def _brief(value: Any) -> str:
    return repr(value)[:2000]
