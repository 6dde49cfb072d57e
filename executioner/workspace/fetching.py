"""Fetches a workspace's packages into a folder, as a process of its own beside the server. It runs none of their code.

An installer that follows dependencies would also follow one that is a URL, and run its build script. So it is asked
for one wheel at a time, and the dependencies are followed here.
"""

import importlib.metadata
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from executioner.common.pythons import Python
from executioner.errors import InvalidRequestError, UnavailableError
from executioner.launch import installers, serving
from executioner.launch.filling import Filling
from executioner.launch.installers import Installer, Progress
from executioner.launch.needs import Needs

_MOST_ROUNDS = 40
# Unless they are borrowed, a worker has imported these before any cell, and another version would get mixed in.
_IN_USE = ("msgpack", "numpy", "threadpoolctl")


class Fetcher:
    def __init__(self, python: Python, folder: Path, present: dict[str, list[Any]], progress: Progress) -> None:
        """`present` has the version and the dependencies of each package that the workspace has of its own."""
        needs = Needs()
        if needs.offline and not needs.wheels:
            raise UnavailableError("the server is offline, and has no folder of wheels (EXECUTIONER_WHEELS)")
        (scratch := folder / "scratch").mkdir()
        self._installer = installer = Installer(scratch / "environment", "", base=python.executable)
        installer.python = python.executable
        installer.variables |= {"TMPDIR": str(scratch), "UV_NO_CACHE": "1", "PIP_NO_CACHE_DIR": "1"}
        if needs.wheels:
            installer.use_only(Path(needs.wheels))
        Filling(installer, scratch, (), progress, None).keep_indexes_apart()
        self._folder = folder / "packages"
        self._progress = progress
        self._python = python
        self._present = {name: (version, requires) for name, (version, requires) in present.items()}

    def fetch(self, wanted: list[Requirement]) -> None:
        """It never goes back on a choice, except to meet all that is asked of one package."""
        for _ in range(_MOST_ROUNDS):
            if not (missing := self._missing(wanted)):
                return
            with ThreadPoolExecutor(4) as threads:
                list(threads.map(self._fetch_one, missing, missing.values()))
        raise InvalidRequestError(f"no versions of {', '.join(missing)} fit together; name the versions yourself")

    def _missing(self, wanted: list[Requirement]) -> dict[str, SpecifierSet]:
        versions: dict[str, SpecifierSet] = {}
        seen, waiting = set[tuple[str, str]](), list(wanted)
        while waiting:
            requirement = waiting.pop()
            name = canonicalize_name(requirement.name)
            versions[name] = versions.get(name, SpecifierSet()) & requirement.specifier
            if self._has(name, requirement.specifier):
                for extra in ("", *requirement.extras):
                    waiting += [] if (name, extra) in seen else self._dependencies(name, extra)
                    seen.add((name, extra))
        return {name: each for name, each in versions.items() if not self._has(name, each)}

    def _has(self, name: str, versions: SpecifierSet) -> bool:
        found = self._found(name)
        return found is not None and versions.contains(found[0], prereleases=True)

    def _found(self, name: str) -> tuple[str, list[str]] | None:
        if name in self._present:
            return self._present[name]
        found = next(iter(importlib.metadata.distributions(name=name, path=list(self._python.path))), None)
        return _described(found) if found else None

    def _dependencies(self, name: str, extra: str) -> list[Requirement]:
        try:
            declared = [*map(Requirement, (self._found(name) or ("", []))[1])]
        except InvalidRequirement as error:
            raise InvalidRequestError(f"{name} has a dependency that cannot be read: {error}") from None
        markers = self._python.markers() | {"extra": extra}
        needed = [each for each in declared if not each.marker or each.marker.evaluate(markers)]
        if remote := next((each for each in needed if each.url and not self._found(each.name)), None):
            raise InvalidRequestError(f"{name} needs {remote.name} from a URL, and only the index is asked")
        return needed

    def _fetch_one(self, name: str, versions: SpecifierSet) -> None:
        if name in _IN_USE and name not in self._python.borrowed and (found := self._found(name)):
            raise InvalidRequestError(f"{name}{versions} is needed, but a workspace cannot replace {name} {found[0]}")
        shutil.rmtree(target := self._folder / name, ignore_errors=True)
        # With the brackets, no name is taken for that of a file.
        arguments = ["--no-deps", "--only-binary=:all:", f"--target={target}", "--", f"{name} ({versions or '>=0'})"]
        failure = f"{name}{versions} could not be installed; it must be on the index, with a wheel for this Python"
        installers.run(self._installer.install(arguments), self._installer.variables, self._progress, failure)
        self._present[name] = _described(next(iter(importlib.metadata.distributions(path=[str(target)]))))


def _described(distribution: importlib.metadata.Distribution) -> tuple[str, list[str]]:
    return distribution.version, distribution.requires or []


def _answer(request: dict[str, Any], progress: Progress) -> str:
    fetcher = Fetcher(Python(**request["python"]), Path(request["folder"]), request["present"], lambda line: None)
    fetcher.fetch([*map(Requirement, request["requirements"])])
    return ""


if __name__ == "__main__":
    serving.main(_answer)
