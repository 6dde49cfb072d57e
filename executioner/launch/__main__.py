"""What the Java client runs from the zip in its jar: a JSON request on stdin, and JSON lines on stdout."""

import json
import os
import sys
from pathlib import Path

from executioner import system
from executioner.errors import ExecutionerError
from executioner.launch import existing, managed


def main() -> None:
    request = json.loads(sys.stdin.buffer.readline())
    system.processes.end_with_stdin()
    cache = Path(request["cache"])
    try:
        if "needs" in request:
            _say(result=managed.python_with(managed.Needs(**request["needs"]), cache, lambda line: _say(progress=line)))
        else:
            _say(result=existing.remedy(sys.executable, cache))
    except ExecutionerError as error:
        _say(kind=error.kind, message=str(error))
    os._exit(0)


def _say(**fields: str) -> None:
    print(json.dumps(fields), flush=True)


if __name__ == "__main__":
    main()
