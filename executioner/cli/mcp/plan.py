"""The workspace that the flags ask for, and how it is described to a model. All of it is known before it opens."""

import argparse
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from executioner.cli.launcher import with_companions
from executioner.cli.parser import parsed, variables
from executioner.common import pythons, settings
from executioner.errors import InvalidRequestError
from executioner.launch import sources

_NEVER = 1e9
_MOST_NAMED = 40
# Named first, where an environment has too many packages to name all.
_WELL_KNOWN = (
    "numpy", "pandas", "polars", "duckdb", "pyarrow", "scipy", "scikit-learn", "statsmodels", "sympy", "matplotlib",
    "seaborn", "plotly", "altair", "pillow", "openpyxl", "torch", "onnxruntime", "requests",
)  # fmt: skip


@dataclass(frozen=True)
class Plan:
    spec: dict[str, Any]  # The fields of a `WorkspaceSpec`.
    files: dict[str, bytes]
    state: Path | None
    packages: str  # In words.

    @classmethod
    def of(cls, options: argparse.Namespace) -> Self:
        spec = {
            "atomic": not options.no_undo,
            "network": options.network,
            "installs": options.allow_installs,
            "environment": variables(options.environment or []),
            "timeout": parsed("--timeout", options.timeout, settings.seconds) or 300,
            "cpu_limit": parsed("--cpu-limit", options.cpu_limit, settings.seconds) or 120,
            "memory_limit": parsed("--memory-limit", options.memory_limit, settings.size),
            "disk_limit": parsed("--disk-limit", options.disk_limit, settings.size) or 1 << 30,
            "process_limit": parsed("--process-limit", options.process_limit, settings.count) or 128,
            "idle_timeout": parsed("--idle-timeout", options.idle_timeout, settings.seconds) or _NEVER,
        }
        state = Path(options.state).absolute() if options.state is not None else None
        if state and (state.is_dir() or not state.parent.is_dir()):
            raise InvalidRequestError(f"--state needs the name of a file in a folder that exists, not {state}")
        return cls(spec, _contents(options.files), state, _packages(options))

    def description(self) -> str:
        """What a model must know before it writes code."""
        spec = self.spec
        memory = _size(spec["memory_limit"]) if spec["memory_limit"] else "at most 2 GiB"
        lines = [
            f"Packages: the standard library, {self.packages}.",
            "Add others with the install tool." if spec["installs"] else "No others can be installed.",
            "The code can use the network." if spec["network"] else "The code has no network.",
            f"Limits: {spec['timeout']:g} s and {spec['cpu_limit']:g} s of CPU time for each cell, {memory} of memory, "
            f"{_size(spec['disk_limit'])} of files, {spec['process_limit']} processes and threads.",
            "A cell that fails is undone." if spec["atomic"] else "What a cell has done before it fails stays.",
            f"Files that the user has given: {_some(list(self.files))}." if self.files else "",
            "The workspace is kept from one conversation to the next." if self.state else "",
        ]
        return "\n".join(filter(None, lines))


def _contents(paths: list[str]) -> dict[str, bytes]:
    contents: dict[str, bytes] = {}
    for file in map(Path, paths):
        if file.name in contents:
            raise InvalidRequestError(f"two of the files are named {file.name}")
        try:
            contents[file.name] = file.read_bytes()
        except OSError as error:
            raise InvalidRequestError(f"cannot read {file}: {error.strerror}") from None
    return contents


def _packages(options: argparse.Namespace) -> str:
    asked = [sources.without_secrets(each) for each in options.requirements]
    if options.connect is not None:
        return f"{', '.join([*asked, 'numpy'])}, and whatever else the server has"
    if asked and not options.python:
        return ", ".join(dict.fromkeys([*with_companions(asked), "numpy", "pillow"]))
    installed = sorted((pythons.named(options.python) if options.python else pythons.own()).installed())
    return _some(list(dict.fromkeys([*asked, *(each for each in _WELL_KNOWN if each in installed), *installed])))


def _some(names: list[str]) -> str:
    return ", ".join(names[:_MOST_NAMED]) + f" and {len(names) - _MOST_NAMED} more" * (len(names) > _MOST_NAMED)


def _size(count: int) -> str:
    return f"{count / (1 << 30):.4g} GiB" if count >= 1 << 30 else f"{count / (1 << 20):.4g} MiB"
