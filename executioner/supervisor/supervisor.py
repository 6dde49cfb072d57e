"""Admits runs and sessions, keeps a spare worker ready, and knows each client's belongings."""

import asyncio
import contextlib
import itertools
import os
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field

from executioner import reaper, wire
from executioner.data import environment
from executioner.data.launch import Launch
from executioner.errors import UnavailableError, over_limit
from executioner.settings import Settings
from executioner.supervisor.environment import Environments
from executioner.supervisor.interpreter import Interpreter
from executioner.supervisor.segments import Budget, Segments
from executioner.supervisor.template import Children, Template
from executioner.supervisor.worker import Worker

_SPARE_DELAY_SECONDS = 0.004


@dataclass(eq=False)
class Client:
    segments: Segments
    name: str = field(default_factory=lambda: secrets.token_hex(16))
    interpreters: set[Interpreter] = field(default_factory=set)
    is_gone: bool = False

    async def free_segments(self, numbers: list[int]) -> None:
        for interpreter in self.interpreters:
            interpreter.forget_segments(numbers)
        await self.segments.free(numbers)


class Supervisor:
    def __init__(self, settings: Settings, directory: str, inherited: Mapping[str, str]) -> None:
        """Starts the template at once. `directory` is removed when the server ends, however it ends."""
        self.settings = settings
        self._launch = Launch(directory, settings.message_limit, settings.preload)
        self._environments = Environments(settings, inherited)
        self._children = Children()
        self._template = Template(self._launch, self._environments.template, self._children)
        self._budget = Budget(settings.shm_limit)
        self._slots = asyncio.Semaphore(settings.workers)
        self._sessions = 0
        self._clients: dict[str, Client] = {}
        self._numbers = itertools.count(1)
        self._is_closing = False
        self._spare_wanted = asyncio.Event()
        self._spare = self._start_worker(None)

    async def wait_until_ready(self) -> None:
        await asyncio.shield(self._spare)

    def attach(self) -> Client:
        client = Client(Segments(self._budget))
        self._clients[client.name] = client
        return client

    def client(self, name: str) -> Client:
        if name not in self._clients:
            raise UnavailableError("this client is not attached to the server; it may have been restarted")
        return self._clients[name]

    def detach(self, client: Client, why: str = "the client has gone") -> None:
        self._clients.pop(client.name, None)
        client.is_gone = True
        for interpreter in client.interpreters:
            interpreter.kill(wire.failure_of(UnavailableError(why)))
        client.segments.close()

    async def open(self, client: Client, request: wire.Open) -> Interpreter:
        """Waits for a slot, if this is a run."""
        environment.check(request.environment)
        whole_environment = self._environments.settle(request)
        await self._admit(request.session)
        try:
            worker = await self._take_worker(whole_environment)
        except BaseException:
            self._dismiss(request.session)
            raise
        interpreter = Interpreter(worker, request, client.segments, self.settings.grace)
        client.interpreters.add(interpreter)
        interpreter.ended.add_done_callback(lambda _: client.interpreters.discard(interpreter))
        interpreter.ended.add_done_callback(lambda _: self._dismiss(request.session))
        request.client = ""
        try:
            await worker.send(wire.Request(open=request).SerializeToString())
        except BaseException:
            interpreter.kill()
            raise
        if client.is_gone:
            interpreter.kill(wire.failure_of(UnavailableError("the client has gone")))
        return interpreter

    async def close(self) -> None:
        if self._is_closing:
            return
        self._is_closing = True
        endings = [each.ended for client in self._clients.values() for each in client.interpreters]
        for client in list(self._clients.values()):
            self.detach(client, "the server is shutting down")
        if endings:
            await asyncio.wait(endings, timeout=2)
        self._spare.add_done_callback(_discard)
        await self._template.stop()
        reaper.sweep()

    async def _admit(self, is_session: bool) -> None:
        if not is_session:
            await self._slots.acquire()
        elif self._sessions >= self.settings.session_limit:
            raise over_limit("another session is wanted", "session", self.settings.session_limit, "--session-limit")
        else:
            self._sessions += 1

    def _dismiss(self, is_session: bool) -> None:
        if is_session:
            self._sessions -= 1
        else:
            self._slots.release()

    async def _take_worker(self, whole_environment: Mapping[str, str] | None) -> Worker:
        if self._is_closing:
            raise UnavailableError("the server is shutting down")
        if whole_environment is not None:
            return await _claim(self._start_worker(whole_environment))
        self._spare_wanted.set()
        self._spare_wanted = asyncio.Event()
        spare, self._spare = self._spare, asyncio.create_task(self._next_spare(self._spare_wanted, self._spare.done()))
        with contextlib.suppress(UnavailableError):  # The cause may have passed since; if not, it comes again below.
            worker = await _claim(spare)
            if not worker.process.exit_code.done():
                return worker
            worker.close()
        return await _claim(self._start_worker(None))

    async def _next_spare(self, wanted: asyncio.Event, may_wait: bool) -> Worker:
        """A fork would slow down the run that has just begun, and most runs are over after a short wait."""
        if may_wait:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(wanted.wait(), _SPARE_DELAY_SECONDS)
        if self._is_closing:
            raise UnavailableError("the server is shutting down")
        return await self._start_worker(None)

    def _start_worker(self, whole_environment: Mapping[str, str] | None) -> asyncio.Task[Worker]:
        if not self._template.is_alive:
            self._template = Template(self._launch, self._environments.template, self._children)
        directory = os.path.join(self._launch.directory, f"worker-{next(self._numbers)}")
        return asyncio.create_task(
            Worker.start(self._template, directory, self.settings.message_limit, whole_environment)
        )


async def _claim(starting: asyncio.Task[Worker]) -> Worker:
    try:
        return await asyncio.shield(starting)
    except asyncio.CancelledError:
        starting.add_done_callback(_discard)
        raise


def _discard(starting: asyncio.Task[Worker]) -> None:
    if not starting.cancelled() and starting.exception() is None:
        worker = starting.result()
        worker.process.kill()
        worker.process.exit_code.add_done_callback(lambda _: worker.close())
