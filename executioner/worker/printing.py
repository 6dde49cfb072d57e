"""Keeps each call's output its own, although the next call does not wait for the server to have read it."""

import sys
from collections.abc import Callable

from executioner import system
from executioner.worker import ending


class Printing:
    def __init__(self, channel: int, on_frame: Callable[[], object], wait_for_server: Callable[[], object]) -> None:
        """Without Linux it only flushes. The server then allows one call in flight, and reads before it relays."""
        self._channel = channel
        self._on_frame = on_frame
        self._wait_for_server = wait_for_server
        self._streams = sys.stdout, sys.stderr
        self._poll = system.inside.watch_output(channel)

    def settle(self) -> None:
        """Have the server read what was printed. The same look tells whether it has a frame for us."""
        stdout, stderr = self._streams
        try:
            stdout.flush()
            stderr.flush()
            if sys.stdout is not stdout or sys.stderr is not stderr:
                ending.flush_output()
        except Exception:
            ending.flush_output()
        if ready := self._poll(0, 3):
            if any(descriptor != self._channel and events & 1 for descriptor, events in ready):
                self._wait_for_server()
            if any(descriptor == self._channel for descriptor, _ in ready):
                self._on_frame()
