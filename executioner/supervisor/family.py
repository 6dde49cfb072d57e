"""A worker and its forks. They share one directory, since a sandbox's rules are inherited, and cannot be widened."""

import contextlib
import itertools
import os
import secrets
import shutil
import socket
from collections.abc import Callable

from executioner import system
from executioner.data import scratch
from executioner.data.launch import Sandbox


class Folder:
    """Where one worker keeps its snippets. A fork's code still refers to them, so it stays while there is one."""

    def __init__(self, path: str, parent: "Folder | None", remove: Callable[[], None]) -> None:
        self.path = path
        self._parent = parent.hold() if parent else None
        self._remove = remove
        self._users = 1

    def hold(self) -> "Folder":
        self._users += 1
        return self

    def release(self) -> None:
        folder: Folder | None = self
        while folder:
            folder._users -= 1
            if folder._users:
                return
            folder._remove()
            folder = folder._parent


class Family:
    def __init__(self, parent: str, sandbox: Sandbox | None) -> None:
        """Its maker holds its folder. No other confined worker can guess the name, or list it."""
        self.directory = os.path.join(parent, f"worker-{secrets.token_hex(8)}")
        self.sandbox = sandbox
        self.folder = Folder(self.directory, None, self._end)
        self.pids: set[int] = set()
        self._numbers = itertools.count(1)
        self._wardens = contextlib.ExitStack()

    def folder_for_fork(self, parent: Folder) -> Folder:
        path = os.path.join(self.directory, f"fork-{next(self._numbers)}")
        return Folder(path, parent, lambda: shutil.rmtree(path, ignore_errors=True))

    def scratch_of(self, folder: Folder) -> str:
        """Empty unless the worker with this folder has a scratch folder to itself."""
        if not self.sandbox or self.sandbox.is_workspace:
            return ""
        return os.path.join(self.directory, scratch.NAME) if folder is self.folder else f"{folder.path}-{scratch.NAME}"

    def leave(self, folder: Folder) -> None:
        if own := self.scratch_of(folder):
            self._remove(self.directory, os.path.basename(own))
        folder.release()

    def appoint_warden(self, pid: int, segment_socket: socket.socket) -> None:
        """With the descriptor that a worker has sent as it confined itself."""
        from executioner.sandbox import proc
        from executioner.sandbox.warden import Warden

        assert self.sandbox
        proc.pin([f"/proc/{pid}"], self._wardens)
        with contextlib.suppress(OSError):
            landlock_version, listener = system.memory.receive(segment_socket, 1)
            if listener is not None:
                writable = [self.directory, *self.sandbox.writable]
                self._wardens.callback(Warden(listener, self.pids, writable, landlock_version[0]).close)

    def remove_files(self) -> None:
        if self.sandbox:
            self._remove(*os.path.split(self.directory))
        else:
            scratch.remove(self.directory)

    def _end(self) -> None:
        self._wardens.close()
        self.remove_files()

    @staticmethod
    def _remove(parent: str, name: str) -> None:
        from executioner.sandbox import tree

        with contextlib.suppress(OSError):
            tree.remove(parent, [name])
