"""Adds packages to one workspace. Each gets a folder of its own, which counts as the workspace's files do."""

import asyncio
import contextlib
import email.parser
import json
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement

from executioner import supplied
from executioner.common.pythons import Python
from executioner.data import scratch
from executioner.errors import ExecutionerError, InvalidRequestError, UnavailableError
from executioner.sandbox import tree
from executioner.system.contract import Starter
from executioner.workspace.files import Files

_MOST_REQUIREMENTS = 100
_METADATA = re.compile(rf"{scratch.PACKAGES}/([a-z0-9-]+)/[^/]+\.dist-info/METADATA")
_METADATA_BYTES = 1 << 20
_LOOK_SECONDS = 0.1
# An installer has the wheel, its unpacked files and their copy at once.
_ROOM_FOR_FETCHING, _ROOM_FOR_TOOLS = 3, 100 << 20


def check(requirements: Sequence[str]) -> None:
    if not 0 < len(requirements) <= _MOST_REQUIREMENTS:
        raise InvalidRequestError(f"an install takes 1 to {_MOST_REQUIREMENTS} packages, not {len(requirements)}")
    for text in requirements:
        try:
            parsed = Requirement(text) if len(text) < 200 and not re.search(r"[/\\:@;]|===", text) else None
        except InvalidRequirement:
            parsed = None
        if not parsed or parsed.name.lower().endswith((".whl", ".zip", ".gz", ".tar")):
            raise InvalidRequestError(
                f"{text[:80]!r} is not a package's name, with or without versions, such as inflection or "
                "seaborn>=0.13; a workspace takes no options, paths or URLs"
            )


class Packages:
    def __init__(self, files: Files, store: str, starter: Starter, python: Python) -> None:
        self._python = python
        self._files = files
        self._store = store
        self._starter = starter

    @contextlib.contextmanager
    def folder(self) -> Iterator[Path]:
        """To fetch into. The workspace's code cannot reach it."""
        path = tempfile.mkdtemp(dir=self._store)
        try:
            yield Path(path)
        finally:
            scratch.remove(path)

    def present(self) -> dict[str, list[Any]]:
        """The version and the dependencies of each, as the workspace's own files claim. It needs the files' lock."""
        found = {}
        for path in self._files.scan(checked=False):
            if named := _METADATA.fullmatch(path):
                with contextlib.suppress(OSError), tree.reading(self._files.root, path.split("/")) as file:
                    found[named[1]] = _described(file.read(_METADATA_BYTES))
        return found

    async def fetch(self, requirements: Sequence[str], present: dict[str, list[Any]], folder: Path) -> None:
        request = {"requirements": list(requirements), "present": present, "folder": str(folder)}
        request["python"] = vars(self._python)
        command = supplied.server_command("executioner.workspace.fetching")
        with self._starter.helping(command, json.dumps(request).encode() + b"\n", folder / "said") as ended:
            while not ended.done():
                await asyncio.wait([ended], timeout=_LOOK_SECONDS)
                size = await asyncio.to_thread(_size_of, folder)
                self._files.check_size({}, (size - _ROOM_FOR_TOOLS) // _ROOM_FOR_FETCHING)
        if error := _error_in((folder / "said").read_text(errors="replace")):
            raise error

    def add(self, folder: Path) -> list[str]:
        """Copies what has been fetched, and returns each `name==version`. It needs the files' lock."""
        fetched = sorted((folder / "packages").glob("*"))
        replaced = tuple(f"{scratch.PACKAGES}/{each.name}/" for each in fetched)
        listing = self._files.scan(checked=False)
        kept = {path: entry for path, entry in listing.items() if not path.startswith(replaced)}
        self._files.check_size(kept, _size_of(folder / "packages"))
        try:
            for package in fetched:
                self._remove(package.name)
                self._copy(package)
        except OSError:
            for package in fetched:  # Half a package would pass for a whole one.
                self._remove(package.name)
            raise
        return [
            f"{each.name}=={_described(next(each.glob('*.dist-info/METADATA')).read_bytes())[0]}" for each in fetched
        ]

    def _remove(self, name: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            tree.remove(self._files.root, [scratch.PACKAGES, name])

    def _copy(self, package: Path) -> None:
        for file in package.rglob("*"):
            if file.is_file() and not file.is_symlink():
                parts = [scratch.PACKAGES, *file.relative_to(package.parent).parts]
                with file.open("rb") as source, tree.writing(self._files.root, parts) as target:
                    shutil.copyfileobj(source, target)
                    target.flush()
                    facts = file.stat()
                    os.chmod(target.fileno(), facts.st_mode & 0o755)
                    os.utime(target.fileno(), ns=(facts.st_atime_ns, facts.st_mtime_ns))  # Its bytecode names that.


def _described(metadata: bytes) -> list[Any]:
    headers = email.parser.HeaderParser().parsestr(metadata.decode(errors="replace"))
    return [str(headers["Version"]), [*map(str, headers.get_all("Requires-Dist", []))]]


def _size_of(folder: Path) -> int:
    return tree.size_of(tree.scan(str(folder), sys.maxsize)) if folder.exists() else 0


def _error_in(said: str) -> ExecutionerError | None:
    """The last line is the answer, as `launch/serving.py` writes it."""
    last = said.strip().rpartition("\n")[2]
    try:
        answer = json.loads(last)
    except ValueError:
        return UnavailableError(f"the packages could not be fetched: {last[:300]}")
    if "result" in answer:
        return None
    return (InvalidRequestError if answer["kind"] == InvalidRequestError.kind else UnavailableError)(answer["message"])
