"""Changes to confined code's own files that the kernel cannot tell from changes to others.

The warden makes each change itself, on the very file that it has checked, since the caller could swap a path meanwhile.
"""

import contextlib
import errno
import os
import stat
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

from executioner.sandbox import kernel
from executioner.sandbox.caller import AT_FDCWD, Caller, error, path_of, reach

_AT_SYMLINK_NOFOLLOW, _AT_SYMLINK_FOLLOW = 0x100, 0x400
_RENAME_NOREPLACE = 1
_MODE_BITS = 0o1777  # Without setuid and setgid.


class Move(NamedTuple):
    """A rename or a hard link, which version 1 of Landlock refuses between any two folders."""

    is_link: bool
    # Each is the caller's descriptor of a folder, and a path from there.
    old: tuple[int, bytes]
    new: tuple[int, bytes]
    flags: int

    @classmethod
    def read(cls, caller: Caller, name: str, arguments: list[int]) -> Self | None:
        """None for one that has other flags than the usual, or whose paths cannot be read."""
        if name in ("rename", "link"):
            arguments = [AT_FDCWD, arguments[0], AT_FDCWD, arguments[1]]
        is_link = name in ("link", "linkat")
        flags = kernel.as_int(arguments[4]) if name in ("renameat2", "linkat") else 0
        if flags & ~(_AT_SYMLINK_FOLLOW if is_link else _RENAME_NOREPLACE):
            return None
        try:
            old, new = ((kernel.as_int(arguments[at]), caller.path_at(arguments[at + 1])) for at in (0, 2))
        except OSError:
            return None
        return cls(is_link, old, new, flags)


class Changes:
    def __init__(self, writable: Sequence[str]) -> None:
        self._writable = [os.path.realpath(each) for each in writable]

    def change(self, caller: Caller, name: str, arguments: list[int]) -> None:
        """A mode, the times or a length."""
        has_folder = name in ("fchmod", "fchmodat", "utimensat")
        folder = kernel.as_int(arguments[0]) if has_folder else AT_FDCWD
        address = 0 if name == "fchmod" else arguments[has_folder]
        value = arguments[2 if name in ("fchmodat", "utimensat") else 1]
        follow = not (name == "utimensat" and arguments[3] & _AT_SYMLINK_NOFOLLOW)
        with caller.find(folder, caller.path_at(address) if address else b"", follow=follow) as file:
            path, found = path_of(file), os.fstat(file)
            is_given = path in self._writable and stat.S_ISREG(found.st_mode)
            if not (is_given or self._is_inside(path)) or found.st_uid != os.getuid():
                raise error(errno.EPERM)
            if name == "utimensat":
                times = caller.read(value, 32).ljust(32) if value else 0
                kernel.call("utimensat", AT_FDCWD, reach(file).encode(), times, 0)
            elif name == "truncate":
                os.truncate(reach(file), value)
            else:
                os.chmod(reach(file), value & _MODE_BITS)

    def move(self, caller: Caller, move: Move) -> bool:
        """False leaves the call to Landlock, since it is not all within the caller's own folders."""
        with kernel.without_privileges(), _entry(caller, *move.new) as (target, new_name):
            if not self._is_inside(f"{path_of(target)}/"):
                return False
            if move.is_link:
                with caller.find(*move.old, follow=bool(move.flags)) as file:
                    if is_own := self._is_inside(path_of(file)):
                        kernel.call("linkat", AT_FDCWD, reach(file).encode(), target, new_name, _AT_SYMLINK_FOLLOW)
            else:
                with _entry(caller, *move.old) as (source, old_name):
                    if is_own := self._is_inside(f"{path_of(source)}/"):
                        kernel.syscall("renameat2", source, old_name, target, new_name, move.flags)
        return is_own

    def _is_inside(self, path: str) -> bool:
        return any(path.startswith(f"{each}/") for each in self._writable)


@contextlib.contextmanager
def _entry(caller: Caller, folder: int, path: bytes) -> Iterator[tuple[int, bytes]]:
    """The folder that has the path's last name, and that name with any slash after it."""
    if not (trimmed := path.rstrip(b"/")):
        raise error(errno.EBUSY)
    parent, name = os.path.split(trimmed)
    with caller.find(folder, parent) as found:
        yield found, name + b"/" * (trimmed != path)
