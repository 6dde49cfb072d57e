"""The server's way into a folder that confined code can change at any moment. It follows no link, and opens only plain
files and folders."""

import contextlib
import errno
import io
import os
import secrets
import stat
from collections.abc import Iterator, Sequence
from typing import BinaryIO, NamedTuple

_MAX_DEPTH = 64
# What a name costs, so that empty files are not free.
_ENTRY_BYTES = 4096


class TooLargeError(Exception):
    """It has too many entries to look through, or they lie too deep."""

    def __init__(self, found: "Listing") -> None:
        self.found = found


class Entry(NamedTuple):
    mode: int
    size: int
    modified: int
    changed: int
    inode: int
    target: str  # Of a symbolic link.
    digest: bytes = b""  # Of its content, where its times would not show a change.


Listing = dict[str, Entry]


def scan(root: str, most_bytes: int, only: str = "") -> Listing:
    """By relative path, each folder before what it holds. `only` names one entry of the root to keep to."""
    found: Listing = {}

    def visit(folder: int, prefix: str) -> None:
        for name in [only] if only and not prefix else sorted(os.listdir(folder)):
            with contextlib.suppress(OSError):  # It has gone, or has been swapped.
                facts = os.lstat(name, dir_fd=folder)
                target = os.readlink(name, dir_fd=folder) if stat.S_ISLNK(facts.st_mode) else ""
                found[prefix + name] = _entry(facts, target)
                if len(found) * _ENTRY_BYTES > most_bytes or prefix.count("/") > _MAX_DEPTH:
                    raise TooLargeError(found)
                if stat.S_ISDIR(facts.st_mode):
                    with _opened(folder, name, is_folder=True, to_write=False) as inner:
                        visit(inner, f"{prefix}{name}/")

    with folder_at(root, ()) as top:
        visit(top, "")
    return found


def size_of(listing: Listing) -> int:
    """A file counts under each of its names, as it does for a client that reads them all."""
    return len(listing) * _ENTRY_BYTES + sum(each.size for each in listing.values() if stat.S_ISREG(each.mode))


@contextlib.contextmanager
def folder_at(root: str, parts: Sequence[str], *, create: bool = False, to_write: bool = True) -> Iterator[int]:
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(_closing(os.open(root, os.O_RDONLY)))
        for name in parts:
            if create:
                with contextlib.suppress(FileExistsError):
                    os.mkdir(name, dir_fd=folder)
            folder = stack.enter_context(_opened(folder, name, is_folder=True, to_write=to_write))
        yield folder


def reading(root: str, parts: Sequence[str]) -> io.BufferedReader:
    return open(_existing(root, parts, to_write=False), "rb")


def rewriting(root: str, parts: Sequence[str]) -> BinaryIO:
    """The file that is there, with its content."""
    return open(_existing(root, parts, to_write=True), "r+b")


def _existing(root: str, parts: Sequence[str], *, to_write: bool) -> int:
    with (
        folder_at(root, parts[:-1], to_write=False) as folder,
        _opened(folder, parts[-1], is_folder=False, to_write=to_write) as file,
    ):
        return os.dup(file)


def set_mode_and_time(root: str, parts: Sequence[str], entry: Entry) -> None:
    """No file becomes setuid or setgid."""
    with folder_at(root, parts[:-1], to_write=False) as folder:
        os.utime(parts[-1], ns=(entry.modified, entry.modified), dir_fd=folder, follow_symlinks=False)
        with _closing(os.open(parts[-1], os.O_PATH | os.O_NOFOLLOW, dir_fd=folder)) as pinned:
            if not stat.S_ISLNK(os.fstat(pinned).st_mode):
                os.chmod(f"/proc/self/fd/{pinned}", entry.mode & (0o3777 if stat.S_ISDIR(entry.mode) else 0o1777))


@contextlib.contextmanager
def writing(root: str, parts: Sequence[str]) -> Iterator[BinaryIO]:
    """A new file, which takes the place of any other once it is whole."""
    with folder_at(root, parts[:-1], create=True) as folder:
        name = f".{secrets.token_hex(8)}"
        try:
            with open(os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644, dir_fd=folder), "wb") as file:
                yield file
            os.rename(name, parts[-1], src_dir_fd=folder, dst_dir_fd=folder)
        except BaseException:
            with contextlib.suppress(OSError):
                os.unlink(name, dir_fd=folder)
            raise


def remove(root: str, parts: Sequence[str]) -> None:
    """A tree of any depth: its folders are moved up as they are found."""
    with folder_at(root, parts[:-1]) as parent:
        if _unlink(parent, parts[-1]):
            return
        with _opened(parent, parts[-1], is_folder=True) as top:
            waiting = os.listdir(top)
            while waiting:
                if not _unlink(top, name := waiting.pop()):
                    waiting += _empty(top, name)
                    os.rmdir(name, dir_fd=top)
        os.rmdir(parts[-1], dir_fd=parent)


def _empty(top: int, name: str) -> list[str]:
    """Returns the names in `top` of the folders that it had."""
    moved = []
    with _opened(top, name, is_folder=True) as folder:
        for inner in os.listdir(folder):
            if not _unlink(folder, inner):
                moved.append(secrets.token_hex(8))
                with _opened(folder, inner, is_folder=True):  # To move a folder takes the right to write to it.
                    os.rename(inner, moved[-1], src_dir_fd=folder, dst_dir_fd=top)
    return moved


def _unlink(folder: int, name: str) -> bool:
    try:
        os.unlink(name, dir_fd=folder)
    except IsADirectoryError:
        return False
    return True


@contextlib.contextmanager
def _opened(folder: int, name: str, *, is_folder: bool, to_write: bool = True) -> Iterator[int]:
    """Meanwhile the owner has the rights that this takes, or else a mode could hide files from the count."""
    with _closing(os.open(name, os.O_PATH | os.O_NOFOLLOW, dir_fd=folder)) as pinned:
        mode, path = os.fstat(pinned).st_mode, f"/proc/self/fd/{pinned}"
        if not (stat.S_ISDIR(mode) if is_folder else stat.S_ISREG(mode)):
            kind = "folder" if is_folder else "file"
            raise OSError(errno.EINVAL, f"{name!r} is not a plain {kind}, and links are not followed")
        needed = os.R_OK | os.W_OK * to_write | os.X_OK * is_folder
        widened = mode if os.access(path, needed) else mode | needed << 6
        if widened != mode:
            os.chmod(path, stat.S_IMODE(widened))
        try:
            with _closing(os.open(path, os.O_RDWR if to_write and not is_folder else os.O_RDONLY)) as opened:
                yield opened
        finally:
            if widened != mode and os.fstat(pinned).st_mode == widened:  # Else the code has set another by now.
                os.chmod(path, stat.S_IMODE(mode))


def _entry(facts: os.stat_result, target: str) -> Entry:
    return Entry(facts.st_mode, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns, facts.st_ino, target)


@contextlib.contextmanager
def _closing(descriptor: int) -> Iterator[int]:
    try:
        yield descriptor
    finally:
        os.close(descriptor)
