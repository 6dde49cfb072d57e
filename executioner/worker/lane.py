"""A worker's end of the lane, on which a local client's calls come past the server."""

import itertools
import mmap
import os
import platform
import threading
import time

from executioner import host, wire
from executioner.data import framing, plain
from executioner.data.mailbox import (
    CLIENT_SPINS,
    MAX_FRAME_BYTES,
    REPLY_CALL,
    REPLY_FRAME,
    REPLY_LENGTH,
    REQUEST_CALL,
    REQUEST_FRAME,
    REQUEST_LENGTH,
    SPIN_WANTED,
    WORKER_SPINS,
)
from executioner.worker.descriptors import moved_up

# Python has no memory barriers. On x86-64 stores are seen in the order made, and taking a lock is a full fence.
_HAS_ORDERED_MEMORY = platform.machine() == "x86_64"
_SPIN_SECONDS = 350e-6
_DOORBELL = framing.frame(b"")


class Lane:
    def __init__(self, socket: int, mailbox: int) -> None:
        self.socket = moved_up(socket)
        self.memory = mmap.mmap(mailbox, 0)
        os.close(mailbox)
        self.words = memoryview(self.memory).cast("Q")
        self._may_spin = _HAS_ORDERED_MEMORY and host.cores() > 1
        self.spins = False
        self.last_call = 0
        self.reader = plain.Reader()
        self.fence = threading.Lock()

    def take(self) -> plain.Call | wire.Request | None:
        """The call in the mailbox, after a short wait if one is expected. With None, the next comes on a socket."""
        words, last = self.words, self.last_call
        if words[REQUEST_CALL] <= last and not self._spin(last):
            return None
        call = self.reader.read(self.memory[REQUEST_FRAME : REQUEST_FRAME + words[REQUEST_LENGTH]])
        self.last_call = call[0] if isinstance(call, tuple) else call.call.id
        if self.last_call != words[REQUEST_CALL]:  # Else garbage there could run an earlier call again.
            raise RuntimeError("something in this process has overwritten the lane's mailbox")
        return call

    def post(self, call_id: int, body: bytes) -> bool:
        """Send a call's Outcome. False if it is too large for the lane."""
        size, words = len(body), self.words
        if size > MAX_FRAME_BYTES:
            return False
        # Before the reply, which the next call follows at once.
        is_awaited = words[CLIENT_SPINS] == call_id and _HAS_ORDERED_MEMORY
        words[WORKER_SPINS] = self.spins = is_awaited and self._may_spin and words[SPIN_WANTED] == 1
        if not is_awaited:
            self._write(framing.frame(body))
            return True
        self.memory[REPLY_FRAME : REPLY_FRAME + size] = body
        words[REPLY_LENGTH] = size
        words[REPLY_CALL] = call_id
        with self.fence:
            if words[CLIENT_SPINS] < call_id:  # It has just given up.
                self.ring()
        return True

    def ring(self) -> None:
        self._write(_DOORBELL)

    def _spin(self, last: int) -> bool:
        words = self.words
        if self.spins:
            give_up = time.monotonic() + _SPIN_SECONDS
            while time.monotonic() < give_up:
                for _ in itertools.repeat(None, 400):
                    if words[REQUEST_CALL] > last:
                        return True
                os.sched_yield()  # In case the client has been put on this core.
            self.spins = False
        words[WORKER_SPINS] = 0
        with self.fence:
            return words[REQUEST_CALL] > last

    def _write(self, data: bytes) -> None:
        while data:
            data = data[os.write(self.socket, data) :]
