"""Installs the packages, starts the server and opens the workspace, on a thread, while the agent is already served."""

import argparse
import contextlib
import threading
from concurrent.futures import Future
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from executioner import system
from executioner.cli.launcher import Launcher
from executioner.cli.mcp.plan import Plan
from executioner.errors import ExecutionerError, UnavailableError

if TYPE_CHECKING:
    from executioner.client import Client, Workspace


class Opened(NamedTuple):
    client: "Client"
    workspace: "Workspace"
    notes: list[str]  # For the model, until a result has taken them along.


class Setup:
    def __init__(self, plan: Plan, options: argparse.Namespace, launcher: Launcher) -> None:
        self._plan = plan
        self._options = options
        self._launcher = launcher
        self._attempt: Future[Opened] | None = None
        self._held = contextlib.ExitStack()

    def begin(self) -> Future[Opened]:
        """The attempt that is under way or has succeeded, or else a new one."""
        if not self._attempt or (self._attempt.done() and self._attempt.exception()):
            self._attempt = Future()
            self._attempt.set_running_or_notify_cancel()  # So that no waiter can cancel it.
            threading.Thread(target=self._try, args=[self._attempt], daemon=True).start()
        return self._attempt

    def close(self) -> None:
        """It does not wait for an attempt. A server that this has started ends with the process."""
        self._held.close()

    def _try(self, attempt: Future[Opened]) -> None:
        try:
            with contextlib.ExitStack() as stack:
                opened = self._open(stack)
                self._held = stack.pop_all()
            attempt.set_result(opened)
        except Exception as error:
            why = str(error) if isinstance(error, ExecutionerError) else repr(error)
            advice = "Tell the user, who may have to correct this server's flags. The next call tries again."
            attempt.set_exception(UnavailableError(f"the workspace could not be set up: {why}\n{advice}"))

    def _open(self, stack: contextlib.ExitStack) -> Opened:
        plan, options = self._plan, self._options
        if plan.state:
            _lock(plan.state, stack)
        python = self._launcher.python(options, also_needed=["pillow>=10.1"])
        flags = ["--sandbox-network"] * (options.network and bool(options.sandbox))
        client = stack.enter_context(self._launcher.client(options, python, flags))()

        from executioner.client import WorkspaceSpec

        saved = plan.state if plan.state and plan.state.exists() else None
        workspace = client.open_workspace(WorkspaceSpec(**plan.spec), saved=saved)
        notes = ["The workspace was resumed as an earlier conversation left it."] * bool(saved)
        present = set(workspace.files())
        for name, content in plan.files.items():
            if name not in present:
                workspace.write(name, content)
            elif workspace.read(name) != content:
                notes.append(f"{name} is as it was saved, and differs from the user's present file of that name.")
        return Opened(client, workspace, notes)


def _lock(state: Path, stack: contextlib.ExitStack) -> None:
    """Two servers would each save over the other's work. Saving replaces the file, so the lock is on one beside it."""
    lock = stack.enter_context(state.with_name(f"{state.name}.lock").open("a"))
    if not system.machine.lock(lock.fileno(), wait=False):
        raise UnavailableError(f"another `executioner mcp` is using {state}; end it, or name another file with --state")
