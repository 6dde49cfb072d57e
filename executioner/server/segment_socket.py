"""The socket on which clients get their segments' descriptors, which gRPC cannot carry."""

import asyncio
import contextlib
import secrets
import socket
from collections.abc import Iterator

from executioner.data import segments
from executioner.supervisor.segments import receive_exactly
from executioner.supervisor.supervisor import Client

_TICKET_BYTES = 32
_TICKET_SECONDS = 30
_MAX_STRANGERS = 128


class Tickets:
    """Ties a connection to the client that got its ticket over gRPC."""

    def __init__(self) -> None:
        self._unused: dict[bytes, Client] = {}
        self._connections: dict[asyncio.Task[None], Client | None] = {}

    @contextlib.contextmanager
    def issued_to(self, client: Client) -> Iterator[bytes]:
        """A ticket, which with its connection lasts as long as the block."""
        ticket = secrets.token_bytes(_TICKET_BYTES)
        self._unused[ticket] = client
        try:
            yield ticket
        finally:
            self._unused.pop(ticket, None)
            for task, owner in self._connections.items():
                if owner is client:
                    task.cancel()

    async def accept(self, listener: socket.socket) -> None:
        while True:
            try:
                connection, _ = await asyncio.get_running_loop().sock_accept(listener)
            except OSError:  # Out of descriptors, for now.
                await asyncio.sleep(0.1)
                continue
            # A real client presents its ticket at once, so strangers can only crowd out each other.
            strangers = [task for task, owner in self._connections.items() if owner is None]
            for task in strangers[:-_MAX_STRANGERS]:
                task.cancel()
            task = asyncio.create_task(self._serve(connection))
            task.add_done_callback(lambda _, accepted=connection: accepted.close())  # type: ignore[misc]
            self._connections[task] = None
            task.add_done_callback(self._connections.pop)
            await asyncio.sleep(0)

    async def _serve(self, connection: socket.socket) -> None:
        with connection, contextlib.suppress(OSError):
            try:
                async with asyncio.timeout(_TICKET_SECONDS):
                    client = self._unused.pop(await receive_exactly(connection, _TICKET_BYTES), None)
                connection.send(segments.GRANTED if client else segments.REFUSED)
                if client and (task := asyncio.current_task()):
                    self._connections[task] = client
                    await client.segments.serve(connection)
            finally:
                asyncio.get_running_loop().remove_reader(connection)
