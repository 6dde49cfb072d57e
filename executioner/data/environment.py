"""The check on environment variables that a client asks for."""

from collections.abc import Mapping

from executioner.errors import InvalidRequestError


def check(environment: Mapping[str, str]) -> None:
    for name, value in environment.items():
        if not name or "=" in name or "\0" in name:
            raise InvalidRequestError(f"{name[:80]!r} cannot be the name of an environment variable")
        if "\0" in value:
            raise InvalidRequestError(f"the value of the environment variable {name[:80]} contains NUL")
