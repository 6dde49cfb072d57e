"""Which files a process may use, and that it may signal and trace only its own descendants."""

import os
import stat
import struct
from collections.abc import Iterable

from executioner.sandbox import kernel

# From Linux 6.12. Earlier versions let a confined process signal any other of its user's.
NEEDED_VERSION = 6
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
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
        return kernel.call("syscall", _CREATE_RULESET, 0, 0, _ASK_VERSION)
    except OSError:
        return 0


def restrict(readable: Iterable[str], writable: Iterable[str]) -> None:
    """Binds this thread, and all that it starts. A path that does not exist is left out."""
    handled = struct.pack("QQQ", _ALL, 0, _ABSTRACT_SOCKETS_AND_SIGNALS)
    ruleset = kernel.call("syscall", _CREATE_RULESET, handled, len(handled), 0)
    try:
        for paths, access in ((readable, _READ), (writable, _WRITE)):
            for path in filter(os.path.exists, paths):
                _allow(ruleset, path, access)
        kernel.call("syscall", _RESTRICT_SELF, ruleset, 0)
    finally:
        os.close(ruleset)


def _allow(ruleset: int, path: str, access: int) -> None:
    descriptor = os.open(path, os.O_PATH)
    try:
        access &= _ALL if stat.S_ISDIR(os.fstat(descriptor).st_mode) else _FOR_FILES
        kernel.call("syscall", _ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", access, descriptor), 0)
    finally:
        os.close(descriptor)
