"""How the Java client talks to what it runs from its jar: a JSON request on stdin, and JSON lines on stdout."""

import json
import os
import sys
from collections.abc import Callable
from typing import Any, NoReturn

from executioner import system
from executioner.errors import ExecutionerError
from executioner.launch import cache
from executioner.launch.needs import NotInstalledError, UnfitPythonError


def main(answer: Callable[[dict[str, Any], Callable[[str], None]], str]) -> NoReturn:
    request = json.loads(sys.stdin.buffer.readline())
    system.processes.end_with_stdin()
    cache.hold([sys.prefix, sys.base_prefix])
    try:
        _say(result=answer(request, lambda line: _say(progress=line)))
    except ExecutionerError as error:
        _say(**described(error))
    os._exit(0)


def described(error: ExecutionerError) -> dict[str, str]:
    fields = {"kind": error.kind, "message": str(error)}
    if isinstance(error, UnfitPythonError):
        return fields | {"remedy": "another Python", "version": error.version}
    return fields | {"remedy": "install"} if isinstance(error, NotInstalledError) else fields


def _say(**fields: str) -> None:
    print(json.dumps(fields), flush=True)
