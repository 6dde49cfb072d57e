"""Turns a cancel into a KeyboardInterrupt in the cancelled call's own code, and nowhere else."""

import signal
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from executioner.data import status


class Interrupts:
    def __init__(self, page: status.WorkerView) -> None:
        self._page = page
        self._words = page.words
        self._main = threading.get_ident()
        # The call whose user code the main thread is in.
        self.armed = 0
        # Once is enough: a second interrupt would break the `finally` blocks that the first one is running.
        self._interrupted: deque[int] = deque(maxlen=64)

    def install(self) -> None:
        signal.signal(status.INTERRUPT, self._check)

    def run(self, call_id: int, work: Callable[..., Any], *arguments: Any) -> Any:
        """Do a call's work. Only the main thread can be interrupted."""
        if threading.get_ident() != self._main:
            return work(*arguments)
        try:
            self.armed = call_id
            if self._words[status.CANCELLED_COUNT]:
                self._check()
            return work(*arguments)
        finally:
            self.armed = 0

    @contextmanager
    def held_back(self) -> Iterator[None]:
        """For our own code that user code calls: an interrupt waits until its end, so no frame is left half sent."""
        if threading.get_ident() != self._main:
            yield
            return
        armed, self.armed = self.armed, 0
        try:
            yield
        finally:
            self.armed = armed
            self._check()

    def on_main_thread(self) -> bool:
        return threading.get_ident() == self._main

    def interrupt_once(self, call_id: int) -> None:
        """Both a signal and a frame tell of a cancel, in either order."""
        if call_id not in self._interrupted:
            self._interrupted.append(call_id)
            raise KeyboardInterrupt

    def is_due(self) -> bool:
        return bool(armed := self.armed) and self._page.is_cancelled(armed) and armed not in self._interrupted

    def _check(self, *_: object) -> None:
        if self.is_due():
            self.interrupt_once(self.armed)
