"""Keeps what a call printed, up to a limit."""

import codecs

_CONTINUATIONS = bytes(range(0x80, 0xC0))


class Capture:
    """One stream. Past the limit the middle goes: the start says what ran, and the end says how it went."""

    def __init__(self, limit: int) -> None:
        self._head_limit = limit // 2
        self._tail_limit = limit - self._head_limit
        self._head = bytearray()
        self._tail = bytearray()
        self._cut = 0

    def add(self, data: bytes) -> None:
        room = self._head_limit - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        if (excess := len(self._tail) - self._tail_limit) > 0:
            del self._tail[:excess]
            self._cut += excess

    def text(self) -> str:
        if not self._cut:
            return (self._head + self._tail).decode("utf-8", "replace")
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        head = decoder.decode(self._head)
        unfinished, _ = decoder.getstate()
        tail = self._tail[:3].lstrip(_CONTINUATIONS) + self._tail[3:]  # Without the rest of a character that was cut.
        cut = len(unfinished) + self._cut + len(self._tail) - len(tail)
        return (
            f"{head}\n[... {cut} bytes cut; raise --output-limit to keep more ...]\n{tail.decode('utf-8', 'replace')}"
        )
