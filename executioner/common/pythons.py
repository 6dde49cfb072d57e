"""The description of a Python and its environment, which may be another than the one that runs this."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from executioner import probe, system
from executioner.errors import InvalidRequestError, UnavailableError


@dataclass(frozen=True)
class Python:
    executable: str
    real_executable: str  # On Windows, that of a virtual environment only starts this one.
    prefix: str
    base_prefix: str
    build: str  # Its `sys.version`.
    abi: str  # Pythons that agree in this can load the same compiled modules.
    path: Sequence[str]
    # For workers: the file of each library of ours that this Python lacks.
    borrowed: Mapping[str, str] = field(default_factory=dict)

    @property
    def version(self) -> str:
        return self.build.split()[0].rstrip("+")

    @property
    def minor_version(self) -> str:
        return ".".join(self.version.split(".")[:2])

    @property
    def is_free_threaded(self) -> bool:
        return bool(re.search(r"3\d+t", self.abi))

    @property
    def is_conda(self) -> bool:
        return os.path.isdir(os.path.join(self.prefix, "conda-meta"))

    def markers(self) -> dict[str, str]:
        """Those of a requirement's markers in which it can differ from another Python of this machine."""
        names = ("python_full_version", "implementation_version")
        return dict.fromkeys(names, self.version) | {"python_version": self.minor_version}

    def installed(self) -> dict[str, str]:
        """The version of each package. By the names of their folders, since reading each one's metadata is slow."""
        found: dict[str, str] = {}
        for folder in filter(os.path.isdir, self.path):
            for entry in os.listdir(folder) if os.access(folder, os.R_OK) else ():
                if parts := re.fullmatch(r"([^-]+)-([^-]+)(-.*)?\.(dist|egg)-info", entry):
                    found.setdefault(re.sub(r"[_.]+", "-", parts[1]).lower(), parts[2])
        return found

    def has(self, requirement: str) -> bool:
        """`requirement` is a name, or NAME>=VERSION."""
        name, _, least = requirement.partition(">=")
        version = self.installed().get(name.replace("_", "-"))
        return version is not None and _numbers(version) >= _numbers(least)


def own() -> Python:
    return Python(**probe.facts())  # type: ignore[no-untyped-call]


def named(name: str) -> Python:
    """`name` is a Python, the folder of an environment or of a project with a .venv, or a command on the PATH."""
    import shutil

    folders = (Path(name), Path(name, ".venv"))
    places = [system.machine.python_in(each) for each in folders] if os.path.isdir(name) else [name]
    if not (found := next(filter(None, (shutil.which(str(each)) for each in places)), None)):
        raise InvalidRequestError(
            f"{name} is neither a Python nor the folder of an environment; for conda's, see `conda env list`"
        )
    return at(os.path.abspath(found))


def at(executable: str) -> Python:
    import ast
    import subprocess

    try:
        done = subprocess.run([executable, "-EB", probe.__file__], stdin=subprocess.DEVNULL, capture_output=True)
    except OSError as error:
        raise UnavailableError(f"cannot run {executable}: {error.strerror}") from None
    _, mark, facts = done.stdout.decode(errors="replace").rpartition(probe.MARK)
    if not mark:
        said = done.stderr.decode(errors="replace")[-2000:]
        raise UnavailableError(f"{executable} is not a working Python 3.11 or newer\n{said}".strip())
    python = Python(**ast.literal_eval(facts.splitlines()[0]))
    if _numbers(python.version) < (3, 11):
        raise UnavailableError(f"{executable} is Python {python.version}, and 3.11 or newer is needed")
    return python


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", re.split(r"[^\d.]", version)[0])))
