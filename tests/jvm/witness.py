"""Runs in the worker, and compares what came from Java with the original, which reaches it through a file."""

import pickle
from datetime import datetime
from pathlib import Path
from typing import Any

from tests.support.values import fingerprint


def assert_same(got: Any, expected: Any) -> None:
    if fingerprint(got) != fingerprint(expected) or _zones(got) != _zones(expected):
        raise AssertionError(f"expected {expected!r:.2000}, got {got!r:.2000}")


def original(path: str) -> Any:
    return pickle.loads(Path(path).read_bytes())


def checked(value: Any, path: str) -> Any:
    assert_same(value, original(path))
    return value


def _zones(value: Any) -> list[str | None]:
    """The names of the time zones in it, of which a fingerprint has only the offsets."""
    match value:
        case datetime():
            return [getattr(value.tzinfo, "key", None)]
        case dict():
            return _zones(list(value.values()))
        case list() | tuple():
            return [zone for item in value for zone in _zones(item)]
    return []
