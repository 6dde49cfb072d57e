"""How much of the machine this process may use, with its container's limits applied, and how it starts a server."""

import contextlib
import ctypes
import math
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from executioner.system.posix import machine
from executioner.system.posix.inside import libc

_PR_SET_DUMPABLE = 4
_BUNDLES = ("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem")


@dataclass(frozen=True)
class MemoryGroup:
    """The cgroup with the tightest memory limit over this process."""

    folder: Path
    limit: int

    def available(self, enough: int) -> int:
        """Bytes below the limit. The file cache, which the kernel can drop, counts only if less than `enough` are."""
        usage = _read(self.folder / "memory.current") or _read(self.folder / "memory.usage_in_bytes")
        free = self.limit - int(usage[0]) if usage else self.limit
        if free >= enough:
            return free
        words = _read(self.folder / "memory.stat")
        stat = dict(zip(words[::2], words[1::2], strict=False))
        return free + sum(
            int(stat.get(f"total_{name}") or stat.get(name) or 0) for name in ("inactive_file", "active_file")
        )


class Machine(machine.Machine):
    locale = "C.UTF-8"

    def cores(self) -> int:
        count = len(os.sched_getaffinity(0))
        for folder in _cgroups("cpu"):
            quota = _read(folder / "cpu.max")
            quota = quota or _read(folder / "cpu.cfs_quota_us") + _read(folder / "cpu.cfs_period_us")
            if len(quota) == 2 and quota[0].isdigit():
                count = min(count, math.ceil(int(quota[0]) / int(quota[1])))
        return max(1, count)

    def memory_group(self) -> MemoryGroup | None:
        groups = []
        for folder in _cgroups("memory"):
            limit = _read(folder / "memory.max") or _read(folder / "memory.limit_in_bytes")
            if limit and limit[0].isdigit() and int(limit[0]) < self.physical_memory():
                groups.append(MemoryGroup(folder, int(limit[0])))
        return min(groups, key=lambda group: group.limit, default=None)

    def hide_own_memory(self) -> None:
        libc.prctl(_PR_SET_DUMPABLE, *map(ctypes.c_ulong, (0, 0, 0, 0)))

    def authorities(self) -> list[str]:
        return list(filter(os.path.isfile, _BUNDLES))[:1]


class Processes(machine.Processes):
    def start_apart(
        self, command: list[str], stdin: int, stdout: int, lent: Sequence[int], instead: Callable[[], NoReturn] | None
    ) -> Callable[[], object]:
        if not instead:
            return super().start_apart(command, stdin, stdout, lent, None)
        if pid := os.fork():
            return lambda: os.waitpid(pid, 0)
        try:
            os.setsid()
            os.dup2(stdin, 0)
            os.dup2(stdout, 1)
            instead()
        except Exception as error:
            sys.excepthook(type(error), error, error.__traceback__)
        finally:
            os._exit(1)


def _cgroups(controller: str) -> Iterator[Path]:
    """Ours and those above it, of either version. In a container only the root may exist, and is the container's."""
    with contextlib.suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                own = Path(path.lstrip("/"))
                yield from (Path("/sys/fs/cgroup", controllers and controller, each) for each in (own, *own.parents))


def _read(path: Path) -> list[str]:
    try:
        return path.read_text().split()
    except OSError:
        return []
