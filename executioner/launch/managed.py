"""Cached virtual environments with the server and some requirements, made from the Python that runs this."""

import hashlib
import json
import os
import re
import shutil
import sys
import sysconfig
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from executioner import system
from executioner.errors import InvalidRequestError, UnavailableError
from executioner.launch import cache as caches
from executioner.launch import installers, local, pyprojects, sources, wheel
from executioner.launch.filling import FAILURE, Filling
from executioner.launch.installers import Installer, Progress

# Written last, so a folder without it is what a killed installer left.
READY = "ready"
# The environment's name depends on files that the Java client does not read, so it must ask for that name each time.
_HAS_LOCAL_INPUTS = "has-local-inputs"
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


@dataclass(frozen=True)
class _Inputs:
    """What the needs come to, once their files are read."""

    project: pyprojects.Declared  # All the pyproject.toml files, with the sources of the other files too.
    pip_files: list[str]
    local: list[Path]  # The files and folders of this machine that are installed, or have a say.


def python_with(needs: Needs, cache: Path, progress: Progress) -> str:
    for each in needs.requirements:
        if not each.strip() or each.lstrip().startswith("-") or "\0" in each:
            raise InvalidRequestError(
                f"{sources.without_secrets(each)!r} is not a requirement such as scikit-learn>=1.4"
            )
    try:
        cache.mkdir(mode=0o700, parents=True, exist_ok=True)
        server = wheel.build(cache.absolute())
        inputs = _read(needs)
        folder = cache.absolute() / "environments" / _name(needs, inputs, server, cache)
        folder.parent.mkdir(exist_ok=True)
        caches.mark_used(folder)
        if not _is_ready(folder):
            _check_allowed(needs, inputs)
            _build_once(folder, needs, inputs, server, progress)
            for removed in caches.prune(cache):
                progress(f"Removed {removed}, which was not used for {caches.UNUSED_DAYS} days")
    except OSError as error:
        raise UnavailableError(
            f"no Python environment can be made: {error}; EXECUTIONER_CACHE says where they are kept"
        ) from None
    return str(system.machine.python_in(folder))


def _read(needs: Needs) -> _Inputs:
    pip_files = [each for each in needs.files if Path(each).name != pyprojects.NAME]
    text = needs.files_text if pip_files else ""
    project = pyprojects.Declared()
    for each in needs.files:
        if each not in pip_files:
            project.add(pyprojects.read(Path(each)))
    project.sources.add(sources.of_requirements(text))
    paths = local.paths([*needs.requirements, *project.requirements, *project.sources.addresses, *text.splitlines()])
    for path in paths:  # It grows by the folders that these need in turn.
        if (file := path if path.name == pyprojects.NAME else path / pyprojects.NAME).is_file():
            inner = pyprojects.sources_of(file)
            known = set(map(sources.canonical, project.sources.addresses)) | project.sources.assigned.keys()
            inner.addresses = [each for each in inner.addresses if sources.canonical(each) not in known]
            project.sources.add(inner)
            paths += [each for each in local.paths(inner.addresses) if each not in paths]
    return _Inputs(project, pip_files, [*paths, *project.other_files])


def _check_allowed(needs: Needs, inputs: _Inputs) -> None:
    text = "\n".join([*needs.requirements, *inputs.project.requirements, needs.files_text if inputs.pip_files else ""])
    if needs.offline and (not needs.wheels or _REMOTE.search(text)):
        raise UnavailableError(
            "packages would have to be fetched, which offline mode forbids. Bundle their wheels in the jar, name a "
            "folder of them with EXECUTIONER_WHEELS, or start once with the network"
        )


def _name(needs: Needs, inputs: _Inputs, server: Path, cache: Path) -> str:
    stamps: list[object] = [local.digest(each, cache) for each in inputs.local]
    if needs.wheels and not needs.lock and os.path.exists(needs.wheels):
        stamps.append((os.path.abspath(needs.wheels), os.path.getmtime(needs.wheels)))
    base = needs.conda_packages or [sys.base_prefix, sys.version]
    lock = needs.lock.splitlines()
    parts = [base, needs.server and server.parent.name, sorted(needs.requirements), needs.files_text, lock, stamps]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


def _is_ready(folder: Path) -> bool:
    return (folder / READY).exists() and system.machine.python_in(folder).exists()


def _build_once(folder: Path, needs: Needs, inputs: _Inputs, server: Path, progress: Progress) -> None:
    with folder.with_suffix(".lock").open("a") as lock:
        if not system.machine.lock(lock.fileno(), wait=False):
            progress(f"Waiting for another process that is making {folder}")
            system.machine.lock(lock.fileno(), wait=True)
        if not _is_ready(folder):
            shutil.rmtree(folder, ignore_errors=True)
            try:
                _build(folder, needs, inputs, server, progress, lock.fileno())
            except BaseException:
                shutil.rmtree(folder, ignore_errors=True)
                raise


def _build(folder: Path, needs: Needs, inputs: _Inputs, server: Path, progress: Progress, lock: int) -> None:
    """In place, since a virtual environment cannot be moved."""
    installer = Installer(folder, needs.files_text + needs.lock)
    if needs.wheels:
        installer.use_only(Path(needs.wheels))
    is_free_threaded = sysconfig.get_config_var("Py_GIL_DISABLED") and not needs.conda
    options = ["--only-binary=grpcio"] if is_free_threaded else []
    progress(f"Making a Python environment in {folder}")
    try:
        if needs.conda:
            command = [*needs.conda["command"], "--prefix", str(folder)]
            installers.run(command, installer.variables | needs.conda["variables"], progress, FAILURE, lock)
        else:
            installers.run(installer.create(), installer.variables, progress, FAILURE, lock)
        (scratch := folder / "installing").mkdir(mode=0o700)
        filling = Filling(installer, scratch, options, progress, lock)
        if needs.lock:
            filling.from_lock(needs.lock, server if needs.server else None)
        else:
            named = [*[str(server)] * needs.server, *needs.requirements]
            has_folders = any(each.is_dir() for each in inputs.local)
            filling.from_requirements(inputs.project, inputs.pip_files, needs.files_text, named, has_folders)
        shutil.rmtree(scratch)
    except UnavailableError as error:
        if is_free_threaded and "grpcio" in str(error):
            raise UnavailableError(f"{sys.executable} {_FREE_THREADED}\nSo {error}") from None
        raise
    if inputs.local:
        (folder / _HAS_LOCAL_INPUTS).touch()
    about = ["conda" if needs.conda else f"Python {sys.version.split()[0]}", *needs.requirements]
    about += [*map(os.path.basename, needs.files), *["a project's lock"] * bool(needs.lock)]
    (folder / READY).write_text(sources.without_secrets(", ".join(about)), "utf-8")
    progress("The environment is ready")
