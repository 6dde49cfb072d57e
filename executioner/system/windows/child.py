"""A worker as the server has it: a process in a job of its own, with sockets, pipes and events to it."""

import asyncio
import contextlib
import ctypes
import json
import msvcrt
import os
import re
import secrets
import socket
import struct
import subprocess
from collections.abc import Callable, Mapping

from executioner.system import contract
from executioner.system.windows import api, jobs
from executioner.system.windows.loop import Loop

_PIPE_BYTES = 64 << 10
_INBOUND_OVERLAPPED_FIRST, _NO_REMOTE_CLIENTS = 0x40080001, 8
_SWEEP_SECONDS = 0.5
_SIGNALS = {
    0x80000002: "SIGBUS",  # A misaligned access.
    0x80000003: "SIGTRAP",
    0xC0000005: "SIGSEGV",
    0xC0000006: "SIGBUS",  # A page could not be read.
    0xC000001D: "SIGILL",
    **dict.fromkeys(range(0xC000008D, 0xC0000096), "SIGFPE"),
    0xC0000096: "SIGILL",
    0xC00000FD: "SIGSEGV",  # The stack has overflowed.
}
# The C library ends a process with code 3 after `raise`, so only faulthandler tells which signal that was.
_RAISED = {"Aborted": "SIGABRT", "Segmentation": "SIGSEGV", "Floating": "SIGFPE", "Illegal": "SIGILL"}


class _Pipe(contract.Pipe):
    def __init__(self, ours: contextlib.ExitStack, theirs: contextlib.ExitStack) -> None:
        """A named one, since no other can be read without blocking."""
        name = rf"\\.\pipe\executioner-{secrets.token_hex(16)}"
        modes = _INBOUND_OVERLAPPED_FIRST, _NO_REMOTE_CLIENTS
        self._handle = api.handle("CreateNamedPipeW", name, *modes, 1, 0, _PIPE_BYTES, 0, api.private())
        ours.callback(api.close, self._handle)
        self._event = _event(ours)
        self.their_end = api.open_existing(name, read=False, write=True)
        theirs.callback(os.close, self.their_end)

    def fileno(self) -> int:
        return self._handle

    def waiting_bytes(self) -> int:
        return api.waiting_bytes(self._handle) or 0

    def read(self, size: int) -> bytes:
        # An OVERLAPPED, which ends with an event. That has its lowest bit set, so the event loop hears nothing of this.
        request = ctypes.create_string_buffer(struct.pack("NNIIN", 0, 0, 0, 0, self._event | 1))
        data, count = ctypes.create_string_buffer(size), ctypes.c_uint32()
        api.attempt("ReadFile", self._handle, data, size, None, request)
        api.call("GetOverlappedResult", self._handle, request, ctypes.byref(count), True)
        return data.raw[: count.value]

    def has_ended(self) -> bool:
        return api.waiting_bytes(self._handle) is None


