"""Makes sure that nothing outlives the worker that started it.

A child that called `setsid` survives a kill of its worker's process group. So workers, the template and the server
are subreapers: an orphan moves up to the nearest of them that lives, and the latter two kill the strangers they adopt.
"""

import contextlib
import ctypes
import os
import signal
import sys
import time
from collections.abc import Collection
from pathlib import Path

_PR_SET_CHILD_SUBREAPER = 36
# A process inside an uninterruptible system call dies only when it leaves it. A later sweep reaps such a one.
_SWEEP_SECONDS = 0.5

_libc = ctypes.CDLL(None)


def adopt_orphans() -> None:
    if sys.platform == "linux":
        _libc.prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))


def kill_group(pid: int) -> None:
    """Kill a process, and the group that it leads or led."""
    for kill in (os.killpg, os.kill):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            kill(pid, signal.SIGKILL)


def reap(known: Collection[int]) -> dict[int, int]:
    """The exit codes (minus the signal, if killed) of the known children that ended. Strangers are killed first."""
    ended = {}
    with contextlib.suppress(ChildProcessError):
        while (child := os.waitpid(-1, os.WNOHANG))[0]:
            if child[0] in known:
                ended[child[0]] = os.waitstatus_to_exitcode(child[1])
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(child[0], signal.SIGKILL)
    sweep(known)
    return ended


def sweep(spared: Collection[int] = ()) -> None:
    """Kill and reap every child but the spared ones, and then the orphans that those leave."""
    give_up = time.monotonic() + _SWEEP_SECONDS
    while strangers := [pid for pid in children() if pid not in spared]:
        for pid in strangers:
            kill_group(pid)
        time.sleep(0.0005)
        for pid in strangers:
            with contextlib.suppress(ChildProcessError):
                os.waitpid(pid, os.WNOHANG)
        if time.monotonic() > give_up:
            return


def children() -> list[int]:
    """The children of the main thread, which is also the one that orphans are given to."""
    own = os.getpid()
    try:
        with open(f"/proc/{own}/task/{own}/children", "rb") as listing:
            return [int(pid) for pid in listing.read().split()]
    except OSError:  # The kernel was built without that file, or there is no /proc.
        return [int(stat.parent.name) for stat in Path("/proc").glob("[0-9]*/stat") if _parent(stat) == own]


def _parent(stat: Path) -> int:
    try:
        return int(stat.read_bytes().rpartition(b")")[2].split()[1])
    except (OSError, IndexError):
        return 0
