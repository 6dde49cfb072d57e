"""Keeps a pool's members on one version of the user's modules, whatever happens to the files.

After its setup a member reports the sources that it has loaded or could load. Later members are given those.
"""

import contextlib
import linecache
import os
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from importlib import machinery, util
from types import CodeType

import executioner

_MAX_BYTES = 16 << 20
# Python tells a stale compiled file only by its source's size and the second of its last change.
_SETTLED_SECONDS = 2
_INSTALLED = tuple(f"{os.sep}{name}-packages{os.sep}" for name in ("site", "dist"))


class Pins:
    def __init__(self) -> None:
        self._sources: dict[str, bytes] = {}
        self._loaded: set[str] = set()
        self._fixed: tuple[str, ...] = ()
        self._room = 0
        self._owes_report = False

    def install(self, sources: Mapping[str, bytes], unchanging: Iterable[str], message_limit: int) -> None:
        self._sources = dict(sources)
        self._room = min(_MAX_BYTES, message_limit // 4) - sum(map(len, sources.values()))
        folders = (os.path.dirname(os.__file__), *executioner.__path__, *unchanging)
        self._fixed = tuple(os.path.join(each, "") for each in folders)
        self._owes_report = True
        plain = machinery.SourceFileLoader.get_code

        def get_code(loader: machinery.SourceFileLoader, fullname: str) -> CodeType | None:
            path = os.path.abspath(loader.path)
            if path in self._loaded or (source := self.source(path)) is None:  # Such as by `importlib.reload`.
                return plain(loader, fullname)
            self._loaded.add(path)
            text = util.decode_source(source)
            linecache.cache[loader.path] = (len(source), None, [each + "\n" for each in text.split("\n")], path)
            with contextlib.suppress(OSError, SyntaxError):
                if time.time() - os.path.getmtime(path) > _SETTLED_SECONDS:
                    code = plain(loader, fullname)
                    if _read(path) == source:
                        return code
            return loader.source_to_code(source, loader.path)

        machinery.SourceFileLoader.get_code = get_code  # type: ignore[assignment]
        sys.meta_path.append(self)

    def source(self, path: str) -> bytes | None:
        """Pins it, if it is the user's and there is room."""
        if path not in self._sources and self._room > 0 and self._is_users(path):
            with contextlib.suppress(OSError):
                if os.path.getsize(path) <= self._room:
                    self._sources[path] = _read(path)
                    self._room -= len(self._sources[path]) + len(path)
        return self._sources.get(path)

    def report(self) -> Mapping[str, bytes]:
        """Once. It includes the modules that only a later call would import."""
        if not self._owes_report:
            return {}
        self._owes_report = False
        entries = (os.path.abspath(each) for each in sys.path if isinstance(each, str))
        for folder in dict.fromkeys([*map(os.path.dirname, self._loaded), *entries]):
            if self._is_users(os.path.join(folder, "")):
                self._pin_all(folder)
        return self._sources

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> machinery.ModuleSpec | None:
        """For a module whose file has been removed since."""
        for folder in sys.path if path is None else path:
            stem = os.path.abspath(os.path.join(str(folder), name.rpartition(".")[2]))
            for file in (os.path.join(stem, "__init__.py"), f"{stem}.py"):
                if file in self._sources:
                    return util.spec_from_file_location(name, file)
        return None

    def _pin_all(self, folder: str) -> None:
        with contextlib.suppress(OSError), os.scandir(folder) as entries:
            for each in entries:
                if each.name.endswith(".py") and each.is_file():
                    self.source(each.path)
                elif each.is_dir(follow_symlinks=False) and os.path.exists(os.path.join(each, "__init__.py")):
                    self._pin_all(each.path)

    def _is_users(self, path: str) -> bool:
        return not (path.startswith(self._fixed) or any(each in path for each in _INSTALLED)) and path.isprintable()


def _read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


pins = Pins()
