"""The server's side of the template process, through which workers start and their exits are heard."""

import asyncio
import contextlib
import json
import os
import signal
import socket
import sys
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from executioner import procfs, reaper
from executioner.data import framing
from executioner.data.capture import Capture
from executioner.data.launch import Descriptors
from executioner.errors import UnavailableError
from executioner.supervisor.ledger import log
from executioner.supervisor.origin import Started


@dataclass(frozen=True)
class Process:
    pid: int
    exit_code: asyncio.Future[int]  # Minus the signal, if it was killed. Set once its descendants are gone too.
    # Whether it may have children that have left its group, and that no subreaper will find once it is dead.
    may_leave_strays: Callable[[], bool] = lambda: False

    def kill(self) -> None:
        if not self.exit_code.done():
            if self.may_leave_strays():
                self.signal(signal.SIGSTOP)  # Or it would go on to report their deaths.
                reaper.kill_started_since(self.pid, procfs.Moment(0, 0))
            reaper.kill_group(self.pid)

    def signal(self, number: int) -> None:
        if not self.exit_code.done():
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, number)


class Children:
    """The processes whose exit someone waits for. A worker becomes our own child if its template dies."""

    def __init__(self) -> None:
        self._processes: dict[int, Process] = {}

    def add(self, pid: int) -> Process:
        self._processes[pid] = Process(pid, asyncio.get_running_loop().create_future())
        return self._processes[pid]

    def exited(self, pid: int, code: int) -> None:
        if (process := self._processes.pop(pid, None)) and not process.exit_code.done():
            process.exit_code.set_result(code)

    def reap(self) -> None:
        for pid, code in reaper.reap(self._processes).items():
            self.exited(pid, code)

    def after_template_died(self) -> None:
        """A worker that the template reaped but did not live to report would be waited for in vain."""
        self.reap()
        for pid in list(self._processes):
            try:
                os.kill(pid, 0)
            except ProcessLookupError:
                self.exited(pid, -signal.SIGKILL)


class Template:
    def __init__(self, started: Started, children: Children) -> None:
        self._loop = asyncio.get_running_loop()
        self._children = children
        self._splitter = framing.Splitter(1 << 20)
        self._requests: deque[asyncio.Future[Process | str]] = deque()
        self._sending = asyncio.Lock()
        self._output = Capture(8 << 10)
        self._settled = asyncio.Event()
        self.was_ready = False
        self.why_spawned = ""
        pid, self._control, self._printed = started
        self.process = children.add(pid)
        self.process.exit_code.add_done_callback(self._on_exit)
        self._control.setblocking(False)
        os.set_blocking(self._printed, False)
        self._loop.add_reader(self._control, self._read_reports)
        self._loop.add_reader(self._printed, self._read_output)

    @property
    def is_alive(self) -> bool:
        return not self.process.exit_code.done()

    async def wait_until_ready(self) -> None:
        await self._settled.wait()
        if not self.is_alive:
            raise UnavailableError(self._why_dead())

    async def start_worker(self, ends: Descriptors, directory: str, environment: Mapping[str, str] | None) -> Process:
        """Must not be cancelled: the template answers requests in order."""
        body = json.dumps({"directory": directory, "environment": environment}).encode()
        answer: asyncio.Future[Process | str] = self._loop.create_future()
        async with self._sending:  # Until the answer, so the socket is empty and the header cannot block.
            await self.wait_until_ready()
            self._requests.append(answer)
            try:
                socket.send_fds(self._control, [framing.header(len(body))], ends)
                await self._loop.sock_sendall(self._control, body)
            except OSError:
                self.process.kill()
            started = await answer
        if isinstance(started, str):
            raise UnavailableError(f"no worker could be started: {started}")
        return started

    async def stop(self) -> None:
        """The template kills its workers when its socket closes."""
        if self.is_alive and self._settled.is_set():
            self._control.shutdown(socket.SHUT_WR)
            await asyncio.wait([self.process.exit_code], timeout=2)
        self.process.kill()
        await asyncio.wait([self.process.exit_code], timeout=2)

    def _read_reports(self) -> None:
        with contextlib.suppress(BlockingIOError):
            with contextlib.suppress(ConnectionError):
                while data := self._control.recv(1 << 16):
                    for body in self._splitter.feed(data):
                        self._on_report(json.loads(body))
            self._loop.remove_reader(self._control)

    def _on_report(self, report: dict[str, int | str]) -> None:
        match report:
            case {"started": int(pid)}:
                self._requests.popleft().set_result(self._children.add(pid))
            case {"refused": str(reason)}:
                self._requests.popleft().set_result(reason)
            case {"exited": int(pid), "code": int(code)}:
                self._children.exited(pid, code)
            case {"why_spawn": str(reason)}:
                if reason:
                    log.warning(
                        "workers are spawned, which is slower than forking them", extra={"fields": {"reason": reason}}
                    )
                self.was_ready, self.why_spawned = True, reason
                self._settled.set()

    def _read_output(self) -> None:
        with contextlib.suppress(BlockingIOError):
            if not (data := os.read(self._printed, 1 << 16)):
                self._loop.remove_reader(self._printed)
            elif self._settled.is_set():
                log.info("the template printed", extra={"fields": {"text": data.decode("utf-8", "replace")}})
            else:
                self._output.add(data)

    def _on_exit(self, _: object) -> None:
        self._read_reports()
        self._read_output()
        self._loop.remove_reader(self._control)
        self._loop.remove_reader(self._printed)
        self._control.close()
        os.close(self._printed)
        self._settled.set()
        while self._requests:
            self._requests.popleft().set_result(self._why_dead())
        self._children.after_template_died()

    def _why_dead(self) -> str:
        printed = self._output.text().strip()
        ended = f"the template process ({sys.executable}) ended with status {self.process.exit_code.result()}"
        if "ModuleNotFoundError" in printed:
            printed += (
                "\nWorkers do not inherit PYTHONPATH; name folders with --import-path or --environment PYTHONPATH."
            )
        return f"{ended}:\n{printed}" if printed else ended
