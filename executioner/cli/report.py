"""What `run` prints: for a person as it happens, or one JSON object at the end."""

import json
import os
import sys
import time
from typing import Any

from executioner.errors import ExecutionerError, LimitExceededError, PythonError, WorkerDiedError

EXIT_CODES = {
    "python": 1,
    "conversion": 1,
    "invalid_request": 2,
    "unavailable": 3,
    "unauthenticated": 3,
    "overloaded": 3,
    "worker_died": 4,
    "session_lost": 4,
    "limit_exceeded": 5,
    "deadline_exceeded": 124,
    "cancelled": 130,
}
_BAR_WIDTH = 24
_REDRAW_SECONDS = 0.05


class Report:
    def __init__(self, *, as_json: bool) -> None:
        self._as_json = as_json
        self.shows_progress = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._at_line_start = {False: True, True: True}
        self._bar = b""
        self._drawn_at = 0.0

    def printed(self, data: bytes, stderr: bool) -> None:
        if not self._as_json:
            bar = self._bar
            self.clear_progress()
            self._write(data, stderr=stderr)
            self._draw(bar)

    def progress(self, done: float, total: float | None, message: str) -> None:
        if done == total or time.monotonic() - self._drawn_at >= _REDRAW_SECONDS:
            self._drawn_at = time.monotonic()
            text = f"{done:g}"
            if total and total > 0:
                part = min(1, max(0, done / total))
                text = f"[{'#' * int(part * _BAR_WIDTH):<{_BAR_WIDTH}}] {part:4.0%} {done:g}/{total:g}"
            line = "".join(each if each.isprintable() else " " for each in f"{text} {message}")
            self._draw(line[: (os.get_terminal_size(2).columns or 80) - 1].encode())

    def clear_progress(self) -> None:
        if self._bar:
            self._bar = b""
            os.write(2, b"\r\x1b[K")

    def succeed(self, outputs: dict[str, Any], stdout: str, stderr: str) -> int:
        """`outputs` holds JSON forms, or texts for a person. Returns the exit code."""
        if self._as_json:
            self._line(
                json.dumps(
                    {"ok": True, "outputs": outputs, "stdout": stdout, "stderr": stderr, "error": None}, allow_nan=False
                )
            )
        else:
            for name, text in outputs.items():
                self._line(f"{name} = {text}")
        return 0

    def fail(self, error: ExecutionerError) -> int:
        self.clear_progress()
        described = describe(error)
        if self._as_json:
            printed = {"stdout": error.stdout, "stderr": error.stderr}
            self._line(json.dumps({"ok": False, "outputs": {}, **printed, "error": described}))
        else:
            summary = "" if isinstance(error, PythonError) else f"executioner: {error.kind}: {error}"
            self._line((described["traceback"] + summary).rstrip("\n"), stderr=True)
        return EXIT_CODES[error.kind]

    def _draw(self, bar: bytes) -> None:
        """Not over a line that the script has begun."""
        if bar and self._at_line_start[True] and (self._at_line_start[False] or not sys.stdout.isatty()):
            self._bar = bar
            os.write(2, b"\r" + bar + b"\x1b[K")

    def _line(self, text: str, *, stderr: bool = False) -> None:
        start = "" if self._at_line_start[stderr] else "\n"
        self._write(f"{start}{text}\n".encode("utf-8", "backslashreplace"), stderr=stderr)

    def _write(self, data: bytes, *, stderr: bool) -> None:
        stream = sys.stderr if stderr else sys.stdout
        rest = memoryview(data)
        while rest:  # An unbuffered stream may take only a part.
            rest = rest[stream.buffer.write(rest) :]
        stream.buffer.flush()
        self._at_line_start[stderr] = data.endswith(b"\n")


def describe(error: ExecutionerError) -> dict[str, Any]:
    described: dict[str, Any] = {"kind": error.kind, "type": None, "message": str(error), "line": None, "traceback": ""}
    described |= {"execution": error.execution} | ({"call_id": error.call_id} if error.call_id else {})
    if isinstance(error, PythonError):
        described |= {"type": error.type, "message": error.message, "line": error.line, "traceback": error.traceback}
    elif isinstance(error, WorkerDiedError):
        cause = {"signal": error.signal, "exit_code": error.exit_code, "exception_code": error.exception_code}
        described |= {"line": error.line, "traceback": error.python_stack}
        described |= {name: value for name, value in cause.items() if value is not None}
    elif isinstance(error, LimitExceededError) and error.limit:
        described["limit"] = {"name": error.limit, "value": error.value, "setting": error.setting}
    return described
