"""The errors that Executioner itself raises. Each class is one kind of the wire's `Failure`."""

from typing import ClassVar


class ExecutionerError(Exception):
    kind: ClassVar[str]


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
    """Something needs more than a limit allows."""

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
