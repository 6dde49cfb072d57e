"""The files and folders that user code has open or mapped, and how a fork gets them for itself.

| the original has              | the copy gets                                                        |
|-------------------------------|----------------------------------------------------------------------|
| a file with a name            | the same file, opened again at the same position, with its locks     |
| one that is only written to   | the very same descriptor, so that neither overwrites the other       |
| a file without a name         | a copy of it                                                         |
| shared memory without a name  | a copy of it, at the same address                                    |
| a file in its scratch folder  | the file in the copy of that folder, if the fork has one             |
"""

import contextlib
import ctypes
import fcntl
import mmap
import os
import stat
import struct
from typing import NamedTuple

from executioner.system.contract import ForkPlan
from executioner.system.linux import procfs
from executioner.system.linux.holdings.descriptors import SERVERS_MEMORY, Description
from executioner.system.posix.inside import libc

_DELETED = " (deleted)"
_KEPT_FLAGS = os.O_ACCMODE | os.O_APPEND | os.O_SYNC | os.O_DIRECT | os.O_PATH
_SQLITE = b"SQLite format 3\0"
_MAP_FIXED, _MREMAP_MAYMOVE_FIXED = 0x10, 3
_SET_LOCK = {"POSIX": fcntl.F_SETLK, "OFDLCK": 37}


class _Lock(NamedTuple):
    kind: str  # FLOCK, or one of `_SET_LOCK`.
    is_exclusive: bool
    start: int
    length: int  # 0 for all that follows.


class _File(NamedTuple):
    description: Description
    path: str  # Empty if it has no name.
    position: int
    locks: list[_Lock]


