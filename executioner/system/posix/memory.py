"""Shared memory that is passed as descriptors."""

import errno
import mmap
import os
import socket
from typing import Any

from executioner.system import contract


class Descriptor(contract.Block):
    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor

    def send(self, connection: socket.socket, answer: bytes) -> None:
        socket.send_fds(connection, [answer], [self.descriptor])

    def close(self) -> None:
        os.close(self.descriptor)


class Page(contract.Page):
    """By descriptor, since a mapping of a file that a worker has shrunk would fault."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor

    def read(self, size: int, offset: int) -> bytes:
        return os.pread(self.descriptor, size, offset).ljust(size, b"\0")

    def write(self, data: bytes, offset: int) -> None:
        os.pwrite(self.descriptor, data, offset)

    def close(self) -> None:
        os.close(self.descriptor)


class Memory(contract.Memory):
    def receive(self, connection: socket.socket, size: int) -> tuple[bytes, Any]:
        answer, descriptors, flags, _ = socket.recv_fds(connection, size, 1)
        if flags & socket.MSG_CTRUNC:
            raise OSError(errno.EMFILE, os.strerror(errno.EMFILE))
        for each in descriptors:
            os.set_inheritable(each, False)
        return answer, descriptors[0] if descriptors else None

    def map_file(self, path: str, size: int) -> mmap.mmap:
        """And takes its name away, so that nothing else can open it."""
        descriptor = os.open(path, os.O_RDWR | os.O_NOFOLLOW)
        try:
            os.remove(path)
            return mmap.mmap(descriptor, size)
        finally:
            os.close(descriptor)

    def scratch(self, size: int) -> mmap.mmap:
        return mmap.mmap(-1, size, mmap.MAP_PRIVATE)


def protection(writable: bool) -> int:
    return mmap.PROT_READ | (mmap.PROT_WRITE if writable else 0)
