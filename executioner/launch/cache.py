"""Where environments, Pythons and unpacked code are kept, and when they can go.

Beside each such folder is a file `.used`. Its time is that of the last use, and a server holds it while it runs.
"""

import contextlib
import os
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from executioner import system

DAY = 86400
UNUSED_DAYS = 30
# Written last, so a folder without it is what a killed installer left. It says what the folder has.
READY = "ready"
DESCRIPTION = "python.json"  # Within an environment. It spares each start a look at its Python.
LIBRARY = "lib"  # Within a folder of `packages`.
_KINDS = ("environments", "packages", "pythons", "code", "bundles")
# What killed processes have left, and the Java client's notes of the Pythons that it has found.
_DAYS_OF_LOOSE_FILES = {"partial": 1, "notes": UNUSED_DAYS}


class Entry(NamedTuple):
    folder: Path
    # None if it has no mark yet.
    used: float | None
    is_in_use: bool


def default() -> Path:
    if named := os.environ.get("EXECUTIONER_CACHE"):
        return Path(named)
    usual = system.machine.cache_folder() / "executioner"
    return usual if is_writable(usual) else system.machine.temporary_cache()


def is_writable(folder: Path) -> bool:
    with contextlib.suppress(OSError):
        if folder.is_absolute():
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            return os.access(folder, os.W_OK)
    return False


def is_ready(folder: Path) -> bool:
    return (folder / READY).exists()


def is_whole_environment(folder: Path) -> bool:
    """Not once its base Python has been removed."""
    return is_ready(folder) and (folder / DESCRIPTION).exists() and system.machine.python_in(folder).exists()


def mark_used(folder: Path) -> None:
    with contextlib.suppress(OSError):  # A read-only cache is never pruned.
        _mark(folder).touch()


def hold(folders: Iterable[str]) -> None:
    """Keeps those that are in a cache from being pruned, until this process ends."""
    for each in folders:
        with contextlib.suppress(OSError):
            system.machine.hold(os.open(mark := f"{os.path.normpath(each)}.used", os.O_RDONLY))
            os.utime(mark)


def entries(cache: Path) -> Iterator[Entry]:
    for folder in (each for kind in _KINDS for each in sorted(cache.glob(f"{kind}/*")) if each.is_dir()):
        try:
            with _mark(folder).open("rb") as mark:
                yield Entry(folder, os.fstat(mark.fileno()).st_mtime, not system.machine.is_unheld(mark.fileno()))
        except FileNotFoundError:
            yield Entry(folder, None, False)


def prune(cache: Path, days: float = UNUSED_DAYS) -> list[Path]:
    """Returns what it has removed. An environment comes before its Python, and both have the same last use."""
    removed = [each.folder for each in list(entries(cache)) if _remove(each.folder, time.time() - days * DAY)]
    for kind, kept_days in _DAYS_OF_LOOSE_FILES.items():
        for each in cache.glob(f"{kind}/*"):
            with contextlib.suppress(OSError):
                if each.stat().st_mtime < time.time() - kept_days * DAY:
                    _delete(each)
    return removed


def _remove(folder: Path, before: float) -> bool:
    """It is moved away first, so that no one finds half of it."""
    try:
        with _mark(folder).open("rb") as mark, folder.with_suffix(".lock").open("a") as making:
            is_free = system.machine.is_unheld(mark.fileno()) and system.machine.lock(making.fileno(), wait=False)
            if not is_free or os.fstat(mark.fileno()).st_mtime > before:
                return False
            (partial := folder.parent.parent / "partial").mkdir(exist_ok=True)
            doomed = folder.rename(partial / os.urandom(8).hex())
            folder.with_suffix(".pem").unlink(missing_ok=True)
        _mark(folder).unlink()
    except OSError:
        return False
    _delete(doomed)
    return True


def _delete(path: Path) -> None:
    import shutil

    shutil.rmtree(path, ignore_errors=True) if path.is_dir() else path.unlink()


def _mark(folder: Path) -> Path:
    return folder.with_suffix(".used")
