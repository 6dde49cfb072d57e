"""Messages on the sockets between server, template and workers: a 32-bit length, its complement, and the bytes.

Without the complement, a stray write could pass for the start of a frame whose end never comes.
"""

import struct

HEADER = struct.Struct("<Ii")


class FramingError(Exception):
    """The stream holds something that is not a frame."""


def header(length: int) -> bytes:
    return HEADER.pack(length, ~length)


def frame(body: bytes) -> bytes:
    return header(len(body)) + body


class Splitter:
    """Cuts a stream, as it arrives, into frames of at most `limit` bytes."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._buffer = bytearray()

    def feed(self, data: bytes | memoryview) -> list[bytes]:
        buffer = self._buffer
        buffer += data
        frames = []
        while len(buffer) >= HEADER.size:
            length, complement = HEADER.unpack_from(buffer)
            if complement != ~length:
                raise FramingError("a frame has no valid header")
            if length > self._limit:
                raise FramingError(f"a frame claims {length} bytes")
            end = HEADER.size + length
            if len(buffer) < end:
                break
            frames.append(bytes(memoryview(buffer)[HEADER.size : end]))
            del buffer[:end]
        return frames
