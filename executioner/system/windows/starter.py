"""Each worker is a new process. The server's own job ends them all with it."""

import asyncio
from collections.abc import Callable, Mapping

from executioner.system import contract
from executioner.system.windows.child import Child


class Starter(contract.Starter):
    why_spawned = "Windows cannot fork"

    def __init__(self, command: contract.WorkerCommand, environment: Mapping[str, str]) -> None:
        self._command = command
        self._environment = environment
        self._children: set[Child] = set()

    async def start(
        self,
        directory: str,
        page: contract.Page,
        began: Callable[[], contract.Began],
        environment: Mapping[str, str] | None,
        launch: str,
    ) -> Child:
        child = Child(self._command, directory, environment or self._environment, page, began)
        self._children.add(child)
        child.exit_code.add_done_callback(lambda _: self._children.remove(child))
        return child

    async def close(self) -> None:
        for child in self._children:
            child.kill()
        if self._children:
            await asyncio.wait([each.exit_code for each in self._children], timeout=2)
