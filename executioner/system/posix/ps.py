"""Finds a worker's processes with `ps`, where there is no /proc. It tells their age only in whole seconds."""

import contextlib
import os
from typing import NamedTuple

_LIST = ("/bin/ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "pgid=", "-o", "etime=", "-o", "state=")
# In place of a process id, where only ages can tell what is new.
UNKNOWN = 1 << 62


class _Entry(NamedTuple):
    parent: int
    group: int
    age: int


def last_pid() -> int:
    """Costs a process."""
    return _run("/bin/sh", "-c", "")[0]


def started_by(worker: int, seconds: float, after: int) -> set[int]:
    """What it has started in so many seconds and after that process id, with their descendants.

    An orphan is known by its group, so one that has left the group too is not found.
    """
    now, entries = _entries()

    def is_new(pid: int) -> bool:
        if after == UNKNOWN:
            return entries[pid].age + 1 < seconds
        is_later = after < pid < now if after < now else not now <= pid <= after  # The ids go round.
        return (is_later or not after) and entries[pid].age <= seconds + 1

    def is_its_own(entry: _Entry) -> bool:
        parent = entries.get(entry.parent)
        return entry.parent == worker or (entry.group == worker and not (parent and parent.group == worker))

    found = {pid for pid, entry in entries.items() if pid != worker and is_its_own(entry) and is_new(pid)}
    while more := {pid for pid, entry in entries.items() if entry.parent in found} - found:
        found |= more
    return found


def _entries() -> tuple[int, dict[int, _Entry]]:
    """The id of `ps` itself, and the other living processes."""
    own, text = _run(*_LIST)
    entries = {}
    for pid, parent, group, elapsed, state in (line.split() for line in text.splitlines()):
        if int(pid) != own and not state.startswith("Z"):
            parts = reversed(elapsed.replace("-", ":").split(":"))  # [[days-]hours:]minutes:seconds
            age = sum(int(part) * unit for part, unit in zip(parts, (1, 60, 3600, 86400), strict=False))
            entries[int(pid)] = _Entry(int(parent), int(group), age)
    return own, entries


def _run(*command: str) -> tuple[int, str]:
    """Its id and its output, or none if it cannot start. Not by `subprocess`, which may fork: the server must not."""
    try:
        reading, writing = os.pipe()
        with open(reading) as output:
            try:
                pid = os.posix_spawn(command[0], command, {}, file_actions=[(os.POSIX_SPAWN_DUP2, writing, 1)])
            finally:
                os.close(writing)
            text = output.read()
    except OSError:
        return UNKNOWN, ""
    with contextlib.suppress(ChildProcessError):
        os.waitpid(pid, 0)
    return pid, text
