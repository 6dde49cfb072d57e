"""Has uv take each package from the index that it belongs to.

uv takes a package from the first index that has its name, so the private indexes must come first. A package that is
assigned to an index is asked for nowhere else. uv reads such assignments only from a pyproject.toml, so we write some.
"""

import json
import re
import tempfile
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from executioner.errors import InvalidRequestError, UnavailableError
from executioner.launch import installers
from executioner.launch.access import Access
from executioner.launch.installers import Installer, Progress
from executioner.launch.sources import (
    MACHINES_DEFAULT,
    Choice,
    Index,
    Sources,
    canonical,
    negated,
    plain,
    without_secrets,
)

_INDEX_VARIABLES = ("UV_INDEX", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL")
_RESOLVED = re.compile(r"^(?!--)([^\s#](?:.*\\\n)*.*\n)(?: +# from (.*)\n)?", re.MULTILINE)
# The server needs it, so every mirror of PyPI that is of any use here has it.
_PUBLIC_PACKAGE = "threadpoolctl"
_PRIVATE, _MIRROR, _PYPI = range(3)
_NO_SOLUTION = 1  # uv's exit status.


class Resolved(NamedTuple):
    entry: str  # A requirement with its hashes, if those were asked for.
    url: str  # Of its index. Empty if it has none.

    @property
    def pin(self) -> str:
        return self.entry.partition(" \\\n")[0].strip()


class Routing:
    def __init__(self, installer: Installer, sources: Sources, scratch: Path, python: str) -> None:
        """The installer must have uv. `python` is the one to resolve for."""
        self.installer, self._sources, self._scratch, self._python = installer, sources, scratch, python
        self._access = Access(installer.pip_settings, sources.indexes())

    @cached_property
    def assigned(self) -> dict[str, list[Choice]]:
        """What a uv.lock has from PyPI is assigned to no index, and so comes from each machine's own mirror."""
        recorded = {name: [Choice(each)] for name, each in self._sources.recorded.items() if not self._is_pypi(each)}
        return recorded | self._sources.assigned

    @cached_property
    def machines(self) -> list[Index]:
        """The indexes that uv finds in the machine's settings and in pip's, in its order. The default one is last."""
        return [] if self.installer.asks_no_index else self._listed_by_uv([], self.installer.variables)

    def declared_at(self, url: str, package: str) -> Index | None:
        """The index of the project that has this address here, if any."""
        named = [each.source for each in self.assigned.get(package, ())]
        named += [each for each in self._sources.indexes() if each not in self._sources.recorded.values()]
        return next((each for each in named if each.url and self._access.url(each) == plain(url)), None)

    def put_indexes_in_order(self) -> None:
        """Changes the installer's variables."""
        sources, variables = self._sources, self.installer.variables
        if sources.strategy:
            variables.setdefault("UV_INDEX_STRATEGY", sources.strategy)
        if not self.machines:
            return
        *extras, default = self.machines
        pips = list(map(Index.at, self.installer.pips_extras))
        middle = self._distinct([*sources.first, *sources.extras, *extras, *pips, sources.default or default])
        first = self._distinct(sources.first)
        middle = middle[len(first) :]
        if sources.extras or pips or sources.default:
            middle = self._private_ones_first(middle)
        order = self._distinct([*first, *middle, *map(self._here, sources.last)])
        for each in order:
            variables |= self._access.variables_for_uv(each)
        if list(map(self._access.url, order)) == list(map(self._access.url, self.machines)) and not any(
            map(self._access.variables_for_uv, order)
        ):
            return  # uv has found them itself, with all their settings.
        if flat := next((each for each in order if each.is_flat), None):
            raise InvalidRequestError(
                f"the flat index {without_secrets(flat.url)} cannot be put ahead of the others; "
                "make it explicit, and assign its packages to it in [tool.uv.sources]"
            )
        *others, last = (f"{each.name}={self._access.url(each)}" for each in order)
        for name in _INDEX_VARIABLES:
            variables.pop(name, None)
        variables |= {"UV_DEFAULT_INDEX": last} | ({"UV_INDEX": " ".join(others)} if others else {})

    def resolve(self, arguments: list[str], direct: Iterable[str], progress: Progress, failure: str) -> list[Resolved]:
        """For all platforms. `arguments` name the files of requirements, and `direct` are some that they have."""
        assigned = {} if self.installer.asks_no_index else self.assigned
        required = [each for each in direct if canonical(each) in assigned]
        found = self._resolve(arguments, assigned, required, progress, failure)
        # uv heeds the markers of a source only for a direct dependency, so the others become such for a second round.
        marked = {name for name, choices in assigned.items() if any(each.marker for each in choices)}
        if indirect := self._needed(found, marked - set(map(canonical, required))):
            found = self._resolve(arguments, assigned, [*required, *indirect], progress, failure)
        for each in found:
            choices = assigned.get(canonical(each.entry), [])
            urls = [self._access.url(self._here(choice.source)) for choice in choices if not choice.marker]
            if urls and each.url and plain(each.url) not in urls:
                raise UnavailableError(f"{failure}: uv took {each.pin} from {plain(each.url)}, and not from {urls[0]}")
        return found

    def split_by_index(self, found: Resolved, arguments: list[str], progress: Progress, failure: str) -> list[Resolved]:
        """If markers send platforms to different indexes that have the same version, uv reports only one of those."""
        name = canonical(found.entry)
        choices = [each for each in self.assigned.get(name, ()) if each.marker]
        if not (choices and found.url):
            return [found]
        pin, _, needed = found.pin.partition(" ;")
        regions = [(f"({each.marker})", {name: [Choice(each.source)]}) for each in choices]
        regions.append((" and ".join(negated(each.marker) for each in choices), {}))
        others = {key: value for key, value in self.assigned.items() if key != name}
        parts = []
        for marker, assigned in regions:
            requirement = f"{pin} ; {marker}{needed and f' and ({needed})'}"
            resolved = self._resolve(arguments, others | assigned, [requirement], progress, failure)
            parts += [each for each in resolved if canonical(each.entry) == name]
        return parts

    def arguments_to_install(self, found: list[Resolved]) -> list[str]:
        """With these, `uv pip install` takes what `resolve` has found, and from the same indexes."""
        project = self._project("assigned", self._needed(found, set(self.assigned)), self.assigned)
        pins = project.with_name("pins.txt")
        pins.write_text("\n".join(each.pin for each in found if each.url), "utf-8")
        return [f"--requirement={project}", f"--constraint={pins.as_uri()}"]

    def _resolve(
        self,
        arguments: list[str],
        assigned: dict[str, list[Choice]],
        required: list[str],
        progress: Progress,
        failure: str,
    ) -> list[Resolved]:
        """uv applies a project's sources to its direct dependencies alone. But it notes those of every local package
        before it starts, even of one that no platform needs. So such a package depends on all the assigned ones."""
        if assigned or required:
            direct = set(map(canonical, required))
            anywhere = {name: each if name in direct else [Choice(each[0].source)] for name, each in assigned.items()}
            holder = self._project("executioner-sources", list(anywhere), anywhere)
            never = f"executioner-sources @ {holder.parent.as_uri()} ; python_version < '3'"
            arguments = [*arguments, str(self._project("executioner-project", [*required, never], assigned))]
        return self._compile(arguments, progress, failure)

    def _compile(self, arguments: list[str], progress: Progress, failure: str) -> list[Resolved]:
        command = ["--universal", "--emit-index-annotation", "--python", self._python, *arguments]
        if "--output-file" not in command:
            command += ["--output-file", str(self._new_folder() / "resolved.txt")]
        try:
            installers.run(self.installer.resolve(command), self.installer.variables, progress, failure)
        except UnavailableError as error:
            missing = [each for each in re.findall(r"(\S+)\s+was\s+not\s+found", str(error)) if each in self.assigned]
            if not missing:
                raise
            index = self._here(self.assigned[missing[0]][0].source)
            raise UnavailableError(f"{error}\n{self._access.advice(missing[0], index)}") from None
        text = Path(command[command.index("--output-file") + 1]).read_text("utf-8")
        return [Resolved(*each) for each in _RESOLVED.findall(text)]

    @staticmethod
    def _needed(found: list[Resolved], names: set[str]) -> list[str]:
        """Those of `names` that were found, each with the marker under which it is needed."""
        pins = [each.pin for each in found if each.url and canonical(each.entry) in names]
        return [f"{canonical(each)} {''.join(each.partition(';')[1:])}".strip() for each in pins]

    def _project(self, name: str, requirements: list[str], assigned: dict[str, list[Choice]]) -> Path:
        indexes: dict[str, dict[str, Any]] = {}
        sources: dict[str, list[dict[str, str]]] = {}
        for package in sorted(assigned.keys() & set(map(canonical, requirements))):
            for source, marker in assigned[package]:
                index = self._here(source)
                url = self._access.url_for_uv(index)
                if indexes.get(index.name, {}).get("url", url) != url:
                    raise InvalidRequestError(f"two indexes have the name {index.name!r}; rename one of them")
                indexes[index.name] = index.settings | {"name": index.name, "url": url, "explicit": True}
                sources.setdefault(package, []).append({"index": index.name} | ({"marker": marker} if marker else {}))
                self.installer.variables |= self._access.variables_for_uv(index)
        project = {"name": name, "version": "0", "dependencies": requirements}
        uv = {"index": list(indexes.values()), "sources": sources}
        file = self._new_folder() / "pyproject.toml"
        file.write_text(f"project = {_as_toml(project)}\ntool.uv = {_as_toml(uv)}\n", "utf-8")
        return file

    def _private_ones_first(self, indexes: list[Index]) -> list[Index]:
        """pip's settings do not say which index is private: `index-url` is for some, and an extra one for others."""
        is_in_doubt = len(indexes) > 1 and sum(not self._is_pypi(each) for each in indexes) > 1

        def kind(index: Index) -> int:
            return _PYPI if self._is_pypi(index) else _MIRROR if is_in_doubt and self._is_mirror(index) else _PRIVATE

        return sorted(indexes, key=kind) if len(indexes) > 1 else indexes

    def _is_mirror(self, index: Index) -> bool:
        """One that refuses our credentials counts as private. It then comes first, and uv stops at it."""
        project = self._project("executioner-probe", [_PUBLIC_PACKAGE], {_PUBLIC_PACKAGE: [Choice(index)]})
        command = self.installer.resolve(["--no-deps", "--python", self._python, str(project)])
        variables = {name: value for name, value in self.installer.variables.items() if name != "UV_CONSTRAINT"}
        said: list[str] = []
        status = installers.run(command, variables, said.append)
        if status not in (0, _NO_SOLUTION):
            failure = f"the index {self._access.url(index)} cannot be read. The installer said:"
            raise UnavailableError("\n".join([failure, *said]))
        return status == 0

    def _is_pypi(self, index: Index) -> bool:
        return self._access.url(index) == self._pypi

    @cached_property
    def _pypi(self) -> str:
        """It is uv's index when there are no settings."""
        variables = {name: value for name, value in self.installer.variables.items() if not name.startswith("UV_")}
        return plain(self._listed_by_uv(["--no-config", "--no-cache"], variables)[-1].url)

    def _listed_by_uv(self, options: list[str], variables: dict[str, str]) -> list[Index]:
        assert self.installer.uv
        folder = self._new_folder()
        (nothing := folder / "nothing.txt").touch()
        command = [self.installer.uv, "pip", "compile", "--quiet", "--offline", "--no-header", "--emit-index-url"]
        command += [*options, "--python", self._python, "--output-file", str(folder / "listed.txt"), str(nothing)]
        installers.run(command, variables, lambda _: None, "uv's indexes could not be listed")
        text = (folder / "listed.txt").read_text("utf-8")
        (folder / "listed.txt").unlink()  # It has the credentials that the URLs have.
        options = ["--extra-index-url", "--index-url"]
        return [Index.at(url) for each in options for url in re.findall(rf"^{each} (.*)$", text, re.MULTILINE)]

    def _here(self, index: Index) -> Index:
        return self.machines[-1] if index == MACHINES_DEFAULT else index

    def _distinct(self, indexes: list[Index]) -> list[Index]:
        urls = list(map(self._access.url, indexes))
        return [each for place, each in enumerate(indexes) if urls.index(urls[place]) == place]

    def _new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._scratch))


def _as_toml(value: object) -> str:
    if isinstance(value, dict):
        return f"{{{', '.join(f'{json.dumps(key)} = {_as_toml(each)}' for key, each in value.items())}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(_as_toml, value))}]"
    return json.dumps(value, ensure_ascii=False)
