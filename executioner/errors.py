"""How a call can fail. Each class is one kind of the wire's `Failure`."""

from typing import ClassVar, Literal

__all__ = [
    "CancelledError",
    "ConversionError",
    "DeadlineExceededError",
    "ExecutionerError",
    "InvalidRequestError",
    "LimitExceededError",
    "OverloadedError",
    "PythonError",
    "SessionLostError",
    "UnauthenticatedError",
    "UnavailableError",
    "WorkerDiedError",
]


class ExecutionerError(Exception):
    """`execution` says whether a retry is safe, and `call_id` finds the call in the server's log."""

    kind: ClassVar[str]
    execution: Literal["not_started", "started", "unknown"] = "not_started"
    call_id: str = ""
    stdout: str = ""
    stderr: str = ""


class PythonError(ExecutionerError):
    """The code raised an exception. `line` is the innermost one in a snippet."""

    kind = "python"
    type: str = ""
    message: str = ""
    line: int | None = None
    traceback: str = ""


class WorkerDiedError(ExecutionerError):
    """A signal or an exit ended the interpreter. After a crash it has the `python_stack`, and the `line`."""

    kind = "worker_died"
    signal: str | None = None
    exit_code: int | None = None
    exception_code: int | None = None  # On Windows, with the nearest `signal`.
    line: int | None = None
    python_stack: str = ""


class SessionLostError(ExecutionerError):
    """The session ended earlier. The cause says how."""

    kind = "session_lost"


class DeadlineExceededError(ExecutionerError):
    """The timeout passed."""

    kind = "deadline_exceeded"


class ConversionError(ExecutionerError):
    """A value cannot cross whole, is missing, or is not what was declared."""

    kind = "conversion"


class InvalidRequestError(ExecutionerError):
    """The request, a handle in it, or a setting is malformed."""

    kind = "invalid_request"


class UnavailableError(ExecutionerError):
    """The server or a worker cannot be started or reached."""

    kind = "unavailable"


class UnauthenticatedError(ExecutionerError):
    """The server wants a token, and did not get its own."""

    kind = "unauthenticated"


class CancelledError(ExecutionerError):
    """The caller no longer wants the result."""

    kind = "cancelled"


class LimitExceededError(ExecutionerError):
    """Something needs more than `limit`, which is `value`, allows. `setting` raises it."""

    kind = "limit_exceeded"
    limit: str
    value: int
    setting: str

    def __init__(self, message: str, limit: str, value: int, setting: str) -> None:
        super().__init__(message)
        self.limit = limit
        self.value = value
        self.setting = setting


class OverloadedError(LimitExceededError):
    """Too much is waiting. Unlike other limits, this one passes by itself."""

    kind = "overloaded"
