"""What `run` prints: for a person as it happens, or one JSON object at the end."""

import json
import sys
from typing import Any

from executioner import wire
from executioner.data.capture import Capture
from executioner.errors import ExecutionerError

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


class Report:
    def __init__(self, *, as_json: bool, output_limit: int = 0) -> None:
        self.as_json = as_json
        self._stdout, self._stderr = Capture(output_limit), Capture(output_limit)
        self._at_line_start = {False: True, True: True}

    def printed(self, printed: wire.Printed) -> None:
        if self.as_json:
            (self._stderr if printed.stderr else self._stdout).add(printed.data)
        else:
            self._write(printed.data, stderr=printed.stderr)

    def finish(self, outputs: dict[str, Any], error: dict[str, Any] | None) -> int:
        """`outputs` holds JSON forms, or texts for a person. Returns the exit code."""
        if self.as_json:
            printed = {"stdout": self._stdout.text(), "stderr": self._stderr.text()}
            self._line(json.dumps({"ok": not error, "outputs": outputs, **printed, "error": error}, allow_nan=False))
        elif error:
            summary = f"executioner: {error['kind']}: {error['message']}\n"
            details = error.get("traceback", "")
            self._line((details if error["kind"] == "python" else details + summary).rstrip("\n"), stderr=True)
        else:
            for name, text in outputs.items():
                self._line(f"{name} = {text}")
        return EXIT_CODES.get(error["kind"], 1) if error else 0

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


def describe_error(error: ExecutionerError, *, started: bool = False) -> dict[str, Any]:
    return describe(wire.failure_of(error, started=started))


def describe(failure: wire.Failure) -> dict[str, Any]:
    error: dict[str, Any] = {"kind": wire.kind_name(failure), "type": None, "message": failure.message, "line": None}
    error["traceback"] = failure.python.traceback or failure.death.stack
    error["execution"] = {wire.execution(True): "started", wire.execution(False): "not_started"}.get(
        failure.execution, "unknown"
    )
    if failure.call_id:
        error["call_id"] = failure.call_id
    if failure.HasField("python"):
        error |= {"type": failure.python.type, "line": failure.python.line or None}
    elif cause := failure.death.WhichOneof("cause"):
        error |= {cause: getattr(failure.death, cause), "line": failure.death.line or None}
    elif failure.HasField("limit"):
        error["limit"] = {"name": failure.limit.name, "value": failure.limit.value, "setting": failure.limit.setting}
    return error
