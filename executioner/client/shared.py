"""Arrays in the server's shared memory."""

import copy
import mmap
import os
import socket
import threading
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

from executioner.data import segments
from executioner.errors import UnavailableError

if TYPE_CHECKING:
    from numpy.typing import NDArray


class SharedArray:
    """An array that a snippet sees without a copy, and may only read unless it gets `writable()`."""

    def __init__(self, array: "NDArray[Any]", owner: object, segment: int, free: Callable[[], None]) -> None:
        self._held = [array]
        self._owner = owner
        self._segment = segment  # 0 where memory is not shared.
        self._free = free
        self._is_writable = False

    @property
    def array(self) -> "NDArray[Any]":
        """The memory itself. One that is kept after `close` loses its values, but is safe to touch."""
        if not self._held:
            raise ValueError("this shared array is closed")
        return self._held[0]

    def writable(self) -> "SharedArray":
        """The same array, as an input that the snippet may change."""
        view = copy.copy(self)
        view._is_writable = True
        return view

    def close(self) -> None:
        """Gives the memory back. So does garbage collection, by the next `allocate`."""
        if self._held:
            self._held.clear()
            self._free()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class SegmentSocket:
    """Maps a client's segments, and notes those whose mapping nothing uses any more."""

    def __init__(self, address: str, ticket: bytes) -> None:
        """Raises OSError where memory cannot be shared."""
        if not ticket:
            raise OSError("the server does not share memory")
        self.forgotten: list[int] = []
        self._lock = threading.Lock()
        self._socket = socket.socket(socket.AF_UNIX)
        try:
            self._socket.settimeout(30)
            self._socket.connect(address)
            self._socket.sendall(ticket)
            if self._socket.recv(1) != segments.GRANTED:
                raise OSError("the segment socket refused the ticket")
        except OSError:
            self._socket.close()
            raise

    def map(self, segment: int, size: int) -> mmap.mmap:
        try:
            with self._lock:
                self._socket.sendall(segments.SEGMENT_ID.pack(segment))
                is_granted = self._socket.recv(1) == segments.GRANTED
                (descriptor,) = socket.recv_fds(self._socket, 1, 1)[1] if is_granted else []
            try:
                mapping = mmap.mmap(descriptor, size)
            finally:
                os.close(descriptor)
        except (OSError, ValueError) as error:
            self._socket.close()  # A late answer would be taken for the next segment's.
            raise UnavailableError(f"the segment of {size} bytes cannot be mapped: {error}") from None
        weakref.finalize(mapping, self.forgotten.append, segment)
        return mapping

    def close(self) -> None:
        self._socket.close()
