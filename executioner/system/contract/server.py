"""The server's process, and its hold on workers."""

from __future__ import annotations

import socket
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from executioner.errors import InvalidRequestError
from executioner.system.contract.sharing import Block, Page

if TYPE_CHECKING:  # Importing it takes longer than a whole run.
    import asyncio


class Began(NamedTuple):
    """When a call began."""

    mark: int  # What `Offspring` had noted before it.
    nanos: int  # By `time.perf_counter_ns`, which all processes share.


class Usage(NamedTuple):
    is_stopped: bool
    memory: int


class Death(NamedTuple):
    signal: str = ""
    exit_code: int = 0
    exception_code: int = 0
    dump: str = ""  # What faulthandler wrote of it.


class Pipe(ABC):
    """The server's end of a worker's output. The event loop can watch it."""

    @abstractmethod
    def fileno(self) -> int: ...

    @abstractmethod
    def waiting_bytes(self) -> int: ...

    @abstractmethod
    def read(self, size: int) -> bytes:
        """No more than is waiting."""

    @abstractmethod
    def has_ended(self) -> bool: ...


class Child(ABC):
    """A worker as the server has it. Its sockets do not block."""

    pid: int
    exit_code: asyncio.Future[int]  # Set once its descendants are gone too.
    channel: socket.socket
    segment_socket: socket.socket
    stdout: Pipe
    stderr: Pipe
    left_behind: Sequence[str] = ()  # For a fork: what its original has and it could not get, in that one's words.

    @abstractmethod
    async def send_all(self, data: memoryview) -> None:
        """On the channel, which may be closed meanwhile."""

    @abstractmethod
    def is_alive(self) -> bool:
        """Its exit may not have been reported yet."""

    @abstractmethod
    def interrupt(self) -> None: ...

    def output_ends(self) -> list[Block]:
        """The reading ends of its output, if it has no other way to see whether that has been read."""
        return []

    def is_interrupt_pending(self) -> bool:
        return False

    @abstractmethod
    def dump_stack(self) -> None:
        """Have it write its stack to the status page, although it is in native code."""

    @abstractmethod
    def kill(self) -> None:
        """With all that it has started."""

    @abstractmethod
    def kill_offspring(self) -> None:
        """What it has started in its latest call."""

    def hold(self, is_held: bool) -> None:
        """Keep it and its children from running."""

    @abstractmethod
    def usage(self) -> Usage:
        """With its children. Quick, and never too low."""

    def own_memory(self) -> int:
        """The same without what it shares, which may take a while. For any thread."""
        return self.usage().memory

    @abstractmethod
    def death(self, dump: str) -> Death:
        """`dump` is the latest that faulthandler wrote of a fault."""

    @abstractmethod
    def close(self) -> None: ...


class Starter(ABC):
    """Starts workers. None outlives the server, however that ends."""

    why_spawned = ""  # Empty if they are forked.
    restarts = 0  # Of a helping process.

    @abstractmethod
    async def start(
        self, directory: str, page: Page, began: Callable[[], Began], environment: Mapping[str, str] | None, launch: str
    ) -> Child:
        """Must not be cancelled. `environment` is the whole of it, or None for the usual one.

        With an environment, a `launch` that is not empty goes to `Program.command`.
        """

    async def fork(
        self,
        parent: Child,
        page: Page,
        began: Callable[[], Began],
        ask: Callable[[list[Block]], Awaitable[None]],
        on_born: Callable[[Child], None],
    ) -> Child:
        """`ask` has the parent call `Forking.fork` with these. `on_born` comes as soon as the copy has an id."""
        raise InvalidRequestError("the session cannot be forked: that needs Linux")

    def helping(self, command: list[str], request: bytes, output: Path) -> AbstractContextManager[asyncio.Future[int]]:
        """Runs a program of our own, and gives its exit code. Leaving the block kills it and what it has started.

        Its standard input has `request`, and then stays open.
        """
        raise InvalidRequestError("only a server on Linux runs helping programs")

    @abstractmethod
    async def close(self) -> None: ...


class WorkerCommand(NamedTuple):
    python: str
    real_python: str  # On Windows, that of a virtual environment only starts this one.
    arguments: Callable[[str], list[str]]  # They have Python call `Inside.main` for a folder.


class Serving(ABC):
    """For the server's process."""

    @abstractmethod
    def begin(self, *, embedded: bool) -> None:
        """Before it makes or starts anything."""

    @abstractmethod
    def starter(
        self, command: WorkerCommand, directory: str, environment: Mapping[str, str], stdin: int | None
    ) -> Callable[[], Starter]:
        """Does at once what can go on while gRPC loads. Call the result in the event loop.

        `stdin` is a lent descriptor for workers to read.
        """

    @abstractmethod
    def run(self, main: Coroutine[Any, Any, None]) -> None:
        """On an event loop with `add_reader`."""

    def trim_heap(self) -> None:
        """Give the system the memory that malloc holds free, where malloc does not do so by itself."""

    @abstractmethod
    def on_stop(self, stop: Callable[[bool], None], *, embedded: bool) -> None:
        """`stop` is told whether running calls may end first. An embedded server also stops when its stdin ends."""

    @abstractmethod
    def descriptor_limit(self) -> int: ...

    @abstractmethod
    def lacks(self) -> dict[str, str]:
        """What cannot be had here, each with its reason."""
