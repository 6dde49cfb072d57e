"""Starts template processes. It imports little, so that the first can load numpy while the server loads gRPC."""

import contextlib
import os
import signal
import socket
import sys
from collections.abc import Mapping
from typing import NamedTuple

from executioner.data.launch import Launch, Sandbox
from executioner.settings import Settings
from executioner.supervisor.environment import Environments


class Started(NamedTuple):
    pid: int
    control: socket.socket
    printed: int


class Origin:
    def __init__(
        self,
        settings: Settings,
        directory: str,
        inherited: Mapping[str, str],
        sandbox: Sandbox | None,
        stdin: int | None,
    ) -> None:
        """Starts the first template at once. `stdin` is what workers read, if they are to read anything."""
        limits = settings.message_limit, settings.code_limit, settings.depth_limit, settings.handle_limit
        self.launch = Launch(directory, settings.preload, settings.import_path, *limits, sandbox)
        self.environments = Environments(settings, inherited)
        self._stdin = stdin
        self._first: Started | None = self._start()

    def take(self) -> Started:
        first, self._first = self._first, None
        return first or self._start()

    def _start(self) -> Started:
        with contextlib.ExitStack() as ours, contextlib.ExitStack() as others:
            control, theirs = socket.socketpair()
            ours.enter_context(control)
            others.enter_context(theirs)
            printed, printing = os.pipe()
            ours.callback(os.close, printed)
            others.callback(os.close, printing)
            theirs.set_inheritable(True)
            module = "executioner.worker.template"
            streams = [
                (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0)
                if self._stdin is None
                else (os.POSIX_SPAWN_DUP2, self._stdin, 0),
                (os.POSIX_SPAWN_DUP2, printing, 1),
                (os.POSIX_SPAWN_DUP2, printing, 2),
            ]
            # Never a fork: gRPC's threads do not survive one. In a group of its own, where Ctrl-C does not reach it.
            pid = os.posix_spawn(
                sys.executable,
                [sys.executable, "-P", "-m", module, str(theirs.fileno()), self.launch.dumps()],
                self.environments.template,
                file_actions=streams,
                setpgroup=0,
                setsigmask=(),
                setsigdef=signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP},
            )
            ours.pop_all()
        return Started(pid, control, printed)
