"""Requirements that are files or folders of this machine. An environment is named for their content."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import urlsplit

# What builds and tools put into a project's folder. The first is at any depth.
_MADE = re.compile(r"\..*|__pycache__|node_modules|.*\.egg-info")
_MADE_AT_THE_TOP = ("build", "dist", "target")
_PLACE = re.compile(r"((?:-e|--editable)[\s=]*)?(?:[\w.-]+\s*(?:\[.*?\])?\s*@\s*)?(.+?)(?:\[[\w\s,.-]*\])?(?:\s*;.*)?")


def paths(requirements: Iterable[str]) -> list[Path]:
    """Those that exist. Installers take a relative one from the working directory.

    The code of an editable one is read where it is, so only its pyproject.toml counts.
    """
    found = []
    for each in requirements:
        parts = _PLACE.fullmatch(re.sub(r"(^|\s)#.*|\s--hash.*|\s*\\$", "", each).strip())
        editable, place = parts.groups() if parts else ("", "")
        if place.startswith("file:"):
            from urllib.request import url2pathname

            place = url2pathname(urlsplit(place).path)
        is_path = os.path.dirname(place) or place.startswith(".") or place.endswith((".whl", ".tar.gz", ".zip"))
        if is_path and os.path.exists(place):
            found.append(Path(place, "pyproject.toml" if editable else "").resolve())
    return list(dict.fromkeys(found))


def digest(place: Path, cache: Path) -> str:
    whole = hashlib.sha256(os.fsencode(place))
    for file in _files(place, cache.resolve()) if place.is_dir() else [place]:
        if file.is_file() and os.access(file, os.R_OK):
            with file.open("rb") as content:
                whole.update(os.fsencode(file) + b"\0" + hashlib.file_digest(content, "sha256").digest())
    return whole.hexdigest()


def _files(root: Path, cache: Path) -> Iterator[Path]:
    def is_source(folder: Path) -> bool:
        is_output = folder.parent == root and folder.name in _MADE_AT_THE_TOP
        is_environment = folder == cache or os.path.exists(folder / "pyvenv.cfg")
        return not (is_output or is_environment or _MADE.fullmatch(folder.name))

    for folder, inner, names in os.walk(root):
        inner[:] = sorted(each for each in inner if is_source(Path(folder, each)))
        yield from (Path(folder, each) for each in sorted(names) if not each.startswith("."))
