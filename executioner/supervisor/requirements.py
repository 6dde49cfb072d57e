"""Holds a client's requirements against what is installed."""

import sys
import tomllib
from collections.abc import Iterable, Iterator
from importlib import metadata

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename
from packaging.version import InvalidVersion

from executioner.errors import InvalidRequestError
from executioner.launch.pyprojects import dependencies


def check(requirements: Iterable[str], import_path: list[str], pyprojects: Iterable[str] = ()) -> None:
    """`pyprojects` are the texts of such files."""
    requirements = [*requirements, *(each for text in pyprojects for each in _declared_in(text))]
    seen: set[str] = set()
    if unmet := [each for text in requirements for each in _unmet(_parsed(text), "", import_path, seen)]:
        raise InvalidRequestError(
            f"the server's Python, {sys.executable}, lacks what the client requires: {'; '.join(unmet)}. "
            "Install that there, or add it to the server's image"
        )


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


def _unmet(wanted: Requirement, extra: str, import_path: list[str], seen: set[str]) -> Iterator[str]:
    if (wanted.marker and not wanted.marker.evaluate({"extra": extra})) or str(wanted) in seen:
        return
    seen.add(str(wanted))
    found = next(iter(metadata.distributions(name=canonicalize_name(wanted.name), path=import_path)), None)
    if found is None:
        yield f"{wanted.name}{wanted.specifier} (not installed)"
    elif not _allows(wanted, found.version):
        yield f"{wanted.name}{wanted.specifier} (it has {found.version})"
    else:
        for each in wanted.extras:
            for needed in found.requires or ():
                yield from _unmet(_parsed(needed), each, import_path, seen)


def _allows(wanted: Requirement, version: str) -> bool:
    try:
        return not wanted.specifier or wanted.specifier.contains(version, prereleases=True)
    except InvalidVersion:
        return False
