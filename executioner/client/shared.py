"""Arrays in the server's shared memory."""

import copy
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

from executioner import system
from executioner.data import segments
from executioner.system.contract import Mapped

if TYPE_CHECKING:
    from numpy.typing import NDArray


class SharedArray:
    """An array that a snippet sees without a copy, and may only read unless it gets `writable()`."""

    def __init__(self, array: "NDArray[Any]", owner: object, segment: int, free: Callable[[], None]) -> None:
        self._held = [array]
        self._owner = owner
        self._own_id = segment  # 0 where memory is not shared.
        self._free = free
        self._is_writable = False

    @property
    def array(self) -> "NDArray[Any]":
        """The memory itself. One that is kept after `close` loses its values, but is safe to touch."""
        if not self._held:
            raise ValueError("this shared array is closed")
        return self._held[0]

    @property
    def _segment(self) -> int:
        """The id under which it is lent."""
        return self._own_id if self._is_writable or not self._own_id else segments.read_only_id(self._own_id)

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
    """Maps segments whose descriptors the server passes."""

    def __init__(self, address: str, ticket: bytes) -> None:
        """Raises OSError where memory cannot be shared."""
        if not ticket:
            raise OSError("the server does not share memory")
        self._lock = threading.Lock()
        self._socket = system.sockets.connect(address)
        try:
            self._socket.sendall(ticket)
            if self._socket.recv(1) != segments.GRANTED:
                raise OSError("the segment socket refused the ticket")
        except OSError:
            self._socket.close()
            raise

    def map(self, segment: int, size: int) -> Mapped:
        try:
            with self._lock:
                self._socket.sendall(segments.SEGMENT_ID.pack(segment))
                is_granted = self._socket.recv(1) == segments.GRANTED
                if not is_granted or (key := system.memory.receive(self._socket, 1)[1]) is None:
                    raise OSError("the server refused it")
            return system.memory.map(key)
        except OSError:
            self._socket.close()  # A late answer would be taken for the next segment's.
            raise

    def close(self) -> None:
        self._socket.close()


class SegmentFiles:
    """Maps segments that are files in a folder."""

    def __init__(self, folder: str) -> None:
        if not system.sockets.path_in(folder):
            raise OSError("the server's folder is not on this machine")
        self._folder = folder

    def map(self, segment: int, size: int) -> Mapped:
        return system.memory.map_file(segments.path(self._folder, segment), size)

    def close(self) -> None:
        pass
