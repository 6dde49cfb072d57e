"""The packed form of values: MessagePack, with extension types for what that lacks. docs/protocol.md describes it."""

import functools
import struct
from collections.abc import Sequence
from enum import IntEnum
from typing import Any, NamedTuple

from executioner import supplied
from executioner.channel import heads

msgpack = supplied.load("msgpack")


class Code(IntEnum):
    """A frame's notes keep these in files that users store. So a number is never given another meaning."""

    ARRAY = 2  # A handle, and then the elements if they have no other place.
    # The rest hold a packed list. For these it has the items:
    TUPLE = 4
    SET = 5
    FROZENSET = 6
    NAMED_TUPLE = 7  # The list of names, and then the items.
    DICT = 8  # Keys and values in turn.
    SPARSE = 9  # The same, for its parts.
    FRAME = 10
    SLICE = 22  # The start, the stop and the step. Without any it is the ellipsis.
    PERIOD = 23  # The frequency and the ordinal, as pandas has them.
    INTERVAL = 24  # The left end, the right end, and which of them are closed.
    # For these it has the fields that the comments name:
    REFUSED = 1  # Why the server could not translate a value.
    TABLE = 3  # Its IPC stream as an array, whether it is for pandas, and the column of a series or else None.
    BIG_INTEGER = 11  # Its bytes in two's complement, the most significant first.
    COMPLEX = 12  # The real and the imaginary part.
    DECIMAL = 13  # Its text.
    DATE = 14  # Days since 1970.
    DATETIME = 15  # Local microseconds since 1970, the offset in seconds or None, the zone's name, and the fold.
    TIMEDELTA = 16  # Seconds and microseconds.
    TIME = 17  # Microseconds since midnight, and the offset in seconds or None.
    UUID = 18  # Its 16 bytes.
    PATH = 19  # Its text.
    OBJECT = 20  # Its id, the name of its type, and a few words about it.
    CALLBACK = (
        21  # Its number among the loans. From Java, also its form, its description, and whether it takes handles.
    )


# What the receiver may do with an array's elements.
OWN, READ_ONLY, WRITABLE = range(3)
_ALIGNMENT = 16
# The handle's own size, the place, the length, the order, the access, the rank, and the size of the dtype's name.
_FIXED = struct.Struct("<IIqBBHI")
HANDLE_SIZE = struct.Struct("<I")


class Handle(NamedTuple):
    """An array, apart from its elements. It is the same in both directions."""

    dtype: str
    shape: Sequence[int]
    length: int
    place: int = 0  # Counts from 1 among its message's places. With 0 the elements follow the handle.
    is_fortran: int = 0
    access: int = OWN

    def pack(self) -> bytes:
        name = self.dtype.encode()
        rest = struct.pack(f"<{len(self.shape)}q", *self.shape) + name
        size = -(-(_FIXED.size + len(rest)) // _ALIGNMENT) * _ALIGNMENT
        fixed = _FIXED.pack(size, self.place, self.length, self.is_fortran, self.access, len(self.shape), len(name))
        return (fixed + rest).ljust(size, b"\0")


def handle_in(data: bytes) -> tuple[Handle, int]:
    """With where the elements start. It has not been checked. Raises ValueError for bytes that hold none."""
    try:
        size, place, length, is_fortran, access, rank, name_size = _FIXED.unpack_from(data)
        shape = struct.unpack_from(f"<{rank}q", data, _FIXED.size)
    except struct.error:
        raise ValueError("an array's handle is cut short") from None
    name_at = _FIXED.size + 8 * rank
    if not name_at + name_size <= size <= len(data) or size % _ALIGNMENT or is_fortran > 1 or access > WRITABLE:
        raise ValueError("an array's handle is not valid")
    return Handle(data[name_at : name_at + name_size].decode(), shape, length, place, is_fortran, access), size


# Takes a code's value and the bytes. ExtType's own constructor checks them in Python, which costs more than a small
# array's whole way.
extension = functools.partial(tuple.__new__, msgpack.ExtType)


def leaf(code: Code, *fields: Any) -> Any:
    """For msgpack to pack. The fields must be small."""
    return extension((code.value, heads.pack_small(fields)))


@functools.lru_cache(maxsize=64)
def list_header(length: int) -> bytes:
    return b"\xdd" + length.to_bytes(4, "big")
