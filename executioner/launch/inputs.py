"""What some needs come to, once their files are read."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from executioner.launch import local, pyprojects, sources
from executioner.launch.needs import Needs

_PLACE_OPTION = re.compile(
    r"^\s*(-i|-f|--(?:extra-)?index-url|--find-links|--trusted-host|--no-index)\b[ =]*(\S*)", re.M
)


@dataclass(frozen=True)
class Inputs:
    project: pyprojects.Declared  # All the pyproject.toml files, with the sources of the other files too.
    pip_files: list[str]
    pip_text: str  # Of those files, with the ones that they include.
    local: list[Path]  # The files and folders of this machine that are installed, or have a say.

    def digests(self, cache: Path) -> list[object]:
        return [local.digest(each, cache) for each in self.local]

    def only_indexes(self) -> "Inputs":
        """Where packages in general are to be found, without a word on any one package."""
        lines = [f"{option} {self._located(place)}".strip() for option, place in _PLACE_OPTION.findall(self.pip_text)]
        return Inputs(pyprojects.Declared(sources=self.project.sources.unassigned()), [], "\n".join(lines), [])

    def _located(self, place: str) -> str:
        """Installers look for a relative folder beside the file that names it."""
        beside = (Path(each).parent / place for each in self.pip_files if place and "://" not in place)
        return next((each.absolute().as_uri() for each in beside if os.path.exists(each)), place)


def read(needs: Needs) -> Inputs:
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
    return Inputs(project, pip_files, text, [*paths, *project.other_files])
