"""Starts workers, keeps one ready, and replaces a template that has died."""

import asyncio
import contextlib
import itertools
import os
import signal
from collections.abc import Mapping

from executioner import reaper
from executioner.errors import UnavailableError
from executioner.supervisor.origin import Origin
from executioner.supervisor.template import Children, Template
from executioner.supervisor.worker import Worker

_DELAY_SECONDS = 0.004
_HEALTH_SECONDS = 0.5


class Spares:
    def __init__(self, origin: Origin) -> None:
        self._origin = origin
        self._launch = origin.launch
        self._children = Children()
        self._numbers = itertools.count(1)
        self._is_closing = False
        self._last_start_worked = False
        self.template_starts = 0
        self._template = self._start_template()
        self._wanted = asyncio.Event()
        self._spare = self._start_worker(None)
        asyncio.get_running_loop().add_signal_handler(signal.SIGCHLD, self._on_child)
        self._on_child()  # The first template may have died already.

    async def wait_until_ready(self) -> None:
        await asyncio.shield(self._spare)

    def why_spawned(self) -> str:
        return self._template.why_spawned

    async def can_start(self) -> bool:
        """Whether the latest attempt to start a worker worked. Without a live spare, this makes another."""
        if self._spare.done() and not self._is_closing and not _is_alive(self._spare):
            _discard(self._spare)
            self._spare = self._start_worker(None)
        await asyncio.wait([self._spare], timeout=_HEALTH_SECONDS)
        return self._last_start_worked

    async def take(self, whole_environment: Mapping[str, str] | None) -> Worker:
        if whole_environment is not None:
            return await _claim(self._start_worker(whole_environment))
        self._wanted.set()
        self._wanted = asyncio.Event()
        spare, self._spare = self._spare, asyncio.create_task(self._next_spare(self._wanted, self._spare.done()))
        with contextlib.suppress(UnavailableError):  # The cause may have passed since; if not, it comes again below.
            worker = await _claim(spare)
            if worker.is_alive():
                return worker
            _discard(spare)
        return await _claim(self._start_worker(None))

    async def close(self) -> None:
        self._is_closing = True
        self._spare.add_done_callback(_discard)
        await self._template.stop()
        reaper.sweep()

    def _on_child(self) -> None:
        self._children.reap()
        self._template.process.signal(signal.SIGCONT)  # If it has been stopped, no worker's exit is reported.

    async def _next_spare(self, wanted: asyncio.Event, may_wait: bool) -> Worker:
        """A fork would slow down the run that has just begun, and most runs are over after a short wait."""
        if may_wait:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(wanted.wait(), _DELAY_SECONDS)
        return await self._start(None)

    def _start_template(self) -> Template:
        template = Template(self._origin.take(), self._children)
        self.template_starts += 1
        template.process.exit_code.add_done_callback(lambda _: self._after(template))
        return template

    def _after(self, dead: Template) -> None:
        """Without delay, since a template is what clears up if the server is killed."""
        if dead is self._template and dead.was_ready and not self._is_closing:
            with contextlib.suppress(OSError):
                self._template = self._start_template()

    def _start_worker(self, whole_environment: Mapping[str, str] | None) -> asyncio.Task[Worker]:
        return asyncio.create_task(self._start(whole_environment))

    async def _start(self, whole_environment: Mapping[str, str] | None) -> Worker:
        if self._is_closing:
            raise UnavailableError("the server is shutting down")
        directory = os.path.join(self._launch.directory, f"worker-{next(self._numbers)}")
        try:
            if not self._template.is_alive:
                self._template = self._start_template()
            worker = await Worker.start(self._template, directory, self._launch.message_limit, whole_environment)
        except (OSError, UnavailableError) as error:
            self._last_start_worked &= whole_environment is not None  # A client's own variables may be to blame.
            prefix = "no worker could be started: " if isinstance(error, OSError) else ""
            raise UnavailableError(f"{prefix}{error}") from None
        self._last_start_worked = True
        return worker


def _is_alive(started: asyncio.Task[Worker]) -> bool:
    return started.exception() is None and started.result().is_alive()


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
