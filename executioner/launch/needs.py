"""What is to be installed, from where, and the ways in which a launch can ask its caller for more."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from executioner.errors import UnavailableError

# Together, these are the dependencies in pyproject.toml.
NUMPY = "numpy>=1.23.2"
OF_WORKERS = ("msgpack>=1.0.5", "threadpoolctl>=3.1")
OF_THE_SERVER = ("grpcio>=1.60", "packaging>=22", "prometheus_client>=0.17", "protobuf>=4.25", *OF_WORKERS)


@dataclass(frozen=True)
class Needs:
    requirements: Sequence[str] = ()
    files: Sequence[str] = ()
    files_text: str = ""  # With the files that they include.
    wheels: str | None = field(default_factory=lambda: os.environ.get("EXECUTIONER_WHEELS") or None)
    offline: bool = field(
        default_factory=lambda: os.environ.get("EXECUTIONER_OFFLINE", "").lower() in ("1", "true", "yes")
    )
    lock: str = ""  # A project's, in place of the requirements.
    is_for_workers: bool = True  # Else for tools, which need no numpy.
    # For a conda environment: what it is to have, and the command and the variables that make it.
    conda_packages: Sequence[str] = ()
    conda: dict[str, Any] | None = None
    may_install: bool = True


class NotInstalledError(UnavailableError):
    """The Java client is to ask again with `may_install`, and with the wheels and the installer from its jar."""


class UnfitPythonError(UnavailableError):
    """The Java client is to ask another Python. If it finds none, it fetches `version`, or its usual one."""

    def __init__(self, message: str, version: str = "") -> None:
        super().__init__(message)
        self.version = version
