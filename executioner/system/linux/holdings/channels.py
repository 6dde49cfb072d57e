"""The pipes, sockets and event descriptors that user code has, and how a fork gets them for itself.

What lies wholly within this process is made anew, with what waits in it: a pipe or a socket pair with both its ends,
an eventfd, an epoll. A connection to anything else stays the original's, and the copy finds it reset.
"""

import contextlib
import ctypes
import fcntl
import os
import platform
import select
import socket
import stat
import struct
import termios
from collections.abc import Iterator

from executioner.system.linux.holdings.descriptors import Description
from executioner.system.posix.inside import libc

_EPOLL, _EVENTFD, _SIGNALFD = (f"anon_inode:[{kind}]" for kind in ("eventpoll", "eventfd", "signalfd"))
_MEMORY_DEVICES = 1  # The major number of /dev/null, /dev/urandom and their like.
_EPOLL_EVENT = struct.Struct("=IQ" if platform.machine() == "x86_64" else "=I4xQ")
# By number, since conda's Python is built against a C library that lacks them.
_EPOLL_CTL_ADD, _EFD_SEMAPHORE, _SPLICE_F_NONBLOCK, _F_SETPIPE_SZ, _F_GETPIPE_SZ = 1, 1, 2, 1031, 1032


class Channels:
    def __init__(self, descriptions: list[Description]) -> None:
        self._pipes: dict[str, list[Description]] = {}
        self._events: list[Description] = []
        self._connections: list[Description] = []
        sockets = []
        for each in descriptions:
            if each.name.startswith("pipe:"):
                self._pipes.setdefault(each.name, []).append(each)
            elif each.name in (_EPOLL, _EVENTFD):
                self._events.append(each)
            elif stat.S_ISSOCK(each.facts.st_mode):
                sockets.append(each)
            elif each.name != _SIGNALFD and os.major(each.facts.st_rdev) != _MEMORY_DEVICES:
                self._connections.append(each)
        self._pairs = _pairs_among(sockets)
        self._connections += [each for each in sockets if not any(each in pair for pair in self._pairs)]

    def left_behind(self) -> list[str]:
        """What stays the original's, in words."""
        pipes = ["a pipe to another process" for ends in self._pipes.values() if _leads_outside(ends)]
        return [*filter(None, map(_described, self._connections)), *pipes[:1]]

    def separate(self) -> None:
        """In the copy, while the original waits."""
        for ends in self._pipes.values():
            if ends := [each for each in ends if each.is_open()]:
                _renew_pipe(ends)
        for pair in self._pairs:
            _renew_pair(pair)
        for connection in filter(Description.is_open, self._connections):
            near, far = socket.socketpair()
            with near, far:
                near.setblocking(True)
                near.send(b"\0")  # A socket that closes with something unread resets its peer.
                connection.replace_by(near.fileno())
        events = [(each, each.details()) for each in self._events if each.is_open()]
        for description, details in events:
            _renew_event(description, details)
        for description, details in events:  # Only now, since an epoll may watch any of the others.
            for words in details:
                if words[:1] == ["tfd:"]:
                    event = _EPOLL_EVENT.pack(int(words[3], 16), int(words[5], 16))
                    libc.epoll_ctl(description.number, _EPOLL_CTL_ADD, int(words[1]), event)


def _leads_outside(ends: list[Description]) -> bool:
    """Whether the pipe's other end is open, and not in this process."""
    return len({each.is_writable for each in ends}) == 1 and not _has(ends[0], select.POLLHUP | select.POLLERR)


def _renew_pipe(ends: list[Description]) -> None:
    """One that leads outside is broken. While the copy held it, the original's child would wait in vain for its end."""
    reading, writing = os.pipe()
    reader = next((each for each in ends if not each.is_writable), None)
    if reader and not _leads_outside(ends):
        fcntl.fcntl(writing, _F_SETPIPE_SZ, size := fcntl.fcntl(reader.number, _F_GETPIPE_SZ))
        libc.tee(reader.number, writing, ctypes.c_size_t(size), _SPLICE_F_NONBLOCK)
    for each in ends:
        each.replace_by(writing if each.is_writable else reading)
    os.close(reading)
    os.close(writing)


