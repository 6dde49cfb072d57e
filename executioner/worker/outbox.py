"""Builds one outgoing frame, and finds a place for each of its arrays."""

import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from executioner import wire
from executioner.data import handles, transfers
from executioner.data.encode import Encoder
from executioner.data.launch import Launch
from executioner.limits import message_too_large
from executioner.worker.lane import Lane
from executioner.worker.link import Link
from executioner.worker.loans import Loan
from executioner.worker.memory import Segment

# Arrays below this size share segments, which double in size up to the second figure.
_SMALL_BYTES = 1 << 20
_MAX_SLAB_BYTES = 16 << 20
_ALIGNMENT = 64
_INLINE, _SHARED = wire.Open.RESULTS_INLINE, wire.Open.RESULTS_SHARED


class Outbox:
    def __init__(
        self, link: Link, results: wire.Open.Results, launch: Launch, borrow: Callable[[int], Segment]
    ) -> None:
        self.frame = wire.Response()
        self.array_bytes = 0
        self._link = link
        self._results = results
        self._limit = launch.message_limit
        self._borrow = borrow
        self._encoder: Encoder | None = Encoder(self, launch.message_limit, launch.depth_limit)
        self._inline_bytes = 0
        self._loans: list[Loan] = []
        self._slab: Segment | None = None
        self._slab_used = 0
        self._in_place: list[tuple[weakref.ref[Segment], Loan, wire.Array]] = []

    @property
    def encoder(self) -> Encoder:
        assert self._encoder is not None
        return self._encoder

    def put(self, array: NDArray[Any], out: wire.Array) -> None:
        size = array.nbytes
        self.array_bytes += size
        if self._results == _INLINE and self._inline_bytes + size > self._limit:
            raise message_too_large(f"this array of {size} bytes", self._limit)
        if handles.travels_inline(size, self._inline_bytes) or self._results == _INLINE:
            self._inline_bytes += size
            out.data = array.tobytes()
        elif self._results != _SHARED:
            self._transfer(array, out)
        elif not self._leave_in_place(array, out):
            self._copy(array, out)

    def fill(self, size: int, write: Callable[[NDArray[np.uint8]], None], out: wire.Array) -> None:
        if self._results != _SHARED or handles.travels_inline(size, self._inline_bytes):
            write(written := np.empty(size, np.uint8))
            self.put(written, out)
            return
        self.array_bytes += size
        segment, offset = self._room(size)
        self._locate(segment, offset, size, out)
        write(segment[offset : offset + size])

    def settle(self) -> None:
        """Call this with the encoded values dropped. What Python can still write to is copied after all."""
        while self._in_place:
            reference, loan, out = self._in_place.pop()
            if (segment := reference()) is None:
                self._loans.append(loan)
            else:
                self._copy(segment[out.shared.offset : out.shared.offset + out.shared.length], out)

    def write_back(self, transfer: int, elements: NDArray[np.uint8]) -> None:
        out = self.frame.outcome.written[transfer]
        out.dtype = "uint8"
        out.shape.append(len(elements))
        self._transfer(elements, out)

    def hold(self, loan: Loan) -> None:
        """Keep a loan that this frame refers to from going back with an earlier one."""
        self._loans.append(loan)

    def is_too_large(self) -> bool:
        # Measuring costs as much as sending. The encoder's count is a lower bound, and more than a sixteenth.
        return self.encoder.size > self._limit // 16 and self.frame.ByteSize() > self._limit

    def check_size(self) -> None:
        if self.is_too_large():
            raise message_too_large("the result", self._limit)

    def abandon_values(self) -> None:
        self._in_place.clear()

    def send(self, lane: Lane | None = None) -> bool:
        """Says whether the frame took the lane."""
        self._slab = self._encoder = None  # The latter is a cycle with this outbox.
        return self._link.send_by(lane, self.frame.outcome.call_id, self.frame.SerializeToString(), self._loans)

    def _transfer(self, array: NDArray[Any], out: wire.Array) -> None:
        out.transfer = self._link.next_number()
        self.frame.transfers.append(out.transfer)
        for chunk in transfers.chunks(out.transfer, array):
            self._link.send(wire.Response(chunk=chunk))

    def _leave_in_place(self, array: NDArray[Any], out: wire.Array) -> bool:
        base: Any = array
        while isinstance(base, np.ndarray) and not isinstance(base, Segment):
            base = base.base
        if not (isinstance(base, Segment) and base.for_result and array.flags.c_contiguous and array.flags.aligned):
            return False
        if base.loan.was_forked or any(loan is base.loan for _, loan, _ in self._in_place):
            return False  # A child could still write to it, and two results must not be each other's memory.
        self._locate(base, array.ctypes.data - base.ctypes.data, array.nbytes, out)
        self._in_place.append((weakref.ref(base), base.loan, out))
        return True

    def _copy(self, array: NDArray[Any], out: wire.Array) -> None:
        segment, offset = self._room(array.nbytes)
        self._locate(segment, offset, array.nbytes, out)
        np.copyto(np.ndarray(array.shape, array.dtype, segment, offset), array, casting="no")

    def _room(self, size: int) -> tuple[Segment, int]:
        if size >= _SMALL_BYTES:
            segment = self._borrow(size)
            self._loans.append(segment.loan)
            return segment, 0
        if self._slab is None or self._slab_used + size > len(self._slab):
            doubled = 0 if self._slab is None else min(2 * len(self._slab), _MAX_SLAB_BYTES)
            self._slab, self._slab_used = self._borrow(max(size, doubled)), 0
            self._loans.append(self._slab.loan)
        offset = self._slab_used
        self._slab_used += -(-size // _ALIGNMENT) * _ALIGNMENT
        return self._slab, offset

    @staticmethod
    def _locate(segment: Segment, offset: int, length: int, out: wire.Array) -> None:
        handles.check(out.dtype, out.shape[:], offset, length, len(segment))
        shared = out.shared
        shared.segment, shared.offset, shared.length = segment.loan.number, offset, length
