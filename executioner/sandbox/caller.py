"""A confined thread that waits for the warden: its memory, and files as it would find them."""

import contextlib
import errno
import os
import stat
from collections.abc import Callable, Collection, Iterator

from executioner.sandbox import proc
from executioner.system.linux import procfs

AT_FDCWD = -100
_MAX_PATH_BYTES, _MAX_LINKS = 4096, 40


class Caller:
    def __init__(self, thread: int, workers: Collection[int]) -> None:
        """`workers` are the processes that share its filter. Each, with its descendants, is apart from the others."""
        self.thread = thread
        self._workers = workers

    def read(self, address: int, size: int) -> bytes:
        memory = os.open(f"/proc/{self.thread}/mem", os.O_RDONLY)
        try:
            return os.pread(memory, size, address)
        finally:
            os.close(memory)

    def path_at(self, address: int) -> bytes:
        path, end, _ = self.read(address, _MAX_PATH_BYTES).partition(b"\0")
        if not (path and end):
            raise error(errno.ENAMETOOLONG if path else errno.ENOENT)
        return path

    def worker(self) -> int:
        """The one that it is, or descends from. 0 if that has ended."""
        return self._worker_of(self.thread)

    def owns(self, pid: int) -> bool:
        return pid == self.thread or self._worker_of(pid) == self.worker() != 0

    def descriptor(self, number: int) -> str:
        """A path by which we reach one of its open files."""
        return f"/proc/{self.thread}/{'cwd' if number == AT_FDCWD else f'fd/{number}'}"

    @contextlib.contextmanager
    def find(self, folder: int, path: bytes, *, follow: bool = True) -> Iterator[int]:
        """An O_PATH descriptor of the file. `folder` is the caller's descriptor, from which a relative path starts.

        The path is walked here, name by name. The kernel would take /proc/self and the root of a link to be ours.
        """
        root = f"/proc/{self.thread}/root"
        here = os.open(root if path.startswith(b"/") else self.descriptor(folder), os.O_PATH)

        def move(name: str | bytes, flags: int = 0) -> None:
            nonlocal here
            here, left = os.open(name, os.O_PATH | flags, dir_fd=here), here
            os.close(left)

        try:
            names, links = _names(path), 0
            while names:
                name = names.pop()
                if name == b".." and os.path.samestat(os.fstat(here), os.stat(root)):
                    continue
                if not (names or follow) or not stat.S_ISLNK(os.lstat(name, dir_fd=here).st_mode):
                    move(name, os.O_NOFOLLOW)
                elif (links := links + 1) > _MAX_LINKS:
                    raise error(errno.ELOOP)
                else:
                    names += self._follow(here, name, move, root)
            yield here
        finally:
            os.close(here)

    def _follow(self, folder: int, link: bytes, move: Callable[[str | bytes], None], root: str) -> list[bytes]:
        """Moves to where the link's target starts, and returns the names that are left of that."""
        if os.fstat(folder).st_dev == proc.device():
            if pid := proc.process_of(path_of(folder)):  # Such a link leads straight to an open file, and has no text.
                if not self.owns(pid):
                    raise error(errno.EACCES)
                move(link)
                return []
            if link in (b"self", b"thread-self"):
                process = b"%d" % procfs.leader_of(self.thread)
                return _names(process if link == b"self" else b"%s/task/%d" % (process, self.thread))
        if (target := os.readlink(link, dir_fd=folder)).startswith(b"/"):
            move(root)
        return _names(target)

    def _worker_of(self, thread: int) -> int:
        pid = thread if thread in self._workers else procfs.leader_of(thread)
        while pid and pid not in self._workers:
            pid = found.parent if (found := procfs.process(pid)) else 0
        return pid


def reach(descriptor: int) -> str:
    """A path to the very file that we have open, wherever that has been moved."""
    return f"/proc/self/fd/{descriptor}"


def path_of(descriptor: int) -> str:
    return os.readlink(reach(descriptor))


def error(code: int) -> OSError:
    return OSError(code, os.strerror(code))


def _names(path: bytes) -> list[bytes]:
    """Last first. A slash at the end counts as `/.`, since it demands a folder."""
    return [b"."] * path.endswith(b"/") + [name for name in reversed(path.split(b"/")) if name]