class Child(contract.Child):
    def __init__(
        self,
        command: contract.WorkerCommand,
        directory: str,
        environment: Mapping[str, str],
        page: contract.Page,
        began: Callable[[], contract.Began],
    ) -> None:
        self._began = began
        with contextlib.ExitStack() as ours, contextlib.ExitStack() as theirs:
            self._job = ours.enter_context(contextlib.closing(jobs.Job()))
            self.channel, self._far_end = _socket_pair(ours)
            self.segment_socket, segments = _socket_pair(ours)
            self.stdout, self.stderr = out, err = _Pipe(ours, theirs), _Pipe(ours, theirs)
            self._events = [_event(ours) for _ in range(3)]
            self._process = _spawn(command, directory, environment, out.their_end, err.their_end)
            self.pid = self._process.pid
            try:
                self._introduce(self._far_end, segments, page)
            except OSError:
                self._process.kill()
                raise
            self._resources = ours.pop_all()
        self.exit_code = asyncio.ensure_future(self._wait())

    async def send_all(self, data: memoryview) -> None:
        await asyncio.get_running_loop().sock_sendall(self.channel, data)

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def interrupt(self) -> None:
        self._set(*self._events[:2])

    def dump_stack(self) -> None:
        self._set(self._events[2])

    def kill(self) -> None:
        self._job.kill()

    def kill_offspring(self) -> None:
        self._job.kill_started_since(self._began(), self.pid)

    def usage(self) -> contract.Usage:
        return contract.Usage(False, self._job.memory())

    def death(self, dump: str) -> contract.Death:
        code = self.exit_code.result()
        if code == jobs.KILLED:
            return contract.Death("SIGKILL")
        if 0x80000000 <= code < 0xFFFF0000:  # Those above are what `exit(-1)` and the like give.
            return contract.Death(_SIGNALS.get(code, "SIGABRT"), exception_code=code, dump=dump)
        if code in (3, 0x40000015) and (fatal := re.match(r"Fatal Python error: (\w+)", dump)):
            return contract.Death(_RAISED.get(fatal[1], "SIGABRT"), dump=dump)
        return contract.Death(exit_code=ctypes.c_int32(code).value)

    def close(self) -> None:
        self._resources.close()

    def _introduce(self, channel: socket.socket, segments: socket.socket, page: contract.Page) -> None:
        """It runs none of the user's code before it has read this, and so starts nothing outside its job."""
        process, stdin = self._process._handle, self._process.stdin  # type: ignore[attr-defined]
        self._job.add(process)
        pipes = self.stdout.fileno(), self.stderr.fileno()
        handles = [self._job.handle, msvcrt.get_osfhandle(page.descriptor), *pipes, *self._events]
        sockets = [each.share(self.pid).hex() for each in (channel, segments)]
        assert stdin
        with stdin:
            stdin.write(json.dumps([sockets, [api.give(each, process) for each in handles]]).encode())

    def _set(self, *events: int) -> None:
        for each in () if self.exit_code.done() else events:
            api.call("SetEvent", each)

    async def _wait(self) -> int:
        loop = asyncio.get_running_loop()
        assert isinstance(loop, Loop)
        await loop.port.wait_for_handle(int(self._process._handle))  # type: ignore[attr-defined]
        self._job.kill()
        give_up = loop.time() + _SWEEP_SECONDS
        while self._job.counts()[1] and loop.time() < give_up:
            await asyncio.sleep(0.001)
        # We have kept its end open, since Windows resets the sockets of a dead process and drops what they had sent.
        # From now on a read waits for the rest of that.
        with contextlib.suppress(OSError):
            self._far_end.shutdown(socket.SHUT_WR)
            self.channel.settimeout(_SWEEP_SECONDS)
        return self._process.wait()


def _spawn(
    command: contract.WorkerCommand, directory: str, environment: Mapping[str, str], stdout: int, stderr: int
) -> subprocess.Popen[bytes]:
    """A virtual environment's python.exe only starts the real one, with this variable, and is not the worker."""
    is_real = command.python == command.real_python
    variables = environment if is_real else {**environment, "__PYVENV_LAUNCHER__": command.python}
    return subprocess.Popen(
        [command.real_python, *command.arguments(directory)],
        env=variables,
        stdin=subprocess.PIPE,
        stdout=stdout,
        stderr=stderr,
        creationflags=subprocess.CREATE_NO_WINDOW,
    )


def _event(ours: contextlib.ExitStack) -> int:
    ours.callback(api.close, event := api.handle("CreateEventW", None, False, False, None))
    return event


def _socket_pair(ours: contextlib.ExitStack) -> tuple[socket.socket, socket.socket]:
    near, far = map(ours.enter_context, socket.socketpair())
    if near.getpeername() != far.getsockname():  # They are TCP sockets, and older Pythons do not check.
        raise OSError("another process has connected to a socket that was meant for a worker")
    for each in (near, far):
        each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    near.setblocking(False)
    return near, far
