"""What a confined worker and its children use."""

import contextlib
import os
import re
import stat
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from executioner.system.linux import procfs

# A line of /proc/PID/maps, for a file in a worker's directory. A library that was upgraded meanwhile is not its doing.
_MAPPING_OF_OWN_FILE = re.compile(rb"(\w+)-(\w+) \S+ (\w+) \S+ (\d+) .*/worker-[0-9a-f]{16}/")


class Census(NamedTuple):
    threads: int
    cpu_seconds: float


def of(pid: int) -> Census:
    found = [each for each in map(procfs.process, procfs.with_descendants([pid])) if each]
    return Census(sum(each.threads for each in found), sum(each.cpu_seconds for each in found))


def nameless_bytes(pids: Iterable[int]) -> int:
    """Of the files that are open or mapped, but in no folder."""
    processes = procfs.with_descendants(pids)
    sizes: dict[tuple[int, int], int] = {}
    for pid in processes:
        with contextlib.suppress(OSError):
            for entry in list(os.scandir(f"/proc/{pid}/fd")):
                with contextlib.suppress(OSError):
                    if stat.S_ISREG((facts := entry.stat()).st_mode):
                        sizes[facts.st_dev, facts.st_ino] = _size_if_nameless(facts)
    open_inodes = {inode for _, inode in sizes}
    only_mapped: dict[int, int] = {}
    for pid in processes:
        for inode, size in _deleted_mappings(pid):
            if inode not in open_inodes:
                only_mapped[inode] = max(size, only_mapped.get(inode, 0))
    return sum(sizes.values()) + sum(only_mapped.values())


def _deleted_mappings(pid: int) -> Iterator[tuple[int, int]]:
    """Their inodes and sizes. Only a privileged server learns such a file's size; any other, how far it is mapped."""
    try:
        with open(f"/proc/{pid}/maps", "rb") as maps:
            lines = [line for line in maps if line.endswith(b" (deleted)\n")]
    except OSError:
        return
    for found in filter(None, map(_MAPPING_OF_OWN_FILE.match, lines)):
        start, end, offset = (int(each, 16) for each in found.groups()[:3])
        try:
            size = _size_if_nameless(os.stat(f"/proc/{pid}/map_files/{start:x}-{end:x}"))
        except OSError:
            size = offset + end - start
        yield int(found[4]), size


def _size_if_nameless(facts: os.stat_result) -> int:
    return 0 if facts.st_nlink else facts.st_blocks * 512
