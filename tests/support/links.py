"""A TCP link on loopback that can go silent, as when a cable is pulled."""

import contextlib
import socket
import threading
from collections.abc import Iterator


class Link:
    def __init__(self, listener: socket.socket, target: str) -> None:
        host, _, port = target.rpartition(":")
        self.target = f"127.0.0.1:{listener.getsockname()[1]}"
        self._far = host, int(port)
        self._listener = listener
        self._sockets: list[socket.socket] = []
        self._passes = threading.Event()
        self._passes.set()
        threading.Thread(target=self._accept, daemon=True).start()

    def go_silent(self) -> None:
        """Nothing passes any more, and neither side is told."""
        self._passes.clear()

    def come_back(self) -> None:
        """What was sent meanwhile arrives now."""
        self._passes.set()

    def close(self) -> None:
        for each in (self._listener, *self._sockets):
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()
        self._passes.set()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                ends = self._listener.accept()[0], socket.create_connection(self._far)
                self._sockets += ends
                for pair in (ends, ends[::-1]):
                    threading.Thread(target=self._relay, args=pair, daemon=True).start()

    def _relay(self, source: socket.socket, sink: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while (data := source.recv(1 << 16)) and self._passes.wait():
                sink.sendall(data)
            self._passes.wait()
            sink.shutdown(socket.SHUT_WR)


@contextlib.contextmanager
def link_to(target: str) -> Iterator[Link]:
    with contextlib.closing(Link(socket.create_server(("127.0.0.1", 0)), target)) as link:
        yield link
