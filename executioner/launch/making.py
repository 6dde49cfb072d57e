"""Fills one folder of the cache, once, however many processes want it at the same time."""

import json
import os
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from executioner import system
from executioner.common import pythons
from executioner.common.pythons import Python
from executioner.errors import UnavailableError
from executioner.launch import cache, installers, locked, sources
from executioner.launch.filling import FAILURE, Filling
from executioner.launch.inputs import Inputs
from executioner.launch.installers import Installer, Progress
from executioner.launch.needs import NUMPY, Needs

_SCRATCH = "installing"


@dataclass(frozen=True)
class Maker:
    """It works in place, since a virtual environment cannot be moved."""

    folder: Path
    python: Python
    needs: Needs
    progress: Progress

    def environment(self, inputs: Inputs) -> None:
        needs = self.needs

        def fill(lock: int) -> None:
            installer = self._installer(needs.files_text + needs.lock)
            self.progress(f"Making a Python environment in {self.folder}")
            if needs.conda:
                command = [*needs.conda["command"], "--prefix", str(self.folder)]
                installers.run(command, installer.variables | needs.conda["variables"], self.progress, FAILURE, lock)
            else:
                installers.run(installer.create(), installer.variables, self.progress, FAILURE, lock)
            filling = Filling(installer, self._scratch(), (), self.progress, lock)
            if needs.lock:
                filling.from_lock(locked.of_user(needs.lock))
            else:
                filling.from_requirements(inputs, [*[NUMPY] * needs.is_for_workers, *needs.requirements])
            made = pythons.at(str(system.machine.python_in(self.folder)))
            (self.folder / cache.DESCRIPTION).write_text(json.dumps(vars(made)))

        about = ["conda" if needs.conda else f"Python {self.python.version}", *needs.requirements]
        about += [*map(os.path.basename, needs.files), *["a project's lock"] * bool(needs.lock)]
        self._once(fill, about, cache.is_whole_environment)

    def packages(self, requirements: Sequence[str], pinned: str, indexes: Inputs) -> None:
        """`pinned` is a lock for them, or empty."""

        def fill(lock: int) -> None:
            installer = self._installer(indexes.pip_text + pinned)
            installer.python = self.python.executable
            installer.drop_constraints()
            self.progress(f"Installing Executioner's own packages in {self.folder}")
            options = [f"--target={self.folder / cache.LIBRARY}", "--only-binary=grpcio"]
            filling = Filling(installer, self._scratch(), options, self.progress, lock)
            filling.from_lock(pinned) if pinned else filling.from_indexes(indexes, list(requirements))

        self._once(fill, [f"Python {self.python.minor_version}", *requirements], cache.is_ready)

    def _installer(self, files_text: str) -> Installer:
        installer = Installer(self.folder, files_text, base=self.python.executable)
        if self.needs.wheels:
            installer.use_only(Path(self.needs.wheels))
        return installer

    def _scratch(self) -> Path:
        (self.folder / _SCRATCH).mkdir(mode=0o700, parents=True)
        return self.folder / _SCRATCH

    def _once(self, fill: Callable[[int], None], about: list[str], is_whole: Callable[[Path], bool]) -> None:
        root = self.folder.parent.parent
        try:
            root.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.folder.parent.mkdir(exist_ok=True)
            cache.mark_used(self.folder)
            with self.folder.with_suffix(".lock").open("a") as lock:
                if not system.machine.lock(lock.fileno(), wait=False):
                    self.progress(f"Waiting for another process that is making {self.folder}")
                    system.machine.lock(lock.fileno(), wait=True)
                if not is_whole(self.folder):
                    self._fill_anew(lambda: fill(lock.fileno()), about)
            for removed in cache.prune(root):
                self.progress(f"Removed {removed}, which was not used for {cache.UNUSED_DAYS} days")
        except OSError as error:
            raise UnavailableError(
                f"no Python environment can be made: {error}; EXECUTIONER_CACHE says where they are kept"
            ) from None

    def _fill_anew(self, fill: Callable[[], None], about: list[str]) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        try:
            fill()
            system.machine.patiently(lambda: shutil.rmtree(self.folder / _SCRATCH))
            (self.folder / cache.READY).write_text(sources.without_secrets(", ".join(about)), "utf-8")
        except BaseException:
            shutil.rmtree(self.folder, ignore_errors=True)
            raise
        self.progress("The environment is ready")
