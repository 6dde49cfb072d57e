"""What the Java client runs from the zip in its jar: a JSON request on stdin, and JSON lines on stdout."""

import contextlib
import json
import os
import signal
import sys
import threading
from pathlib import Path

from executioner.errors import ExecutionerError
from executioner.launch import existing, managed


def main() -> None:
    request = json.loads(sys.stdin.buffer.readline())
    with contextlib.suppress(PermissionError):
        os.setsid()
    threading.Thread(target=_end_with_the_client, daemon=True).start()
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


def _end_with_the_client() -> None:
    while os.read(0, 4096):
        pass
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    main()
