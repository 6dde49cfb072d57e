"""The ways by which a session's records come and go. Whichever is in use, whole frames pass through the server."""

import itertools
import mmap
import os
import threading
from collections.abc import Callable
from time import monotonic_ns

from executioner import host, wire
from executioner.data import ring
from executioner.data.ring import CLIENT_NAP, HEADER_BYTES, MAX_RECORD_BYTES, REPLIES, RING_BYTES, WORKER_NAP
from executioner.worker import heap
from executioner.worker.link import Incoming, Link, Record, write_frame

_IDLE_MILLISECONDS = 1000
# The worker spins for this long, and only if the last call came within that time.
_SPIN_NANOS = 150_000


class OverwrittenError(Exception):
    def __init__(self) -> None:
        super().__init__("something in this process has overwritten the memory of its lane")


class Stream:
    """Through the server and gRPC. It is also what the others fall back on, for a record that they cannot take."""

    def __init__(self, link: Link) -> None:
        self._link = link

    def receive(self) -> Record | Incoming | None:
        """Waits for the next frame. None says only to ask again."""
        link = self._link
        if heap.is_holding and not link.main.frames and not link.read_within(_IDLE_MILLISECONDS):
            heap.give_back()
        frame: Record | Incoming | None = link.receive(link.main)
        return frame

    def send(self, call_id: int, head: bytes, values: bytes) -> None:
        self._link.write(_frame(call_id, head, values))


class Socket(Stream):
    def __init__(self, link: Link, socket: int) -> None:
        super().__init__(link)
        self.socket = socket
        link.listen(socket)

    def send(self, call_id: int, head: bytes, values: bytes) -> None:
        if len(body := _frame(call_id, head, values)) <= MAX_RECORD_BYTES:
            write_frame(self.socket, body)
        else:
            self._link.write(body)


class Ring(Stream):
    """Shared memory. The socket is only a doorbell, for a side that has said that it sleeps."""

    def __init__(self, link: Link, socket: int, memory: mmap.mmap, look_around: Callable[[], None]) -> None:
        """`look_around` reads what the server has sent."""
        super().__init__(link)
        link.listen(socket)
        self.socket = socket
        self.memory = memory
        self.words = memoryview(memory).cast("Q")
        self._look_around = look_around
        self._waiting = link.main.frames
        self._fence = threading.Lock()
        self._read_at = self._write_at = self._last_call = self._written = self._rung = self._naps = 0
        self._may_write_to = ring.MAX_UNREAD_BYTES
        self._spin_nanos = _SPIN_NANOS if host.cores() > 1 else 0
        self._spins = False

    def receive(self) -> Record | Incoming | None:
        words, at = self.words, self._read_at
        word = at >> 3
        if not words[word]:
            for _ in itertools.repeat(None, 100 if self._spins else 0):
                if words[word]:
                    break
            else:
                if frame := self._wait(word):
                    return frame
        call_id, lengths = words[word], words[word + 1]
        if call_id <= self._last_call or lengths >> 32:  # Else garbage there could run an earlier call again.
            raise OverwrittenError
        self._last_call = call_id
        start = at + HEADER_BYTES
        middle = start + (lengths >> 16)
        end = middle + (lengths & 0xFFFF)
        at = (end + 63) & -64
        self._read_at = at if at < RING_BYTES else 0
        memory = self.memory
        return call_id, memory[start:middle], memory[middle:end]

    def send(self, call_id: int, head: bytes, values: bytes) -> None:
        words, at, data = self.words, self._write_at, head + values
        size = (len(data) + (HEADER_BYTES + 63)) & -64
        written = self._written + size
        if size > MAX_RECORD_BYTES or (written > self._may_write_to and not self._has_room(written)):
            super().send(call_id, head, values)
            return
        self._written = written
        self._write_at = after = at + size if at + size < RING_BYTES else 0
        start = REPLIES + HEADER_BYTES + at
        word = (REPLIES + at) >> 3
        words[(REPLIES + after) >> 3] = 0
        self.memory[start : start + len(data)] = data
        words[word + 1] = len(head) << 16 | len(values)
        words[word] = call_id
        with self._fence:
            nap = words[CLIENT_NAP]
        if nap and nap != self._rung:
            self._rung = nap
            write_frame(self.socket, b"")

    def _has_room(self, written: int) -> bool:
        self._may_write_to = self.words[ring.REPLY_BYTES_READ] + ring.MAX_UNREAD_BYTES
        return written <= self._may_write_to

    def _wait(self, word: int) -> Record | Incoming | None:
        """A frame that came through the server, or None once the ring has a record."""
        words, since = self.words, monotonic_ns()
        while self._spins and not self._waiting and monotonic_ns() - since < self._spin_nanos:
            os.sched_yield()  # The client may need this core.
            for _ in itertools.repeat(None, 100):
                if words[word]:
                    return None
            self._look_around()
        frame = None
        while frame is None and not words[word]:
            words[WORKER_NAP] = self._naps = self._naps + 1
            with self._fence:
                is_empty = not words[word]
            frame = super().receive() if is_empty else None
        words[WORKER_NAP] = 0
        self._spins = monotonic_ns() - since < self._spin_nanos
        if frame is not None and words[word]:  # That one was sent first.
            self._waiting.appendleft(frame)
            return None
        return frame


def _frame(call_id: int, head: bytes, values: bytes) -> bytes:
    frame = wire.Response()
    frame.records.add(id=call_id, head=head, values=values)
    return frame.SerializeToString()
