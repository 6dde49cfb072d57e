"""Builds one outgoing frame, and finds a place for each of its arrays."""

import weakref
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from executioner.common import wire
from executioner.common.limits import message_too_large
from executioner.data import handles, transfers
from executioner.data.launch import Launch
from executioner.data.pack import Packer
from executioner.errors import CancelledError
from executioner.worker import heap
from executioner.worker.link import Link
from executioner.worker.loans import Loan
from executioner.worker.memory import Segment

# Arrays below this size share segments, which double in size up to the second figure.
_SMALL_BYTES = 1 << 20
_MAX_SLAB_BYTES = 16 << 20
_ALIGNMENT = 64
_INLINE, _SHARED = wire.Open.RESULTS_INLINE, wire.Open.RESULTS_SHARED


class Outbox(Packer):
    packs_frames = True

    def __init__(
        self,
        link: Link,
        results: wire.Open.Results,
        launch: Launch,
        borrow: Callable[[int], Segment],
        is_cancelled: Callable[[], bool],
    ) -> None:
        super().__init__(launch.message_limit, launch.depth_limit)
        # Most calls have nothing to say beside their value. They make no message, and can share one outbox.
        self.message: wire.Response | None = None
        self.inline_bytes = 0
        self.array_bytes = 0
        self.salvaged = b""  # What still goes to the client if the call fails.
        self.loans: list[Loan] = []
        self._link = link
        self._results = results
        self._borrow = borrow
        self._is_cancelled = is_cancelled
        self._slab: Segment | None = None
        self._slab_used = 0
        self._in_place: list[tuple[weakref.ref[Segment], Loan, wire.Array]] = []

    @property
    def frame(self) -> wire.Response:
        if self.message is None:
            self.message = wire.Response()
        return self.message

    def inlines(self, size: int) -> bool:
        if fits := handles.travels_inline(size, self.inline_bytes):
            self.inline_bytes += size
        return fits

    def check_wanted(self) -> None:
        if self._is_cancelled():
            raise CancelledError("its call was stopped while it was being packed")

    def attach(self) -> tuple[int, wire.Value]:
        return len(self.frame.attached), self.frame.attached.add()

    def put(self, array: NDArray[Any], out: wire.Array) -> None:
        size = array.nbytes
        self.array_bytes += size
        if self._results == _INLINE and self.inline_bytes + size > self.limit:
            raise message_too_large(f"this array of {size} bytes", self.limit)
        if handles.travels_inline(size, self.inline_bytes) or self._results == _INLINE:
            self.inline_bytes += size
            out.data = array.tobytes()
        elif self._results != _SHARED:
            self._transfer(array, out)
        elif not self._leave_in_place(array, out):
            self._copy(array, out)

    def fill(self, size: int, write: Callable[[NDArray[np.uint8]], None], out: wire.Array) -> None:
        if self._results != _SHARED or handles.travels_inline(size, self.inline_bytes):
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
                self.loans.append(loan)
            else:
                self._copy(segment[out.shared.offset : out.shared.offset + out.shared.length], out)

    def write_back(self, transfer: int, elements: NDArray[np.uint8]) -> None:
        out = self.frame.outcome.written[transfer]
        out.dtype = "uint8"
        out.shape.append(len(elements))
        self._transfer(elements, out)

    def pack_all(self, named: Iterable[tuple[Any, str, wire.ArraySpec | None]]) -> bytes:
        values = bytearray()
        for value, name, spec in named:
            values += self.pack(value, name, spec)
            if len(values) > self.limit:
                raise message_too_large(f"{name}: this value", self.limit)
        return bytes(values)

    def drop_slab(self) -> None:
        """So that its loan can go back with this frame."""
        self._slab = None

    def abandon_values(self) -> None:
        self._in_place.clear()

    def seal(self, values: bytes) -> bytes:
        """Call this with the packed values dropped. Returns what goes in the frame's `values`."""
        self.settle()
        if len(values) + (self.frame.ByteSize() if self.inline_bytes else 0) > self.limit:
            raise message_too_large("the result", self.limit)
        return values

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
        heap.copy_out(array, np.ndarray(array.shape, array.dtype, segment, offset))

    def _room(self, size: int) -> tuple[Segment, int]:
        if size >= _SMALL_BYTES:
            segment = self._borrow(size)
            self.loans.append(segment.loan)
            return segment, 0
        if self._slab is None or self._slab_used + size > len(self._slab):
            doubled = 0 if self._slab is None else min(2 * len(self._slab), _MAX_SLAB_BYTES)
            self._slab, self._slab_used = self._borrow(max(size, doubled)), 0
            self.loans.append(self._slab.loan)
        offset = self._slab_used
        self._slab_used += -(-size // _ALIGNMENT) * _ALIGNMENT
        return self._slab, offset

    @staticmethod
    def _locate(segment: Segment, offset: int, length: int, out: wire.Array) -> None:
        handles.check(out.dtype, out.shape[:], offset, length, len(segment))
        shared = out.shared
        shared.segment, shared.offset, shared.length = segment.loan.number, offset, length
