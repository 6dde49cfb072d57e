"""Turns a cancel into a KeyboardInterrupt in the cancelled call's own code, and nowhere else."""

import signal
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from executioner.data import status


class Interrupts:
    def __init__(self, page: status.WorkerView) -> None:
        self.is_cancelled = page.is_cancelled
        self._main = threading.get_ident()
        # The call whose user code the main thread is in. No other thread can be interrupted.
        self.armed = 0
        # Stops the running call in a gentler way, and says whether that will do.
        self.divert: Callable[[], bool] | None = None
        # Once is enough: a second interrupt would break the `finally` blocks that the first one is running.
        self._interrupted: deque[int] = deque(maxlen=64)

    def install(self) -> None:
        signal.signal(status.INTERRUPT, self.check)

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
            self.check()

    def on_main_thread(self) -> bool:
        return threading.get_ident() == self._main

    def interrupt_once(self, call_id: int) -> None:
        """Both a signal and a frame tell of a cancel, in either order."""
        if call_id not in self._interrupted:
            self._interrupted.append(call_id)
            raise KeyboardInterrupt

    def is_due(self) -> bool:
        return bool(armed := self.armed) and self.is_cancelled(armed) and armed not in self._interrupted

    def check(self, *_: object) -> None:
        if self.is_due() and not (self.divert and self.divert()):
            self.interrupt_once(self.armed)
