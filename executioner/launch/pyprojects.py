"""What a pyproject.toml asks for, in pip's terms: a standard one, or uv's or Poetry's with its lock."""

import re
import tomllib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from executioner.errors import InvalidRequestError

NAME = "pyproject.toml"
_TEST_GROUPS = ("test", "tests", "dev")
_REQUIREMENT = re.compile(r"\s*([\w.-]+)\s*(\[.*?\])?[^;]*(;.*)?", re.DOTALL)
Table = dict[str, Any]


@dataclass
class Declared:
    requirements: list[str] = field(default_factory=list)
    for_tests: list[str] = field(default_factory=list)
    constraints: list[str] = field(default_factory=list)
    # A lock has several versions of these, and each will do.
    preferences: list[str] = field(default_factory=list)
    options: list[str] = field(default_factory=list)


def read(file: Path) -> Declared:
    try:
        return _read(file)
    except (AttributeError, KeyError, TypeError) as error:
        raise InvalidRequestError(f"{file} or its lock has an entry of a form that is not known: {error!r}") from None


def canonical(requirement: str) -> str:
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", requirement.strip())[0]).lower()


def _read(file: Path) -> Declared:
    whole = _table(file)
    project, tools = whole.get("project", {}), whole.get("tool", {})
    uv, poetry = tools.get("uv", {}), tools.get("poetry", {})
    if isinstance(project.get("dependencies"), str):
        raise InvalidRequestError(f"in {file}, dependencies must be a list")
    needed = [*(project.get("dependencies") or _of_poetry(poetry.get("dependencies", {}), file.parent))]
    if "dependencies" in project.get("dynamic", ()) and not poetry and not file.with_name("requirements.txt").exists():
        raise InvalidRequestError(f"{file} computes its dependencies; list them there, or in a requirements.txt")
    groups = {
        name: _of_poetry(each.get("dependencies", {}), file.parent) for name, each in poetry.get("group", {}).items()
    }
    groups |= project.get("optional-dependencies", {})
    groups |= {name: _group(whole["dependency-groups"], name) for name in whole.get("dependency-groups", {})}
    for_tests = next((list(groups[name]) for name in _TEST_GROUPS if name in groups), [])

    locked = [each for name in ("uv.lock", "poetry.lock") for each in _table(file.with_name(name)).get("package", ())]
    sources = {canonical(name): each for name, each in uv.get("sources", {}).items() if isinstance(each, dict)}
    sources |= {canonical(each["name"]): each["source"] for each in locked if "source" in each}
    addresses = {name: address for name, each in sources.items() if (address := _address(each, file.parent))}
    counts = Counter(each["name"] for each in locked)
    pins = {
        f"{each['name']}=={each['version']}": counts[each["name"]] == 1
        for each in locked
        if "version" in each and canonical(each["name"]) not in addresses
    }
    indexes = [each["url"] for each in (*uv.get("index", ()), *poetry.get("source", ())) if "url" in each]
    return Declared(
        [_located(each, addresses) for each in needed],
        [_located(each, addresses) for each in for_tests],
        [*uv.get("constraint-dependencies", ()), *(each for each, is_only in pins.items() if is_only)],
        list(pins),
        [f"--extra-index-url {each}" for each in indexes],
    )


def _table(file: Path) -> Table:
    try:
        return tomllib.loads(file.read_text("utf-8-sig")) if file.exists() else {}
    except ValueError as error:
        raise InvalidRequestError(f"{file} is not TOML in UTF-8: {error}") from None


def _group(groups: Table, name: str) -> Iterator[str]:
    others = {key: value for key, value in groups.items() if key != name}
    for each in groups[name]:
        yield from [each] if isinstance(each, str) else _group(others, each["include-group"])


def _located(requirement: str, addresses: dict[str, str]) -> str:
    if (parts := _REQUIREMENT.fullmatch(requirement)) and (address := addresses.get(canonical(requirement))):
        return f"{parts[1]}{parts[2] or ''} @ {address} {parts[3] or ''}".strip()
    return requirement


def _address(source: Table, folder: Path) -> str:
    """Nothing for a package of an index. Each tool, and each one's lock, has its own form."""
    kind = source.get("type")
    if (
        path := source["url"]
        if kind in ("directory", "file")
        else _first(source, "path", "editable", "directory", "virtual")
    ):
        return (folder / path).resolve().as_uri()
    if repository := source["url"] if kind == "git" else source.get("git"):
        address, _, commit = repository.partition("#")
        address, _, query = address.removeprefix("git+").partition("?")
        revision = commit or _first(source, "resolved_reference", "rev", "tag", "branch")
        inner = source.get("subdirectory") or "".join(re.findall(r"subdirectory=([^&]*)", query))
        return f"git+{address}{revision and '@' + revision}{inner and '#subdirectory=' + inner}"
    return "" if kind == "legacy" else source.get("url", "")


def _first(table: Table, *names: str) -> str:
    return next((str(table[each]) for each in names if each in table), "")


def _of_poetry(dependencies: Table, folder: Path) -> Iterator[str]:
    for name, given in dependencies.items():
        for choice in given if isinstance(given, list) else [given]:
            each = {"version": choice} if isinstance(choice, str) else choice
            if name != "python" and not each.get("optional"):
                extras = f"[{','.join(each['extras'])}]" if each.get("extras") else ""
                address = _address(each, folder)
                markers = [
                    f"python_full_version {sign} '{version}'" for sign, version in _range(each.get("python", ""))
                ]
                markers += [f"sys_platform == '{each['platform']}'"] if "platform" in each else []
                markers += [f"({each['markers']})"] if "markers" in each else []
                wanted = f" @ {address}" if address else ",".join(map("".join, _range(each.get("version", ""))))
                yield f"{name}{extras}{wanted}{' ; ' * bool(markers)}{' and '.join(markers)}"


def _range(text: str) -> Iterator[tuple[str, str]]:
    """pip cannot say "or", so such a range is left to the lock."""
    for sign, version in [] if "|" in text else re.findall(r"([<>=!~^]*)\s*(\d[^\s,]*)", text):
        numbers = [int(each) for each in re.findall(r"\d+", re.split(r"[^\d.]", version)[0])]
        if sign in ("^", "~"):
            nonzero = next((index for index, each in enumerate(numbers) if each), len(numbers) - 1)
            last = nonzero if sign == "^" else min(1, len(numbers) - 1)
            yield from ((">=", version), ("<", ".".join(map(str, [*numbers[:last], numbers[last] + 1]))))
        else:
            yield ("==" if sign in ("", "=") else sign), version
