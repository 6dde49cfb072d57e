"""A worker's process."""

from __future__ import annotations

import _thread
import contextlib
import ctypes
import faulthandler
import functools
import json
import msvcrt
import os
import select
import signal
import socket
import sys
import time
import traceback
from collections.abc import Callable, Collection, Iterator
from types import FrameType
from typing import TYPE_CHECKING, Any, NoReturn

from executioner.system import contract
from executioner.system.windows import api, jobs

if TYPE_CHECKING:
    import asyncio

_C = ctypes.CDLL("ucrtbase")
_IONBF = 4
_NO_ERROR_BOXES = 0x8003
_INFINITE = -1
# What ctypes makes of the exceptions that it catches.
_CAUGHT = {
    "access violation": 0xC0000005,
    "stack overflow": 0xC00000FD,
    "integer divide by zero": 0xC0000094,
    "privileged instruction": 0xC0000096,
}


class _Offspring(contract.Offspring):
    def __init__(self, words: memoryview, job: jobs.Job) -> None:
        super().__init__(words)
        self._job = job
        self._words[0] = job.counts()[0]

    def note_end_of_call(self) -> None:
        if (total := self._job.counts()[0]) != self._words[0]:
            time.sleep(2 * jobs.TICK_NANOS / 1e9)  # Else this call's last process could pass for one of the next.
        super().note_end_of_call()
        self._words[0] = total

    def kill_processes(self) -> None:
        self._job.kill_started_since(contract.Began(*self._words), os.getpid())


class Inside(contract.Inside):
    interrupt_signal = signal.SIGBREAK

    def __init__(self) -> None:
        self.flush_c_output = _C.fflush
        self._watcher: _Watcher | None = None
        self._sockets: dict[int, socket.socket] = {}
        self.write = lambda descriptor, data: self._sockets[descriptor].send(data)
        self.read = lambda descriptor, buffers: self._sockets[descriptor].recv_into(buffers[0])

    def main(self, program: contract.Program, arguments: list[str]) -> NoReturn:
        try:
            with open(api.take_stdin(), "rb") as introduction:
                shared, (job, page, stdout, stderr, *self._events) = json.load(introduction)
            self._output_ends = stdout, stderr
            msvcrt.SetErrorMode(_NO_ERROR_BOXES)  # Else a crash would wait for someone to click.
            self._job = jobs.Job(job)
            channel, segments = (socket.fromshare(bytes.fromhex(each)) for each in shared)
            segments.set_inheritable(False)
            ends = contract.Ends(self.adopt(channel), segments.detach(), msvcrt.open_osfhandle(page, os.O_NOINHERIT))
            program.prepare()
            program.live(ends, program.directory, is_fork=False)
            _exit(0)
        except BaseException:
            traceback.print_exc()
        finally:
            _exit(contract.INTERNAL_ERROR)

    def poll(self, descriptors: Collection[int]) -> contract.Poll:
        def poll(milliseconds: int | None) -> list[tuple[int, int]]:
            seconds = None if milliseconds is None else milliseconds / 1000
            return [(each, 1) for each in select.select(descriptors, (), (), seconds)[0]]

        return poll

    def adopt(self, connection: socket.socket) -> int:
        connection.set_inheritable(False)
        self._sockets[connection.fileno()] = connection
        return connection.fileno()

    @staticmethod
    def give_way() -> None:
        time.sleep(0)

    def watch_output(self, channel: int, output_ends: list[Any]) -> contract.OutputPoll:
        """The ends came with the introduction. A pipe's handle cannot be told from a socket's, so it is given as -1."""
        poll = self.poll([channel])
        return lambda milliseconds, _: (
            poll(milliseconds) + [(-1, 1) for each in self._output_ends if api.waiting_bytes(each)]
        )

    def watching(
        self, loop: asyncio.AbstractEventLoop, descriptors: list[int]
    ) -> contextlib.AbstractContextManager[None]:
        self._watcher = self._watcher or _Watcher()
        return self._watcher.watching(loop, descriptors)

    def on_interrupt(self, handler: Callable[[int, FrameType | None], None], dump_descriptor: int) -> None:
        """Threads of Windows call straight into Python's C functions, since the main thread may hold the GIL."""
        signal.signal(signal.SIGBREAK, handler)
        python, main = ctypes.pythonapi, _thread.get_ident()
        python._PyOS_SigintEvent.restype = ctypes.c_ssize_t
        self._dump = ctypes.WINFUNCTYPE(None, ctypes.c_void_p, ctypes.c_byte)(lambda *_: _dump(main, dump_descriptor))
        _when_set(self._events[0], python.PyErr_SetInterruptEx, signal.SIGBREAK)
        _when_set(self._events[1], ctypes.windll.kernel32.SetEvent, python._PyOS_SigintEvent())  # It ends a sleep.
        _when_set(self._events[2], self._dump, 0)

    def host_jvm(self) -> Callable[[], object]:
        faulthandler.disable()  # A JVM causes access violations all the time, and handles them.
        return lambda: time.sleep(0.02) or True  # type: ignore[func-returns-value]

    def end_if_crash(self, error: BaseException) -> None:
        """ctypes turns one into an OSError, although the native code was cut short in whatever it did."""
        text = error.args[0] if type(error) is OSError and len(error.args) == 1 else ""
        for name, code in _CAUGHT.items():
            if isinstance(text, str) and text.startswith(f"exception: {name}"):
                _exit(code)

    def offspring(self, words: memoryview) -> contract.Offspring:
        return _Offspring(words, self._job)

    def unbuffer_c_output(self) -> None:
        stream_of = getattr(_C, "__acrt_iob_func")
        stream_of.restype = ctypes.c_void_p
        _C.setvbuf(ctypes.c_void_p(stream_of(1)), None, _IONBF, ctypes.c_size_t(0))

    def private_memory(self) -> int:
        return jobs.private_memory(api.THIS_PROCESS)


