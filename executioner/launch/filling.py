"""Installs packages into a new environment, from a lock or from requirements."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from executioner.errors import UnavailableError
from executioner.launch import installers, locked
from executioner.launch.access import Access
from executioner.launch.inputs import Inputs
from executioner.launch.installers import Installer, Progress
from executioner.launch.routing import Routing
from executioner.launch.sources import Index, Sources, of_requirements

FAILURE = "the Python environment could not be made"
# Such a file may name indexes, and we do not read it.
_REMOTE_FILE = re.compile(r"^\s*(-r|--requirement|-c|--constraint)[\s=]*https?://", re.MULTILINE)
_LACKS_BUILD_TOOLS = re.compile(r"build dependencies|build-system\.requires|`setup\.py` build")


@dataclass(frozen=True)
class Filling:
    installer: Installer
    scratch: Path  # It is removed afterwards, since a requirement may have a password in its URL.
    options: Sequence[str]  # For each installation.
    progress: Progress
    lock: int | None  # The descriptor of the file that keeps other processes from making this environment.

    def from_lock(self, text: str) -> None:
        """The hashes rule out any other file, so here pip is as safe as uv."""
        installer, access = self.installer, Access(self.installer.pip_settings)
        options = [] if installer.has_wheels else locked.options(text)
        if installer.uv:
            self._route(of_requirements(text))
        for index, entries in locked.groups(text):
            wanted = self._written("lock.txt", [*options, *entries])
            arguments = ["--require-hashes", "--no-deps", f"--requirement={wanted.as_uri()}"]
            if index and not installer.asks_no_index:
                self._install_from(index, access, arguments)
            else:
                self._install(arguments)

    def from_indexes(self, indexes: Inputs, named: list[str]) -> None:
        """`indexes` have options in their text, and no files."""
        files = [str(self._written("indexes.txt", [indexes.pip_text]))] if indexes.pip_text else []
        self.from_requirements(replace(indexes, pip_files=files), named)

    def from_requirements(self, inputs: Inputs, named: list[str]) -> None:
        installer, project, files, files_text = self.installer, inputs.project, inputs.pip_files, inputs.pip_text
        sources = project.sources
        if sources.default and not installer.uv:
            installer.variables["PIP_INDEX_URL"] = Access(installer.pip_settings).url_for_pip(sources.default)
        is_beyond_pip = sources.has_several_indexes() or installer.pips_extras or installer.has_indexes_for_uv
        if (is_beyond_pip or _REMOTE_FILE.search(files_text)) and not installer.asks_no_index:
            installer.insist_on_uv(self.scratch, self.progress, self.lock)
        # A folder of wheels has those that were built from git or a path too.
        addresses = [] if installer.has_wheels else sources.addresses
        constraints = [*project.constraints, *addresses]
        shared = [f"--constraint={self._written('constraints.txt', constraints).as_uri()}"] if constraints else []
        if project.requirements:
            files = [*files, str(self._written("project.txt", project.requirements))]
        if installer.uv and (routing := self._route(sources)) and routing.assigned:
            everything = [*shared, *self.options, *files, str(self._written("named.txt", named))]
            shared += routing.arguments_to_install(
                routing.resolve(everything, project.requirements, self.progress, FAILURE)
            )
        # uv would use its last build of a folder whose pyproject.toml is the same.
        if installer.uv and any(each.is_dir() for each in inputs.local):
            shared.append("--no-cache" if "UV_OFFLINE" in installer.variables else "--refresh")
        listed = [f"--requirement={each}" for each in files]
        # With one hash among them, pip wants one for everything.
        for step in [listed, ["--", *named]] if "--hash" in files_text else [[*listed, "--", *named]]:
            if step != ["--"]:
                self._install([*shared, *step])

    def keep_indexes_apart(self) -> None:
        """For an installation from the machine's own indexes. It may fetch uv."""
        installer = self.installer
        if (installer.pips_extras or installer.has_indexes_for_uv) and not installer.asks_no_index:
            installer.insist_on_uv(self.scratch, self.progress, self.lock)
        if installer.uv:
            self._route(Sources())

    def _route(self, sources: Sources) -> Routing | None:
        if self.installer.asks_no_index or not (sources.indexes() or self.installer.pips_extras):
            return None
        routing = Routing(self.installer, sources, self.scratch, self.installer.python)
        routing.put_indexes_in_order()
        return routing

    def _install_from(self, index: Index, access: Access, arguments: list[str]) -> None:
        """The machine's indexes are asked only for the tools that build a package from its source."""
        if self.installer.uv and not index.is_flat:
            self._install([f"--index={index.name}={access.url(index)}", *arguments], access.variables_for_uv(index))
            return
        url = access.url_for_pip(index)
        beside = {"UV_FIND_LINKS": url, "PIP_FIND_LINKS": url} if index.is_flat else {"PIP_EXTRA_INDEX_URL": url}
        try:
            self._install([*["--no-index"] * index.is_flat, *arguments], beside | access.variables_for_pip(index))
        except UnavailableError as error:
            if not _LACKS_BUILD_TOOLS.search(str(error)):
                raise
            self._install(arguments, beside)

    def _install(self, arguments: list[str], variables: dict[str, str] | None = None) -> None:
        command = self.installer.install([*self.options, *arguments])
        installers.run(command, self.installer.variables | (variables or {}), self.progress, FAILURE, self.lock)

    def _written(self, name: str, lines: Iterable[str]) -> Path:
        """Give it to an option as a URI, since uv would split a path at its spaces."""
        (self.scratch / name).write_text("\n".join(lines), "utf-8")
        return self.scratch / name
