"""A worker's process, or a template's."""

from __future__ import annotations

import contextlib
import ctypes
import faulthandler
import fcntl
import functools
import os
import select
import signal
import socket
import sys
import traceback
from abc import abstractmethod
from collections.abc import Callable, Collection, Iterator
from types import FrameType
from typing import TYPE_CHECKING, NoReturn

from executioner.system import contract
from executioner.system.posix.child import DUMP_STACK, INTERRUPT, Descriptors
from executioner.system.posix.reaper import Reaper
from executioner.system.posix.template import Template

if TYPE_CHECKING:
    import asyncio

libc = ctypes.CDLL(None, use_errno=True)
IS_GLIBC = hasattr(libc, "gnu_get_libc_version")
_FIRST_DESCRIPTOR = 200
_IONBF = 2
_EXIT_SECONDS = 2


class Inside(contract.Inside):
    _reaper: Reaper
    _forks = False
    interrupt_signal = INTERRUPT
    give_way = staticmethod(os.sched_yield)

    def __init__(self) -> None:
        self.write, self.read, self.flush_c_output = os.write, os.readv, libc.fflush
        self.own_descriptors: list[int] = []

    def main(self, program: contract.Program, arguments: list[str]) -> NoReturn:
        role, *descriptors = arguments
        if sys.version_info >= (3, 14) and sys.platform == "linux":
            _fork_by_default()
        if role == "template":
            self._be_template(program, socket.socket(fileno=int(descriptors[0])))
        os.setsid()  # Not by posix_spawn, which cannot do it in conda's builds of Python.
        program.prepare()
        self._live(program, Descriptors(*map(int, descriptors)), program.directory, is_fork=False)

    def poll(self, descriptors: Collection[int]) -> contract.Poll:
        poller = select.poll()
        for each in descriptors:
            poller.register(each, select.POLLIN)
        return poller.poll

    @contextlib.contextmanager
    def watching(self, loop: asyncio.AbstractEventLoop, descriptors: list[int]) -> Iterator[None]:
        for descriptor in descriptors:
            loop.add_reader(descriptor, loop.stop)
        try:
            yield
        finally:
            for descriptor in descriptors:
                loop.remove_reader(descriptor)

    def adopt(self, connection: socket.socket) -> int:
        return self.moved_up(connection.detach())

    def moved_up(self, descriptor: int) -> int:
        try:
            self.own_descriptors.append(moved := fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, _FIRST_DESCRIPTOR))
            return moved
        finally:
            os.close(descriptor)

    def on_fork(self, **hooks: Callable[[], object]) -> None:
        os.register_at_fork(**hooks)

    def ended(self, pipes: Collection[int]) -> list[int]:
        return [pipe for pipe, events in self.poll(pipes)(0) if events & select.POLLHUP]

    def on_interrupt(self, handler: Callable[[int, FrameType | None], None], dump_descriptor: int) -> None:
        signal.signal(INTERRUPT, handler)
        faulthandler.register(DUMP_STACK, dump_descriptor, all_threads=False)

    def host_jvm(self) -> Callable[[], object]:
        reading, writing = os.pipe()
        os.set_blocking(writing, False)
        signal.set_wakeup_fd(writing, warn_on_full_buffer=False)
        return functools.partial(os.read, reading, 64)

    def unbuffer_c_output(self) -> None:
        stdout = ctypes.c_void_p.in_dll(libc, "__stdoutp" if sys.platform == "darwin" else "stdout")
        libc.setvbuf(stdout, None, _IONBF, ctypes.c_size_t(0))

    def ignore_sigterm(self, *, in_forks: bool) -> None:
        def ignore(*_: object) -> None:
            """SIG_IGN would outlive an exec."""

        def heed() -> None:
            if signal.getsignal(signal.SIGTERM) is ignore:
                signal.signal(signal.SIGTERM, signal.SIG_DFL)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])

        signal.signal(signal.SIGTERM, ignore)
        signal.siginterrupt(signal.SIGTERM, False)
        if not in_forks:  # It is held back meanwhile, or one that is sent to a new child at once would be lost.
            os.register_at_fork(
                before=lambda: signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM]),
                after_in_parent=lambda: signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM]),
                after_in_child=heed,
            )

    def stop_timers(self) -> None:
        for timer in (signal.ITIMER_REAL, signal.ITIMER_VIRTUAL, signal.ITIMER_PROF):
            signal.setitimer(timer, 0)

    def take_over(self, descriptors: Descriptors) -> contract.Ends:
        """Makes a worker of this process."""
        self._reaper.adopt_orphans()
        os.dup2(descriptors.stdout, 1)
        os.dup2(descriptors.stderr, 2)
        os.close(descriptors.stdout)
        os.close(descriptors.stderr)
        channel, segments, page, lifeline = map(self.moved_up, descriptors[2:])
        self._be_expendable(lifeline)
        return contract.Ends(channel, segments, page)

    @abstractmethod
    def _why_not_fork(self, control: int) -> str:
        """Empty if forking is safe. `control` is the template's own socket."""

    def _be_expendable(self, lifeline: int) -> None:
        """The server has the pipe's other end."""

    def _be_template(self, program: contract.Program, control: socket.socket) -> NoReturn:
        control.set_inheritable(False)
        self._reaper.adopt_orphans()
        program.prepare()
        control.settimeout(None)
        try:
            with contextlib.suppress(ConnectionError):
                template = Template(
                    control, program, self._reaper, functools.partial(self._live, program, is_fork=True)
                )
                why_spawn = self._why_not_fork(control.fileno())
                template.serve(why_spawn, is_unusual=self._forks and bool(why_spawn))
        finally:
            self._reaper.sweep()
        program.remove_files()
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(_EXIT_SECONDS)  # There may be no server left to end an exit handler that hangs.
        program.end()
        self._reaper.sweep()
        os._exit(0)  # A preload's threads must not keep this process alive.

    def _live(self, program: contract.Program, descriptors: Descriptors, directory: str, *, is_fork: bool) -> NoReturn:
        try:
            program.live(self.take_over(descriptors), directory, is_fork=is_fork)
            os._exit(0)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(contract.INTERNAL_ERROR)


def _fork_by_default() -> None:
    """As before Python 3.14. A forkserver's child runs one file anew: it has no inputs, and no earlier snippets."""
    import multiprocessing

    # Unlike `set_start_method`, this leaves the choice open to the snippet.
    multiprocessing.context._default_context._default_context = multiprocessing.get_context("fork")  # type: ignore[attr-defined]
