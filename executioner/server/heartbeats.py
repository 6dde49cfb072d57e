"""Empty messages on a stream, since a proxy ends one that is silent, and does not pass HTTP/2's pings on."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

import grpc

Write = Callable[[Any], Awaitable[None]]


@contextlib.contextmanager
def sending(write: Write, empty: object, seconds: float) -> Iterator[Write]:
    """Gives what to write with meanwhile, since gRPC allows one write at a time."""
    turn = asyncio.Lock()

    async def write_in_turn(message: object) -> None:
        async with turn:
            await write(message)

    async def beat() -> None:
        with contextlib.suppress(grpc.aio.BaseError):
            while True:
                await asyncio.sleep(seconds)
                await write_in_turn(empty)

    beating = asyncio.create_task(beat())
    try:
        yield write_in_turn
    finally:
        beating.cancel()
