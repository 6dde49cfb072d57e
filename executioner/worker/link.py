"""A worker's connection to its client, by way of the server.

There is no reader thread, so that a snippet finds itself alone in its process and can fork. Instead, whichever thread
is waiting for something reads the next frame and hands it to the thread that it is for.
"""

import io
import itertools
import os
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from executioner import wire
from executioner.data import framing, transfers
from executioner.errors import CancelledError
from executioner.worker.loans import Loan, Loans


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


@dataclass(slots=True)
class Waiter:
    number: int
    call_id: int
    frames: deque[Incoming] = field(default_factory=deque)


class Link:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._reader = io.BufferedReader(io.FileIO(descriptor, closefd=False), 1 << 16)
        self._loans = Loans()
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

    def send(self, frame: wire.Response, holding: list[Loan] | None = None) -> None:
        """Send a frame. `holding` is emptied at the last moment, so those loans go back with this very frame."""
        if self.in_child:
            raise LinkClosedError("a forked child cannot talk to the client")
        with self._sending:
            if holding:
                holding.clear()
            if returned := self._loans.returned():
                frame.returned.extend(returned)
            data = framing.frame(frame.SerializeToString())
            sent = os.write(self._descriptor, data)
            while sent < len(data):
                sent += os.write(self._descriptor, memoryview(data)[sent:])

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
            try:
                self._read()
            finally:
                with self._turn:
                    self._reading = False
                    self._turn.notify_all()

    def _read(self) -> None:
        self._reader.peek(1)  # The long wait is here, where an exception from a user's signal handler loses no bytes.
        header = self._reader.read(framing.HEADER.size)
        length = framing.HEADER.unpack(header)[0] if len(header) == framing.HEADER.size else -1
        if length < 0 or len(body := self._reader.read(length)) < length:
            self._closed = True
            return
        frame = wire.Request.FromString(body)
        self.on_frame(frame)
        kind = frame.WhichOneof("frame")
        if kind == "chunk":
            self._assembler.add(frame.chunk)
            return
        loans = {number: self._loans.take(number) for number in frame.loans}
        self._route(kind, Incoming(frame, loans, self._assembler.claim(frame.transfers)))

    def _route(self, kind: str | None, incoming: Incoming) -> None:
        frame = incoming.frame
        with self._turn:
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
