"""The server's process: its signals, its descriptors, and the start of its template."""

import contextlib
import functools
import os
import resource
import signal
import socket
from collections.abc import Callable, Coroutine, Mapping
from typing import Any, NamedTuple

from executioner.system import contract
from executioner.system.posix.child import Child
from executioner.system.posix.reaper import Reaper


class Started(NamedTuple):
    """A template."""

    python: str
    pid: int
    control: socket.socket
    printed: int


class Serving(contract.Serving):
    _selector: str
    _child: type[Child]
    _reaper: Reaper

    def begin(self, *, embedded: bool) -> None:
        if embedded:
            # Ctrl-C goes to the owner's whole process group, but the owner may want to use us while it shuts down.
            with contextlib.suppress(PermissionError):
                os.setsid()
        signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGTERM, signal.SIGINT))  # Until the loop handles them.
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # If the launcher ignored it, no child's exit would be heard.
        _withhold_descriptors()
        _raise_descriptor_limit()
        self._reaper.adopt_orphans()

    def starter(
        self, command: contract.WorkerCommand, directory: str, environment: Mapping[str, str], stdin: int | None
    ) -> Callable[[], contract.Starter]:
        start = functools.partial(_start_template, [command.python, *command.arguments(directory)], environment, stdin)
        first = start()

        return lambda: self._in_loop(first, start)

    def _in_loop(self, first: Started, start: Callable[[], Started]) -> contract.Starter:
        from executioner.system.posix.starter import Starter

        return Starter(first, start, self._child, self._reaper)

    def run(self, main: Coroutine[Any, Any, None]) -> None:
        import asyncio
        import selectors

        selector = getattr(selectors, self._selector)()
        with asyncio.Runner(loop_factory=lambda: asyncio.SelectorEventLoop(selector)) as runner:
            try:
                runner.run(main)
            finally:
                signal.set_wakeup_fd(-1)  # The loop closes that descriptor first, and a signal then logs a traceback.

    def on_stop(self, stop: Callable[[bool], None], *, embedded: bool) -> None:
        import asyncio

        def watch_stdin() -> None:
            if not os.read(0, 4096):
                loop.remove_reader(0)
                stop(False)

        loop = asyncio.get_running_loop()
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        for number in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(number, stop, number == signal.SIGTERM)
        if embedded:
            # The kernel closes the owner's end however the owner dies. PR_SET_PDEATHSIG would fire with a mere thread.
            loop.add_reader(0, watch_stdin)

    def descriptor_limit(self) -> int:
        return resource.getrlimit(resource.RLIMIT_NOFILE)[0]


def _start_template(command: list[str], environment: Mapping[str, str], stdin: int | None) -> Started:
    with contextlib.ExitStack() as ours, contextlib.ExitStack() as others:
        control, theirs = socket.socketpair()
        ours.enter_context(control)
        others.enter_context(theirs)
        printed, printing = os.pipe()
        ours.callback(os.close, printed)
        others.callback(os.close, printing)
        theirs.set_inheritable(True)
        streams = [
            (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0) if stdin is None else (os.POSIX_SPAWN_DUP2, stdin, 0),
            (os.POSIX_SPAWN_DUP2, printing, 1),
            (os.POSIX_SPAWN_DUP2, printing, 2),
        ]
        # Never a fork: gRPC's threads do not survive one. In a group of its own, where Ctrl-C does not reach it.
        pid = os.posix_spawn(
            command[0],
            [*command, "template", str(theirs.fileno())],
            environment,
            file_actions=streams,
            setpgroup=0,
            setsigmask=(),
            setsigdef=signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP},
        )
        ours.pop_all()
    return Started(command[0], pid, control, printed)


def _withhold_descriptors() -> None:
    """Those that the launcher left open in this process."""
    with contextlib.suppress(OSError):
        for descriptor in map(int, os.listdir("/dev/fd")):
            with contextlib.suppress(OSError):
                os.set_inheritable(descriptor, descriptor <= 2)


def _raise_descriptor_limit() -> None:
    """Each segment costs a descriptor here, and one in each worker that maps it."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for wanted in (65536, 10240):  # macOS refuses the first.
        with contextlib.suppress(ValueError, OSError):
            allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, allowed), hard))
            return
