"""What a pyproject.toml asks for, in pip's terms: a standard one, or uv's or Poetry's with its lock."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from executioner.errors import InvalidRequestError
from executioner.launch import poetry
from executioner.launch.pyproject_sources import NAME as NAME
from executioner.launch.pyproject_sources import SourceReader, Table, table
from executioner.launch.sources import Sources, canonical

_TEST_GROUPS = ("test", "tests", "dev")
_REQUIREMENT = re.compile(r"\s*([\w.-]+)\s*(\[.*?\])?[^;]*(;.*)?", re.DOTALL)


@dataclass
class Declared:
    requirements: list[str] = field(default_factory=list)
    for_tests: list[str] = field(default_factory=list)
    constraints: list[str] = field(default_factory=list)
    # A lock has several versions of these, and each will do.
    preferences: list[str] = field(default_factory=list)
    sources: Sources = field(default_factory=Sources)
    # The files that have a say, other than those beside the project.
    other_files: list[Path] = field(default_factory=list)

    def add(self, other: "Declared") -> None:
        self.requirements += other.requirements
        self.for_tests += other.for_tests
        self.constraints += other.constraints
        self.preferences += other.preferences
        self.sources.add(other.sources)
        self.other_files += other.other_files


def read(file: Path) -> Declared:
    try:
        return _read(file)
    except (AttributeError, IndexError, KeyError, TypeError) as error:
        raise InvalidRequestError(f"{file} or its lock has an entry of a form that is not known: {error!r}") from None


def sources_of(file: Path) -> Sources:
    """Those of a package that is installed from its folder. Its lock does not count there."""
    try:
        return SourceReader(file, table(file), [], "").sources
    except (AttributeError, IndexError, KeyError, TypeError) as error:
        raise InvalidRequestError(f"{file} has an entry of a form that is not known: {error!r}") from None


def dependencies(whole: Table) -> list[str]:
    """What the content of such a file requires, without the sources."""
    listed = whole.get("project", {}).get("dependencies")
    if isinstance(listed, str):
        raise InvalidRequestError(f"in {NAME}, dependencies must be a list")
    return list(listed or _of_poetry(whole.get("tool", {}).get("poetry", {}).get("dependencies", {})))


def _read(file: Path) -> Declared:
    whole = table(file)
    project, tools = whole.get("project", {}), whole.get("tool", {})
    is_computed = "dependencies" in project.get("dynamic", ()) and not tools.get("poetry")
    if is_computed and not file.with_name("requirements.txt").exists():
        raise InvalidRequestError(f"{file} computes its dependencies; list them there, or in a requirements.txt")
    groups = {
        name: _of_poetry(each.get("dependencies", {}))
        for name, each in tools.get("poetry", {}).get("group", {}).items()
    }
    groups |= project.get("optional-dependencies", {})
    groups |= {name: _group(whole["dependency-groups"], name) for name in whole.get("dependency-groups", {})}
    test_group = next((name for name in _TEST_GROUPS if name in groups), "")

    locked = [each for name in ("uv.lock", "poetry.lock") for each in table(file.with_name(name)).get("package", ())]
    found = SourceReader(file, whole, locked, test_group)
    counts = Counter(each["name"] for each in locked)
    pins = {
        f"{each['name']}=={each['version']}": counts[each["name"]] == 1
        for each in locked
        if "version" in each and canonical(each["name"]) not in found.addresses and not _is_the_project(each)
    }
    return Declared(
        [_located(each, found.addresses) for each in dependencies(whole)],
        [_located(each, found.addresses) for each in groups.get(test_group, ())],
        [*tools.get("uv", {}).get("constraint-dependencies", ()), *(each for each, is_only in pins.items() if is_only)],
        list(pins),
        found.sources,
        found.other_files,
    )


def _is_the_project(locked: Table) -> bool:
    return "." in locked.get("source", {}).values()


def _group(groups: Table, name: str) -> Iterator[str]:
    others = {key: value for key, value in groups.items() if key != name}
    for each in groups[name]:
        yield from [each] if isinstance(each, str) else _group(others, each["include-group"])


def _located(requirement: str, addresses: dict[str, dict[str, str]]) -> str:
    """With the address that holds on every platform, if there is one. The others are left to the constraints."""
    address = addresses.get(canonical(requirement), {}).get("")
    if address and (parts := _REQUIREMENT.fullmatch(requirement)):
        return f"{parts[1]}{parts[2] or ''} @ {address} {parts[3] or ''}".strip()
    return requirement


def _of_poetry(listed: Table) -> Iterator[str]:
    for name, given in listed.items():
        for each in poetry.choices(given):
            if name != "python" and not each.get("optional"):
                extras = f"[{','.join(each['extras'])}]" if each.get("extras") else ""
                marker = poetry.marker(each)
                yield f"{name}{extras}{poetry.versions(each)}{marker and ' ; ' + marker}"
