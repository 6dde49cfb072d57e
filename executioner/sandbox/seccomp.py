"""Deals with the system calls that reach past the file system's rules: it refuses them, or has the warden decide."""

import ctypes
import errno
import functools
import os
import platform
import socket
import struct
import threading
from collections.abc import Iterable, Sequence

from executioner.sandbox import kernel, landlock
from executioner.sandbox.calls import AIMED_AT_FILES, AIMED_AT_PROCESSES, ARCHITECTURES, MOVES, OPENS, OWNERS, number

LISTENER_TAKEN = (
    "the sandbox needs a seccomp listener of its own, and this process is under another one already, as happens under "
    "WSL2 and LXD; run the server outside it, or on Linux 6.12 or later with Landlock, which needs no listener"
)
_REFUSED = (
    "io_uring_setup", "ptrace", "process_vm_readv", "process_vm_writev", "pidfd_getfd", "perf_event_open", "bpf",
    "userfaultfd", "unshare", "setns", "add_key", "request_key", "keyctl", "shmget", "shmat", "shmctl", "semget",
    "semop", "semtimedop", "semctl", "msgget", "msgsnd", "msgrcv", "msgctl", "mq_open", "mq_unlink", "utime", "utimes",
    "futimesat", "ioprio_set", "inotify_add_watch", "fanotify_init", "file_setattr",
)  # fmt: skip
# Their callers fall back on older calls, whose arguments we can see.
_TOO_NEW = ("clone3", "openat2", "fchmodat2", "pidfd_send_signal")
_ATTRIBUTES = (
    "setxattr", "lsetxattr", "fsetxattr", "setxattrat", "removexattr", "lremovexattr", "fremovexattr", "removexattrat",
)  # fmt: skip
# They name who gets SIGIO, type into a terminal, or change a file's flags.
_IOCTLS = (0x8901, 0x8902, 0x5412, 0x40086602, 0x401C5820, 0x40087602)
_F_SETOWN, _F_SETOWN_EX, _PR_SET_DUMPABLE = 8, 15, 4
_CLONE_PARENT_OR_NAMESPACES = 0x7E028000
_ACCESS_AND_TRUNCATE, _TRUNCATE_WITHOUT_WRITING = 0o1003, (0o1000, 0o1003)
# An `open` with none of these gets the content of a file, and only to read it.
_NOT_FOR_READING = os.O_ACCMODE | os.O_PATH | os.O_DIRECTORY
_SOCKET_TYPE_BITS = 0xF
_FIRST_X32_CALL = 0x40000000

_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_NUMBER_AT, _ARCHITECTURE_AT, _ARGUMENTS_AT = 0, 4, 16
_SET_FILTER, _NEW_LISTENER = 1, 8
# Once the warden has taken up a call, no signal but a fatal one interrupts it. It came with version 2 of Landlock.
_WAIT_KILLABLE = 32

Steps = list[bytes]


def restrict(*, network: bool, is_limited: bool, hides_processes: bool, landlock_version: int) -> int | None:
    """Binds this thread, and all that it starts. Returns the descriptor for the warden.

    A runtime such as LXD's may have taken the one that there can be. Then Landlock's scopes have to stop signals.
    """
    rules = _rules(network=network, is_limited=is_limited)
    asking = _opens(_ASK if hides_processes else _ALLOW) + _for_the_warden(_ASK, _ASK)
    if 0 < landlock_version < landlock.WITH_MOVES:
        asking += [step for name in MOVES for step in _on(name, _ASK)]
    try:
        return install(rules + asking, _NEW_LISTENER | _WAIT_KILLABLE * (landlock_version >= landlock.WITH_MOVES))
    except OSError as error:
        if error.errno != errno.EBUSY:
            raise
    if landlock_version < landlock.WITH_SCOPES:
        raise SystemExit(LISTENER_TAKEN)
    install(rules + _opens(_ALLOW) + _for_the_warden(_ALLOW, _REFUSE), 0)
    return None


@functools.cache
def is_listener_taken() -> bool:
    """Tried on a thread of its own, since a filter binds only the thread that installs it."""
    errors = []

    def attempt() -> None:
        try:
            kernel.forbid_new_privileges()
            os.close(install([], _NEW_LISTENER))
        except OSError as error:
            errors.append(error.errno)

    (thread := threading.Thread(target=attempt)).start()
    thread.join()
    return errno.EBUSY in errors


