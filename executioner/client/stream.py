"""An Interpret stream. A thread reads it, so that a wait can time out or be interrupted and then go on."""

import contextlib
import queue
import threading
import time
from collections.abc import Callable
from typing import Any

from executioner.client.connection import Connection
from executioner.client.duplex import Duplex, Method
from executioner.client.messages import Incoming, Outgoing
from executioner.common import wire
from executioner.errors import ConversionError

_INTERPRET = Method(
    "Interpret",
    wire.Response.FromString,
    ending=lambda failure: wire.Response(ended=wire.Ended(failure=failure)),
    failure_ending=lambda frame: frame.ended.failure if frame.HasField("ended") else None,
)


class Stream:
    def __init__(self, connection: Connection, opening: wire.Open) -> None:
        self._connection = connection
        self._responses: queue.Queue[Incoming] = queue.Queue(maxsize=4)
        self._callbacks: dict[int, Callable[..., Any]] = {}
        self._chunks: Any = None
        self.in_callback = threading.local()
        self.is_heard = True  # Else output is dropped, as between calls.
        self.has_ended = threading.Event()
        self.duplex = Duplex(connection, _INTERPRET, opening, lambda whole: wire.Request(open=whole))
        threading.Thread(target=self._read, daemon=True).start()

    def send(self, outgoing: Outgoing) -> None:
        frames = outgoing.frames()
        self._callbacks |= outgoing.callbacks
        self.duplex.send(frames)

    def cancel(self, call: int, *, deadline: bool) -> None:
        self.duplex.send([wire.Request(cancel=wire.Cancel(call_id=call, deadline=deadline))])

    def receive(self, until: float | None) -> Incoming:
        """Raises `queue.Empty` when the monotonic clock reaches `until`."""
        if until is not None and until <= time.monotonic():
            raise queue.Empty
        return self._responses.get(timeout=None if until is None else max(0, until - time.monotonic()))

    def begin_closing(self, patience: float) -> None:
        """The interpreter has that many seconds to end as a script ends."""
        self.is_heard = False
        self.duplex.begin_closing(patience)

    def _read(self) -> None:
        for frame in self.duplex.answers():
            self._route(frame)

    def _route(self, frame: wire.Response) -> None:
        kind = frame.WhichOneof("frame")
        if kind == "chunk":
            from executioner.data.transfers import Assembler

            self._chunks = self._chunks or Assembler()
            self._chunks.add(frame.chunk)
            return
        incoming = Incoming(frame, self._chunks)
        if kind == "callback":
            function = self._callbacks.get(frame.callback.function)
            threading.Thread(target=self._answer, args=(function, incoming), daemon=True).start()
        elif kind in ("printed", "progress"):
            self._offer(incoming, lambda: self.is_heard)
        elif kind == "ended":
            self.has_ended.set()
            self._end_with(incoming)
        elif kind:
            self._offer(incoming, lambda: not self.duplex.is_cancelled or self.is_heard)
        for number in frame.returned:
            self._callbacks.pop(number, None)

    def _offer(self, incoming: Incoming, is_wanted: Callable[[], bool]) -> None:
        while is_wanted():
            with contextlib.suppress(queue.Full):
                return self._responses.put(incoming, timeout=0.1)
        return None

    def _end_with(self, ended: Incoming) -> None:
        """A call may still wait while the stream is being closed, so this frame is never dropped."""
        while True:
            with contextlib.suppress(queue.Full):
                return self._responses.put(ended, timeout=0.1)
            if self.duplex.is_cancelled:
                with contextlib.suppress(queue.Empty):
                    self._responses.get_nowait()

    def _answer(self, function: Any, incoming: Incoming) -> None:
        self.in_callback.is_set = True
        asked, outgoing = incoming.frame.callback, Outgoing(self._connection)
        outgoing.frame.reply.id = asked.id
        try:
            result = function(*(incoming.decode(each, "the callback's argument") for each in asked.arguments))
            outgoing.encode(result, outgoing.frame.reply.value, "the callback's result")
            self.send(outgoing)
        except BaseException as error:
            kind = "KIND_CONVERSION" if isinstance(error, ConversionError) else "KIND_PYTHON"
            failure = wire.Failure(kind=kind, message=wire.printable(f"{type(error).__name__}: {error}")[:32768])
            self.duplex.send([wire.Request(reply=wire.Reply(id=asked.id, failure=failure))])
