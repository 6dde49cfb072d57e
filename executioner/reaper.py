"""Makes sure that nothing outlives the worker that started it.

A child that called `setsid` survives a kill of its worker's process group. So workers, the template and the server
are subreapers: an orphan moves up to the nearest of them that lives, and the latter two kill the strangers they adopt.
"""

import contextlib
import ctypes
import fcntl
import os
import signal
import time
from collections.abc import Collection

from executioner import procfs, ps
from executioner.system import USES_LINUX

_PR_SET_CHILD_SUBREAPER = 36
# A process inside an uninterruptible system call dies only when it leaves it. A later sweep reaps such a one.
_SWEEP_SECONDS = 0.5

_libc = ctypes.CDLL(None)


def adopt_orphans() -> None:
    if USES_LINUX:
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


def kill_started_since(pid: int, moment: procfs.Moment) -> set[int]:
    """Kill the children that a process has started or adopted since then, with theirs. Returns them all.

    Those of a background thread that is older are not the main thread's doing, and stay.
    """
    killed: set[int] = set()
    give_up = time.monotonic() + _SWEEP_SECONDS
    while time.monotonic() < give_up and (running := _started_since(pid, moment)):
        killed |= running
        for each in running:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.kill(each, signal.SIGKILL)
        time.sleep(0.0005)
    return killed


def _started_since(pid: int, moment: procfs.Moment) -> set[int]:
    if not USES_LINUX:
        return ps.started_by(pid, moment.seconds_ago(), moment.last_pid)
    own = procfs.children(pid, lambda thread: thread == pid or moment.precedes(thread))
    return set(filter(procfs.is_running, procfs.with_descendants(filter(moment.precedes, own))))


def children() -> list[int]:
    return procfs.children(os.getpid())


def die_with(pipe: int) -> None:
    """Have the kernel kill this process group when the pipe's writing end is closed, whatever is running then."""
    if USES_LINUX:
        fcntl.fcntl(pipe, fcntl.F_SETOWN, -os.getpid())
        fcntl.fcntl(pipe, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(pipe, fcntl.F_SETFL, os.O_ASYNC)


def volunteer_for_the_oom_killer() -> None:
    """Where the kernel must choose, a worker is a smaller loss than the JVM or the server."""
    with contextlib.suppress(OSError), open("/proc/self/oom_score_adj", "wb", buffering=0) as score:
        score.write(b"1000")
