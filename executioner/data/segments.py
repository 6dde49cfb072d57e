"""Segments of shared memory, and how their descriptors are asked for and passed."""

import ctypes
import errno
import fcntl
import mmap
import os
import socket
import struct
import tempfile

from executioner.system import USES_LINUX

# From the C library, since conda's Python is built against one so old that `os` and `fcntl` lack all of this.
_memfd_create = getattr(ctypes.CDLL(None, use_errno=True), "memfd_create", None) if USES_LINUX else None
_MFD_CLOEXEC, _MFD_ALLOW_SEALING = 1, 2
_F_ADD_SEALS, _F_SEAL_SEAL, _F_SEAL_SHRINK, _F_SEAL_GROW = 1033, 1, 2, 4

SEALABLE = _memfd_create is not None

SEGMENT_ID = struct.Struct("<Q")
# No segment has this id. A worker asks for it to have the server read its output, and waits for the refusal.
READ_OUTPUT = 0
GRANTED, REFUSED = b"\x01", b"\x00"


class OutOfStepError(Exception):
    """The segment socket can no longer be trusted."""


def create(size: int) -> int:
    """A descriptor for `size` zeroed bytes.

    The seals keep anyone from shrinking it, which would be a SIGBUS for every process that has it mapped. The pages
    are reserved now, so that running out of memory is an error here and not a fault later.
    """
    assert _memfd_create is not None
    descriptor: int = _memfd_create(b"executioner", _MFD_CLOEXEC | _MFD_ALLOW_SEALING)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    try:
        os.posix_fallocate(descriptor, 0, size)
        fcntl.fcntl(descriptor, _F_ADD_SEALS, _F_SEAL_SHRINK | _F_SEAL_GROW | _F_SEAL_SEAL)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


def create_private(size: int) -> int:
    """Like `create`, for memory that no client maps, and so also where there are no seals."""
    if SEALABLE:
        return create(size)
    with tempfile.TemporaryFile() as file:
        file.truncate(size)
        return os.dup(file.fileno())


def discard(descriptor: int) -> None:
    """Close a segment and free its pages now. A JVM unmaps only at some later collection, and would pin them."""
    try:
        with mmap.mmap(descriptor, 0) as mapping:
            mapping.madvise(mmap.MADV_REMOVE)
    finally:
        os.close(descriptor)


def fetch(connection: socket.socket, segment: int) -> int | None:
    """Ask a worker's segment socket for a descriptor. None means that the segment is not its client's, or is gone."""
    connection.sendall(question := SEGMENT_ID.pack(segment))
    answer, descriptors, _, _ = socket.recv_fds(connection, 1 + len(question), 1)
    if answer[1:] != question:  # After a stray write, each answer would be for an earlier question.
        raise OutOfStepError("something in this process has used the socket on which it gets shared memory")
    if answer[:1] != GRANTED:
        return None
    if not descriptors:
        raise OSError(errno.EMFILE, os.strerror(errno.EMFILE))
    os.set_inheritable(descriptors[0], False)
    return descriptors[0]
