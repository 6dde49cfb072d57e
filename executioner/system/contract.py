"""What the product needs of an operating system. A method that is not abstract says what holds without the facility."""

from __future__ import annotations

import mmap
import os
import socket
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Coroutine, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from types import FrameType
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, Protocol

from executioner.errors import UnavailableError

if TYPE_CHECKING:  # Importing it takes longer than a whole run.
    import asyncio

# Has Linux do as macOS must.
PORTABLE_VARIABLE = "EXECUTIONER_PORTABLE"
INTERNAL_ERROR = 70
SEGMENT_SUFFIX = ".shm"
LINUX_ONLY = {
    "lanes": "they need Linux, so a session's calls go through the server",
    "sandbox": "--sandbox needs Linux on x86-64 or ARM64",
}
Mapped = mmap.mmap
# Waits for so many milliseconds, or with None for ever. Each pair begins with a descriptor that can be read.
Poll = Callable[[int | None], list[tuple[int, int]]]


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

    @abstractmethod
    def quote(self, command: Sequence[str]) -> str:
        """For a person to type."""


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


class Block(ABC):
    """The server's hold on a segment, or on an end of a lane."""

    @abstractmethod
    def send(self, connection: socket.socket, answer: bytes) -> None:
        """With what `Memory.receive` makes a key of."""

    @abstractmethod
    def close(self) -> None:
        """Whoever has it mapped keeps its content."""

    def discard(self) -> None:
        """Close it, and free its pages now if that can be. A JVM unmaps only at some later collection."""
        self.close()


class Page(ABC):
    """The server's view of memory that it shares with one worker. Nothing that the worker does can fault the server."""

    descriptor: int  # The worker's copy shares its position.

    @abstractmethod
    def read(self, size: int, offset: int) -> bytes: ...

    @abstractmethod
    def write(self, data: bytes, offset: int) -> None: ...

    @abstractmethod
    def close(self) -> None: ...


class Memory(ABC):
    """Shared memory. No worker may be able to shrink it, which is a crash for every process that has it mapped."""

    @abstractmethod
    def folder(self, runtime_directory: str) -> str:
        """Where clients find segments as files. Empty if they get descriptors."""

    @abstractmethod
    def create(self, size: int, path: str) -> Block:
        """Zeroed, and reserved now, so that running out of room is an error here and not a fault later."""

    @abstractmethod
    def create_page(self, size: int, runtime_directory: str) -> Page: ...

    def create_lane(self, size: int) -> tuple[list[Block], list[Block]] | None:
        """The client's ends and the worker's: a socket, and then the memory unless its size is 0."""
        return None

    @abstractmethod
    def receive(self, connection: socket.socket, size: int) -> tuple[bytes, Any]:
        """An answer that begins with 1 if it grants something, and the key to that. For a lane, a descriptor."""

    @abstractmethod
    def map(self, key: Any, *, writable: bool = True, populate: bool = False) -> Mapped:
        """Uses up the key."""

    @abstractmethod
    def map_file(self, path: str, size: int) -> Mapped:
        """For a client."""

    def map_page(self, descriptor: int, size: int) -> Mapped:
        return mmap.mmap(descriptor, size)

    @abstractmethod
    def scratch(self, size: int) -> Mapped:
        """Private, and at no cost until it is used."""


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

    @abstractmethod
    async def send_all(self, data: memoryview) -> None:
        """On the channel, which may be closed meanwhile."""

    @abstractmethod
    def is_alive(self) -> bool:
        """Its exit may not have been reported yet."""

    @abstractmethod
    def interrupt(self) -> None: ...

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
        self, directory: str, page: Page, began: Callable[[], Began], environment: Mapping[str, str] | None
    ) -> Child:
        """Must not be cancelled. `environment` is the whole of it, or None for the usual one."""

    @abstractmethod
    async def close(self) -> None: ...


class Serving(ABC):
    """For the server's process."""

    # How many calls a session may have in flight. More than one takes `Inside.watch_output`.
    window = 1

    @abstractmethod
    def begin(self, *, embedded: bool) -> None:
        """Before it makes or starts anything."""

    @abstractmethod
    def starter(
        self, arguments: Callable[[str], list[str]], directory: str, environment: Mapping[str, str], stdin: int | None
    ) -> Callable[[], Starter]:
        """Does at once what can go on while gRPC loads. Call the result in the event loop.

        `arguments` has Python call `Inside.main` for a folder. `stdin` is a lent descriptor for workers to read.
        """

    @abstractmethod
    def run(self, main: Coroutine[Any, Any, None]) -> None:
        """On an event loop with `add_reader`."""

    @abstractmethod
    def on_stop(self, stop: Callable[[bool], None], *, embedded: bool) -> None:
        """`stop` is told whether running calls may end first. An embedded server also stops when its stdin ends."""

    @abstractmethod
    def descriptor_limit(self) -> int: ...

    @abstractmethod
    def lacks(self) -> dict[str, str]:
        """What cannot be had here, each with its reason."""


