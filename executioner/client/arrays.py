"""Arrays for a client that shares no memory: tiny ones inside the message, the rest in chunks."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from executioner import wire
from executioner.data import handles, transfers
from executioner.errors import InvalidRequestError
from executioner.settings import MAX_DEPTH


class Uploads:
    def __init__(self) -> None:
        self._arrays: list[NDArray[Any]] = []
        self._inline_bytes = 0

    def put(self, array: NDArray[Any], out: wire.Array) -> None:
        if handles.travels_inline(array.nbytes, self._inline_bytes):
            self._inline_bytes += array.nbytes
            out.data = array.tobytes()
        else:
            self._arrays.append(array)
            out.transfer = len(self._arrays)

    def fill(self, size: int, write: Callable[[NDArray[np.uint8]], None], out: wire.Array) -> None:
        write(written := np.empty(size, np.uint8))
        self.put(written, out)

    def frames(self, call: wire.Call) -> Iterator[wire.Request]:
        numbers = range(1, len(self._arrays) + 1)
        for chunk in itertools.chain.from_iterable(map(transfers.chunks, numbers, self._arrays)):
            yield wire.Request(chunk=chunk)
        yield wire.Request(call=call, transfers=numbers)


class Downloads:
    depth_limit = MAX_DEPTH

    def __init__(self, claimed: dict[int, transfers.Transfer]) -> None:
        self._claimed = claimed

    def elements(self, array: wire.Array) -> NDArray[np.uint8]:
        if array.HasField("shared"):
            raise InvalidRequestError(f"segment {array.shared.segment} is not this client's")
        return transfers.elements_of(self._claimed, array.transfer)

    def reference(self, value: wire.Value) -> Any:
        raise InvalidRequestError("a run cannot return a handle")
