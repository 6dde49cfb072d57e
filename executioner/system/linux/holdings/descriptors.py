"""Lists this process's descriptors, by what the kernel calls an open file description."""

import contextlib
import fcntl
import os
import stat
from collections.abc import Collection
from typing import NamedTuple

# What /proc calls the server's shared memory. Python keeps a descriptor for each mapping of it.
SERVERS_MEMORY = "/memfd:executioner (deleted)"


class Description(NamedTuple):
    """Descriptors that were made by `dup` have the same one, with its position and flags."""

    numbers: list[int]
    name: str  # As /proc has it: a path, or the like of `pipe:[123]`.
    facts: os.stat_result
    flags: int

    @property
    def number(self) -> int:
        return self.numbers[0]

    @property
    def is_writable(self) -> bool:
        return self.flags & os.O_ACCMODE != os.O_RDONLY

    def is_open(self) -> bool:
        """A library may close its files at a fork, as matplotlib does with fonts."""
        try:
            return os.path.samestat(os.fstat(self.number), self.facts)
        except OSError:
            return False

    def replace_by(self, other: int) -> None:
        """Each of its numbers then stands for `other`, which stays open."""
        if self.flags & os.O_NONBLOCK:
            os.set_blocking(other, False)
        for number in self.numbers:
            os.dup2(other, number, os.get_inheritable(number))

    def details(self) -> list[list[str]]:
        """The words of each line that /proc has about it. A sandbox may hide them."""
        with contextlib.suppress(PermissionError), open(f"/proc/self/fdinfo/{self.number}", "rb") as lines:
            return [line.decode().split() for line in lines]
        return []


def listed(spared: Collection[int]) -> list[Description]:
    found: dict[tuple[int, int, str, int], list[Description]] = {}
    for number in sorted(set(map(int, os.listdir("/proc/self/fd"))).difference(spared)):
        with contextlib.suppress(OSError):  # One was that of the listing itself.
            name, facts = os.readlink(f"/proc/self/fd/{number}"), os.fstat(number)
            if name == SERVERS_MEMORY or (number == 0 and not stat.S_ISREG(facts.st_mode)):
                continue
            flags = fcntl.fcntl(number, fcntl.F_GETFL)
            alike = found.setdefault((facts.st_dev, facts.st_ino, name, flags), [])
            if same := next((each for each in alike if _includes(each, number)), None):
                same.numbers.append(number)
            else:
                alike.append(Description([number], name, facts, flags))
    return [each for alike in found.values() for each in alike]


def _includes(description: Description, number: int) -> bool:
    """Flips a flag on one and looks at the other, since containers forbid the system call that compares them."""
    mode = description.facts.st_mode
    if stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode) or description.flags & os.O_PATH:  # These have no position.
        return True
    fcntl.fcntl(number, fcntl.F_SETFL, description.flags ^ os.O_NONBLOCK)
    try:
        return fcntl.fcntl(description.number, fcntl.F_GETFL) != description.flags
    finally:
        fcntl.fcntl(number, fcntl.F_SETFL, description.flags)
