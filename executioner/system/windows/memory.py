"""A segment is a fleeting file, since a JVM can map nothing else. Windows lets no one shrink a file that is mapped.

The server keeps it mapped under a secret name, by which workers open it. So they never have the file itself.
"""

import mmap
import os
import secrets
import socket
import struct
from typing import Any

from executioner.system import contract
from executioner.system.windows import api

_KEY = struct.Struct("<Q44s")  # The size and the name.
_MAP_READ = 4


class _Segment(contract.Block):
    def __init__(self, size: int, path: str) -> None:
        self._name = f"executioner-{secrets.token_hex(16)}"
        descriptor = api.create_fleeting(path)
        try:
            self._mapping = mmap.mmap(descriptor, size, self._name)  # It grows the file, and keeps a handle of it.
        finally:
            os.close(descriptor)

    def send(self, connection: socket.socket, answer: bytes) -> None:
        connection.send(answer + _KEY.pack(len(self._mapping), self._name.encode()))

    def close(self) -> None:
        self._mapping.close()


class _Page(contract.Page):
    def __init__(self, size: int, path: str) -> None:
        self.descriptor = api.create_fleeting(path)
        try:
            self._mapping = mmap.mmap(self.descriptor, size)
        except OSError:
            os.close(self.descriptor)
            raise

    def read(self, size: int, offset: int) -> bytes:
        return self._mapping[offset : offset + size]

    def write(self, data: bytes, offset: int) -> None:
        self._mapping[offset : offset + len(data)] = data

    def close(self) -> None:
        self._mapping.close()
        os.close(self.descriptor)


class Memory(contract.Memory):
    def folder(self, runtime_directory: str) -> str:
        """Beside it, since a folder cannot be removed while a client has one of its files mapped."""
        return os.path.dirname(runtime_directory)

    def create(self, size: int, path: str) -> contract.Block:
        return _Segment(size, path)

    def create_page(self, size: int, runtime_directory: str) -> contract.Page:
        return _Page(size, os.path.join(runtime_directory, f"status-{secrets.token_hex(8)}"))

    def receive(self, connection: socket.socket, size: int) -> tuple[bytes, Any]:
        answer = connection.recv(size, socket.MSG_WAITALL)
        return answer, _KEY.unpack(connection.recv(_KEY.size, socket.MSG_WAITALL)) if answer[:1] == b"\1" else None

    def map(self, key: Any, *, writable: bool = True, populate: bool = False) -> mmap.mmap:
        size, name = key[0], key[1].decode()
        held = api.handle("OpenFileMappingW", _MAP_READ, False, name)  # If it has gone, `mmap` would make a new one.
        try:
            return mmap.mmap(-1, size, name, mmap.ACCESS_WRITE if writable else mmap.ACCESS_READ)
        finally:
            api.close(held)

    def map_file(self, path: str, size: int) -> mmap.mmap:
        descriptor = api.open_existing(path, write=True)
        try:
            return mmap.mmap(descriptor, size)
        finally:
            os.close(descriptor)

    def scratch(self, size: int) -> mmap.mmap:
        return mmap.mmap(-1, size)
