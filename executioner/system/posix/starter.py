"""The server's side of the template process, through which workers start and their exits are heard."""

import asyncio
import codecs
import contextlib
import json
import logging
import os
import signal
import socket
from collections import deque
from collections.abc import Callable, Mapping, Sequence

from executioner.errors import UnavailableError
from executioner.system import contract
from executioner.system.posix import template
from executioner.system.posix.child import Child, send_signal
from executioner.system.posix.reaper import Reaper, kill_group
from executioner.system.posix.serving import Started

_KEPT_OUTPUT = 8 << 10
_log = logging.getLogger("executioner")
_Process = tuple[int, asyncio.Future[int]]  # With its exit code, which is minus the signal if it was killed.


class Starter(contract.Starter):
    """Replaces a template that has died."""

    def __init__(self, first: Started, start: Callable[[], Started], child: type[Child], reaper: Reaper) -> None:
        self._start_template = start
        self._child = child
        self._reaper = reaper
        self._exits = _Exits(reaper)
        self._is_closing = False
        self._adopt(first)
        asyncio.get_running_loop().add_signal_handler(signal.SIGCHLD, self._on_child)
        self._on_child()  # The first template may have died already.

    async def start(
        self,
        directory: str,
        page: contract.Page,
        began: Callable[[], contract.Began],
        environment: Mapping[str, str] | None,
        launch: str,
    ) -> Child:
        if self._template.exit_code.done():
            self._replace()
        with contextlib.ExitStack() as theirs:
            child, used = self._child(page, began, theirs), self._template
            try:
                child.pid, child.exit_code = await used.ask(
                    child.ends, directory=directory, environment=environment, launch=launch
                )
            except UnavailableError:
                child.close()
                raise
        self.why_spawned = used.why_spawned
        return child

    async def close(self) -> None:
        self._is_closing = True
        await self._template.stop()
        self._reaper.sweep()

    def _on_child(self) -> None:
        self._exits.reap()
        # If it has been stopped, no worker's exit is reported.
        send_signal(self._template.pid, self._template.exit_code, signal.SIGCONT)

    def _adopt(self, started: Started) -> None:
        self._template = adopted = _Template(started, self._exits)
        adopted.exit_code.add_done_callback(lambda _: self._after(adopted))

    def _replace(self) -> None:
        self._adopt(self._start_template())
        self.restarts += 1

    def _after(self, dead: "_Template") -> None:
        """Without delay, since a template is what clears up if the server is killed."""
        if dead is self._template and dead.was_ready and not self._is_closing:
            with contextlib.suppress(OSError):
                self._replace()


class _Exits:
    """Of the processes that someone waits for. A worker becomes our own child if its template dies."""

    def __init__(self, reaper: Reaper) -> None:
        self._reaper = reaper
        self._codes: dict[int, asyncio.Future[int]] = {}

    def __contains__(self, pid: int) -> bool:
        return pid in self._codes

    def add(self, pid: int) -> _Process:
        self._codes[pid] = asyncio.get_running_loop().create_future()
        return pid, self._codes[pid]

    def exited(self, pid: int, code: int) -> None:
        if (waited := self._codes.pop(pid, None)) and not waited.done():
            waited.set_result(code)

    def reap(self) -> None:
        for pid, code in self._reaper.reap(self._codes).items():
            self.exited(pid, code)

    def after_template_died(self) -> None:
        """A worker that the template reaped but did not live to report would be waited for in vain."""
        self.reap()
        for pid in list(self._codes):
            try:
                os.kill(pid, 0)
            except ProcessLookupError:
                self.exited(pid, -signal.SIGKILL)


class _Template:
    def __init__(self, started: Started, exits: _Exits) -> None:
        self._loop = asyncio.get_running_loop()
        self._exits = exits
        self._unfinished_line, self._output = b"", ""
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")  # A read may end within a character.
        self._requests: deque[asyncio.Future[_Process | str]] = deque()
        self._sending = asyncio.Lock()
        self._settled = asyncio.Event()
        self.was_ready = False
        self.why_spawned = ""
        self._python, pid, self._control, self._printed = started
        self.pid, self.exit_code = exits.add(pid)
        self.exit_code.add_done_callback(self._on_exit)
        self._control.setblocking(False)
        os.set_blocking(self._printed, False)
        self._loop.add_reader(self._control, self._read_reports)
        self._loop.add_reader(self._printed, self._read_output)

    async def ask(self, ends: Sequence[int], **request: object) -> _Process:
        """Must not be cancelled: the template answers requests in order."""
        body = json.dumps(request).encode()
        answer: asyncio.Future[_Process | str] = self._loop.create_future()
        async with self._sending:  # Until the answer, so the socket is empty and the header cannot block.
            await self._settled.wait()
            if self.exit_code.done():
                raise UnavailableError(self._why_dead())
            self._requests.append(answer)
            try:
                socket.send_fds(self._control, [template.LENGTH.pack(len(body))], ends)
                await self._loop.sock_sendall(self._control, body)
            except OSError:
                self._kill()
            started = await answer
        if isinstance(started, str):
            raise UnavailableError(f"no worker could be started: {started}")
        return started

    async def stop(self) -> None:
        """The template kills its workers when its socket closes."""
        if not self.exit_code.done() and self._settled.is_set():
            self._control.shutdown(socket.SHUT_WR)
            await asyncio.wait([self.exit_code], timeout=2)
        self._kill()
        await asyncio.wait([self.exit_code], timeout=2)

    def _kill(self) -> None:
        if not self.exit_code.done():
            kill_group(self.pid)

    def _read_reports(self) -> None:
        with contextlib.suppress(BlockingIOError):
            with contextlib.suppress(ConnectionError):
                while data := self._control.recv(1 << 16):
                    *lines, self._unfinished_line = (self._unfinished_line + data).split(b"\n")
                    for line in lines:
                        self._on_report(json.loads(line))
            self._loop.remove_reader(self._control)

    def _on_report(self, report: dict[str, int | str]) -> None:
        match report:
            case {"started": int(pid)}:
                self._requests.popleft().set_result(self._exits.add(pid))
            case {"refused": str(reason)}:
                self._requests.popleft().set_result(reason)
            case {"exited": int(pid), "code": int(code)}:
                self._exits.exited(pid, code)
            case {"why_spawn": str(reason), "is_unusual": is_unusual}:
                if is_unusual:
                    _log.warning(
                        "workers are spawned, which is slower than forking them", extra={"fields": {"reason": reason}}
                    )
                self.was_ready, self.why_spawned = True, reason
                self._settled.set()

    def _read_output(self) -> None:
        with contextlib.suppress(BlockingIOError):
            if not (data := os.read(self._printed, 1 << 16)):
                self._loop.remove_reader(self._printed)
            elif self._settled.is_set():
                _log.info("the template printed", extra={"fields": {"text": self._decoder.decode(data)}})
            else:
                self._output = (self._output + self._decoder.decode(data))[-_KEPT_OUTPUT:]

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
        self._exits.after_template_died()

    def _why_dead(self) -> str:
        printed = self._output.strip()
        ended = f"the template process ({self._python}) ended with status {self.exit_code.result()}"
        return f"{ended}:\n{printed}" if printed else ended
