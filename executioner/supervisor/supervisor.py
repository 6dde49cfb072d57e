"""Admits clients, runs and sessions, and knows each client's belongings."""

import asyncio
import os
import secrets
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Hashable, Mapping
from dataclasses import dataclass, field

import executioner
from executioner import system
from executioner.channel import heads
from executioner.channel.limits import over_limit
from executioner.common import wire
from executioner.common.settings import Settings
from executioner.data import environment
from executioner.data.launch import Launch
from executioner.errors import InvalidRequestError, OverloadedError, UnavailableError
from executioner.sandbox import policy
from executioner.supervisor import forks
from executioner.supervisor.family import Family
from executioner.supervisor.interpreter import Interpreter
from executioner.supervisor.ledger import Ledger
from executioner.supervisor.origin import Origin
from executioner.supervisor.quota import Quota
from executioner.supervisor.segments import Budget, Segments
from executioner.supervisor.slots import Slots
from executioner.supervisor.standby import Standby
from executioner.supervisor.uploads import Upload
from executioner.supervisor.watchdog import Watchdog
from executioner.supervisor.worker import Worker

_TRIM_SECONDS = 1
_SHUTTING_DOWN = "the server is shutting down"


class NotAttachedError(UnavailableError):
    """Another server behind the same proxy may know the client."""


@dataclass(eq=False)
class Client:
    segments: Segments
    account: Hashable  # Whose share of the limits it uses.
    name: str = field(default_factory=lambda: secrets.token_hex(16))
    interpreters: set[Interpreter] = field(default_factory=set)
    upload: Upload | None = None
    is_gone: bool = False

    async def free_segments(self, numbers: list[int]) -> None:
        for interpreter in self.interpreters:
            interpreter.forget_segments(numbers)
        await self.segments.free(numbers)


