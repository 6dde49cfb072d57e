"""A worker as the server has it: the leader of a process group, with sockets and pipes to it."""

from __future__ import annotations

import contextlib
import fcntl
import os
import select
import signal
import socket
import struct
import termios
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from executioner.system import contract
from executioner.system.posix import reaper

if TYPE_CHECKING:
    import asyncio

# Not SIGINT: libraries like to take that one, and a session would then be killed at its first timeout.
INTERRUPT = getattr(signal, "SIGRTMIN", signal.SIGUSR1 - 7) + 7
# Has `faulthandler` write the stack, as at a crash, which works while native code runs.
DUMP_STACK = INTERRUPT + 1


class Descriptors(NamedTuple):
    """A worker's ends of its connections to the server."""

    stdout: int
    stderr: int
    channel: int
    segments: int
    page: int
    lifeline: int


class Pipe(contract.Pipe):
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def fileno(self) -> int:
        return self._descriptor

    def waiting_bytes(self) -> int:
        return int(struct.unpack("i", fcntl.ioctl(self._descriptor, termios.FIONREAD, b"\0\0\0\0"))[0])

    def read(self, size: int) -> bytes:
        return os.read(self._descriptor, size)

    def has_ended(self) -> bool:
        return _is_hung_up(self._descriptor) and not self.waiting_bytes()


class Child(contract.Child):
    def __init__(self, page: contract.Page, began: Callable[[], contract.Began], theirs: contextlib.ExitStack) -> None:
        """It has no process yet. `theirs` closes the descriptors that are for that."""
        self._began = began
        with contextlib.ExitStack() as ours:
            self.channel, channel = _socket_pair(ours, theirs)
            self.segment_socket, segments = _socket_pair(ours, theirs)
            (out, stdout), (err, stderr) = _pipe(ours, theirs), _pipe(ours, theirs)
            self.stdout, self.stderr = Pipe(out), Pipe(err)
            self.ends = Descriptors(stdout, stderr, channel, segments, page.descriptor, _pipe(theirs, ours)[0])
            self._resources = ours.pop_all()

    async def send_all(self, data: memoryview) -> None:
        with self.channel.dup() as channel:  # Which `close` cannot take from under the event loop.
            await self.exit_code.get_loop().sock_sendall(channel, data)

    def is_alive(self) -> bool:
        return not (self.exit_code.done() or _is_hung_up(self.channel.fileno()))

    def interrupt(self) -> None:
        send_signal(self.pid, self.exit_code, INTERRUPT)

    def dump_stack(self) -> None:
        send_signal(self.pid, self.exit_code, DUMP_STACK)

    def kill(self) -> None:
        if not self.exit_code.done():
            reaper.kill_group(self.pid)

    def hold(self, is_held: bool) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal.SIGSTOP if is_held else signal.SIGCONT)

    def death(self, dump: str) -> contract.Death:
        if (code := self.exit_code.result()) >= 0:
            return contract.Death(exit_code=code, dump=dump)
        try:
            return contract.Death(signal.Signals(-code).name, dump=dump)
        except ValueError:
            return contract.Death(f"SIG{-code}", dump=dump)

    def close(self) -> None:
        self._resources.close()


def send_signal(pid: int, exit_code: asyncio.Future[int], number: int) -> None:
    if not exit_code.done():
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


def _is_hung_up(descriptor: int) -> bool:
    """macOS reports that only if it is asked for POLLIN, and then sets POLLIN too."""
    poller = select.poll()
    poller.register(descriptor, select.POLLIN)
    return any(events & select.POLLHUP for _, events in poller.poll(0))


def _socket_pair(ours: contextlib.ExitStack, theirs: contextlib.ExitStack) -> tuple[socket.socket, int]:
    near, far = socket.socketpair()
    ours.enter_context(near).setblocking(False)
    return near, theirs.enter_context(far).fileno()


def _pipe(reader: contextlib.ExitStack, writer: contextlib.ExitStack) -> tuple[int, int]:
    reading, writing = os.pipe()
    reader.callback(os.close, reading)
    writer.callback(os.close, writing)
    os.set_blocking(reading, False)
    return reading, writing
