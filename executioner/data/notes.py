"""Keeps `frames.notes_of` in an Arrow schema's metadata, as a `Value` message in base64."""

import base64
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from executioner.common import wire
from executioner.common.settings import MAX_DEPTH
from executioner.data import decode, encode
from executioner.errors import InvalidRequestError

KEY = b"executioner"
_MAX_BYTES = 16 << 20


class _Inside:
    """Has all arrays inside the message."""

    depth_limit = MAX_DEPTH

    def put(self, array: NDArray[Any], out: wire.Array) -> None:
        out.data = array.tobytes()

    def fill(self, size: int, write: Callable[[NDArray[np.uint8]], None], out: wire.Array) -> None:
        write(written := np.empty(size, np.uint8))
        self.put(written, out)

    def elements(self, array: wire.Array) -> NDArray[np.uint8]:
        raise InvalidRequestError("a frame's notes refer to an array outside them")

    def reference(self, value: wire.Value) -> Any:
        raise InvalidRequestError("a frame's notes refer to an object outside them")


def dumps(notes: Any, name: str) -> bytes:
    encode.Encoder(_Inside(), _MAX_BYTES, MAX_DEPTH).encode(notes, message := wire.Value(), name)
    return base64.b64encode(message.SerializeToString())


def loads(text: bytes) -> Any:
    return decode.value_of(wire.Value.FromString(base64.b64decode(text)), _Inside())
