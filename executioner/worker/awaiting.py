"""Runs coroutines on one event loop, which lives as long as the interpreter. It turns only while a call awaits."""

from __future__ import annotations

import atexit
import time
from collections.abc import AsyncIterator, Awaitable, Coroutine, Iterator
from typing import TYPE_CHECKING, Any

from executioner.errors import InvalidRequestError
from executioner.worker.interrupts import Interrupts

if TYPE_CHECKING:  # Importing it takes longer than a whole run.
    import asyncio

# A cancel that the loop has not come to by then shows that a task blocks it.
_BLOCKED_SECONDS = 0.1


class Awaiting:
    def __init__(self, interrupts: Interrupts) -> None:
        self._interrupts = interrupts
        self._loop: asyncio.AbstractEventLoop | None = None

    def result_of(self, coroutine: Coroutine[Any, Any, Any]) -> Any:
        import asyncio

        if asyncio._get_running_loop():
            coroutine.close()
            raise InvalidRequestError(
                "an async function was called from a callback that the event loop waits for; "
                "call that callback with asyncio.to_thread"
            )
        if not self._interrupts.on_main_thread():  # From a callback that another thread made.
            if self._loop and self._loop.is_running():
                return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()
            return asyncio.run(coroutine)
        if self._loop is None or self._loop.is_closed():
            self._loop = asyncio.new_event_loop()
            atexit.register(_close, self._loop)
        asyncio.set_event_loop(self._loop)
        task = self._loop.create_task(coroutine)
        self._interrupts.divert = _Canceller(task)
        try:
            _turn_until_done(task)
        except BaseException:  # asyncio lets KeyboardInterrupt and SystemExit through, from whichever task.
            if task.cancel():
                _turn_until_done(task)
            if not task.cancelled():
                task.exception()  # Else it would be logged as never retrieved.
            raise
        finally:
            self._interrupts.divert = None
        return task.result()

    def iterator(self, items: Any) -> Iterator[Any]:
        if hasattr(items, "__aiter__") and not hasattr(items, "__iter__"):
            return _Steps(self, aiter(items))
        steps: Iterator[Any] = iter(items)
        return steps


class _Steps(Iterator[Any]):
    def __init__(self, awaiting: Awaiting, items: AsyncIterator[Any]) -> None:
        self._awaiting = awaiting
        self._items = items

    def __next__(self) -> Any:
        try:
            return self._awaiting.result_of(_awaited(anext(self._items)))
        except StopAsyncIteration:
            raise StopIteration from None

    def close(self) -> None:
        if close := getattr(self._items, "aclose", None):
            self._awaiting.result_of(_awaited(close()))


class _Canceller:
    """Turns an interrupt into a cancel of the task, since an exception could hit any other task on the loop."""

    def __init__(self, task: asyncio.Task[Any]) -> None:
        self._task = task
        self._asked: tuple[float, asyncio.Handle] | None = None
        self._is_done = False

    def __call__(self) -> bool:
        """False if only an exception can stop the call."""
        self._asked = self._asked or (time.monotonic(), self._task.get_loop().call_soon_threadsafe(self._cancel))
        since, request = self._asked
        if self._is_done or time.monotonic() - since < _BLOCKED_SECONDS:
            return True
        request.cancel()  # It would break the `finally` blocks that the exception runs.
        return False

    def _cancel(self) -> None:
        self._is_done = True
        self._task.cancel()


async def _awaited(awaitable: Awaitable[Any]) -> Any:
    return await awaitable


def _turn_until_done(task: asyncio.Future[Any]) -> None:
    """Unlike with `run_until_complete`, the task's exception gets none of asyncio's frames."""
    loop = task.get_loop()
    task.add_done_callback(lambda _: loop.stop())
    while not task.done():
        loop.run_forever()


def _close(loop: asyncio.AbstractEventLoop) -> None:
    """As `asyncio.run` ends, so that `finally` blocks run."""
    import asyncio

    if loop.is_closed() or loop.is_running():
        return
    for task in (tasks := asyncio.all_tasks(loop)):
        task.cancel()
    if tasks:
        _turn_until_done(asyncio.gather(*tasks, return_exceptions=True))
    _turn_until_done(loop.create_task(loop.shutdown_asyncgens()))
    loop.close()
