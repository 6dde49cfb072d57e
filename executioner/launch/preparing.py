"""The launch for a Java client, which has only found some Python and unpacked this package."""

import dataclasses
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import executioner
from executioner.common import pythons
from executioner.common.pythons import Python
from executioner.errors import UnavailableError
from executioner.launch import cache, locked, versions
from executioner.launch.needs import Needs, UnfitPythonError
from executioner.launch.supplying import Supply


@dataclasses.dataclass(frozen=True)
class Request:
    cache: str
    needs: dict[str, Any]
    python: str | None = None  # It is used as it is. Without one, an environment is made.
    base_python: str | None = None  # For that environment. Without one, it is made from the Python that runs this.
    version: str | None = None  # Of that Python. Without one, a pyproject.toml among these files decides.
    project_files: Sequence[str] = ()
    preferred_version: str | None = None  # If that file allows it.
    bundled_wheels: str = ""  # For the lock's version of Python.


class Prepared(NamedTuple):
    workers: Python
    servers_path: list[str]  # For this very process.


def prepare(request: Request, progress: Callable[[str], None]) -> Prepared:
    own, needs = pythons.own(), Needs(**request.needs)
    if request.bundled_wheels and versions.allows(locked.values(needs.lock, "python"), own.version):
        needs = dataclasses.replace(needs, wheels=request.bundled_wheels)
    if needs.conda_packages:
        needs = _with_version(needs, [*_accepted(request), versions.USUAL][0])
    supply = Supply(needs, progress, Path(request.cache))
    named = pythons.at(request.python) if request.python else None
    base = None if named else _base(request, needs, own)
    # First, so that a Python which cannot run the server is passed over before anything is made from it.
    host = named if named and named.executable == own.executable else own
    path = supply.path_for_server(host) if needs.is_for_workers else []
    workers = named or supply.environment(base)
    if needs.is_for_workers:
        workers = supply.for_workers(workers, path)
        for each in (own, workers):
            _compile_once(each)
    cache.hold([sys.base_prefix, os.path.dirname(executioner.__path__[0])])
    return Prepared(workers, path)


def _with_version(needs: Needs, version: str) -> Needs:
    """Among conda's packages, the client leaves Python's version open if it does not know it."""

    def pinned(words: Sequence[str]) -> list[str]:
        return [f"python={version}" if each == "python" else each for each in words]

    conda = needs.conda and needs.conda | {"command": pinned(needs.conda["command"])}
    return dataclasses.replace(needs, conda_packages=pinned(needs.conda_packages), conda=conda)


def _base(request: Request, needs: Needs, own: Python) -> Python:
    base = pythons.at(request.base_python) if request.base_python else own
    accepted = _accepted(request)
    # A conda environment has a Python of its own.
    if versions.allows(accepted, base.version) or (needs.conda_packages and not request.bundled_wheels):
        return base
    lack = f"Python {' or '.join(accepted)} is needed, but {base.executable} is {base.version}"
    if request.base_python:
        raise UnavailableError(f"{lack}; name another with basePython(path), or none")
    raise UnfitPythonError(lack, accepted[0])


def _accepted(request: Request) -> list[str]:
    if request.version:
        return [request.version]
    files = [Path(each) for each in request.project_files if Path(each).name == "pyproject.toml"]
    declared = next(filter(None, map(versions.declared, files)), [])
    preferred = request.preferred_version
    return [preferred] if preferred and versions.allows(declared, preferred) else declared


def _compile_once(python: Python) -> None:
    """Else a process that may write no bytecode would compile this package at each start."""
    package = executioner.__path__[0]
    mark = Path(package).with_name(f"compiled-{python.minor_version}")
    if not mark.exists() and os.access(package, os.W_OK):
        import subprocess

        command = [python.executable, "-I", "-S", "-m", "compileall", "-q", package]
        subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
        mark.touch()
