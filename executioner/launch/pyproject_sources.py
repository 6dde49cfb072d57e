"""Reads the sources of a pyproject.toml: uv's, Poetry's, and those that their locks have recorded."""

import re
import tomllib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from executioner.errors import InvalidRequestError
from executioner.launch import poetry
from executioner.launch.sources import MACHINES_DEFAULT, Choice, Index, Sources, canonical, plain

NAME = "pyproject.toml"
Table = dict[str, Any]


class SourceReader:
    def __init__(self, file: Path, whole: Table, locked: list[Table], test_group: str) -> None:
        """`whole` is the file's content, and `locked` has the packages of the locks beside it."""
        self.sources = Sources()
        # For each package from git, a URL or a path: its address, by the marker under which that holds.
        self.addresses: dict[str, dict[str, str]] = {}
        # The files that have a say, other than those beside the project.
        self.other_files: list[Path] = []
        self._file = file
        self._test_group = test_group
        self._named: dict[str, Index] = {}
        self._members: dict[str, Path] = {}
        self._read_uv(whole)
        self._read_poetry(whole.get("tool", {}).get("poetry", {}))
        self._read_lock(locked)
        self.sources.addresses = [
            f"{name} @ {address}{marker and ' ; ' + marker}"
            for name, by_marker in self.addresses.items()
            for marker, address in by_marker.items()
        ]

    def _read_uv(self, whole: Table) -> None:
        """A member of a workspace inherits the indexes and the sources of its root."""
        own = self._file.absolute().parent
        projects = {own: whole.get("tool", {}).get("uv", {})}
        for root in (own, *own.parents):
            uv = projects[own] if root == own else _uv_table_of(root)
            members = _members(root, uv["workspace"]) if "workspace" in uv else []
            if own in members:
                projects[root] = uv
                names = {each: table(each / NAME).get("project", {}).get("name", "") for each in members}
                self._members = {canonical(name): each for each, name in names.items()}
                self.other_files += [root / NAME, root / "uv.toml"] * (root != own)
                break
        for folder, uv in projects.items():
            for settings in (table(folder / "uv.toml"), uv):
                self._read_uv_indexes(settings, folder)
        for folder, uv in projects.items():
            for name, given in uv.get("sources", {}).items():
                choices = [each for each in (given if isinstance(given, list) else [given]) if self._applies(each)]
                self._assign(name, [(each, each.get("marker", "")) for each in choices], "index", folder)

    def _read_uv_indexes(self, settings: Table, folder: Path) -> None:
        for each in settings.get("index", ()):
            more = {key: each[key] for key in ("format", "authenticate", "ignore-error-codes") if key in each}
            index = Index.at(_as_url(each["url"], folder), each.get("name", ""), **more)
            if self._named.setdefault(each.get("name", index.name).lower(), index) != index or each.get("explicit"):
                continue
            if each.get("default"):
                self.sources.default = self.sources.default or index
            else:
                self.sources.first.append(index)
        for older in (settings.get("pip", {}), settings):
            self.sources.extras += [Index.at(_as_url(each, folder)) for each in older.get("extra-index-url", ())]
            if "index-url" in older:
                self.sources.default = self.sources.default or Index.at(_as_url(older["index-url"], folder))
            for each in older.get("find-links", ()):  # Only the lock assigns packages to these.
                index = Index.at(_as_url(each, folder), format="flat")
                self._named[index.name] = index
            self.sources.strategy = self.sources.strategy or older.get("index-strategy", "")

    def _applies(self, source: Table) -> bool:
        """One may be for an extra or a group alone. Of those, only the tests' is installed."""
        return _first(source, "extra", "group") in ("", self._test_group)

    def _read_poetry(self, settings: Table) -> None:
        primaries, is_pypi_primary = [], False
        for each in settings.get("source", ()):
            index = Index.at(each["url"], each["name"]) if "url" in each else MACHINES_DEFAULT
            self._named.setdefault(each["name"].lower(), index)
            priority = each.get("priority", "secondary" if each.get("secondary") else "primary")
            if priority in ("supplemental", "secondary"):
                self.sources.last.append(index)
            elif priority != "explicit" and index.url:
                primaries.append(index)
            elif priority != "explicit":
                is_pypi_primary = True
        self.sources.first += primaries
        if primaries and not is_pypi_primary:  # A primary source turns PyPI off.
            self.sources.default = self.sources.default or primaries[-1]
        self._named.setdefault("pypi", MACHINES_DEFAULT)
        groups = {name: each.get("dependencies", {}) for name, each in settings.get("group", {}).items()}
        installed = [settings.get("dependencies", {}), groups.get(self._test_group, {})]
        for dependencies in (*installed, *groups.values(), settings.get("dev-dependencies", {})):
            for name, given in dependencies.items():
                choices = poetry.choices(given)
                marked = [(each, poetry.marker(each)) for each in choices if not each.get("optional")]
                self._assign(name, marked if len(choices) > 1 else [(choices[0], "")], "source", self._file.parent)

    def _assign(self, package: str, choices: list[tuple[Table, str]], index_key: str, folder: Path) -> None:
        """`choices` are sources with their markers. What was said of this package before holds."""
        name = canonical(package)
        if name in self.sources.assigned or name in self.addresses:
            return
        for source, marker in choices:
            if index_key in source:
                if not (index := self._named.get(source[index_key].lower())):
                    raise InvalidRequestError(
                        f"{self._file} takes {package} from the index {source[index_key]!r}, but does not declare it; "
                        "add it as a [[tool.uv.index]] or a [[tool.poetry.source]]"
                    )
                self.sources.assigned.setdefault(name, []).append(Choice(index, marker))
            elif source.get("workspace") and name in self._members:
                self.addresses.setdefault(name, {})[marker] = self._members[name].resolve().as_uri()
            elif address := address_of(source, folder):
                self.addresses.setdefault(name, {})[marker] = address
            elif index_key == "index":  # With Poetry, a dependency need not have a source.
                raise InvalidRequestError(
                    f"{self._file} gives {package} a source that is no index, git repository, URL, path or member of "
                    f"a workspace that can be found (its keys are {', '.join(source)}); name one of those"
                )

    def _read_lock(self, locked: list[Table]) -> None:
        """It knows the commit of a branch, and where the packages came from that the project does not name."""
        folder, counts = self._file.parent, Counter(each["name"] for each in locked)
        declared = {plain(each.url): each for each in (*self.sources.indexes(), *self._named.values())}
        for each in locked:
            name, source = canonical(each["name"]), each.get("source", {})
            if name in self.sources.assigned or (name in self.addresses and counts[each["name"]] > 1):
                continue
            address = address_of(source, folder)
            url = source["url"] if source.get("type") == "legacy" else source.get("registry", "")
            markers = " or ".join(f"({part})" for part in each.get("resolution-markers", ()))
            marker = markers if counts[each["name"]] > 1 else ""
            if address == folder.resolve().as_uri():  # The project itself.
                continue
            if address and name in self.addresses:
                known = self.addresses[name]
                self.addresses[name] = {key: _with_commit(value, address) for key, value in known.items()}
            elif address:
                self.addresses[name] = {marker: address}
            elif name in self.addresses or counts[each["name"]] > 1:
                continue
            elif url and (index := declared.get(plain(_as_url(url, folder)))):
                self.sources.assigned[name] = [Choice(index)]
            elif url and "reference" in source:
                self.sources.assigned[name] = [Choice(Index.at(url, source["reference"]))]
            elif url:
                is_flat = "://" not in url and any((folder / url).glob("*.whl"))
                self.sources.recorded[name] = Index.at(_as_url(url, folder), **{"format": "flat"} if is_flat else {})
            elif not source and self.sources.first and not self.sources.default:
                self.sources.assigned[name] = [Choice(MACHINES_DEFAULT)]  # Poetry has chosen PyPI's.


