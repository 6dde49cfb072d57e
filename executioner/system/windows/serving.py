"""The server's process."""

import contextlib
import signal
from collections.abc import Callable, Coroutine, Mapping
from typing import Any

from executioner.system import contract
from executioner.system.windows import jobs, machine


class Serving(contract.Serving):
    def begin(self, *, embedded: bool) -> None:
        jobs.end_all_with_this_process()
        if embedded:  # They go to all on the owner's console, and a JVM answers Ctrl-Break with a dump of its threads.
            for number in (signal.SIGINT, signal.SIGBREAK):
                signal.signal(number, lambda *_: None)

    def starter(
        self, command: contract.WorkerCommand, directory: str, environment: Mapping[str, str], stdin: int | None
    ) -> Callable[[], contract.Starter]:
        def in_loop() -> contract.Starter:
            from executioner.system.windows.starter import Starter

            return Starter(command, environment)

        return in_loop

    def run(self, main: Coroutine[Any, Any, None]) -> None:
        import asyncio

        from executioner.system.windows.loop import Loop

        with asyncio.Runner(loop_factory=Loop) as runner:
            runner.run(main)

    def on_stop(self, stop: Callable[[bool], None], *, embedded: bool) -> None:
        """Ctrl-Break stands for SIGTERM."""
        import asyncio

        def ask(may_drain: bool) -> None:
            with contextlib.suppress(RuntimeError):  # The loop has ended.
                loop.call_soon_threadsafe(stop, may_drain)

        loop = asyncio.get_running_loop()
        if embedded:
            machine.at_end_of_stdin(lambda: ask(False))
        else:
            for number in (signal.SIGINT, signal.SIGBREAK):
                signal.signal(number, lambda number, _: ask(number == signal.SIGBREAK))

    def descriptor_limit(self) -> int:
        """Of handles."""
        return 1 << 24

    def lacks(self) -> dict[str, str]:
        return contract.LINUX_ONLY
