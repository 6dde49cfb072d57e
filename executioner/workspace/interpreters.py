"""The processes of one workspace: the interpreter that runs its cells, and the forks of it that only wait."""

import asyncio
import dataclasses
import os
from collections.abc import Callable

from executioner import system
from executioner.channel import heads
from executioner.common import wire
from executioner.data import scratch
from executioner.sandbox import policy
from executioner.supervisor.environment import THREAD_VARIABLES
from executioner.supervisor.family import Family
from executioner.supervisor.interpreter import Interpreter
from executioner.supervisor.supervisor import Client, Supervisor
from executioner.workspace.loans import Loans

_DEFAULT_MEMORY = 2 << 30
_VARIABLES = {
    "PYTHONUTF8": "1",
    "PYTHONDONTWRITEBYTECODE": "1",
    "MPLBACKEND": "module://executioner.worker.work.figures",
    "JOBLIB_MULTIPROCESSING": "0",
    **dict.fromkeys(THREAD_VARIABLES, "1"),
}


class Interpreters:
    def __init__(
        self, supervisor: Supervisor, client: Client, request: wire.Open, settings: wire.WorkspaceSettings
    ) -> None:
        server, origin = supervisor.settings, supervisor.origin
        self._supervisor = supervisor
        self._client = client
        self._request = wire.Open(session=True, results=wire.Open.RESULTS_INLINE, packs_frames=request.packs_frames)
        self._request.memory_limit = request.memory_limit or min(_DEFAULT_MEMORY, server.memory_limit)
        folders = [*system.machine.command_folders(origin.python.prefix), system.machine.default_path]
        self._variables = origin.places | _VARIABLES | {"LANG": system.machine.locale, "PATH": os.pathsep.join(folders)}
        self._variables |= request.environment
        sandbox = policy.for_workspace(
            server, origin.python, origin.import_path, supervisor.directory, network=settings.network
        )
        sandbox = sandbox._replace(disk_limit=settings.disk_limit, process_limit=settings.process_limit)
        self.family = Family(supervisor.directory, sandbox)
        self._launch = dataclasses.replace(
            supervisor.launch, preload=(), sandbox=sandbox, debug_port=0, has_stdin=False
        )
        self._import_path = [os.path.join(self.family.directory, scratch.NAME)]
        self._living: set[Interpreter] = set()
        self.loans = Loans()
        self.on_new: Callable[[Interpreter], None] = lambda interpreter: None
        self.current: Interpreter | None = None

    async def open(self) -> None:
        os.makedirs(self.family.directory)
        if self._client.upload:
            self._import_path += await self._client.upload.import_path(self.family.directory)
        await self.running()

    async def running(self) -> Interpreter:
        """The current one, or else a new one."""
        if not self.current:
            request = self._new_request()
            request.import_path.extend(self._import_path)
            opening = self._supervisor.open_in(self.family, self._launch, self._variables, self._client, request)
            self.current = self._kept(await opening, None)
        return self.current

    async def waiting_fork(self) -> Interpreter:
        """Raises `InvalidRequestError` if the current one cannot be forked, as when it has threads."""
        return await self._fork(await self.running(), heads.Fork(for_checkpoint=True))

    async def go_on_from(self, waiting: Interpreter) -> None:
        await self.end_current()
        self.current = await self._fork(waiting, heads.Fork(for_rollback=True))

    async def end_current(self) -> None:
        ending, self.current = self.current, None
        await end(ending)

    async def end_all(self) -> None:
        await asyncio.gather(*map(end, list(self._living)), return_exceptions=True)

    async def _fork(self, original: Interpreter, purpose: heads.Fork) -> Interpreter:
        return self._kept(await self._supervisor.fork(self._client, original, self._new_request(), purpose), original)

    def _new_request(self) -> wire.Open:
        (request := wire.Open()).CopyFrom(self._request)
        return request

    def _kept(self, interpreter: Interpreter, original: Interpreter | None) -> Interpreter:
        self.on_new(interpreter)
        self.loans.add(interpreter, original)
        self._living.add(interpreter)
        asyncio.gather(interpreter.ended, interpreter.dropped).add_done_callback(
            lambda _: self._living.remove(interpreter)
        )
        return interpreter


async def end(interpreter: Interpreter | None) -> None:
    if interpreter:
        interpreter.drop()
        await asyncio.shield(interpreter.released)
