"""Tokens and certificates that follow their files."""

import os
from collections.abc import Callable, Iterable
from typing import Generic, TypeVar

from executioner.errors import InvalidRequestError
from executioner.supervisor.ledger import log

T = TypeVar("T")


class Rotating(Generic[T]):
    """What was last read whole and sound. A new certificate is unsound until its key has followed it."""

    def __init__(self, first: T, files: Iterable[str | None], read: Callable[[], T]) -> None:
        self._value = first
        self._files = [each for each in files if each and os.path.isfile(each)]  # A pipe can be read only once.
        self._read = read
        self._stamps: list[object] = []

    def get(self) -> T:
        if (stamps := list(map(_stamp, self._files))) != self._stamps:
            self._stamps = stamps
            try:
                self._value = self._read()
            except (InvalidRequestError, OSError) as error:
                log.warning("a changed file is not used", extra={"fields": {"reason": str(error)}})
        return self._value


def _stamp(file: str) -> object:
    try:
        found = os.stat(file)
    except OSError:
        return None
    return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
