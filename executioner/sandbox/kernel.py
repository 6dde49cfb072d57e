"""System calls for which Python has no function."""

import contextlib
import ctypes
import os
import struct
from collections.abc import Iterator

from executioner.sandbox import calls

_libc = ctypes.CDLL(None, use_errno=True)
_libc.syscall.restype = ctypes.c_long
_THIS_THREAD = struct.pack("Ii", 0x20080522, 0)  # With the version of the calls for capabilities.
_CAPABILITIES = struct.Struct("6I")  # Effective, permitted and inheritable: their low halves, then their high ones.
_PR_SET_NO_NEW_PRIVS = 38


def call(name: str, *arguments: int | bytes) -> int:
    """A function of the C library. Bytes are passed by address."""
    result: int = getattr(_libc, name)(
        *(each if isinstance(each, bytes) else ctypes.c_long(each) for each in arguments)
    )
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def syscall(name: str, *arguments: int | bytes) -> int:
    return call("syscall", calls.number(name) or -1, *arguments)


def as_int(argument: int) -> int:
    """A system call's argument that is a C int. The rest of its register may hold anything."""
    return ctypes.c_int(argument).value


def forbid_new_privileges() -> None:
    """For this thread, and all that it starts. Landlock and seccomp demand it."""
    call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)


def drop_privileges() -> None:
    """The capabilities of a server that runs as root, for good."""
    call("capset", _THIS_THREAD, bytes(_CAPABILITIES.size))


@contextlib.contextmanager
def without_privileges() -> Iterator[None]:
    """Meanwhile this thread has no more rights than a confined worker of the same user, even if that is root."""
    if _libc.capget(_THIS_THREAD, held := ctypes.create_string_buffer(_CAPABILITIES.size)):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    sets = _CAPABILITIES.unpack(held.raw)
    if not (sets[0] or sets[3]):
        yield
        return
    call("capset", _THIS_THREAD, _CAPABILITIES.pack(0, *sets[1:3], 0, *sets[4:]))
    try:
        yield
    finally:
        call("capset", _THIS_THREAD, held.raw)
