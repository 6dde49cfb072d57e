"""Holds a client's requirements against what is installed."""

import tomllib
from collections.abc import Iterable, Iterator
from importlib import metadata

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename
from packaging.version import InvalidVersion

from executioner.common.pythons import Python
from executioner.errors import InvalidRequestError
from executioner.launch.pyprojects import dependencies


class Check:
    def __init__(self, python: Python, import_path: list[str]) -> None:
        self._python = python
        self._import_path = import_path
        self._seen: set[str] = set()

    def run(self, requirements: Iterable[str], pyprojects: Iterable[str]) -> None:
        """`pyprojects` are the texts of such files."""
        requirements = [*requirements, *(each for text in pyprojects for each in _declared_in(text))]
        if unmet := [each for text in requirements for each in self._unmet(_parsed(text), "")]:
            raise InvalidRequestError(
                f"the Python {self._python.executable} lacks what your code requires: {'; '.join(unmet)}. "
                "Nothing is installed into a Python that you name or connect to, so install that there yourself"
            )

    def _unmet(self, wanted: Requirement, extra: str) -> Iterator[str]:
        applies = not wanted.marker or wanted.marker.evaluate(self._python.markers() | {"extra": extra})
        if not applies or str(wanted) in self._seen:
            return
        self._seen.add(str(wanted))
        found = next(iter(metadata.distributions(name=canonicalize_name(wanted.name), path=self._import_path)), None)
        if found is None:
            yield f"{wanted.name}{wanted.specifier} (not installed)"
        elif not _allows(wanted, found.version):
            yield f"{wanted.name}{wanted.specifier} (it has {found.version})"
        else:
            for each in wanted.extras:
                for needed in found.requires or ():
                    yield from self._unmet(_parsed(needed), each)


def _declared_in(pyproject: str) -> list[str]:
    try:
        return [each.strip() for each in dependencies(tomllib.loads(pyproject))]
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError) as error:
        raise InvalidRequestError(f"the dependencies in the client's pyproject.toml cannot be read: {error}") from None


def _parsed(text: str) -> Requirement:
    try:
        if text.endswith(".whl") and " @ " not in text:
            name, version, *_ = parse_wheel_filename(text.rpartition("/")[2])
            return Requirement(f"{name}=={version}")
        return Requirement(text)
    except (InvalidRequirement, InvalidWheelFilename):
        shown = text.rpartition("@")[2][:200]  # A URL may have a password.
        raise InvalidRequestError(
            f"the requirement {shown!r} cannot be checked; write it as NAME==VERSION or NAME @ URL"
        ) from None


def _allows(wanted: Requirement, version: str) -> bool:
    try:
        return not wanted.specifier or wanted.specifier.contains(version, prereleases=True)
    except InvalidVersion:
        return False
