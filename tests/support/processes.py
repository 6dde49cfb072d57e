"""Finds processes, and waits for what has no event to wait on."""

import contextlib
import os
import select
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

IS_WINDOWS = sys.platform == "win32"
# With that variable the tests run as on macOS.
IS_LINUX = sys.platform == "linux" and not os.environ.get("EXECUTIONER_PORTABLE")
PATIENCE = 30
KILL = 9  # SIGKILL. On Windows, `os.kill` ends the process with this code.
# For snippets: the words of a command that takes long, and a wait that holds the GIL.
SLEEPER = repr([sys.executable, "-Sc", "import time; time.sleep(600)"] if IS_WINDOWS else ["sleep", "600"])
NATIVE_SLEEP = "import ctypes; ctypes.PyDLL" + ("('kernel32').Sleep(600_000)" if IS_WINDOWS else "(None).sleep(600)")


def descendants(pid: int) -> set[int]:
    if sys.platform != "linux":
        import psutil

        return {each.pid for each in psutil.Process(pid).children(recursive=True)}
    parents = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError, IndexError):
            parents[int(stat.parent.name)] = int(stat.read_bytes().rpartition(b")")[2].split()[1])
    found = {pid}
    while more := {child for child, parent in parents.items() if parent in found} - found:
        found |= more
    return found - {pid}


def is_running(pid: int) -> bool:
    if sys.platform != "linux":
        import psutil

        return psutil.pid_exists(pid)
    try:
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[0] not in (b"Z", b"X")
    except (OSError, IndexError):
        return False


def wait_until(condition: Callable[[], object], what: str) -> None:
    give_up = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < give_up, f"waited in vain until {what}"
        time.sleep(0.01)


def wait_until_gone(pids: Iterable[int]) -> None:
    for pid in pids:
        wait_until(lambda pid=pid: not is_running(pid), f"process {pid} is gone")


def lines_of(descriptor: int) -> Iterator[bytes]:
    """The lines that come through a pipe. Reads no further than the line that it gives."""
    line = b""
    while True:
        assert IS_WINDOWS or select.select([descriptor], [], [], PATIENCE)[0], f"no whole line came, only {line!r}"
        if not (byte := os.read(descriptor, 1)):
            return
        line += byte
        if byte == b"\n":
            yield line
            line = b""
