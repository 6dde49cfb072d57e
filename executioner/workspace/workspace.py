"""One workspace: its steps, one at a time."""

import asyncio
import contextlib
import math
import os
from collections.abc import Awaitable, Callable, Sequence

from executioner.common import wire
from executioner.data import environment, scratch
from executioner.errors import (
    CancelledError,
    DeadlineExceededError,
    InvalidRequestError,
    LimitExceededError,
    OverloadedError,
    SessionLostError,
)
from executioner.sandbox import tree
from executioner.supervisor.supervisor import Client, Supervisor
from executioner.workspace import cells, notes, packages
from executioner.workspace.allowance import Allowance
from executioner.workspace.cells import Cell
from executioner.workspace.checkpoints import Checkpoint, Checkpoints, in_short
from executioner.workspace.files import Files, path_of
from executioner.workspace.interpreters import Interpreters, end
from executioner.workspace.snapshots import Snapshots

_DEFAULTS = {
    "timeout_seconds": 300,
    "cpu_seconds": 120,
    "disk_limit": 1 << 30,
    "process_limit": 128,
    "idle_seconds": 1800,
}
# Saving, resuming and installing may take this long, however little a cell may.
_OUR_OWN_SECONDS = 300
_LEAST_DISK = 1 << 20
_MOST_CANCELLED = 1000
_SAVING = "executioner.worker.work.saved"


