"""Cached virtual environments with the server and some requirements, made from the Python that runs this."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import sysconfig
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from executioner import system
from executioner.errors import InvalidRequestError, UnavailableError
from executioner.launch import wheel

# Written last, so a folder without it is what a killed installer left.
READY = "ready"
_FREE_THREADED = (
    "is a free-threaded Python. grpcio has no wheel for it, and takes long to build. Name a usual Python (in Java "
    "with basePython), or build that wheel yourself and name its folder with EXECUTIONER_WHEELS."
)
Progress = Callable[[str], None]


@dataclass(frozen=True)
class Needs:
    requirements: Sequence[str] = ()
    files: Sequence[str] = ()
    files_text: str = ""  # With the files that they include.
    wheels: str | None = field(default_factory=lambda: os.environ.get("EXECUTIONER_WHEELS") or None)


def default_cache() -> Path:
    return Path(os.environ.get("EXECUTIONER_CACHE") or system.machine.cache_folder() / "executioner")


def python_with(needs: Needs, cache: Path, progress: Progress) -> str:
    for each in needs.requirements:
        if not each.strip() or each.lstrip().startswith("-") or "\0" in each:
            raise InvalidRequestError(f"{each!r} is not a requirement such as scikit-learn>=1.4")
    try:
        cache.mkdir(mode=0o700, parents=True, exist_ok=True)
        server = wheel.build(cache.absolute())
        folder = cache.absolute() / "environments" / _name(needs, server)
        if not _is_ready(folder):
            _build_once(folder, needs, server, progress)
    except OSError as error:
        raise UnavailableError(
            f"no Python environment can be made: {error}; EXECUTIONER_CACHE says where they are kept"
        ) from None
    return str(system.machine.python_in(folder))


def _name(needs: Needs, server: Path) -> str:
    paths = [
        each for each in needs.requirements if os.path.dirname(each) or each.startswith(".") or each.endswith(".whl")
    ]
    paths += [needs.wheels] if needs.wheels else []
    stamps = [(os.path.abspath(each), os.path.getmtime(each)) for each in paths if os.path.exists(each)]
    parts = [sys.base_prefix, sys.version, server.parent.name, sorted(needs.requirements), needs.files_text, stamps]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


def _is_ready(folder: Path) -> bool:
    return (folder / READY).exists() and system.machine.python_in(folder).exists()


def _build_once(folder: Path, needs: Needs, server: Path, progress: Progress) -> None:
    folder.parent.mkdir(exist_ok=True)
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
    from executioner.launch.installers import Installer

    installer = Installer(folder, needs.files_text)
    if needs.wheels:
        installer.use_only(Path(needs.wheels))
    is_free_threaded = sysconfig.get_config_var("Py_GIL_DISABLED")
    options = ["--only-binary=grpcio"] if is_free_threaded else []
    files = [f"--requirement={each}" for each in needs.files]
    named = ["--", str(server), *needs.requirements]
    # With one hash among them, an installer wants one for everything.
    steps = [files, named] if "--hash" in needs.files_text else [files + named]
    progress(f"Making a Python environment in {folder}")
    try:
        for command in (installer.create(), *(installer.install(options + step) for step in steps)):
            _run(command, installer.variables, progress, lock)
    except UnavailableError as error:
        if is_free_threaded and "grpcio" in str(error):
            raise UnavailableError(f"{sys.executable} {_FREE_THREADED}\nSo {error}") from None
        raise
    (folder / READY).touch()
    progress("The environment is ready")


def _run(command: list[str], variables: dict[str, str], progress: Progress, lock: int) -> None:
    """The installer holds the lock too, so none that has outlived us writes into the next attempt's folder."""
    last: deque[str] = deque(maxlen=60)
    with subprocess.Popen(
        command,
        env=variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        pass_fds=[lock] if system.processes.lends_descriptors else [],
        errors="replace",
    ) as process:
        try:
            for line in filter(None, map(str.rstrip, process.stdout or ())):
                last.append(line)
                progress(line)
        except BaseException:
            process.kill()
            raise
    if process.returncode:
        raise UnavailableError("\n".join(["the Python environment could not be made. The installer said:", *last]))
