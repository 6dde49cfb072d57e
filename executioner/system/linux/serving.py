"""What the server can learn of a worker from /proc."""

import os
import signal
from collections.abc import Callable, Coroutine
from typing import Any

from executioner.system import contract
from executioner.system.linux import procfs, reaper
from executioner.system.posix import child, serving
from executioner.system.posix.inside import IS_GLIBC, libc

_M_ARENA_MAX = -8


class Child(child.Child):
    _family: list[int]
    _family_at = -1

    def is_alive(self) -> bool:
        """SIGKILL is pending from the moment that it is sent, long before the process has closed its descriptors."""
        return super().is_alive() and not procfs.is_pending(self.pid, signal.SIGKILL)

    def is_interrupt_pending(self) -> bool:
        return procfs.is_pending(self.pid, child.INTERRUPT)

    def kill_offspring(self) -> None:
        reaper.kill_started_since(self.pid, self._began())

    def usage(self) -> contract.Usage:
        if (last_pid := procfs.last_pid()) != self._family_at or not last_pid:
            self._family, self._family_at = procfs.with_descendants([self.pid]), last_pid
        usages = list(map(procfs.status, self._family))
        return contract.Usage(usages[0].is_stopped, sum(each.memory for each in usages))

    def own_memory(self) -> int:
        return sum(map(procfs.own_memory, procfs.with_descendants([self.pid])))


class Serving(serving.Serving):
    _selector = "EpollSelector"
    _child = Child
    _reaper = reaper.Subreaper()

    def run(self, main: Coroutine[Any, Any, None]) -> None:
        """glibc would give each of gRPC's threads a heap of its own, which `trim_heap` can hardly shrink.

        The template has been started by now, so workers keep glibc's default.
        """
        if IS_GLIBC:
            libc.mallopt(_M_ARENA_MAX, 1)
        super().run(main)

    def trim_heap(self) -> None:
        if IS_GLIBC:
            libc.malloc_trim(0)

    def _in_loop(self, first: serving.Started, start: Callable[[], serving.Started]) -> contract.Starter:
        from executioner.system.linux.adoption import Starter

        return Starter(first, start, self._child, self._reaper)

    def lacks(self) -> dict[str, str]:
        if procfs.status(os.getpid()).memory and procfs.own_memory(os.getpid()):
            return {}
        return {"memory limits": "/proc does not tell how much memory a process has"}
