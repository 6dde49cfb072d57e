"""Waits for children, and kills what they leave in their process groups."""

import contextlib
import os
import signal
import time
from collections.abc import Callable, Collection

# A process inside an uninterruptible system call dies only when it leaves it. A later sweep reaps such a one.
SWEEP_SECONDS = 0.5


class Reaper:
    def adopt_orphans(self) -> None:
        """Where a process can have those of its descendants become its children."""

    def children(self) -> list[int]:
        """Where they can be listed."""
        return []

    def sweep(self, spared: Collection[int] = ()) -> None:
        """Kill and reap every child but the spared ones, and then the orphans that those leave."""

    def kill_family(self, pid: int) -> None:
        """As far as it can be found. A sweep may find more."""
        kill_group(pid)

    def reap(self, known: Collection[int]) -> dict[int, int]:
        """The exit codes (minus the signal, if killed) of the known children that ended. Strangers are killed first."""
        ended = {}
        with contextlib.suppress(ChildProcessError):
            while (child := os.waitpid(-1, os.WNOHANG))[0]:
                if child[0] in known:
                    ended[child[0]] = os.waitstatus_to_exitcode(child[1])
                    with contextlib.suppress(ProcessLookupError, PermissionError):
                        os.killpg(child[0], signal.SIGKILL)
        self.sweep(known)
        return ended


def kill_group(pid: int) -> None:
    """Kill a process, and the group that it leads or led."""
    for kill in (os.killpg, os.kill):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            kill(pid, signal.SIGKILL)


def kill_until_none(find: Callable[[], set[int]]) -> set[int]:
    """Returns all that were found."""
    killed: set[int] = set()
    give_up = time.monotonic() + SWEEP_SECONDS
    while time.monotonic() < give_up and (running := find()):
        killed |= running
        for each in running:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.kill(each, signal.SIGKILL)
        time.sleep(0.0005)
    return killed
