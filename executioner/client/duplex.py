"""The gRPC stream of one interpreter or workspace: its opening, its heartbeats and its end."""

import queue
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import grpc
from google.protobuf.message import Message

from executioner.client.connection import Connection
from executioner.common import wire

A = TypeVar("A", bound=Message)
_Requests = queue.SimpleQueue[Iterable[Message] | None]  # None ends our side of the stream.

# A proxy picks the server, so we can only ask again. A fork must hit one server of many.
_TRIES_THROUGH_A_PROXY = 64
_HEARTBEAT = b""


@dataclass(frozen=True)
class Method(Generic[A]):
    """What differs between the two kinds of stream. `A` is the type of the server's messages."""

    name: str
    parse: Callable[[bytes], A]
    ending: Callable[[wire.Failure], A]  # The message that ends the stream with this failure.
    failure_ending: Callable[[A], wire.Failure | None]  # Why the stream ends, if this message ends it.


class Duplex(Generic[A]):
    """One thread reads `answers`. Any thread may send, once the first answer has come."""

    def __init__(
        self, connection: Connection, method: Method[A], opening: wire.Open, wrap: Callable[[wire.Open], Message]
    ) -> None:
        """`wrap` makes the first request of an `Open`."""
        self.is_silent = False  # Set by whoever has waited in vain for the server, until the next message comes.
        self.is_cancelled = False
        self._connection = connection
        self._method = method
        self._opening = opening
        self._wrap = wrap
        self._has_ended = threading.Event()
        self._lock = threading.Lock()  # Keeps `_start` from opening the stream again once it is being closed.
        self._close_by: float | None = None
        self._requests = _Requests()
        self._start()

    def send(self, requests: Iterable[Message]) -> None:
        self._requests.put(requests)

    def answers(self) -> Iterator[A]:
        """The last is one that ends the stream, also if the connection is lost."""
        tries, has_opened = 1, False
        try:
            while data := self._next_message():
                failure = self._method.failure_ending(answer := self._method.parse(data))
                if failure is not None and not has_opened and self._opens_again(failure, tries):
                    tries += 1
                    continue
                has_opened = True
                if failure is not None:
                    self._has_ended.set()
                yield answer
                if failure is not None:
                    return
            lost = self._connection.channel.loss(None)
        except grpc.RpcError as error:
            lost = self._connection.channel.loss(error)
        finally:
            self._has_ended.set()
            self._requests.put(None)
            self._call.cancel()  # After its last message, the server waits for this.
        if not has_opened:
            lost.execution = wire.execution(started=False)
        yield self._method.ending(lost)

    def begin_closing(self, patience: float) -> None:
        """Ends our side. The server has that many seconds to end its own, unless it has stopped answering."""
        with self._lock:
            if self._close_by is None:
                self._close_by = time.monotonic() + (0 if self.is_silent else patience)
                self._requests.put(None)

    def finish_closing(self) -> None:
        """Drops the stream once it has ended or its time is up, at which the server kills what is left."""
        try:
            self._has_ended.wait(max(0, (self._close_by or 0) - time.monotonic()))
        finally:
            self.is_cancelled = True
            self._call.cancel()

    def _start(self) -> None:
        channel = self._connection.channel
        self._requests.put([self._wrap(self._connection.complete(self._opening))])
        method: Any = channel.grpc.stream_stream(f"/{wire.SERVICE}/{self._method.name}")
        beat = min(self._connection.welcome.heartbeat_seconds, threading.TIMEOUT_MAX)
        self._call: Any = method(_with_heartbeats(self._requests, beat), metadata=channel.metadata)

    def _next_message(self) -> bytes | None:
        for data in self._call:
            self.is_silent = False
            if data != _HEARTBEAT:
                return bytes(data)
        return None

    def _opens_again(self, refusal: wire.Failure, tries: int) -> bool:
        """No code has run, so another server behind the same proxy can be asked."""
        if refusal.not_attached:
            self._connection.attach_each_stream()
        is_worth_it = refusal.kind == refusal.KIND_UNAVAILABLE and self._connection.attaches_each_stream
        with self._lock:
            if not is_worth_it or tries == _TRIES_THROUGH_A_PROXY or self._close_by is not None:
                return False
            self._requests.put(None)
            self._call.cancel()
            self._requests = _Requests()
            try:
                self._start()
            except ValueError:  # The client has been closed, and its channel with it.
                return False
        return True


def _with_heartbeats(requests: _Requests, seconds: float) -> Iterator[bytes]:
    """A proxy ends a stream on which either side is silent."""
    while True:
        try:
            batch = requests.get(timeout=seconds)
        except queue.Empty:
            yield _HEARTBEAT
            continue
        if batch is None:
            return
        yield from (each.SerializeToString() for each in batch)
        del batch  # It may hold large arrays, and the next may be long in coming.
