"""Refuses the system calls that reach past Landlock: sockets, and other things that are shared without a path."""

import ctypes
import errno
import platform
import socket
import struct
from collections.abc import Sequence

from executioner.sandbox import kernel

# Each pair of numbers is for x86-64 and for ARM64.
MACHINES = ("x86_64", "aarch64")
_ARCHITECTURE = (0xC000003E, 0xC00000B7)
_SOCKET, _SOCKETPAIR, _PRLIMIT = (41, 198), (53, 199), (302, 261)
_REFUSED = {
    "io_uring_setup": (425, 425), "ptrace": (101, 117), "process_vm_readv": (310, 270), "process_vm_writev": (311, 271),
    "pidfd_getfd": (438, 438), "perf_event_open": (298, 241), "bpf": (321, 280), "userfaultfd": (323, 282),
    "unshare": (272, 97), "setns": (308, 268), "add_key": (248, 217), "request_key": (249, 218), "keyctl": (250, 219),
    "shmget": (29, 194), "shmat": (30, 196), "shmctl": (31, 195), "semget": (64, 190), "semop": (65, 193),
    "semtimedop": (220, 192), "semctl": (66, 191), "msgget": (68, 186), "msgsnd": (69, 189), "msgrcv": (70, 188),
    "msgctl": (71, 187), "mq_open": (240, 180), "mq_unlink": (241, 181),
}  # fmt: skip
_FIRST_X32_CALL = 0x40000000

_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_NUMBER_AT, _ARCHITECTURE_AT, _ARGUMENTS_AT = 0, 4, 16
_PR_SET_SECCOMP, _MODE_FILTER = 22, 2
_SOCKET_TYPE_BITS = 0xF


def restrict(*, network: bool) -> None:
    """Binds this thread, and all that it starts."""
    column = MACHINES.index(platform.machine())
    program = [_step(_LOAD, _ARCHITECTURE_AT), _step(_IF_EQUAL, _ARCHITECTURE[column], 1), _REFUSE]
    program += [_step(_LOAD, _NUMBER_AT), _step(_IF_AT_LEAST, _FIRST_X32_CALL, 0, 1), _REFUSE]
    for numbers in _REFUSED.values():
        program += [_step(_IF_EQUAL, numbers[column], 0, 1), _REFUSE]
    program += _only(_SOCKET[column], 0, [socket.AF_INET, socket.AF_INET6] if network else [])
    # A pair of datagram sockets could also send to any address.
    program += _only(_SOCKETPAIR[column], 1, [socket.SOCK_STREAM, socket.SOCK_SEQPACKET], _SOCKET_TYPE_BITS)
    program += _only(_PRLIMIT[column], 0, [0])  # A limit on another process can kill it.
    program.append(_ALLOW)
    code = ctypes.create_string_buffer(b"".join(program))
    kernel.call("prctl", _PR_SET_SECCOMP, _MODE_FILTER, struct.pack("HP", len(program), ctypes.addressof(code)), 0, 0)


def _only(call: int, argument: int, values: Sequence[int], bits: int = 0xFFFFFFFF) -> list[bytes]:
    """Allows a call only if this argument, a C int, has one of these values."""
    body = [_step(_LOAD, _ARGUMENTS_AT + 8 * argument), _step(_AND, bits)]
    for value in values:
        body += [_step(_IF_EQUAL, value, 0, 1), _ALLOW]
    return [_step(_IF_EQUAL, call, 0, len(body) + 1), *body, _REFUSE]


def _step(operation: int, value: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("HBBI", operation, skip_if_true, skip_if_false, value)


_ALLOW, _REFUSE = _step(_RETURN, 0x7FFF0000), _step(_RETURN, 0x00050000 | errno.EPERM)