class _Watcher:
    """The user's event loop must be the usual one, which has no `add_reader`. So a thread does the waiting."""

    def __init__(self) -> None:
        self._bell, self._ringer = socket.socketpair()
        self._ringer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._wanted: tuple[asyncio.AbstractEventLoop, list[int]] | None = None
        _thread.start_new_thread(self._watch, ())

    @contextlib.contextmanager
    def watching(self, loop: asyncio.AbstractEventLoop, descriptors: list[int]) -> Iterator[None]:
        self._wanted = loop, descriptors
        self._ringer.send(b"\0")
        try:
            yield
        finally:
            self._wanted = None

    def _watch(self) -> None:
        bell = self._bell.fileno()
        while self._bell.recv(4096):
            if (wanted := self._wanted) and bell not in select.select([bell, *wanted[1]], (), ())[0]:
                with contextlib.suppress(RuntimeError):  # The loop is closed.
                    wanted[0].call_soon_threadsafe(functools.partial(self._stop, wanted))

    def _stop(self, wanted: tuple[asyncio.AbstractEventLoop, list[int]]) -> None:
        if wanted is self._wanted:
            wanted[0].stop()


def _when_set(event: int, function: Any, argument: int) -> None:
    api.call("RegisterWaitForSingleObject", ctypes.byref(ctypes.c_void_p()), event, function, argument, _INFINITE, 0)


def _dump(thread: int, descriptor: int) -> None:
    """As faulthandler would, which can do so only for a signal. Native code that holds the GIL keeps this waiting."""
    frames = traceback.walk_stack(sys._current_frames()[thread])
    text = "".join(f'  File "{at.f_code.co_filename}", line {line} in {at.f_code.co_name}\n' for at, line in frames)
    os.write(descriptor, text.encode("ascii", "backslashreplace"))


def _exit(code: int) -> NoReturn:
    """`os._exit` would have every library clear up, which can hang."""
    api.call("TerminateProcess", api.THIS_PROCESS, code)
    raise SystemExit(code)
