"""Which files a process may use, and that it may trace only its own descendants."""

import os
import stat
import struct
from collections.abc import Iterable

from executioner.sandbox import kernel

# From Linux 5.19. Version 1 lets no file move to another folder, so the warden moves them.
WITH_MOVES = 2
# From Linux 6.12. Earlier versions leave signals to the warden alone.
WITH_SCOPES = 6
# Has a newer kernel do as an older one must. 0 is one without Landlock.
VERSION_VARIABLE = "EXECUTIONER_LANDLOCK_VERSION"
# How many of the rights each version knows. Later ones know all that we use.
_KNOWN_RIGHTS = {1: 13, 2: 14, 3: 15, 4: 15}
_ASK_VERSION = _PATH_BENEATH = 1
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR, _MAKE_CHAR, _MAKE_BLOCK, _TRUNCATE, _IOCTL_DEV = (
    1 << bit for bit in (0, 1, 2, 3, 6, 11, 14, 15)
)
_ALL = (1 << 16) - 1
_READ, _WRITE = _EXECUTE | _READ_FILE | _READ_DIR, _ALL & ~(_MAKE_CHAR | _MAKE_BLOCK)
_FOR_FILES = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE | _IOCTL_DEV
_ABSTRACT_SOCKETS_AND_SIGNALS = 3


def version() -> int:
    """0 if the kernel has no Landlock."""
    try:
        found = kernel.syscall("landlock_create_ruleset", 0, 0, _ASK_VERSION)
    except OSError:
        return 0
    return min(found, int(os.environ.get(VERSION_VARIABLE) or found))


def restrict(readable: Iterable[str], writable: Iterable[str]) -> None:
    """Binds this thread, and all that it starts. A path that does not exist is left out.

    The folders of /proc can be listed, which shows no more than the ids of processes.
    """
    known = (1 << _KNOWN_RIGHTS.get(found := version(), 16)) - 1
    handled = struct.pack("QQQ", known, 0, _ABSTRACT_SOCKETS_AND_SIGNALS if found >= WITH_SCOPES else 0)
    ruleset = kernel.syscall("landlock_create_ruleset", handled, len(handled), 0)
    try:
        for paths, access in ((readable, _READ), (writable, _WRITE), (["/proc"], _READ_DIR)):
            for path in filter(os.path.exists, paths):
                _allow(ruleset, path, access & known)
        kernel.syscall("landlock_restrict_self", ruleset, 0)
    finally:
        os.close(ruleset)


def _allow(ruleset: int, path: str, access: int) -> None:
    descriptor = os.open(path, os.O_PATH)
    try:
        access &= _ALL if stat.S_ISDIR(os.fstat(descriptor).st_mode) else _FOR_FILES
        kernel.syscall("landlock_add_rule", ruleset, _PATH_BENEATH, struct.pack("=Qi", access, descriptor), 0)
    finally:
        os.close(descriptor)
