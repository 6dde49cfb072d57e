"""A worker's connection to its client, by way of the server.

There is no reader thread, so that a snippet finds itself alone in its process and can fork. Instead, whichever thread
is waiting for something reads the next frame and hands it to the thread that it is for.
"""

import itertools
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from executioner import system
from executioner.common import wire
from executioner.data import framing, transfers
from executioner.errors import CancelledError
from executioner.worker.loans import Loan, Loans

_READ_BYTES = 256 << 10


class LinkClosedError(Exception):
    """The client has closed this interpreter, or this is a forked child of it."""


@dataclass(slots=True)
class Incoming:
    """A frame, with the loans and transfers that came with it."""

    frame: wire.Request
    loans: dict[int, Loan]
    transfers: dict[int, transfers.Transfer]

    def release(self) -> None:
        self.loans.clear()
        self.transfers.clear()


# As `wire.Record`: an id, a head and values.
Record = tuple[int, bytes, bytes]


@dataclass(slots=True)
class Waiter:
    number: int
    call_id: int
    # Only the main thread gets records, and None for a doorbell.
    frames: deque[Any] = field(default_factory=deque)


class Link:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._buffer = memoryview(system.memory.scratch(_READ_BYTES))
        self._sources: dict[int, framing.Splitter] = {}
        self.listen(descriptor)
        self.loans = Loans()
        self._assembler = transfers.Assembler()
        self._sending = threading.RLock()
        self._is_writing = False
        # A frame has gone aside. What ends the running call must follow it through the server.
        self.has_spoken = False
        # With detached calls: spends a wait for the next call, if it has a use for it, and cuts that short.
        self.idle: Callable[[], bool] | None = None
        self.wake: Callable[[], object] | None = None
        self._lock = threading.Lock()
        self._turn = threading.Condition(self._lock)
        self._sleepers = 0
        self._reading = False
        self._closed = False
        self._numbers = itertools.count(1)
        self.main = Waiter(0, 0)
        self._waiters = {0: self.main}
        # Sees each frame as it is read, for the fields that are not addressed to any one thread.
        self.on_frame: Callable[[wire.Request], None] = lambda frame: None
        self.in_child = False
        _latest[:] = [self]

    def next_number(self) -> int:
        return next(self._numbers)

    def listen(self, descriptor: int) -> None:
        self._sources[descriptor] = framing.Splitter(1 << 31)
        self._poll = system.inside.poll(self._sources)

    def send(self, frame: wire.Response, holding: list[Loan] | None = None) -> None:
        """`holding` is emptied at the last moment, so those loans go back with this very frame."""
        with self._turn_to_send():
            self._add_returned(frame, holding)
            self.write(frame.SerializeToString())

    def send_aside(self, frame: wire.Response) -> bool:
        """For what can happen anywhere, as in a signal handler or a `__del__`. Says whether the frame went."""
        self.has_spoken = True
        try:
            self.write(frame.SerializeToString())
        except (LinkClosedError, OSError):
            return False
        return True

    def head_of(self, frame: wire.Response, holding: list[Loan]) -> bytes:
        """The same for a frame that goes as a record."""
        with self._turn_to_send():
            self._add_returned(frame, holding)
        return frame.SerializeToString()

    def write(self, body: bytes) -> None:
        with self._turn_to_send():
            if self._is_writing:
                raise LinkClosedError("this thread is in the middle of another message")
            self._is_writing = True
            try:
                write_frame(self._descriptor, body)
            finally:
                self._is_writing = False

    def descriptors(self) -> list[int]:
        """Those that can bring more."""
        return [] if self._closed else list(self._sources)

    @contextmanager
    def waiter(self, call_id: int) -> Iterator[Waiter]:
        """An address for the answer to a question, and for the calls that are made before that answer."""
        if self.in_child:
            raise LinkClosedError("a forked child cannot talk to the client")
        waiter = Waiter(self.next_number(), call_id)
        with self._lock:
            self._waiters[waiter.number] = waiter
        try:
            yield waiter
        finally:
            with self._lock:
                del self._waiters[waiter.number]
            while waiter.frames:
                self._decline(waiter.frames.popleft())

    def receive(self, waiter: Waiter, has_other_work: Callable[[], object] | None = None) -> Any:
        """None if it wakes to other work. What woke it is then read later."""
        while True:
            with self._lock:
                while self._reading and not waiter.frames:
                    self._sleepers += 1
                    self._turn.wait()
                if waiter.frames:
                    return waiter.frames.popleft()
                if self._closed:
                    raise LinkClosedError("the interpreter has been closed")
                self._reading = True
            if not self._read(None, has_other_work):
                return None

    def read_within(self, milliseconds: int) -> bool:
        """Says whether something came. If another thread is reading, that is left to it."""
        with self._lock:
            if self._reading or self._closed:
                return True
            self._reading = True
        return self._read(milliseconds)

    def accept(self, frame: wire.Request) -> Incoming:
        self.on_frame(frame)
        loans = {number: self.loans.take(number) for number in frame.loans[:]}
        return Incoming(frame, loans, self._assembler.claim(frame.transfers) if self._assembler else {})

    def _turn_to_send(self) -> "threading.RLock":
        if self.in_child:
            raise LinkClosedError("a forked child cannot talk to the client")
        return self._sending

    def _add_returned(self, frame: wire.Response, holding: list[Loan] | None) -> None:
        if holding:
            holding.clear()
        frame.returned.extend(self.loans.returned())

    def _read(self, timeout: int | None, has_other_work: Callable[[], object] | None = None) -> bool:
        try:
            # The long wait is here, where an exception from a user's signal handler loses no bytes. The lane is
            # looked at last and read first, so nothing that came by way of the server overtakes it.
            ready = self._poll(timeout)
            if has_other_work and has_other_work():
                return False
            for descriptor, _ in reversed(ready):
                is_direct = descriptor != self._descriptor
                if size := _read_into(descriptor, self._buffer):
                    for body in self._sources[descriptor].feed(self._buffer[:size]):
                        self._on_body(body, is_direct)
                elif is_direct:
                    del self._sources[descriptor]
                    self._poll = system.inside.poll(self._sources)
                else:
                    self._closed = True
            return bool(ready)
        finally:
            with self._lock:
                self._reading = False
                if self._sleepers:
                    self._sleepers = 0
                    self._turn.notify_all()
            if self.main.frames and (wake := self.wake):
                wake()

    def _on_body(self, body: bytes, is_direct: bool) -> None:
        if is_direct and not body:
            self.main.frames.append(None)
            return
        frame = wire.Request.FromString(body)
        kind = frame.WhichOneof("frame")
        if kind == "chunk":
            self.on_frame(frame)
            self._assembler.add(frame.chunk)
        elif records := frame.records[:]:
            self.on_frame(frame)
            self.main.frames.extend([(each.id, each.head, each.values) for each in records])
        else:
            self._route(kind, self.accept(frame))

    def _route(self, kind: str | None, incoming: Incoming) -> None:
        frame = incoming.frame
        with self._lock:
            if kind == "cancel":
                waiters = [each for each in self._waiters.values() if 0 < each.call_id == frame.cancel.call_id]
            elif kind is None:
                waiters = [self.main] if frame.collect or frame.released_objects else []
            elif kind == "reply" and not frame.reply.id:
                waiters = []
            else:
                waiter = self._waiters.get(frame.reply.id if kind == "reply" else frame.call.within)
                waiters = [waiter] if waiter else []
            for each in waiters:
                each.frames.append(incoming)
        if not waiters:
            self._decline(incoming)

    def _decline(self, incoming: Incoming) -> None:
        incoming.release()
        if incoming.frame.HasField("call"):
            failure = wire.failure_of(CancelledError("Python no longer waits for the callback that made this call"))
            self.send(wire.Response(outcome=wire.Outcome(call_id=incoming.frame.call.id, failure=failure)))


def _before_fork() -> None:
    for link in _latest:
        link.loans.before_fork()


def _after_fork(*, in_child: bool) -> None:
    for link in _latest:
        link.in_child |= in_child
        link.loans.after_fork(in_child=in_child)


# The link in use, if any. Hooks cannot be removed, so with its own for each link a chain of forks would pile them up.
_latest: list[Link] = []
system.inside.on_fork(
    before=_before_fork,
    after_in_parent=lambda: _after_fork(in_child=False),
    after_in_child=lambda: _after_fork(in_child=True),
)


def write_frame(descriptor: int, body: bytes) -> None:
    data = framing.frame(body)
    sent = system.inside.write(descriptor, data)
    while sent < len(data):
        sent += system.inside.write(descriptor, memoryview(data)[sent:])


def _read_into(descriptor: int, buffer: memoryview) -> int:
    try:
        return system.inside.read(descriptor, [buffer])
    except ConnectionError:  # The other side closed with something of ours unread.
        return 0