def _pairs_among(sockets: list[Description]) -> list[tuple[Description, Description]]:
    """The ends of a socket pair have no names. So each is given one, which its peer can then tell."""
    local: dict[bytes, Description] = {}
    peers: dict[bytes, bytes] = {}
    for each in sockets:
        with contextlib.suppress(OSError), _socket(each) as end:
            is_whole = end.type == socket.SOCK_STREAM or not _has(each, select.POLLIN)  # Else it cannot be copied.
            if end.family == socket.AF_UNIX and is_whole and not isinstance(end.getpeername() or b"", str):
                if not end.getsockname():
                    end.bind("")
                local[end.getsockname()] = each
    for name, each in local.items():
        with _socket(each) as end:
            peers[name] = end.getpeername()
    return [
        (local[name], local[peer])
        for name, peer in peers.items()
        if peers.get(peer) == name and local[name].number < local[peer].number
    ]


def _renew_pair(pair: tuple[Description, Description]) -> None:
    if not (ends := [each for each in pair if each.is_open()]):
        return
    with _socket(ends[0]) as end:
        first, second = socket.socketpair(type=end.type)
    with first, second:
        for each, new, peer in ((pair[0], first, second), (pair[1], second, first)):
            if each in ends:
                if size := _waiting_bytes(each):
                    peer.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, size)
                    with _socket(each) as end:
                        peer.send(end.recv(size, socket.MSG_PEEK), socket.MSG_DONTWAIT)
                if _has(each, select.POLLRDHUP):
                    peer.shutdown(socket.SHUT_WR)
            new.setblocking(True)
        for each, new in zip(pair, (first, second), strict=True):
            if each in ends:
                each.replace_by(new.fileno())


def _renew_event(description: Description, details: list[list[str]]) -> None:
    if description.name == _EPOLL:
        with select.epoll() as poller:
            description.replace_by(poller.fileno())
        return
    fields = {words[0]: words[-1] for words in details if words}
    if (new := libc.eventfd(0, _EFD_SEMAPHORE * (fields.get("eventfd-semaphore:") == "1"))) < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    if count := int(fields.get("eventfd-count:", "0"), 16):
        os.write(new, struct.pack("Q", count))
    description.replace_by(new)
    os.close(new)


def _described(connection: Description) -> str:
    """Empty for one that has ended, as those have that an earlier fork left behind."""
    if not stat.S_ISSOCK(connection.facts.st_mode):
        return f"the open {connection.name.removeprefix('anon_inode:').strip('[]')}"
    with _socket(connection) as end:
        if end.family == socket.AF_UNIX and _has(connection, select.POLLHUP) and not _waiting_bytes(connection):
            return ""
        with contextlib.suppress(OSError):
            return f"the connection to {_address(end.getpeername()) or 'another process'}"
        return f"the socket at {_address(end.getsockname()) or 'no address'}"


def _address(address: object) -> str:
    if isinstance(address, tuple):
        host, port = address[:2]
        return f"[{host}]:{port}" if ":" in str(host) else f"{host}:{port}"
    return "@" + address[1:].decode(errors="replace") if isinstance(address, bytes) and address else str(address)


def _has(description: Description, events: int) -> bool:
    poller = select.poll()
    poller.register(description.number, events)
    return any(found & events for _, found in poller.poll(0))


def _waiting_bytes(description: Description) -> int:
    return int(struct.unpack("i", fcntl.ioctl(description.number, termios.FIONREAD, bytes(4)))[0])


@contextlib.contextmanager
def _socket(description: Description) -> Iterator[socket.socket]:
    """Over the descriptor itself, which it leaves as it was. With a default timeout, Python makes it non-blocking."""
    wrapper = socket.socket(fileno=description.number)
    try:
        yield wrapper
    finally:
        os.set_blocking(wrapper.detach(), not description.flags & os.O_NONBLOCK)
