"""How much of the machine this process may use, with its container's limits applied."""

import contextlib
import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path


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


def cores() -> int:
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for folder in _cgroups("cpu"):
        quota = _read(folder / "cpu.max") or _read(folder / "cpu.cfs_quota_us") + _read(folder / "cpu.cfs_period_us")
        if len(quota) == 2 and quota[0].isdigit():
            count = min(count, math.ceil(int(quota[0]) / int(quota[1])))
    return max(1, count)


def memory() -> int:
    return group.limit if (group := memory_group()) else _physical_memory()


def memory_group() -> MemoryGroup | None:
    groups = []
    for folder in _cgroups("memory"):
        limit = _read(folder / "memory.max") or _read(folder / "memory.limit_in_bytes")
        if limit and limit[0].isdigit() and int(limit[0]) < _physical_memory():
            groups.append(MemoryGroup(folder, int(limit[0])))
    return min(groups, key=lambda group: group.limit, default=None)


def _physical_memory() -> int:
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")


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
