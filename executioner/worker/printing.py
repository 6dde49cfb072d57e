"""Keeps each call's output its own, when Outcomes pass the server by and output does not."""

import os
import select
from collections.abc import Callable

from executioner.worker import ending
from executioner.worker.descriptors import moved_up


class Printing:
    def __init__(self, channel: int, wait_for_server: Callable[[], object]) -> None:
        self._channel = channel
        self._wait_for_server = wait_for_server
        self._poller = _high_epoll()
        self.poll = self._poller.poll
        self._poller.register(channel, select.EPOLLIN)
        for stream in (1, 2):  # Only a pipe's reading end tells whether something is in it.
            reading = moved_up(os.open(f"/proc/self/fd/{stream}", os.O_RDONLY | os.O_NONBLOCK))
            self._poller.register(reading, select.EPOLLIN)

    def settle(self) -> bool:
        """Have the server read what was printed, before the next call begins. True if it has a frame for us."""
        ending.flush_output()
        if not (ready := self.poll(0, 3)):
            return False
        if any(descriptor != self._channel and events & select.EPOLLIN for descriptor, events in ready):
            self._wait_for_server()
        return any(descriptor == self._channel for descriptor, _ in ready)


def _high_epoll() -> "select.epoll":
    with select.epoll() as low:
        return select.epoll.fromfd(moved_up(os.dup(low.fileno())))