class Workspace:
    def __init__(
        self,
        supervisor: Supervisor,
        client: Client,
        request: wire.Open,
        settings: wire.WorkspaceSettings,
        write: Callable[[wire.WorkspaceResponse], Awaitable[None]],
    ) -> None:
        environment.check(request.environment)
        self.settings = settings = _with_defaults(settings)
        self._write = write
        self._interpreters = interpreters = Interpreters(supervisor, client, request, settings)
        self._store = f"{interpreters.family.directory}-copies"
        self._files = Files(interpreters.family.directory, settings.disk_limit, supervisor.settings.message_limit)
        self._snapshots = Snapshots(self._files, self._store)
        self._allowance = Allowance(settings, self._files, self._snapshots)
        interpreters.on_new = self._allowance.add
        self._checkpoints = Checkpoints(interpreters, self._files, self._snapshots)
        self._packages = packages.Packages(
            self._files, self._store, supervisor.standby.starter, supervisor.origin.python
        )
        self._around = cells.Surroundings(supervisor.settings, interpreters.loans, self.tell, self._install_for_cell)
        self._kept: dict[int, Checkpoint] = {}
        # With `atomic`: from before the last cell that has succeeded, and the paths that the client has changed since.
        self._before_last: Checkpoint | None = None
        self._clients_paths: set[str] = set()
        self._cell: Cell | None = None
        self._cells = 0
        self._next_notes: list[str] = []
        self._cancelled: set[int] = set()  # The numbers of steps that are yet to come.
        self._installing = 0, asyncio.Event()  # The latest such step, and what stops it.

    async def open(self) -> None:
        os.makedirs(self._store)
        await self._interpreters.open()
        if self.settings.atomic:
            self._checkpoints.prepare_next(None)

    async def close(self) -> None:
        self._allowance.close()
        await asyncio.gather(self._interpreters.end_all(), self._checkpoints.settle(), return_exceptions=True)
        await asyncio.gather(self._interpreters.end_all(), self._files.settle())
        await asyncio.to_thread(self._interpreters.family.remove_files)
        await asyncio.to_thread(scratch.remove, self._store)
        self._interpreters.family.folder.release()

    async def tell(self, message: wire.WorkspaceResponse) -> None:
        """Anything but an answer to a step that has had its turn."""
        if message.HasField("tool_call"):  # A loop may get one object after another from its tools.
            message.released.extend(self._interpreters.loans.over())
        await self._write(message)

    async def answer(self, answer: wire.WorkspaceResponse) -> None:
        answer.released.extend(self._interpreters.loans.over())
        await self._write(answer)

    def cancel(self, number: int) -> None:
        if self._cell and self._cell.number == number:
            self._cell.stop(deadline=False)
        elif self._installing[0] == number:
            self._installing[1].set()
        elif len(self._cancelled) < _MOST_CANCELLED:
            self._cancelled.add(number)

    def on_heard(self, number: int) -> None:
        if self._cell and self._cell.number == number:
            self._cell.on_heard()

    async def reply(self, reply: wire.ToolReply) -> None:
        if not (self._cell and self._cell.number == reply.during and await self._cell.reply(reply)):
            self._interpreters.loans.offer_back(reply.loans)

    async def use_files(self, request: wire.WorkspaceRequest, answer: wire.WorkspaceResponse) -> None:
        """A step that may be taken beside another."""
        files = self._files
        match request.WhichOneof("step"):
            case "write":
                await files.apart(lambda: files.write(request.write.path, request.write.content))
            case "delete":
                await files.apart(lambda: files.delete(request.delete))
            case "read":
                answer.content = await files.apart(lambda: files.read(request.read))
            case _:
                answer.paths.extend(await files.apart(files.paths))

    async def take_step(self, request: wire.WorkspaceRequest, answer: wire.WorkspaceResponse) -> None:
        self._cancelled = {each for each in self._cancelled if each >= answer.number}
        await self._checkpoints.settle()
        match request.WhichOneof("step"):
            case "execute" | "save" | "resume":
                await self._execute(request, answer)
            case "write" | "delete":
                await self.use_files(request, answer)
                self._note_clients_change(path_of(request.write.path or request.delete))
            case "read" | "list":
                await self.use_files(request, answer)
            case "install":
                answer.installed.extend(await self._install_for_client(answer.number, request.install.requirements))
            case "checkpoint":
                self._kept[answer.number] = made = await self._checkpoint()
                answer.not_restored.extend(made.not_restored)
            case "rollback":
                if not (found := self._kept.get(request.rollback or max(self._kept, default=0))):
                    raise InvalidRequestError("the workspace has no such checkpoint; it was closed, or never made")
                await self._go_back(found, set(), answer)
            case "undo":
                await self._go_back(self._last_cell(), self._clients_paths, answer)
            case "forget":
                await end((forgotten := self._kept.pop(request.forget, None)) and forgotten.interpreter)
                if not (self._kept or self.settings.atomic):
                    await self._files.apart(self._snapshots.forget_unused)
            case _:
                raise InvalidRequestError("this version knows no such step, or the workspace is open already")

    def _note_clients_change(self, path: str) -> None:
        self._checkpoints.on_files_changed()
        if self._before_last:
            self._clients_paths.add(path)

    def _last_cell(self) -> Checkpoint:
        if not self.settings.atomic:
            raise InvalidRequestError("only an atomic workspace can undo a cell; others can roll back to a checkpoint")
        if not self._before_last:
            raise InvalidRequestError(
                "there is no cell to undo: only the last one that succeeded can be undone, and once"
            )
        return self._before_last

    async def _go_back(self, checkpoint: Checkpoint, spared: set[str], answer: wire.WorkspaceResponse) -> None:
        answer.not_restored.extend(
            notes.not_restored(checkpoint, await self._checkpoints.roll_back(checkpoint, spared))
        )
        undone, self._before_last = self._before_last, None
        if self.settings.atomic:
            self._checkpoints.prepare_next(undone)

    async def _checkpoint(self) -> Checkpoint:
        try:
            return await self._checkpoints.take()
        except OverloadedError:
            if not (spare := self._before_last):
                raise
            self._before_last = None  # On a full server, to go on matters more than to undo.
            await end(spare.interpreter)
            return await self._checkpoints.take()

    async def _install_for_client(self, number: int, requirements: Sequence[str]) -> list[str]:
        self._installing = number, (stopped := asyncio.Event())
        if number in self._cancelled:
            raise CancelledError("the install was stopped")
        seconds = max(_OUR_OWN_SECONDS, self.settings.timeout_seconds)
        try:
            async with asyncio.timeout(seconds):
                added = await cells.unless(stopped, self._install(requirements))
        except TimeoutError:
            raise DeadlineExceededError(f"the install did not end within {seconds:g} s") from None
        for each in added:
            self._note_clients_change(f"{scratch.PACKAGES}/{each.partition('==')[0]}")
        return added

    async def _install_for_cell(self, requirements: Sequence[str]) -> list[str]:
        if not self.settings.installs:
            raise InvalidRequestError("cells may not install packages in this workspace; its owner can allow that")
        return await self._install(requirements)

    async def _install(self, requirements: Sequence[str]) -> list[str]:
        packages.check(requirements)
        with self._packages.folder() as folder:
            await self._packages.fetch(requirements, await self._files.apart(self._packages.present), folder)
            try:
                return await self._files.apart(lambda: self._packages.add(folder))
            finally:
                await self._files.settle()  # After a cancel too, the folder must outlast the copying.

    async def _execute(self, request: wire.WorkspaceRequest, answer: wire.WorkspaceResponse) -> None:
        is_code, timeout = request.HasField("execute"), self.settings.timeout_seconds
        if not 0 <= request.options.timeout_seconds < math.inf:
            raise InvalidRequestError(f"a cell's timeout is {request.options.timeout_seconds}")
        timeout = timeout if is_code else max(_OUR_OWN_SECONDS, timeout)
        self._cell = cell = Cell(answer.number, request.options, timeout, self._around)
        result = cell.result
        if answer.number in self._cancelled:
            cell.stop(deadline=False)
        try:
            if (loss := await self._loss_between_cells(cell)) and is_code:
                result.failure.CopyFrom(wire.failure_of(SessionLostError(f"the cell was not run, since {loss}")))
            else:
                if loss:  # Files are worth saving even so. The next cell tells of the variables.
                    self._next_notes += [notes.VARIABLES_LOST] * result.variables_lost
                    result.Clear()
                await self._run(cell, self._call_for(request), is_code=is_code)
        except LimitExceededError as error:
            if error.limit == "disk":
                await self._files.apart(self._files.remove_temporary)
            result.failure.CopyFrom(wire.failure_of(error))
        finally:
            self._interpreters.loans.offer_back(request.options.loans)
        if result.variables_lost:
            await self._interpreters.end_current()
            self._checkpoints.obstacle = ""
            result.notes.extend([notes.VARIABLES_LOST] * (not result.notes))
        if is_code:
            result.notes.extend(self._next_notes)
            self._next_notes = []
        elif not result.HasField("failure"):
            found = cell.value.mapping
            result.not_kept.update({name.text: why.text for name, why in zip(found.keys, found.values, strict=False)})
            self._next_notes += [notes.not_kept(result.not_kept)] * bool(request.HasField("resume") and result.not_kept)
        answer.cell.CopyFrom(result)

    async def _loss_between_cells(self, cell: Cell) -> str:
        """Empty if all is well. Else it has filled in what became of the variables."""
        current, result = self._interpreters.current, cell.result
        if current and (current.is_ending or current.ended.done()):
            await cell.await_end(current)
            if (gone := await self._checkpoints.recover()) is None:
                await self._interpreters.end_current()
            else:
                result.variables_lost = False
                result.not_restored.extend(gone)
                result.notes.extend([notes.variables_restored(gone)] * bool(gone))
            return result.failure.message or "the server is shutting down"
        if self._checkpoints.has_failed_to_roll_back:
            result.variables_lost, self._checkpoints.has_failed_to_roll_back = True, False
            return "a rollback failed"
        return ""

    def _call_for(self, request: wire.WorkspaceRequest) -> wire.Call:
        if not request.HasField("execute"):
            return wire.Call(invoke={"callee": {"global_name": f"{_SAVING}:{request.WhichOneof('step')}"}})
        self._cells += 1
        options = request.options
        script = wire.Script(code=request.execute, name=options.name or f"cell-{self._cells}.py", cell=True)
        script.inputs.extend(options.inputs)
        script.environment.update(options.environment)
        script.stays_forkable = self.settings.atomic
        return wire.Call(script=script)

    async def _run(self, cell: Cell, call: wire.Call, *, is_code: bool) -> None:
        """Saving is atomic too, since pickling runs the variables' own code."""
        files, result, interpreter = self._files, cell.result, await self._interpreters.running()
        saved = await self._checkpoint() if self.settings.atomic or not is_code else None
        unwanted = saved
        try:
            before = saved.files.listing if saved else await files.apart(lambda: files.baseline(interpreter.pid))
            self._allowance.on_cell(interpreter, 0 if is_code else _OUR_OWN_SECONDS)
            await cell.run(interpreter, call, is_undone=bool(saved and saved.interpreter))
            self._allowance.on_cell(None)
            after = await self._files_after(result) or before
            if saved and result.HasField("failure"):
                notes.record_undoing(result, saved, await self._checkpoints.roll_back(saved))
                return
            changed, deleted = await files.apart(lambda: files.changes(before, after))
            result.changed.extend(changed)
            result.deleted.extend(deleted)
            if saved and is_code:
                unwanted, self._before_last, self._clients_paths = self._before_last, saved, set()
                obstacle = in_short(cell.value.text)
                result.notes.extend([notes.no_more_forks(obstacle)] * bool(obstacle and saved.interpreter))
                self._checkpoints.obstacle = obstacle
        finally:
            if self.settings.atomic:
                self._checkpoints.prepare_next(unwanted)
            elif unwanted:
                await end(unwanted.interpreter)
                if not self._kept:
                    await files.apart(self._snapshots.forget_unused)

    async def _files_after(self, result: wire.CellResult) -> tree.Listing | None:
        """Fails the cell if they are over the limit. None if they are too many to list."""
        try:
            return await self._files.apart(self._files.scan)
        except LimitExceededError as error:
            result.failure.CopyFrom(wire.failure_of(error, started=True))
            await self._files.apart(self._files.remove_temporary)
        with contextlib.suppress(LimitExceededError):
            return await self._files.apart(lambda: self._files.scan(checked=False))
        return None


def _with_defaults(settings: wire.WorkspaceSettings) -> wire.WorkspaceSettings:
    for name, default in _DEFAULTS.items():
        if not 0 <= (given := getattr(settings, name)) < math.inf:
            raise InvalidRequestError(f"a workspace's {name} is {given}")
        setattr(settings, name, given or default)
    if settings.disk_limit < _LEAST_DISK:
        raise InvalidRequestError(f"a workspace needs at least {_LEAST_DISK} bytes of disk, not {settings.disk_limit}")
    return settings
