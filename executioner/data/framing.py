"""Messages on the sockets between server, template and workers: a 32-bit length, then the bytes."""

import struct

HEADER = struct.Struct("<I")


class FramingError(Exception):
    """The stream holds something that is not a frame."""


def frame(body: bytes) -> bytes:
    return HEADER.pack(len(body)) + body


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
            (length,) = HEADER.unpack_from(buffer)
            if length > self._limit:
                raise FramingError(f"a frame claims {length} bytes")
            end = HEADER.size + length
            if len(buffer) < end:
                break
            frames.append(bytes(memoryview(buffer)[HEADER.size : end]))
            del buffer[:end]
        return frames