class Files:
    def __init__(self, descriptions: list[Description], plan: ForkPlan, earlier: "Files | None") -> None:
        """A checkpoint gives what it found `earlier`: its files have since been moved about, and it has no locks."""
        self._plan = plan
        self._names: dict[int, str] | None = None
        known = {each.description.number: each for each in earlier._files if each.path} if earlier else {}
        self._files: list[_File] = [self._file(each, known.get(each.number)) for each in descriptions]
        self._mappings = self._list_mappings()
        # A private mapping loses what was written to it when its file is truncated, in every process that has it.
        at_risk = {each.address for each in self._mappings if not each.is_shared and plan.restores(each.name)}
        self._written_privately = at_risk and at_risk & procfs.written_mappings(os.getpid())
        self._inherited: dict[int, os.stat_result] = {}

    def are_written(self) -> bool:
        return any(each.description.is_writable for each in self._files)

    def obstacle(self) -> str:
        """Why the original and a copy could not both go on, if they could not."""
        for file in self._files:
            description, is_moved = file.description, self._plan.moved(file.path) != file.path
            if file.path and not is_moved and any(lock.is_exclusive for lock in file.locks):
                return f"it has locked {file.path} for writing, as in a transaction; release that lock first"
            if is_moved and description.flags & os.O_RDWR and os.pread(description.number, 16, 0) == _SQLITE:
                return (
                    f"it has the SQLite database {file.path} open. The copy gets a scratch folder of its own, but "
                    "SQLite would keep its journal in this one; close the connection first"
                )
        return ""

    def separate(self) -> None:
        """In the copy, while the original waits."""
        self._files = [each for each in self._files if each.description.is_open()]
        with contextlib.ExitStack() as stack:
            copies: dict[tuple[int, int], str] = {}
            for file in self._files:
                facts = file.description.facts
                if self._needs_copy(file) and (facts.st_dev, facts.st_ino) not in copies:
                    copies[facts.st_dev, facts.st_ino] = _nameless_copy(file.description, stack)
            for file in self._files:
                facts = file.description.facts
                self._reopen(file, copies.get((facts.st_dev, facts.st_ino), ""))
            self._separate_mappings(copies)
        self._inherited = {number: os.fstat(number) for each in self._files for number in each.description.numbers}

    def take_locks(self) -> None:
        """Last of all, since a fork drops locks, and so does closing any descriptor of their file."""
        for file in self._files:
            for lock in file.locks:
                if lock.kind == "FLOCK":
                    kind = fcntl.LOCK_EX if lock.is_exclusive else fcntl.LOCK_SH
                    fcntl.flock(file.description.number, kind | fcntl.LOCK_NB)
                else:
                    kind = fcntl.F_WRLCK if lock.is_exclusive else fcntl.F_RDLCK
                    request = struct.pack("hhqqi4x", kind, os.SEEK_SET, lock.start, lock.length, 0)
                    fcntl.fcntl(file.description.number, _SET_LOCK[lock.kind], request)

    def inherited(self) -> set[int]:
        found = set()
        for number, facts in self._inherited.items():
            with contextlib.suppress(OSError):
                if os.path.samestat(os.fstat(number), facts):
                    found.add(number)
        return found

    def _file(self, description: Description, earlier: _File | None) -> _File:
        if earlier and os.path.samestat(earlier.description.facts, description.facts):
            return earlier._replace(description=description)
        path, facts = description.name, description.facts
        if path.endswith(_DELETED) and not _leads_to(path, facts):
            path = self._other_name(facts.st_ino, path) if facts.st_nlink else ""
        position = 0 if description.flags & os.O_PATH else os.lseek(description.number, 0, os.SEEK_CUR)
        return _File(description, path, position, _locks(description))

    def _other_name(self, inode: int, name: str) -> str:
        """Of a file whose `name` was deleted. A link that the server keeps to a workspace's file does not count."""
        if not self._plan.restores(name):
            return name if self._plan.moved(name) == name else ""
        if self._names is None:
            paths = (os.path.join(above, each) for above, _, names in os.walk(self._plan.workspace) for each in names)
            self._names = {os.lstat(path).st_ino: path for path in paths if os.path.lexists(path)}
        return self._names.get(inode, "")

    def _needs_copy(self, file: _File) -> bool:
        """One that nothing can write to may stay shared."""
        description = file.description
        can_change = description.is_writable or self._plan.restores(description.name)
        return not file.path and can_change and stat.S_ISREG(description.facts.st_mode)

    def _reopen(self, file: _File, copy: str) -> None:
        description, moved = file.description, self._plan.moved(file.path)
        is_folder = stat.S_ISDIR(description.facts.st_mode)
        if copy or moved != file.path:
            path = copy or moved
        elif _leads_to(file.path, description.facts) or (is_folder and self._plan.restores(file.path)):
            path = file.path
        else:
            path = f"/proc/self/fd/{description.number}"
        is_log = description.flags & os.O_ACCMODE == os.O_WRONLY and not file.locks
        if is_log and path == file.path and not self._plan.workspace:
            return
        # If its mode has since been changed, it cannot be opened again, and the old description has to do.
        with contextlib.suppress(*(() if copy or moved != file.path else (PermissionError, FileNotFoundError))):
            own = os.open(path, description.flags & _KEPT_FLAGS)
            description.replace_by(own)
            os.close(own)
        if not description.flags & os.O_PATH:
            os.lseek(description.number, file.position, os.SEEK_SET)

    def _separate_mappings(self, copies: dict[tuple[int, int], str]) -> None:
        # A library may have unmapped some at the fork. But a sandbox may hide the copy's own list from it.
        for mapping in self._list_mappings() or self._mappings:
            file = next((each for each in self._files if _is_of(mapping, each.description)), None)
            facts = file.description.facts if file else None
            copy = copies.get((facts.st_dev, facts.st_ino), "") if facts else ""
            if not mapping.is_shared:
                if mapping.is_readable and (copy or mapping.address in self._written_privately):
                    copy_in_place(mapping.address, mapping.size, _protection(mapping), mmap.MAP_PRIVATE)
                continue
            path = file.path if file else self._path_of(mapping)
            if copy or self._plan.moved(path) != path:
                _map_again(mapping, copy or self._plan.moved(path))
            elif not path and (mapping.is_writable or self._plan.restores(mapping.name)) and mapping.is_readable:
                copy_in_place(mapping.address, mapping.size, _protection(mapping), mmap.MAP_SHARED)

    def _list_mappings(self) -> list[procfs.Mapping]:
        """Without the many private ones of libraries."""
        workspace, deleted = os.fsencode(self._plan.workspace or "\0"), _DELETED.encode()
        found = procfs.file_mappings(
            os.getpid(), lambda rights, name: b"s" in rights or name.startswith(workspace) or name.endswith(deleted)
        )
        return [each for each in found if each.name != SERVERS_MEMORY]

    def _path_of(self, mapping: procfs.Mapping) -> str:
        if not mapping.name.endswith(_DELETED) and not mapping.name.startswith("[anon_shmem"):
            return mapping.name
        return self._other_name(mapping.inode, mapping.name) if self._plan.restores(mapping.name) else ""


