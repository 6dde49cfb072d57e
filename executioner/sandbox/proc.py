"""What confined code may read under /proc: facts about the machine, and the files of its own processes.

Landlock's rules name files that exist, so they cannot cover a process that is started later. The warden opens those.
"""

import contextlib
import functools
import os
import re
from collections.abc import Iterable

# Not the kernel's command line, which can hold secrets, nor the files that list processes, keys or locks.
ABOUT_THE_MACHINE = tuple(
    f"/proc/{name}"
    for name in (
        "cgroups", "cpuinfo", "devices", "diskstats", "driver", "filesystems", "loadavg", "meminfo", "misc", "modules",
        "partitions", "pressure", "stat", "swaps", "sys", "uptime", "version", "vmstat", "zoneinfo",
    )
)  # fmt: skip
_OF_A_PROCESS = re.compile(r"/proc/(\d+)(/|$)")


def process_of(path: str) -> int:
    """The process or thread that a path without links belongs to, or 0."""
    return int(found[1]) if (found := _OF_A_PROCESS.match(path)) else 0


@functools.cache
def device() -> int:
    return os.stat("/proc").st_dev


def pin(paths: Iterable[str], held: contextlib.ExitStack) -> None:
    """When memory is short, the kernel forgets files of /proc that no one has open, and Landlock's rules with them."""
    for path in paths:
        with contextlib.suppress(OSError):
            held.callback(os.close, os.open(path, os.O_PATH))


@functools.cache
def pin_machines_files() -> contextlib.ExitStack:
    """For as long as the server runs."""
    pin(ABOUT_THE_MACHINE, held := contextlib.ExitStack())
    return held
