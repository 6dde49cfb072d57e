"""What Linux's /proc says of processes. Of one that has gone, and on other systems, it says nothing."""

import contextlib
import os
import re
import signal
import time
from collections.abc import Callable, Iterable
from typing import NamedTuple

from executioner.system import USES_LINUX

_NANOS_PER_TICK = 1_000_000_000 // os.sysconf("SC_CLK_TCK")
_CLOCK = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)
_STATUS = re.compile(rb"State:\s+(\S).*?RssAnon:\s+(\d+).*?RssShmem:\s+(\d+)", re.DOTALL)
_MAPPING = re.compile(
    rb"^\S+ ...([ps]) \S+ \S+ \S+ *([^\n]*)\n.*?^Pss:\s+(\d+).*?^Anonymous:\s+(\d+)", re.DOTALL | re.MULTILINE
)
_SHARED_MEMORY = re.compile(rb"/dev/zero|/dev/shm/|/SYSV|\[anon_shmem|/memfd:(?!executioner )")


class Status(NamedTuple):
    is_stopped: bool
    memory: int  # Resident and not a file's. Pages that others have too count in full.


class Moment(NamedTuple):
    """Tells what was started later. /proc gives a start in hundredths of a second, and ids order what shares one."""

    tick: int
    last_pid: int

    def precedes(self, pid: int) -> bool:
        fields = _stat(pid)
        return bool(fields) and (int(fields[19]), pid) > self

    def seconds_ago(self) -> float:
        return (time.clock_gettime_ns(_CLOCK) - self.tick * _NANOS_PER_TICK) / 1e9


def moment_at(monotonic_nanos: int, last_pid: int) -> Moment:
    return Moment((time.clock_gettime_ns(_CLOCK) - time.monotonic_ns() + monotonic_nanos) // _NANOS_PER_TICK, last_pid)


def last_pid() -> int:
    """Changes whenever a process or a thread is started."""
    return int(_read("/proc/loadavg").rpartition(b" ")[2] or 0)


def status(pid: int) -> Status:
    found = _STATUS.search(_read(f"/proc/{pid}/status"))
    return Status(found[1] == b"T", (int(found[2]) + int(found[3])) << 10) if found else Status(False, 0)


def was_killed(pid: int) -> bool:
    """True from the moment that SIGKILL is sent, long before the process has closed its descriptors."""
    return is_pending(pid, signal.SIGKILL)


def is_pending(pid: int, number: int) -> bool:
    pending = re.search(rb"^ShdPnd:\s+(\w+)", _read(f"/proc/{pid}/status"), re.MULTILINE)
    return bool(pending and int(pending[1], 16) >> (number - 1) & 1)


def own_memory(pid: int) -> int:
    """Its share of the pages that `status` counts, without the client's segments. Takes milliseconds for each GiB."""
    return 1024 * sum(
        min(int(share), int(anonymous)) if sharing == b"p" else int(share) * bool(_SHARED_MEMORY.match(name))
        for sharing, name, share, anonymous in _MAPPING.findall(_read(f"/proc/{pid}/smaps"))
    )


def children(pid: int, of_thread: Callable[[int], bool] = bool) -> list[int]:
    if not _LISTS_CHILDREN:
        return [each for each in _numbers_in("/proc") if _stat(each)[1:2] == [b"%d" % pid]]
    tasks = filter(of_thread, _numbers_in(f"/proc/{pid}/task"))
    return [int(child) for task in tasks for child in _read(f"/proc/{pid}/task/{task}/children").split()]


def with_descendants(pids: Iterable[int]) -> list[int]:
    found = list(pids)
    for pid in found:
        found += children(pid)
    return found


def is_running(pid: int) -> bool:
    return _stat(pid)[:1] not in ([], [b"Z"], [b"X"])


def _stat(pid: int) -> list[bytes]:
    """The fields after the name, from the state on."""
    return _read(f"/proc/{pid}/stat").rpartition(b")")[2].split()


def _numbers_in(folder: str) -> list[int]:
    try:
        return [int(name) for name in os.listdir(folder) if name.isdigit()] if USES_LINUX else []
    except OSError:
        return []


def _read(path: str) -> bytes:
    if not USES_LINUX:
        return b""
    parts = []
    with contextlib.suppress(OSError):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            while part := os.read(descriptor, 1 << 14):
                parts.append(part)
        finally:
            os.close(descriptor)
    return b"".join(parts)


_LISTS_CHILDREN = os.path.exists("/proc/thread-self/children")  # A kernel can be built without it.