def copy_in_place(address: int, size: int, protection: int, sharing: int) -> None:
    """Puts new memory with the same content in the place of a mapping."""
    length = ctypes.c_size_t(size)
    copy = _mapped(None, size, mmap.PROT_READ | mmap.PROT_WRITE, sharing | mmap.MAP_ANONYMOUS, -1, 0)
    ctypes.memmove(copy, address, size)
    _checked(libc.mprotect(copy, length, protection))
    libc.mremap.restype = ctypes.c_ssize_t
    _checked(libc.mremap(copy, length, length, _MREMAP_MAYMOVE_FIXED, ctypes.c_void_p(address)))


def _map_again(mapping: procfs.Mapping, path: str) -> None:
    with open(path, "r+b" if mapping.is_writable else "rb", buffering=0) as file:
        flags = mmap.MAP_SHARED | _MAP_FIXED
        _mapped(mapping.address, mapping.size, _protection(mapping), flags, file.fileno(), mapping.offset)


def _mapped(address: int | None, size: int, protection: int, flags: int, file: int, offset: int) -> ctypes.c_void_p:
    libc.mmap.restype = ctypes.c_ssize_t
    where = libc.mmap(ctypes.c_void_p(address), ctypes.c_size_t(size), protection, flags, file, ctypes.c_long(offset))
    return ctypes.c_void_p(_checked(where))


def _protection(mapping: procfs.Mapping) -> int:
    rights = zip((mmap.PROT_READ, mmap.PROT_WRITE, mmap.PROT_EXEC), mapping.rights, strict=False)
    return sum(bit for bit, letter in rights if letter != "-")


def _is_of(mapping: procfs.Mapping, description: Description) -> bool:
    """btrfs and overlays give a mapping another device than its file."""
    facts = description.facts
    return mapping.inode == facts.st_ino and (mapping.device == facts.st_dev or mapping.name == description.name)


def _nameless_copy(description: Description, stack: contextlib.ExitStack) -> str:
    """Returns a path for it, which holds until `stack` closes."""
    import tempfile

    copy = stack.enter_context(tempfile.TemporaryFile(buffering=0))  # noqa: SIM115
    with open(f"/proc/self/fd/{description.number}", "rb", buffering=0) as source:
        while os.sendfile(copy.fileno(), source.fileno(), None, 1 << 30):
            pass
    return f"/proc/self/fd/{copy.fileno()}"


def _locks(description: Description) -> list[_Lock]:
    """From lines such as `lock: 1: POSIX ADVISORY READ 359 00:13:11691 128 EOF`."""
    lines = [words for words in description.details() if words[:1] == ["lock:"] and words[3:4] == ["ADVISORY"]]
    return [
        _Lock(kind, access == "WRITE", int(start), 0 if end == "EOF" else int(end) - int(start) + 1)
        for _, _, kind, _, access, _, _, start, end in lines
    ]


def _leads_to(path: str, facts: os.stat_result) -> bool:
    try:
        return os.path.samestat(os.lstat(path), facts)
    except OSError:
        return False


def _checked(result: int) -> int:
    if result == -1:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
