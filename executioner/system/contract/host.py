"""The machine, and what a client or a command needs of it."""

from __future__ import annotations

import os
import socket
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NoReturn, Protocol


class MemoryGroup(Protocol):
    """A container's limit on memory."""

    @property
    def limit(self) -> int: ...

    def available(self, enough: int) -> int: ...


class Machine(ABC):
    """What there is of it, and where things are kept."""

    locale = ""  # For workers.
    default_path = ""

    def cores(self) -> int:
        return os.cpu_count() or 1

    @abstractmethod
    def physical_memory(self) -> int: ...

    def memory_group(self) -> MemoryGroup | None:
        return None

    def hide_own_memory(self) -> None:
        """From the other processes of this user."""

    def home(self) -> str:
        """For a worker whose launcher has no HOME, where that variable is the custom."""
        return ""

    @abstractmethod
    def cache_folder(self) -> Path: ...

    @abstractmethod
    def temporary_cache(self) -> Path:
        """One that only this user can have written."""

    @abstractmethod
    def pip_files(self) -> tuple[list[Path], list[Path]]:
        """Those of all users and those of this one, the most binding last."""

    @abstractmethod
    def uv_files(self) -> list[Path]: ...

    def authorities(self) -> list[str] | None:
        """The file of trusted certificates, if there is one. None where the system has a store instead."""
        return None

    @abstractmethod
    def python_in(self, environment: Path) -> Path: ...

    @abstractmethod
    def command_folders(self, environment: str) -> list[str]:
        """What activating it puts on the PATH."""

    def patiently(self, change: Callable[[], object]) -> None:
        """Renames or removes something that has just been written, and that another program may hold for a moment."""
        change()

    def storable(self, name: str) -> str:
        """A name that a file can have. Where it differs, characters are moved up by U+F000."""
        return name

    @abstractmethod
    def lock(self, descriptor: int, *, wait: bool) -> bool:
        """Until the file is closed. Says whether it got the lock."""

    @abstractmethod
    def hold(self, descriptor: int) -> None:
        """Until the file is closed. Many processes can hold it at once."""

    @abstractmethod
    def is_unheld(self, descriptor: int) -> bool:
        """If so, it stays that way until the file is closed."""


class Processes(ABC):
    """For a client or a command, which start a server or an installer."""

    lends_descriptors = False

    @abstractmethod
    def start_apart(
        self, command: list[str], stdin: int, stdout: int, lent: Sequence[int], instead: Callable[[], NoReturn] | None
    ) -> Callable[[], object]:
        """Where Ctrl-C does not reach it. A fork that calls `instead` will do too. Returns what waits for its end."""

    @abstractmethod
    def become(self, command: list[str], environment: Mapping[str, str]) -> NoReturn: ...

    @abstractmethod
    def end_with_stdin(self) -> None:
        """Have this process killed, with all that it starts, when its standard input ends."""

    @abstractmethod
    def stdin_reader(self) -> Callable[[], bytes] | None:
        """For another thread. None for a device such as /dev/null, or the terminal of a job in the background."""

    script_suffix = ""

    @abstractmethod
    def after_scripts(self, scripts: Sequence[str], command: Sequence[str]) -> Sequence[str] | str:
        """Runs a command with the variables that these scripts of the system's shell leave."""


class Sockets(ABC):
    """Listening at a path, for this user alone."""

    # Whether others can connect, so that a secret must keep them out.
    needs_secret = False

    @abstractmethod
    def path_in(self, text: str) -> str:
        """Of what follows `unix://`. Empty if that is no absolute path."""

    @abstractmethod
    def default_path(self) -> str: ...

    @abstractmethod
    def make_runtime_directory(self) -> str:
        """A private folder, with room for a socket in it."""

    @abstractmethod
    def make_private(self, folder: Path) -> None: ...

    @abstractmethod
    def group_id(self, name: str) -> int: ...

    @abstractmethod
    def claimed(
        self, path: str, group: int | None, secret: str, bind_grpc: Callable[[str], int]
    ) -> AbstractContextManager[socket.socket | None]:
        """Listen for gRPC at `path`, and give the segment socket beside it, if there is one."""

    @abstractmethod
    def find(self, path: str) -> tuple[str, str]:
        """For a client: the address as gRPC spells it, and the secret if there is one."""

    def abstract_listener(self, name: str) -> socket.socket | None:
        """All in this network namespace can connect, such as the containers of a pod."""
        return None

    def connect(self, address: str) -> socket.socket:
        """To a segment socket."""
        raise OSError("this system passes no descriptors")
