"""Gives this process a file system that has only the allowed paths, as bubblewrap would.

That tool cannot serve here: a worker has to keep its process id, and may be a fork that runs no new program.
"""

import contextlib
import os
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from executioner.sandbox import kernel

_NEW_USER_AND_MOUNTS = 0x10020000
_READ_ONLY, _REMOUNT, _BIND, _RECURSIVE, _PRIVATE, _DETACH = 1, 32, 1 << 12, 1 << 14, 1 << 18, 2
_LOCKED_FLAGS = 0xE  # nosuid, nodev and noexec, which `statvfs` and `mount` number alike.
_LINKS = {"fd": "/proc/self/fd", **{name: f"fd/{at}" for at, name in enumerate(("stdin", "stdout", "stderr"))}}


def are_allowed() -> bool:
    """Tried in a child, since a refusal can come when there is no way back. It needs a process without threads."""
    if not (pid := os.fork()):
        try:
            _unshare()
            _mount("tmpfs", "/proc", 0, "tmpfs")
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitpid(pid, 0)[1] == 0


def enter(readable: Sequence[str], writable: Sequence[str], directory: str) -> None:
    """`directory` is writable too."""
    _unshare()
    links = {f"/dev/{name}": target for name, target in _LINKS.items()}
    (own,) = _resolved([directory], links)
    changeable = _resolved(writable, links) | {own}
    paths = _resolved([*readable, "/proc", "/etc/alternatives"], links) | changeable
    _resolved([sys.executable], links)  # A virtual environment's Python may be reached through links in any folder.
    needed = changeable | {each for each in paths if paths.isdisjoint(_parents(each))}
    sources = {path: os.open(path, os.O_PATH) for path in sorted(needed)}
    root = own
    _mount("tmpfs", root, 0, "tmpfs")
    for path, source in sources.items():
        _bind(f"/proc/self/fd/{source}", root + path, 0 if path == own else _RECURSIVE)
        os.close(source)
    for path, target in links.items():
        if paths.isdisjoint(_parents(path)):
            os.makedirs(os.path.dirname(root + path), exist_ok=True)
            os.symlink(target, root + path)
    for point in _mount_points(root):
        if not any(f"{point.removeprefix(root)}/".startswith(f"{each}/") for each in changeable):
            _make_read_only(point)
    os.chdir(root)
    kernel.syscall("pivot_root", b".", b".")
    kernel.call("umount2", b".", _DETACH)
    os.chdir("/")


def _unshare() -> None:
    user, group = os.getuid(), os.getgid()
    kernel.call("unshare", _NEW_USER_AND_MOUNTS)
    for name, text in (("setgroups", "deny"), ("uid_map", f"{user} {user} 1"), ("gid_map", f"{group} {group} 1")):
        Path("/proc/self", name).write_text(text)
    _mount("", "/", _RECURSIVE | _PRIVATE)


def _resolved(paths: Sequence[str], links: dict[str, str]) -> set[str]:
    """The real paths of those that exist. Each link on the way to one is added to `links`, with its target."""
    return {_resolve("/", str(Path(each).absolute()), links) for each in filter(os.path.exists, paths)}


def _resolve(here: str, path: str, links: dict[str, str]) -> str:
    here = "/" if path.startswith("/") else here
    for name in filter(None, path.split("/")):
        folder, here = here, os.path.normpath(os.path.join(here, name))
        if os.path.islink(here):
            here = _resolve(folder, links.setdefault(here, os.readlink(here)), links)
    return here


def _parents(path: str) -> Iterator[str]:
    while path != "/":
        yield (path := os.path.dirname(path))


def _bind(source: str, target: str, flags: int) -> None:
    os.makedirs(target if os.path.isdir(source) else os.path.dirname(target), exist_ok=True)
    if not os.path.exists(target):
        Path(target).touch()
    _mount(source, target, _BIND | flags)


def _mount_points(root: str) -> list[str]:
    escaped = (line.split(b" ")[4] for line in Path("/proc/self/mountinfo").read_bytes().splitlines())
    points = (os.fsdecode(re.sub(rb"\\(\d{3})", lambda code: bytes([int(code[1], 8)]), each)) for each in escaped)
    return [each for each in points if f"{each}/".startswith(f"{root}/")]


def _make_read_only(point: str) -> None:
    flags = None
    with contextlib.suppress(PermissionError, FileNotFoundError):  # Then the worker cannot reach it either.
        flags = os.statvfs(point).f_flag & _LOCKED_FLAGS
    if flags is not None:
        _mount("", point, _REMOUNT | _BIND | _READ_ONLY | flags)


def _mount(source: str, target: str, flags: int, kind: str = "") -> None:
    kernel.call("mount", os.fsencode(source), os.fsencode(target), kind.encode(), flags, 0)
