"""The process that workers are forked from. It has imported numpy and the preloads, and never computes.

It reads requests for workers from the server, and reports each worker's process id and, later, its exit. When the
server is gone, however that came about, it kills what is left and removes the server's temporary files.
"""

import contextlib
import dataclasses
import gc
import json
import os
import select
import signal
import socket
import sys
from pathlib import Path
from typing import Any

from executioner import reaper
from executioner.data import framing, scratch
from executioner.data.launch import Descriptors, Launch
from executioner.system import USES_LINUX, importing

with importing():
    from executioner.worker import preloads, process

# Arrow's allocator starts this one at `import pandas`, and handles forks itself.
_FORK_SAFE_THREADS = {"jemalloc_bg_thd"}
_EXIT_SECONDS = 2


class Template:
    def __init__(self, control: socket.socket, launch: Launch) -> None:
        self._control = control
        self._launch = launch
        self._workers: set[int] = set()
        self._helpers = set(reaper.children())  # Started by a preload; not strays.
        self._why_spawn = _why_not_fork()
        self._wakeup = os.pipe()

    def serve(self) -> None:
        os.set_blocking(self._wakeup[1], False)
        signal.set_wakeup_fd(self._wakeup[1], warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        poller = select.poll()
        poller.register(self._control, select.POLLIN)
        poller.register(self._wakeup[0], select.POLLIN)
        gc.collect()
        gc.freeze()  # A collection in a worker would otherwise write to, and so copy, every page of objects.
        self._report(ready=True, why_spawn=self._why_spawn)
        while True:
            for descriptor, _ in poller.poll():
                if descriptor == self._wakeup[0]:
                    os.read(descriptor, 4096)
                    self._reap()
                elif not self._answer():
                    return

    def _reap(self) -> None:
        for pid, code in reaper.reap(self._workers | self._helpers).items():
            self._helpers.discard(pid)
            if pid in self._workers:
                self._workers.remove(pid)
                self._report(exited=pid, code=code)

    def _answer(self) -> bool:
        header, received, _, _ = socket.recv_fds(self._control, framing.HEADER.size, len(Descriptors._fields))
        if not header:
            return False
        request = json.loads(self._control.recv(framing.HEADER.unpack(header)[0], socket.MSG_WAITALL))
        launch = dataclasses.replace(self._launch, directory=request["directory"])
        try:
            if len(received) < len(Descriptors._fields):
                raise OSError("the template has run out of file descriptors")
            for descriptor in received:
                os.set_inheritable(descriptor, False)
            if request["environment"] is None and not self._why_spawn:
                pid = self._fork(Descriptors(*received), launch)
            else:
                pid = process.spawn(Descriptors(*received), launch, request["environment"] or os.environ)
        except OSError as error:
            self._report(refused=str(error))
        else:
            self._workers.add(pid)
            self._report(started=pid)
        finally:
            for descriptor in received:
                os.close(descriptor)
        return True

    def _fork(self, descriptors: Descriptors, launch: Launch) -> int:
        if pid := os.fork():
            return pid
        try:
            os.setsid()
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            self._control.close()
            for descriptor in self._wakeup:
                os.close(descriptor)
            process.live(descriptors, launch, launch.sandbox)
        finally:
            os._exit(process.INTERNAL_ERROR)

    def _report(self, **fields: Any) -> None:
        self._control.sendall(framing.frame(json.dumps(fields).encode()))


def _why_not_fork() -> str:
    """Empty if forking is safe. A lock that another thread holds at a fork stays locked in the child for ever."""
    if not USES_LINUX:
        return "only on Linux do system libraries survive a fork"
    if not _other_threads():
        return ""
    # OpenBLAS and its like stop their threads for a fork, so only those that outlast one count.
    if not (pid := os.fork()):
        os._exit(0)
    os.waitpid(pid, 0)
    threads = _other_threads()
    return f"a preloaded module left threads running: {', '.join(sorted(threads))}" if threads else ""


def _other_threads() -> set[str]:
    names = set()
    for task in Path("/proc/self/task").iterdir():
        with contextlib.suppress(OSError):
            if int(task.name) != os.getpid():
                names.add((task / "comm").read_text().strip())
    return names - _FORK_SAFE_THREADS


def main() -> None:
    control, launch = socket.socket(fileno=int(sys.argv[1])), Launch.loads(sys.argv[2])
    control.set_inheritable(False)
    reaper.adopt_orphans()
    process.prepare(launch)
    control.settimeout(None)
    try:
        with contextlib.suppress(ConnectionError):
            Template(control, launch).serve()
    finally:
        reaper.sweep()
    scratch.remove(launch.directory)
    if launch.preload:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(_EXIT_SECONDS)  # There may be no server left to end a handler that hangs.
        preloads.end()
        reaper.sweep()
    os._exit(0)  # A preload's threads must not keep this process alive.


if __name__ == "__main__":
    main()