class Ends(NamedTuple):
    """A worker's descriptors."""

    channel: int
    segments: int
    page: int


class Program(Protocol):
    """What a worker does, as `Inside.main` needs it."""

    directory: str

    def prepare(self) -> None:
        """All that can be done once for many forks."""

    def live(self, ends: Ends, directory: str, *, is_fork: bool) -> None: ...

    def command(
        self, directory: str, arguments: list[str], environment: Mapping[str, str]
    ) -> tuple[list[str], Mapping[str, str]]:
        """For a new process in which `Inside.main` gets these arguments."""

    def remove_files(self) -> None:
        """In a template whose server has gone."""

    def end(self) -> None:
        """After that. It may hang."""


class Offspring(ABC):
    """The processes and threads that a worker's running call has started."""

    def __init__(self, words: memoryview) -> None:
        """`words` has a `Began`, in the status page. The server does the killing if the call does not end."""
        self._words = words
        self._older: Collection[threading.Thread] = ()

    def note_end_of_call(self) -> None:
        self._older = threading.enumerate()

    def is_new(self, thread: threading.Thread) -> bool:
        return thread not in self._older

    @abstractmethod
    def kill_processes(self) -> None: ...


class Inside(ABC):
    """For a worker's process."""

    interrupt_signal: int
    # On its sockets. `read` fills the first buffer.
    write: Callable[[int, bytes | memoryview], int]
    read: Callable[[int, list[memoryview]], int]
    flush_c_output: Callable[[None], object]

    @abstractmethod
    def main(self, program: Program, arguments: list[str]) -> NoReturn:
        """`arguments` are those that the `Starter` added."""

    @abstractmethod
    def poll(self, descriptors: Collection[int]) -> Poll: ...

    @abstractmethod
    def watching(self, loop: asyncio.AbstractEventLoop, descriptors: list[int]) -> AbstractContextManager[None]:
        """Stops the loop when one of these can be read."""

    def watch_output(self, channel: int) -> Callable[[int, int], list[tuple[int, int]]]:
        """As `epoll.poll`, over the channel and our output. The lowest bit of the events says that something waits."""
        return lambda *_: []

    def moved_up(self, descriptor: int) -> int:
        """Out of the way of snippets, which take low numbers for theirs to use, as in `os.dup2(log, 3)`."""
        return descriptor

    def on_fork(self, **hooks: Callable[[], object]) -> None:
        """As `os.register_at_fork`."""

    def ended(self, pipes: Collection[int]) -> list[int]:
        """Those whose writing end every fork has closed."""
        return []

    def give_way(self) -> None:
        """To another process that needs this core."""
        raise UnavailableError("this system has no rings")

    @abstractmethod
    def on_interrupt(self, handler: Callable[[int, FrameType | None], None], dump_descriptor: int) -> None:
        """For `Child.interrupt` and `Child.dump_stack`."""

    @abstractmethod
    def host_jvm(self) -> Callable[[], object]:
        """Before a JVM starts here. Returns what waits, on another thread, until an interrupt may have come."""

    def end_if_crash(self, error: BaseException) -> None:
        """Where a native crash can come as an exception."""

    @abstractmethod
    def offspring(self, words: memoryview) -> Offspring: ...

    @abstractmethod
    def unbuffer_c_output(self) -> None:
        """As `python -u` does, so that a listener sees what native code prints, and a crash loses none of it."""

    def ignore_sigterm(self, *, in_forks: bool) -> None:
        """Other programs that this process starts still heed it."""

    def stop_timers(self) -> None:
        """Those that send signals."""

    @abstractmethod
    def private_memory(self) -> int: ...

    def keep_heap(self, threshold: int, kept: int) -> bool:
        """Have malloc reuse blocks up to the threshold, and keep so many free bytes. Says whether it can."""
        return False

    def trim_heap(self) -> None:
        """Give back what `keep_heap` has kept."""


class System(NamedTuple):
    machine: Machine
    processes: Processes
    sockets: Sockets
    memory: Memory
    serving: Serving
    inside: Inside