def install(rules: Steps, flags: int) -> int:
    program = [_step(_LOAD, _ARCHITECTURE_AT), _step(_IF_EQUAL, ARCHITECTURES[platform.machine()], 1), *_REFUSE]
    program += [_step(_LOAD, _NUMBER_AT), _step(_IF_AT_LEAST, _FIRST_X32_CALL, 0, 1), *_REFUSE, *rules, *_ALLOW]
    code = ctypes.create_string_buffer(b"".join(program))
    return kernel.syscall("seccomp", _SET_FILTER, flags, struct.pack("HP", len(program), ctypes.addressof(code)))


def refusing(names: Iterable[str], code: int = errno.EPERM) -> Steps:
    return [step for name in names for step in _on(name, _failing(code))]


def _rules(*, network: bool, is_limited: bool) -> Steps:
    rules = refusing(_REFUSED) + refusing(_TOO_NEW, errno.ENOSYS) + refusing(_ATTRIBUTES, errno.ENOTSUP)
    rules += _on("socket", _if(0, [socket.AF_INET, socket.AF_INET6] if network else [], _ALLOW), _REFUSE)
    # A pair of datagram sockets could also send to any address.
    rules += _on("socketpair", _if(1, [socket.SOCK_STREAM, socket.SOCK_SEQPACKET], _ALLOW, _SOCKET_TYPE_BITS), _REFUSE)
    rules += _on("prlimit64", _if(0, [0], _ALLOW), _REFUSE)  # A limit on another process can kill it.
    rules += _on("setpriority", _if(0, [0], _if(1, [0], _ALLOW) + _REFUSE), _REFUSE)
    rules += _on("clone", _if(0, [0], _ALLOW, _CLONE_PARENT_OR_NAMESPACES), _REFUSE)
    rules += _on("ioctl", _if(1, _IOCTLS, _REFUSE), _ALLOW)
    if is_limited:  # One takes a disk at a stroke, and the other hides a process's open files.
        rules += refusing(["fallocate"], errno.ENOTSUP) + _on("prctl", _if(0, [_PR_SET_DUMPABLE], _REFUSE), _ALLOW)
    return rules


def _opens(on_reading: Steps) -> Steps:
    rules = []
    for name, flags in OPENS.items():
        # Before version 3, Landlock lets such a call empty a file.
        emptying = _if(flags, _TRUNCATE_WITHOUT_WRITING, _REFUSE, _ACCESS_AND_TRUNCATE)
        rules += _on(name, emptying, _if(flags, [0], on_reading, _NOT_FOR_READING), _ALLOW)
    return rules


def _for_the_warden(on_process: Steps, on_file: Steps) -> Steps:
    rules = _on("fcntl", _if(1, [_F_SETOWN], on_process), _if(1, [_F_SETOWN_EX], _REFUSE), _ALLOW)
    for name in AIMED_AT_PROCESSES:
        rules += _on(name, _if(0, [0], _ALLOW), on_process)  # 0 stands for the caller, or for its group.
    return rules + [step for name in (*AIMED_AT_FILES, *OWNERS) for step in _on(name, on_file)]


def _on(name: str, *parts: Steps) -> Steps:
    """The last part must decide."""
    body = [step for part in parts for step in part]
    return [] if (call := number(name)) is None else [_step(_IF_EQUAL, call, 0, len(body)), *body]


def _if(argument: int, values: Sequence[int], then: Steps, bits: int = 0xFFFFFFFF) -> Steps:
    """`then` decides, if this argument, a C int, has one of these values."""
    steps = [_step(_LOAD, _ARGUMENTS_AT + 8 * argument), _step(_AND, bits)]
    return steps + [step for value in values for step in (_step(_IF_EQUAL, value, 0, len(then)), *then)]


def _failing(code: int) -> Steps:
    return [_step(_RETURN, 0x00050000 | code)]


def _step(operation: int, value: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("HBBI", operation, skip_if_true, skip_if_false, value)


_ALLOW, _ASK, _REFUSE = [_step(_RETURN, 0x7FFF0000)], [_step(_RETURN, 0x7FC00000)], _failing(errno.EPERM)