def table(file: Path) -> Table:
    try:
        return tomllib.loads(file.read_text("utf-8-sig")) if file.exists() else {}
    except ValueError as error:
        raise InvalidRequestError(f"{file} is not TOML in UTF-8: {error}") from None


def address_of(source: Table, folder: Path) -> str:
    """Nothing for a package of an index. Each tool, and each one's lock, has its own form."""
    kind = source.get("type")
    is_local = kind in ("directory", "file")
    if path := source["url"] if is_local else _first(source, "path", "file", "editable", "directory", "virtual"):
        return (folder / path).resolve().as_uri()
    if repository := source["url"] if kind == "git" else source.get("git"):
        address, _, commit = repository.partition("#")
        address, _, query = address.removeprefix("git+").partition("?")
        revision = commit or _first(source, "resolved_reference", "rev", "tag", "branch")
        inner = source.get("subdirectory") or "".join(re.findall(r"subdirectory=([^&]*)", query))
        return f"git+{address}{revision and '@' + revision}{inner and '#subdirectory=' + inner}"
    return "" if kind == "legacy" else source.get("url", "")


def _with_commit(declared: str, locked: str) -> str:
    """The lock's address if it is of the same repository. Otherwise the lock is older than the project."""
    repositories = {re.sub(r"(\.git)?(@.*)?(#.*)?$", "", plain(each)) for each in (declared, locked)}
    return locked if declared.startswith("git+") and len(repositories) == 1 else declared


def _uv_table_of(folder: Path) -> Table:
    """A folder above the project may be anybody's, with a file that cannot be read."""
    try:
        return dict(table(folder / NAME).get("tool", {}).get("uv", {}))
    except (InvalidRequestError, OSError):
        return {}


def _members(root: Path, workspace: Table) -> list[Path]:
    def matching(key: str) -> Iterator[Path]:
        for pattern in workspace.get(key, ()):
            yield from root.glob(pattern) if "*" in pattern else [root / pattern]

    return [root, *sorted(each for each in set(matching("members")) - set(matching("exclude")) if each.is_dir())]


def _as_url(place: str, folder: Path) -> str:
    return place if "://" in place or place.startswith("${") else (folder / place).resolve().as_uri()


def _first(source: Table, *names: str) -> str:
    return next((str(source[each]) for each in names if each in source), "")
