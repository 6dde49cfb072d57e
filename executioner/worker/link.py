"""A worker's connection to its client, by way of the server.

There is no reader thread, so that a snippet finds itself alone in its process and can fork. Instead, whichever thread
is waiting for something reads the next frame and hands it to the thread that it is for.
"""

import itertools
import mmap
import os
import select
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from executioner import wire
from executioner.data import framing, transfers
from executioner.errors import CancelledError
from executioner.worker.lane import Lane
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
    lane: Lane | None  # If it came that way.

    def release(self) -> None:
        self.loans.clear()
        self.transfers.clear()


@dataclass(slots=True)
class Waiter:
    number: int
    call_id: int
    frames: deque[Incoming] = field(default_factory=deque)


class Link:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._buffer = memoryview(mmap.mmap(-1, _READ_BYTES, mmap.MAP_PRIVATE))  # Costs no page until it is used.
        self._poller = select.poll()
        self._sources: dict[int, tuple[framing.Splitter, Lane | None]] = {}
        self._listen(descriptor, None)
        self.loans = Loans()
        self._assembler = transfers.Assembler()
        self._sending = threading.Lock()
        self._turn = threading.Condition(threading.Lock())
        self._reading = False
        self._closed = False
        self._numbers = itertools.count(1)
        self.main = Waiter(0, 0)
        self._waiters = {0: self.main}
        # Sees each frame as it is read, for the fields that are not addressed to any one thread.
        self.on_frame: Callable[[wire.Request], None] = lambda frame: None
        self.in_child = False
        os.register_at_fork(after_in_child=lambda: setattr(self, "in_child", True))

    def next_number(self) -> int:
        return next(self._numbers)

    def add_lane(self, lane: Lane) -> None:
        self._listen(lane.socket, lane)

    def send(self, frame: wire.Response) -> None:
        self.send_by(None, 0, frame.SerializeToString())

    def send_by(self, lane: Lane | None, call_id: int, body: bytes, holding: list[Loan] | None = None) -> bool:
        """Send a frame, on the lane if there is one and the frame fits, and say whether it did.

        `holding` is emptied at the last moment, so those loans go back with this very frame.
        """
        if self.in_child:
            raise LinkClosedError("a forked child cannot talk to the client")
        with self._sending:
            if holding:
                holding.clear()
            if returned := self.loans.returned():
                body += wire.Response(returned=returned).SerializeToString()  # Protobuf merges what is joined.
            if lane and lane.post(call_id, body):
                return True
            data = framing.frame(body)
            sent = os.write(self._descriptor, data)
            while sent < len(data):
                sent += os.write(self._descriptor, memoryview(data)[sent:])
        return False

    @contextmanager
    def waiter(self, call_id: int) -> Iterator[Waiter]:
        """An address for the answer to a question, and for the calls that are made before that answer."""
        if self.in_child:
            raise LinkClosedError("a forked child cannot talk to the client")
        waiter = Waiter(self.next_number(), call_id)
        with self._turn:
            self._waiters[waiter.number] = waiter
        try:
            yield waiter
        finally:
            with self._turn:
                del self._waiters[waiter.number]
            while waiter.frames:
                self._decline(waiter.frames.popleft())

    def receive(self, waiter: Waiter) -> Incoming:
        while True:
            with self._turn:
                while self._reading and not waiter.frames:
                    self._turn.wait()
                if waiter.frames:
                    return waiter.frames.popleft()
                if self._closed:
                    raise LinkClosedError("the interpreter has been closed")
                self._reading = True
            self._read(None)

    def read_what_waits(self) -> None:
        with self._turn:
            if self._reading:
                return
            self._reading = True
        self._read(0)

    def accept(self, frame: wire.Request, lane: Lane | None) -> Incoming:
        self.on_frame(frame)
        loans = {number: self.loans.take(number) for number in frame.loans[:]}
        return Incoming(frame, loans, self._assembler.claim(frame.transfers) if self._assembler else {}, lane)

    def _listen(self, descriptor: int, lane: Lane | None) -> None:
        self._poller.register(descriptor, select.POLLIN)
        self._sources[descriptor] = framing.Splitter(1 << 31), lane

    def _read(self, timeout: int | None) -> None:
        try:
            # The long wait is here, where an exception from a user's signal handler loses no bytes.
            for descriptor, _ in self._poller.poll(timeout):
                splitter, lane = self._sources[descriptor]
                if size := _read_into(descriptor, self._buffer):
                    for body in splitter.feed(self._buffer[:size]):
                        self._on_body(body, lane)
                elif lane:
                    self._poller.unregister(descriptor)
                else:
                    self._closed = True
        finally:
            with self._turn:
                self._reading = False
                self._turn.notify_all()

    def _on_body(self, body: bytes, lane: Lane | None) -> None:
        frame = wire.Request.FromString(body)
        kind = frame.WhichOneof("frame")
        if kind == "chunk":
            self.on_frame(frame)
            self._assembler.add(frame.chunk)
        else:
            self._route(kind, self.accept(frame, lane))

    def _route(self, kind: str | None, incoming: Incoming) -> None:
        frame = incoming.frame
        with self._turn:
            if kind == "cancel":
                waiters = [each for each in self._waiters.values() if 0 < each.call_id == frame.cancel.call_id]
            elif kind is None:
                waiters = [self.main] if incoming.lane or frame.collect or frame.released_objects else []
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


def _read_into(descriptor: int, buffer: memoryview) -> int:
    try:
        return os.readv(descriptor, [buffer])
    except ConnectionError:  # The other side closed with something of ours unread.
        return 0
