"""Cached environments with the user's packages, and cached folders with ours. It only finds them: `making` installs."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from executioner.common import pythons
from executioner.common.pythons import Python
from executioner.errors import InvalidRequestError, UnavailableError
from executioner.launch import cache as caches
from executioner.launch import inputs as declared
from executioner.launch import locked, sources
from executioner.launch.needs import Needs, NotInstalledError

if TYPE_CHECKING:
    from executioner.launch.making import Maker

Progress = Callable[[str], None]
_REMOTE = re.compile(r"^(?!\s*#).*\b(?!file)\w+://", re.MULTILINE)


def python_with(needs: Needs, cache: Path, progress: Progress, base: Python | None = None) -> Python:
    """That of an environment which is made from `base`, or from this Python."""
    for each in needs.requirements:
        if not each.strip() or each.lstrip().startswith("-") or "\0" in each:
            shown = sources.without_secrets(each)
            raise InvalidRequestError(f"{shown!r} is not a requirement such as scikit-learn>=1.4")
    base, inputs = base or pythons.own(), declared.read(needs)
    stamps: list[object] = inputs.digests(cache)
    if needs.wheels and not needs.lock and os.path.exists(needs.wheels):
        stamps.append((os.path.abspath(needs.wheels), os.path.getmtime(needs.wheels)))
    origin = needs.conda_packages or [base.base_prefix, base.build]
    lock = locked.of_user(needs.lock).splitlines()
    identity = [origin, needs.is_for_workers, sorted(needs.requirements), needs.files_text, lock, stamps]
    folder = _folder(cache, "environments", identity)
    if not caches.is_whole_environment(folder):
        listed = [*needs.requirements, *inputs.project.requirements, inputs.pip_text]
        _check_allowed(needs, "numpy and your requirements", has_addresses=bool(_REMOTE.search("\n".join(listed))))
        _maker(folder, base, needs, progress).environment(inputs)
    return Python(**json.loads((folder / caches.DESCRIPTION).read_bytes()))


def folder_with(requirements: Sequence[str], python: Python, needs: Needs, cache: Path, progress: Progress) -> str:
    """For `sys.path`. They come from the lock of `needs` or through its indexes, but are free of its versions."""
    lock = needs.lock and locked.of_server(needs.lock, requirements)
    indexes = declared.read(needs).only_indexes()
    identity = [python.abi, lock or sorted(requirements), indexes.pip_text, repr(indexes.project.sources)]
    folder = _folder(cache, "packages", identity)
    if not caches.is_ready(folder):
        _check_allowed(needs, f"Executioner's own packages ({', '.join(map(sources.canonical, requirements))})")
        _maker(folder, python, needs, progress).packages(requirements, lock, indexes)
    caches.hold([str(folder)])
    return str(folder / caches.LIBRARY)


def _folder(cache: Path, kind: str, identity: Sequence[object]) -> Path:
    folder = cache.absolute() / kind / hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:16]
    caches.mark_used(folder)
    return folder


def _check_allowed(needs: Needs, what: str, *, has_addresses: bool = False) -> None:
    if not needs.may_install:
        raise NotInstalledError(f"{what} have not been installed")
    if needs.offline and (not needs.wheels or has_addresses):
        raise UnavailableError(
            f"{what} would have to be fetched, which offline mode forbids. Start once with the network, name a folder "
            "of wheels with EXECUTIONER_WHEELS, or have a build plugin bundle them"
        )


def _maker(folder: Path, python: Python, needs: Needs, progress: Progress) -> "Maker":
    from executioner.launch.making import Maker

    return Maker(folder, python, needs, progress)
