"""How a call can fail. Each class is one kind of the wire's `Failure`."""

from typing import ClassVar, Literal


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
    """A signal or an exit ended the interpreter. After a crash `traceback` has Python's stack."""

    kind = "worker_died"
    signal: str | None = None
    exit_code: int | None = None
    line: int | None = None
    traceback: str = ""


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
    """Something needs more than the limit `name`, of `value`, allows. `setting` raises it."""

    kind = "limit_exceeded"

    def __init__(self, message: str, name: str, value: int, setting: str) -> None:
        super().__init__(message)
        self.name = name
        self.value = value
        self.setting = setting


class OverloadedError(LimitExceededError):
    """Too much is waiting. Unlike other limits, this one passes by itself."""

    kind = "overloaded"


def over_limit(
    what: str, name: str, value: int, setting: str, kind: type[LimitExceededError] = LimitExceededError
) -> LimitExceededError:
    return kind(f"{what}, but the {name} limit is {value}; raise it with {setting}", name, value, setting)


def out_of_memory(size: int) -> LimitExceededError:
    return LimitExceededError(f"no memory for an array of {size} bytes", "memory", size, "")


def message_too_large(what: str, limit: int) -> LimitExceededError:
    return over_limit(f"{what} needs more bytes than one message holds", "message size", limit, "--message-limit")


def too_deep(limit: int) -> LimitExceededError:
    return over_limit(f"the value is nested more than {limit} deep", "nesting", limit, "--depth-limit")
