"""Runs the real `executioner` command."""

import json
import subprocess
from typing import Any

from tests.support.server import EXECUTIONER, environment


def executioner(*words: object, stdin: bytes = b"", env: dict[str, str] | None = None, **options: Any) -> Any:
    command = [EXECUTIONER, *map(str, words)]
    return subprocess.run(command, input=stdin, capture_output=True, env=environment(env), timeout=90, **options)


def report_of(stdout: bytes) -> dict[str, Any]:
    def refuse(constant: str) -> None:
        raise AssertionError(f"{constant} is not JSON")

    return json.loads(stdout, parse_constant=refuse)


def words_for(case: dict[str, Any]) -> list[str]:
    """The arguments of `run` for a snippet case."""
    words = ["--json", "-c", case["code"]]
    for name, value in case.get("inputs", {}).items():
        words += ["-i", f"{name}={json.dumps(value)}"]
    for name in case.get("outputs", []):
        words += ["-o", name]
    return [*words, "--timeout", str(case.get("timeout", 60))]
