"""Segments of shared memory, and how their descriptors are asked for and passed."""

import errno
import fcntl
import mmap
import os
import socket
import struct
import tempfile

SEALABLE = hasattr(os, "memfd_create") and hasattr(fcntl, "F_ADD_SEALS")

SEGMENT_ID = struct.Struct("<Q")
GRANTED, REFUSED = b"\x01", b"\x00"


def create(size: int) -> int:
    """A descriptor for `size` zeroed bytes.

    The seals keep anyone from shrinking it, which would be a SIGBUS for every process that has it mapped. The pages
    are reserved now, so that running out of memory is an error here and not a fault later.
    """
    descriptor = os.memfd_create("executioner", os.MFD_CLOEXEC | os.MFD_ALLOW_SEALING)
    try:
        os.posix_fallocate(descriptor, 0, size)
        fcntl.fcntl(descriptor, fcntl.F_ADD_SEALS, fcntl.F_SEAL_SHRINK | fcntl.F_SEAL_GROW | fcntl.F_SEAL_SEAL)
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
    """Ask a segment socket for a descriptor. None means that the segment is not the asker's, or is gone."""
    connection.sendall(SEGMENT_ID.pack(segment))
    answer, descriptors, _, _ = socket.recv_fds(connection, 1, 1)
    if answer != GRANTED:
        return None
    if not descriptors:
        raise OSError(errno.EMFILE, os.strerror(errno.EMFILE))
    os.set_inheritable(descriptors[0], False)
    return descriptors[0]
