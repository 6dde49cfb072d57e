"""Cached virtual environments with the server and some requirements, made from the Python that runs this."""

import hashlib
import json
import os
import re
import shutil
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from executioner import system
from executioner.errors import InvalidRequestError, UnavailableError
from executioner.launch import cache as caches
from executioner.launch import installers, pyprojects, wheel
from executioner.launch.installers import Installer, Progress

# Written last, so a folder without it is what a killed installer left.
READY = "ready"
_FREE_THREADED = (
    "is a free-threaded Python. grpcio has no wheel for it, and takes long to build. Name a usual Python (in Java "
    "with basePython), or build that wheel yourself and name its folder with EXECUTIONER_WHEELS."
)
_REMOTE = re.compile(r"^(?!\s*#).*\b(?!file)\w+://", re.MULTILINE)


@dataclass(frozen=True)
class Needs:
    requirements: Sequence[str] = ()
    files: Sequence[str] = ()
    files_text: str = ""  # With the files that they include.
    wheels: str | None = field(default_factory=lambda: os.environ.get("EXECUTIONER_WHEELS") or None)
    offline: bool = field(
        default_factory=lambda: os.environ.get("EXECUTIONER_OFFLINE", "").lower() in ("1", "true", "yes")
    )
    lock: str = ""  # A project's, in place of the requirements.
    server: bool = True
    # For a conda environment: what it is to have, and the command and the variables that make it.
    conda_packages: Sequence[str] = ()
    conda: dict[str, Any] | None = None


def python_with(needs: Needs, cache: Path, progress: Progress) -> str:
    for each in needs.requirements:
        if not each.strip() or each.lstrip().startswith("-") or "\0" in each:
            raise InvalidRequestError(f"{each!r} is not a requirement such as scikit-learn>=1.4")
    try:
        cache.mkdir(mode=0o700, parents=True, exist_ok=True)
        server = wheel.build(cache.absolute())
        folder = cache.absolute() / "environments" / _name(needs, server)
        folder.parent.mkdir(exist_ok=True)
        caches.mark_used(folder)
        if not _is_ready(folder):
            _check_allowed(needs)
            _build_once(folder, needs, server, progress)
            for removed in caches.prune(cache):
                progress(f"Removed {removed}, which was not used for {caches.UNUSED_DAYS} days")
    except OSError as error:
        raise UnavailableError(
            f"no Python environment can be made: {error}; EXECUTIONER_CACHE says where they are kept"
        ) from None
    return str(system.machine.python_in(folder))


def _check_allowed(needs: Needs) -> None:
    listed = [Path(each).name != pyprojects.NAME for each in needs.files]
    named = [
        each
        for file in needs.files
        if Path(file).name == pyprojects.NAME
        for each in pyprojects.read(Path(file)).requirements
    ]
    text = "\n".join([*needs.requirements, *named, needs.files_text if any(listed) else ""])
    if needs.offline and (not needs.wheels or _REMOTE.search(text)):
        raise UnavailableError(
            "packages would have to be fetched, which offline mode forbids. Bundle their wheels in the jar, name a "
            "folder of them with EXECUTIONER_WHEELS, or start once with the network"
        )


def _name(needs: Needs, server: Path) -> str:
    paths = [
        each for each in needs.requirements if os.path.dirname(each) or each.startswith(".") or each.endswith(".whl")
    ]
    paths += [needs.wheels] if needs.wheels and not needs.lock else []
    stamps = [(os.path.abspath(each), os.path.getmtime(each)) for each in paths if os.path.exists(each)]
    base = needs.conda_packages or [sys.base_prefix, sys.version]
    lock = needs.lock.splitlines()
    parts = [base, needs.server and server.parent.name, sorted(needs.requirements), needs.files_text, lock, stamps]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


def _is_ready(folder: Path) -> bool:
    return (folder / READY).exists() and system.machine.python_in(folder).exists()


def _build_once(folder: Path, needs: Needs, server: Path, progress: Progress) -> None:
    with folder.with_suffix(".lock").open("a") as lock:
        if not system.machine.lock(lock.fileno(), wait=False):
            progress(f"Waiting for another process that is making {folder}")
            system.machine.lock(lock.fileno(), wait=True)
        if not _is_ready(folder):
            shutil.rmtree(folder, ignore_errors=True)
            try:
                _build(folder, needs, server, progress, lock.fileno())
            except BaseException:
                shutil.rmtree(folder, ignore_errors=True)
                raise


def _build(folder: Path, needs: Needs, server: Path, progress: Progress, lock: int) -> None:
    """In place, since a virtual environment cannot be moved."""
    installer = Installer(folder, needs.files_text + needs.lock)
    if needs.wheels:
        installer.use_only(Path(needs.wheels))
    is_free_threaded = sysconfig.get_config_var("Py_GIL_DISABLED") and not needs.conda
    options = ["--only-binary=grpcio"] if is_free_threaded else []
    steps = _steps(folder, needs, server)
    failure = "the Python environment could not be made"
    progress(f"Making a Python environment in {folder}")
    try:
        if needs.conda:
            command = [*needs.conda["command"], "--prefix", str(folder)]
            installers.run(command, installer.variables | needs.conda["variables"], progress, failure, lock)
        else:
            installers.run(installer.create(), installer.variables, progress, failure, lock)
        for step in steps:
            installers.run(installer.install(options + step), installer.variables, progress, failure, lock)
    except UnavailableError as error:
        if is_free_threaded and "grpcio" in str(error):
            raise UnavailableError(f"{sys.executable} {_FREE_THREADED}\nSo {error}") from None
        raise
    about = [*needs.requirements, *map(os.path.basename, needs.files), *["a project's lock"] * bool(needs.lock)]
    (folder / READY).write_text(
        ", ".join(["conda" if needs.conda else f"Python {sys.version.split()[0]}", *about]), "utf-8"
    )
    progress("The environment is ready")


def _steps(folder: Path, needs: Needs, server: Path) -> Iterator[list[str]]:
    """The arguments of each installation. The folder must exist by the time that they are asked for."""

    def written(name: str, lines: Iterable[str]) -> str:
        (folder / name).write_text("\n".join(lines), "utf-8")
        return (folder / name).as_uri()  # uv would split a path at its spaces.

    if needs.lock:
        lines = (each for each in needs.lock.splitlines() if not (needs.wheels and each.startswith("-")))
        yield ["--require-hashes", "--no-deps", f"--requirement={written('lock.txt', lines)}"]
        yield ["--no-deps", "--no-index", "--", str(server)]
        return
    files = []
    for index, each in enumerate(map(Path, needs.files)):
        if each.name == pyprojects.NAME:
            project = pyprojects.read(each)
            files.append(f"--constraint={written(f'constraints-{index}.txt', project.constraints)}")
            wanted = [*project.options * (not needs.wheels), *project.requirements]
            files.append(f"--requirement={written(f'project-{index}.txt', wanted)}")
        else:
            files.append(f"--requirement={each}")
    named = ["--", *[str(server)] * needs.server, *needs.requirements]
    # With one hash among them, an installer wants one for everything.
    yield from [files, named] if "--hash" in needs.files_text else [files + named]
