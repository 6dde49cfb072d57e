"""A worker's side of a lane: a ring of pieces in shared memory for each way. docs/protocol.md gives the layout.

A position counts all bytes that a ring has had, so it only grows. A piece that starts in a ring may run past its end,
and the next one then starts at its beginning.
"""

import itertools
import threading
from collections.abc import Callable, Iterable
from time import perf_counter_ns, sleep

from executioner import system
from executioner.channel.pieces import (
    CHUNK,
    HEADER,
    MARK,
    MAX_CONTENT,
    Data,
    GarbageError,
    LinkClosedError,
    Piece,
    split,
)
from executioner.system import ordering
from executioner.system.contract import Mapped

IS_POSSIBLE = ordering.IS_KNOWN

_RING_BYTES = 256 << 10
_MASK = _RING_BYTES - 1
_OUT = _RING_BYTES + (64 << 10)  # Where the ring to the client starts. The one from it starts at 0.
SIZE = 2 * _OUT + 4096
# Indexes of 64-bit words, each in a cache line of its own. A side that sleeps has its position plus one in its nap.
_WORKER_NAP, _CLIENT_NAP, _WORKER_READ, _CLIENT_READ, _CLIENT_WANTS_ROOM = (_OUT // 4 + 16 * each for each in range(5))

# The worker spins only if the last piece came within the time that it would spin for. That is twice what its call has
# taken, within these bounds, since a client needs longer for the next call when its values are large.
_SPIN_NANOS, _LONGEST_SPIN_NANOS = 150_000, 600_000
_WAKING_NANOS = 100_000
_LOOKS = 250
# A yield that lasts this long shows that others need the core, such as the callers.
_TAKEN_NANOS = 4_000
_LONGEST_PAUSE_SECONDS = 0.01
REENTERED = "this thread is in the middle of another message"  # It is in a signal handler or a `__del__`.
_unpack_header = HEADER.unpack_from


class Ring:
    """One thread at a time may read. Any may write."""

    def __init__(self, memory: Mapped, ring_bell: Callable[[], object], *, may_spin: bool) -> None:
        self._memory = memory
        self._view = memoryview(memory)
        self._words = self._view.cast("Q")
        self._ring_bell = ring_bell
        self._may_spin = may_spin
        self._reading_fence, self._writing_fence = ordering.fence(), ordering.fence()
        # For writing. On x86-64 its release is also the barrier between a piece and the look at the client's nap.
        self.lock = threading.RLock()
        self._woken_from = 0
        self._is_writing = self._is_splitting = False
        self._is_weak = not ordering.IS_STRONG
        self._read = self._written = 0
        self._room_to = _RING_BYTES
        self._room_was_wanted = 0
        self._looks = 0  # Between two offers of the core. With 0 it does not spin.
        self._spins_until = 0
        self._spun_for = -1  # The position of the last piece that it has spun for.

    def take(self) -> Piece | None:
        """The next piece, if it comes within a few microseconds. A chunk's bytes are good until the next `take`."""
        words, position = self._words, self._read
        if self._is_weak:  # The last piece is read before its room is given back.
            with self._reading_fence:
                pass
        words[_WORKER_READ] = position
        at = position & _MASK
        word = at >> 3
        if not words[word]:
            for _ in itertools.repeat(None, self._looks):
                if words[word]:
                    break
            else:
                return None
        if self._is_weak:  # A piece is read after its first word.
            with self._reading_fence:
                pass
        memory = self._memory
        mark, kind, head, extras, values, number = _unpack_header(memory, at)
        if mark != MARK or head + extras + values > MAX_CONTENT:
            raise GarbageError("something in this process has overwritten the memory of its lane")
        middle = at + 16 + head
        start = middle + extras
        end = start + values
        after = (end + 63) & -64
        self._read = position - at + (after if after < _RING_BYTES else _RING_BYTES)
        return (
            kind,
            number,
            memory[at + 16 : middle] if head else b"",
            memory[middle:start] if extras else b"",
            self._view[start:end] if kind == CHUNK else memory[start:end],
        )

    def spin(self, busy_since: int) -> bool:
        """Says whether a piece has come, within the time that is worth spinning for."""
        if self._spun_for == self._read:  # Something else has ended the nap, such as the bell of the piece before.
            return False
        self._spun_for = self._read
        words, word, since = self._words, (self._read & _MASK) >> 3, perf_counter_ns()
        self._spins_until = until = since + min(max(_SPIN_NANOS, 2 * (since - busy_since)), _LONGEST_SPIN_NANOS)
        while self._looks and (now := perf_counter_ns()) < until:
            self._tell_of_room()
            system.inside.give_way()
            self._looks = 1 if perf_counter_ns() - now > _TAKEN_NANOS else _LOOKS
            for _ in itertools.repeat(None, self._looks):
                if words[word]:
                    return True
        return False

    def nap(self) -> bool:
        """Has the client ring the bell for the next piece. False if that has come already."""
        with self._reading_fence:
            self._words[_WORKER_READ] = self._read
            self._words[_WORKER_NAP] = self._read + 1
        self._tell_of_room()
        return not self.has_piece()

    def on_woken(self) -> None:
        """Spinning starts again if it would have caught this piece."""
        self._looks = int(self._may_spin and perf_counter_ns() < self._spins_until + _WAKING_NANOS)

    def has_piece(self) -> bool:
        return bool(self._words[(self._read & _MASK) >> 3])

    def send(self, kind: int, number: int, head: bytes = b"", extras: bytes = b"", values: Data = b"") -> None:
        """A message of any size."""
        size = length = len(values)
        first = MARK | kind << 8 | size << 48
        if head or extras:
            first |= len(head) << 16 | len(extras) << 32
            length += len(head) + len(extras)
        if length > MAX_CONTENT:
            self._send_in_pieces(split(kind, number, head, extras, values))
            return
        with self.lock:
            if self._is_writing:
                raise LinkClosedError(REENTERED)
            self._is_writing = True
            try:
                words, position = self._words, self._written
                at = position & _MASK
                after = (at + length + (16 + 63)) & -64
                if after >= _RING_BYTES:
                    after = _RING_BYTES
                if (written := position - at + after) >= self._room_to:
                    self._await_room(written)
                self._written = written
                words[(_OUT + (after & _MASK)) >> 3] = 0
                at += _OUT
                end = at + 16 + length
                if length > size:
                    self._memory[at + 16 : end - size] = head + extras
                self._memory[end - size : end] = values
                words[(word := at >> 3) + 1] = number
                if self._is_weak:
                    with self._writing_fence:
                        words[word] = first
                else:
                    words[word] = first
            finally:
                self._is_writing = False
        if words[_CLIENT_NAP]:
            self.wake_client()

    def wake_client(self) -> None:
        """If it sleeps with something unread. Whoever has held `lock` around `send` must call this afterwards."""
        if self._woken_from != (nap := self._words[_CLIENT_NAP]) and 0 < nap <= self._written:
            self._woken_from = nap
            self._ring_bell()

    def _send_in_pieces(self, pieces: Iterable[Piece]) -> None:
        """A small message may come between them. A large one may not, since it could have the same transfers."""
        with self.lock:
            if self._is_splitting or self._is_writing:
                raise LinkClosedError(REENTERED)
            self._is_splitting = True
            try:
                for piece in pieces:
                    self.send(*piece)
            finally:
                self._is_splitting = False
        self.wake_client()

    def _await_room(self, position: int) -> None:
        """It looks again and again, since the bell is the reading thread's. So a slow client holds Python back."""
        since = perf_counter_ns()
        while position >= (room_to := self._words[_CLIENT_READ] + _RING_BYTES):
            self.wake_client()
            if (waited := perf_counter_ns() - since) < _SPIN_NANOS and self._may_spin:
                system.inside.give_way()
            else:
                sleep(min(waited / 8e9, _LONGEST_PAUSE_SECONDS))
        with self._writing_fence:
            self._room_to = room_to

    def _tell_of_room(self) -> None:
        """A client that waits for room is told once. So not before the ring is empty: it may have filled just now."""
        if (wanted := self._words[_CLIENT_WANTS_ROOM]) != self._room_was_wanted:
            with self._reading_fence:
                is_empty = not self.has_piece()
            if is_empty:
                self._room_was_wanted = wanted
                self._ring_bell()