class Supervisor:
    def __init__(self, settings: Settings, origin: Origin) -> None:
        self.settings = settings
        self.launch = origin.launch
        self.origin = origin
        self.directory = origin.launch.directory  # Removed when the server ends, however it ends.
        self.segment_folder = system.memory.folder(self.directory)
        self._environments = origin.environments
        self.standby = Standby(origin)
        self._watchdog = Watchdog(settings.grace)
        self._budget = Budget(settings, self._watchdog.check_room)
        self._slots = Slots(settings)
        self._sessions = Quota("session", settings.session_limit, "--session-limit", settings.client_share)
        self._attachments = Quota("client", settings.client_limit, "--client-limit", 1, OverloadedError)
        self._living: dict[Interpreter, Client] = {}
        self._clients: dict[str, Client] = {}
        self.ledger = Ledger()
        self._started_at = time.monotonic()
        self._is_trim_due = False
        self.is_draining = False
        self.is_closed = False

    def attach(self, account: Hashable = None) -> Client:
        """Clients with one account share its limits, and do not count as attached. The default is one of its own."""
        self._check_open()
        if account is None:
            self._attachments.take(None, 1, "another client needs a place")
        segments = Segments(self._budget, self.segment_folder)
        client = Client(segments, account or segments)
        self._clients[client.name] = client
        return client

    def client(self, name: str) -> Client:
        if name not in self._clients:
            raise NotAttachedError(
                "this client is not attached to the server; it may have been restarted. Behind a proxy with several "
                "servers, memory cannot be shared, so do not require it"
            )
        return self._clients[name]

    def detach(self, client: Client, why: str = "the client has gone") -> None:
        if self._clients.pop(client.name, None) and client.account is client.segments:
            self._attachments.give_back(None, 1)
        client.is_gone = True
        for interpreter in client.interpreters:
            interpreter.kill(wire.failure_of(UnavailableError(why)))
        client.segments.close()
        if upload := client.upload:
            asyncio.gather(*(each.ended for each in client.interpreters)).add_done_callback(lambda _: upload.remove())

    async def open(self, client: Client, request: wire.Open) -> Interpreter:
        """Waits for a slot, if this is a run."""
        self._check_open()
        environment.check(request.environment)
        request.ClearField("import_path")
        if request.fork_of:
            return await self.fork(client, self._original(client, request), request)
        whole_environment = self._environments.settle(request)
        return await self._admit(client, request, lambda: self.standby.take(whole_environment), self._place_code)

    async def fork(
        self, client: Client, original: Interpreter, request: wire.Open, purpose: heads.Fork | None = None
    ) -> Interpreter:
        """It has the original's code and threads. A workspace gives the `purpose`."""
        for name in ("code", "pins_sources", "sources", "threads"):
            request.ClearField(name)
        order = purpose or heads.Fork(for_pool=request.pool_size > 0, environment=dict(request.environment))
        # Behind a proxy each stream has an upload of its own, which ends with it.
        has_other_upload = client is not self._living.get(original) and not original.worker.family.sandbox
        forked = await self._admit(
            client,
            request,
            lambda: forks.fork(self.standby.starter, original, order),
            self._place_code if has_other_upload else None,
        )
        forked.users_files |= original.users_files
        return forked

    async def open_in(
        self, family: Family, launch: Launch, variables: Mapping[str, str], client: Client, request: wire.Open
    ) -> Interpreter:
        """For a workspace."""
        return await self._admit(client, request, lambda: self.standby.start_in(family, launch, variables), None)

    async def _admit(
        self,
        client: Client,
        request: wire.Open,
        take: Callable[[], Awaitable[Worker]],
        prepare: Callable[[Client, wire.Open, Worker], Awaitable[None]] | None,
    ) -> Interpreter:
        self._check_open()
        memory_limit = self._memory_limit(request.memory_limit)
        slot = None if request.session else await self._slots.acquire(client.account, not request.only_if_room)
        dismiss = self._admit_session(client) if slot is None else lambda: self._slots.release(slot)
        try:
            worker = await take()
        except BaseException:
            dismiss()
            raise
        interpreter = Interpreter(worker, request, client.segments, self.settings, self.ledger)
        self._watchdog.watch(worker, *memory_limit, interpreter.kill)
        client.interpreters.add(interpreter)
        self._living[interpreter] = client
        interpreter.ended.add_done_callback(lambda _: client.interpreters.discard(interpreter))
        asyncio.gather(interpreter.ended, interpreter.dropped).add_done_callback(lambda _: self._forget(interpreter))
        interpreter.released.add_done_callback(lambda _: dismiss())
        if slot:
            slot.stalled_for = interpreter.stalled_for
        try:
            if prepare:
                await prepare(client, request, worker)
            interpreter.open(request)
        except BaseException:
            interpreter.drop()
            raise
        if client.is_gone or self.is_draining:
            interpreter.kill(
                wire.failure_of(UnavailableError(_SHUTTING_DOWN if self.is_draining else "the client has gone"))
            )
        return interpreter

    def _forget(self, interpreter: Interpreter) -> None:
        """The memory that its messages took goes back to the system soon, in one go with that of others."""
        del self._living[interpreter]
        if not self._is_trim_due:
            self._is_trim_due = True
            asyncio.get_running_loop().call_later(_TRIM_SECONDS, self._trim_heap)

    def _trim_heap(self) -> None:
        self._is_trim_due = False
        system.serving.trim_heap()

    async def _place_code(self, client: Client, request: wire.Open, worker: Worker) -> None:
        if request.code:
            await (upload := Upload(worker.directory)).write(request.code)
            request.ClearField("code")
            request.import_path.extend(await upload.import_path(None))
        elif client.upload:
            private = worker.directory if self.settings.sandbox else None
            request.import_path.extend(await client.upload.import_path(private))

    def _original(self, client: Client, request: wire.Open) -> Interpreter:
        for each, owner in self._living.items():
            if each.record.id == request.fork_of and owner.account == client.account:
                sandbox = each.worker.family.sandbox
                if not (request.session and each.is_session) or (sandbox and sandbox.is_workspace):
                    raise InvalidRequestError("only a session can be forked, and its copy is one too")
                return each
        raise UnavailableError("the session to be forked has ended, or is on another server")

    async def is_healthy(self) -> bool:
        return not self.is_draining and await self.standby.can_start()

    async def status(self) -> wire.StatusResponse:
        """Without the workers' memory."""
        return wire.StatusResponse(
            healthy=await self.is_healthy(),
            version=executioner.__version__,
            pid=os.getpid(),
            uptime_seconds=time.monotonic() - self._started_at,
            draining=self.is_draining,
            sandbox=self.settings.sandbox,
            why_spawned=self.standby.starter.why_spawned,
            clients=self._attachments.used,
            run_slots=self.settings.workers,
            queued_runs=self._slots.queued,
            shared_memory_bytes=self._budget.used,
            shared_memory_limit_bytes=self.settings.shm_limit,
            workers=[each.record.describe() for each in self._interpreters()],
        )

    async def full_status(self) -> wire.StatusResponse:
        status = await self.status()
        records = {each.record.id: each.record for each in self._interpreters()}
        for worker in status.workers:
            worker.memory_bytes = await asyncio.to_thread(records[worker.id].measure)
        status.unavailable.update(system.serving.lacks())
        for name, why in (("sandbox", policy.why_not()), ("forking", status.why_spawned)):
            if why:
                status.unavailable[name] = why
        return status

    def durations(self) -> list[int]:
        """Of all successful calls so far, as a status page has them."""
        return self.ledger.durations(each.record.durations() for each in self._interpreters())

    def failures(self) -> Counter[str]:
        """Of all calls so far, by their kinds."""
        return self.ledger.failures(each.worker.status.failures() for each in self._interpreters())

    async def drain(self) -> None:
        """Start nothing more, and wait until what runs has ended and its results have been sent."""
        self._refuse_more()
        while self._living:
            for interpreter in self._living:
                interpreter.drain(wire.failure_of(UnavailableError(_SHUTTING_DOWN)))
            await asyncio.sleep(0.02)

    async def close(self) -> None:
        if self.is_closed:
            return
        self.is_closed = True
        self._refuse_more()
        endings = [each.ended for each in self._interpreters()]
        for client in list(self._clients.values()):
            self.detach(client, _SHUTTING_DOWN)
        if endings:
            await asyncio.wait(endings, timeout=2)
        await self.standby.close()

    def _interpreters(self) -> list[Interpreter]:
        return [each for each in self._living if not each.ended.done()]

    def _refuse_more(self) -> None:
        self.is_draining = True
        self._slots.refuse_waiting(UnavailableError(_SHUTTING_DOWN))

    def _check_open(self) -> None:
        if self.is_draining:
            raise UnavailableError(_SHUTTING_DOWN)

    def _admit_session(self, client: Client) -> Callable[[], None]:
        self._sessions.take(client.account, 1, "another session needs a place")
        return lambda: self._sessions.give_back(client.account, 1)

    def _memory_limit(self, asked: int) -> tuple[int, str]:
        """With what raises it."""
        if asked < 0:
            raise InvalidRequestError(f"the memory limit is {asked}")
        if asked > (most := self.settings.memory_limit):
            raise over_limit(f"{asked} bytes of memory are asked for", "memory", most, "--memory-limit")
        return asked or most, "memoryLimit() or --memory-limit" if asked else "--memory-limit"
