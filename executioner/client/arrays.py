"""The values of one frame. Tiny arrays travel inside it, shared ones by handle, and the rest in chunks."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from executioner.client.shared import SharedArray
from executioner.common import wire
from executioner.common.settings import MAX_DEPTH
from executioner.data import dtypes, handles, transfers
from executioner.errors import InvalidRequestError


class Uploads:
    def __init__(self, numbers: Iterator[int] | None = None, owner: object = None) -> None:
        """Only the shared arrays of `owner` cross by handle."""
        self._numbers = numbers or itertools.count(1 << 62)
        self._owner = owner
        self._arrays: dict[int, NDArray[Any]] = {}
        self._inline_bytes = 0
        self._segments: dict[int, NDArray[Any]] = {}
        self._to_write_back: dict[int, NDArray[Any]] = {}
        self.callbacks: dict[int, Callable[..., Any]] = {}

    def put(self, array: NDArray[Any], out: wire.Array) -> None:
        if handles.travels_inline(array.nbytes, self._inline_bytes):
            self._inline_bytes += array.nbytes
            out.data = array.tobytes()
        else:
            self._transfer(array, out)

    def fill(self, size: int, write: Callable[[NDArray[np.uint8]], None], out: wire.Array) -> None:
        write(written := np.empty(size, np.uint8))
        self.put(written, out)

    def refer(self, value: Any, out: wire.Value) -> bool:
        if isinstance(value, SharedArray):
            self._share(value, out.array)
        elif callable(value):
            out.callback = next(self._numbers)
            self.callbacks[out.callback] = value
        return out.WhichOneof("kind") is not None

    def lends_segments(self) -> bool:
        return bool(self._segments)

    def frames(self, last: wire.Request) -> Iterator[wire.Request]:
        for chunk in itertools.chain.from_iterable(itertools.starmap(transfers.chunks, self._arrays.items())):
            yield wire.Request(chunk=chunk)
        last.transfers.extend(self._arrays)
        last.loans.extend([*self._segments, *self.callbacks])
        yield last

    def write_back(self, outcome: wire.Outcome, source: "Downloads") -> None:
        for number in self._to_write_back.keys() & outcome.written.keys():
            array, written = self._to_write_back[number], outcome.written[number]
            elements = source.elements(written) if written.HasField("transfer") else np.frombuffer(written.data, "u1")
            handles.check(dtypes.name_of(array.dtype), array.shape, 0, len(elements), len(elements))
            transfers.raw_bytes(array)[:] = elements

    def _transfer(self, array: NDArray[Any], out: wire.Array) -> None:
        out.transfer = next(self._numbers)
        self._arrays[out.transfer] = array

    def _share(self, shared: SharedArray, out: wire.Array) -> None:
        array = shared.array
        out.dtype = dtypes.name_of(array.dtype)
        out.shape.extend(array.shape)
        out.access = wire.Array.ACCESS_WRITABLE if shared._is_writable else wire.Array.ACCESS_READ_ONLY
        if shared._segment and shared._owner is self._owner:
            out.shared.segment, out.shared.length = shared._segment, array.nbytes
            self._segments[shared._segment] = array
        else:
            self._transfer(array, out)
            if shared._is_writable:
                self._to_write_back[out.transfer] = array


class Downloads:
    depth_limit = MAX_DEPTH

    def __init__(self, claimed: dict[int, transfers.Transfer]) -> None:
        self._claimed = claimed

    def elements(self, array: wire.Array) -> NDArray[np.uint8]:
        if array.HasField("shared"):
            raise InvalidRequestError(f"segment {array.shared.segment} is not this client's")
        return transfers.elements_of(self._claimed, array.transfer)

    def reference(self, value: wire.Value) -> Any:
        raise InvalidRequestError("the Python client takes no objects by handle")
