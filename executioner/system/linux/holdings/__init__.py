"""What user code holds of the kernel's. A bare fork would share all of it with the original.

The original makes the list. The copy then goes through it, so that nothing which one of the two does reaches the other
unless two separate programs would share it too.
"""

import contextlib
import os
import signal
import stat
from collections.abc import Collection, Mapping

from executioner.system import contract
from executioner.system.linux import procfs
from executioner.system.linux.holdings import descriptors
from executioner.system.linux.holdings.channels import Channels
from executioner.system.linux.holdings.files import Files

_TIMERS = (signal.ITIMER_REAL, signal.ITIMER_VIRTUAL, signal.ITIMER_PROF)
_OUTPUT = (1, 2)


class Holdings(contract.Holdings):
    def __init__(
        self, plan: contract.ForkPlan, spared: Collection[int], output: Mapping[str, int], earlier: "Holdings | None"
    ) -> None:
        """`spared` are the worker's own descriptors. `output` has the names of its two pipes, with 1 and 2."""
        self._plan = plan
        self._folder: str = earlier._folder if earlier else _working_folder()
        self._output: dict[int, int] = {}  # The descriptors that lead to one of those pipes.
        files, channels = [], []
        for each in descriptors.listed(spared):
            if each.name in output:
                self._output |= dict.fromkeys(each.numbers, output[each.name])
            elif not (stat.S_ISREG(each.facts.st_mode) or stat.S_ISDIR(each.facts.st_mode)):
                channels.append(each)
            elif not each.name.startswith("/proc/"):
                files.append(each)
        self._files: Files = Files(files, plan, earlier._files if earlier else None)
        self._channels = Channels(channels)
        self.writes_files = self._files.are_written()
        self.connections = self._channels.left_behind()
        self.children = procfs.children(os.getpid())

    def obstacle(self) -> str:
        return self._files.obstacle()

    def left_behind(self) -> list[str]:
        running = [f"the process {pid} ({procfs.name(pid)})" for pid in self.children if procfs.is_running(pid)]
        timer = ["a timer that sends a signal"] if any(signal.getitimer(each)[0] for each in _TIMERS) else []
        is_blind = self._plan.workspace and not _can_read("/proc/self/maps")
        hidden = ["any shared memory and file locks, which this host's sandbox hides"] if is_blind else []
        return [*running, *self.connections, *timer, *hidden]

    def inherited(self) -> set[int]:
        return self._files.inherited()

    def separate(self) -> None:
        """In the copy, while the original waits."""
        with contextlib.suppress(OSError):
            os.chdir(self._plan.moved(self._folder))
        self._files.separate()
        self._channels.separate()

    def set_aside_output(self) -> dict[int, int]:
        """Duplicates of standard output and error, of those that the code has pointed at something of its own."""
        aside = {}
        for number in set(_OUTPUT).difference(self._output):
            with contextlib.suppress(OSError):
                aside[number] = os.dup(number)
        return aside

    def finish(self, pipes: Mapping[int, int], aside: Mapping[int, int]) -> None:
        """Once the copy is a worker. `pipes` has its own descriptors for standard output and error."""
        for number, stream in self._output.items():
            os.dup2(pipes[stream], number, os.get_inheritable(number))
        for number, duplicate in aside.items():
            os.dup2(duplicate, number)
            os.close(duplicate)
        if not self._plan.is_checkpoint:  # Its locks would keep the interpreter out of its own files.
            self._files.take_locks()


def _can_read(path: str) -> bool:
    try:
        os.close(os.open(path, os.O_RDONLY))
    except PermissionError:
        return False
    return True


def _working_folder() -> str:
    try:
        return os.getcwd()
    except FileNotFoundError:
        return ""
