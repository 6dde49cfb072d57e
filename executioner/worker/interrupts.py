"""Turns a cancel into a KeyboardInterrupt in the cancelled call's own code, and nowhere else."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from executioner.data import status


class Interrupts:
    def __init__(self, page: status.WorkerView) -> None:
        self._page = page
        self._main = threading.get_ident()
        # The call whose user code the main thread is in, if it has not been interrupted yet. Once is enough: a second
        # interrupt would break the `finally` blocks that the first one is running.
        self._armed = 0

    def install(self) -> None:
        signal.signal(status.INTERRUPT, self._check)

    def run(self, call_id: int, work: Callable[[], Any]) -> Any:
        """Do a call's work. Only the main thread can be interrupted."""
        if threading.get_ident() != self._main:
            return work()
        try:
            self._armed = call_id
            self._check()
            return work()
        finally:
            self._armed = 0

    @contextmanager
    def held_back(self) -> Iterator[None]:
        """For our own code that user code calls: an interrupt waits until its end, so no frame is left half sent."""
        if threading.get_ident() != self._main:
            yield
            return
        armed, self._armed = self._armed, 0
        try:
            yield
        finally:
            self._armed = armed
            self._check()

    def _check(self, *_: object) -> None:
        if self._armed and self._page.is_cancelled(self._armed):
            self._armed = 0
            raise KeyboardInterrupt
