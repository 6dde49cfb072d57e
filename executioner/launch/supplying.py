"""Gets the server and the workers their own libraries, without changing the user's Python."""

import dataclasses
import sys
from collections.abc import Callable, Sequence
from importlib import machinery
from pathlib import Path

from executioner.common import pythons
from executioner.common.pythons import Python
from executioner.launch import cache as caches
from executioner.launch.needs import OF_THE_SERVER, OF_WORKERS, Needs, UnfitPythonError


@dataclasses.dataclass(frozen=True)
class Supply:
    needs: Needs
    progress: Callable[[str], None]
    cache: Path | None = None  # None for the usual one.

    def environment(self, base: Python | None = None) -> Python:
        from executioner.launch import managed

        return managed.python_with(self.needs, self.cache or caches.default(), self.progress, base)

    def path_for_server(self, python: Python) -> list[str]:
        """With this on `sys.path`, a server or a command can run under that Python."""
        if all(map(python.has, OF_THE_SERVER)):
            return list(python.path)
        if python.is_free_threaded and not self.needs.wheels:
            raise UnfitPythonError(f"{python.executable} is a free-threaded Python, for which grpcio has no wheel")
        return [self.folder(OF_THE_SERVER, python)]

    def for_workers(self, python: Python, servers_path: Sequence[str] | None = None) -> Python:
        """Adds what they are to borrow: the server's own copies, if this Python can load those."""
        if not (missing := [each for each in OF_WORKERS if not python.has(each)]):
            return python
        if python.abi == pythons.own().abi:
            path = sys.path if servers_path is None else servers_path
        else:
            path = [self.folder(missing, python)]
        names = (each.partition(">")[0] for each in missing)
        specs = filter(None, (machinery.PathFinder.find_spec(name, path) for name in names))
        return dataclasses.replace(python, borrowed={each.name: str(each.origin) for each in specs})

    def folder(self, requirements: Sequence[str], python: Python) -> str:
        from executioner.launch import managed

        return managed.folder_with(requirements, python, self.needs, self.cache or caches.default(), self.progress)


def chosen(name: str, requirements: Sequence[str], progress: Callable[[str], None]) -> Python | None:
    """For the workers of a server that has this process's libraries. None if nothing is asked for."""
    if not (name or requirements):
        return None
    supply = Supply(Needs(() if name else requirements), progress)
    return supply.for_workers(pythons.named(name) if name else supply.environment())
