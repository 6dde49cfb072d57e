"""A worker's process on Linux."""

import contextlib
import fcntl
import mmap
import os
import select
import signal
import threading
from typing import Any

from executioner.system import contract
from executioner.system.linux import forking, procfs, reaper
from executioner.system.linux.threads import lasting_threads
from executioner.system.posix import inside
from executioner.system.posix.inside import IS_GLIBC, libc

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


class _Offspring(contract.Offspring):
    def __init__(self, words: memoryview, loadavg: int) -> None:
        """`loadavg` stays open, since opening it takes longer than a quick call."""
        super().__init__(words)
        self._loadavg = loadavg

    def note_end_of_call(self) -> None:
        self._words[0] = procfs.last_pid_in(self._loadavg)

    def is_new(self, thread: threading.Thread) -> bool:
        return procfs.moment_at(contract.Began(*self._words)).precedes(thread.native_id or 0)

    def kill_processes(self) -> None:
        waited_for = procfs.children(os.getpid())  # By a Popen or the like, which must find their status.
        for pid in reaper.kill_started_since(os.getpid(), contract.Began(*self._words)).difference(waited_for):
            with contextlib.suppress(ChildProcessError):
                os.waitpid(pid, os.WNOHANG)


class Inside(inside.Inside):
    _reaper = reaper.Subreaper()
    _forks = True

    def __init__(self) -> None:
        super().__init__()
        self.forking = forking.Forking(self)
        # For standard output and error, 1 and 2: descriptors of their pipes, and the pipes' names in /proc.
        self._output = {1: 1, 2: 2}
        self.output_names: dict[str, int] = {}
        self._poller: select.epoll | None = None

    def watch_output(self, channel: int, output_ends: list[Any]) -> contract.OutputPoll:
        """It opens ends of its own. With the server's, a confined worker could make the server's reads block."""
        with select.epoll() as low:
            self._poller = poller = select.epoll.fromfd(self.moved_up(os.dup(low.fileno())))
        poller.register(channel, select.EPOLLIN)
        self.output_names = {os.readlink(f"/proc/self/fd/{pipe}"): stream for stream, pipe in self._output.items()}
        for pipe in self._output.values():  # Only a pipe's reading end tells whether something is in it.
            reading = self.moved_up(os.open(f"/proc/self/fd/{pipe}", os.O_RDONLY | os.O_NONBLOCK))
            poller.register(reading, select.EPOLLIN)
        return poller.poll

    def keep_output(self) -> dict[int, int]:
        """In a fork, whose code may have pointed 1 and 2 elsewhere before it was made."""
        self._output = {stream: self.moved_up(os.dup(stream)) for stream in self._output}
        return self._output

    def close_own_descriptors(self) -> None:
        """In a fork, where they are the original's."""
        if self._poller:
            self.own_descriptors.remove(self._poller.fileno())
            self._poller.close()
        while self.own_descriptors:
            with contextlib.suppress(OSError):
                os.close(self.own_descriptors.pop())

    def offspring(self, words: memoryview) -> contract.Offspring:
        try:
            return _Offspring(words, self.moved_up(os.open(procfs.LOADAVG, os.O_RDONLY)))
        except OSError:
            return _Offspring(words, -1)

    def private_memory(self) -> int:
        try:
            with open("/proc/self/statm", "rb", buffering=0) as statm:
                _, resident, shared, *_ = statm.read(256).split()
        except OSError:
            return 0
        return (int(resident) - int(shared)) * mmap.PAGESIZE

    def keep_heap(self, threshold: int, kept: int) -> bool:
        if not IS_GLIBC:
            return False
        libc.mallopt(_M_MMAP_THRESHOLD, threshold)
        libc.mallopt(_M_TRIM_THRESHOLD, kept)
        return True

    def trim_heap(self) -> None:
        libc.malloc_trim(0)

    def _be_expendable(self, lifeline: int) -> None:
        # The kernel kills this group when the pipe closes. The template sees to that too, but may have died first.
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpid())
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
        volunteer_for_the_oom_killer()

    def _why_not_fork(self, control: int) -> str:
        """Another thread's lock would stay locked in each worker, and the replies on a connection would cross."""
        if threads := lasting_threads():
            return f"a preloaded module left threads running: {', '.join(sorted(set(threads)))}"
        if connections := self.forking.holdings(contract.ForkPlan(), (1, 2, control), None).connections:
            return f"a preloaded module left open {', '.join(connections)}"
        return ""


def volunteer_for_the_oom_killer() -> None:
    """Where the kernel must choose, a worker is a smaller loss than the JVM or the server."""
    with contextlib.suppress(OSError), open("/proc/self/oom_score_adj", "wb", buffering=0) as score:
        score.write(b"1000")
