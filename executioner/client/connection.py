"""A client's connection to a server, and a run over it."""

import contextlib
import functools
import queue
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import grpc

from executioner import wire
from executioner.client.arrays import Downloads, Uploads
from executioner.client.channel import ANSWER_SECONDS, Channel
from executioner.data.decode import decode
from executioner.data.encode import Encoder
from executioner.data.transfers import Assembler
from executioner.errors import ExecutionerError, InvalidRequestError, message_too_large

_CALL = 1
# How long to wait, after a cancel, for the last output and for the word on whether the code had started.
_STOP_SECONDS = 2.0


@dataclass(frozen=True)
class Result:
    outputs: dict[str, Any] = field(default_factory=dict)
    failure: wire.Failure | None = None


class Connection:
    def __init__(self, channel: Channel) -> None:
        """Takes over the channel."""
        self._channel = channel
        try:
            self.welcome = self._attach()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._channel.close()

    def run(
        self,
        opening: wire.Open,
        script: wire.Script,
        inputs: Mapping[str, Any],
        timeout: float | None,
        on_printed: Callable[[wire.Printed], None],
        *,
        needs_sandbox: bool,
    ) -> Result:
        """Run a script in a fresh interpreter. Ctrl-C cancels it."""
        if self.welcome.HasField("failure"):
            return Result(failure=self.welcome.failure)
        if needs_sandbox and not self.welcome.sandbox:
            raise InvalidRequestError(f"the server at {self._channel.target} has no sandbox; start it with --sandbox")
        uploads, limit = Uploads(), self.welcome.message_limit
        encoder = Encoder(uploads, limit, self.welcome.depth_limit)
        call = wire.Call(id=_CALL, script=script)
        for name, value in inputs.items():
            encoder.encode(value, call.script.inputs.add(name=name).value, name)
        if call.ByteSize() > limit:
            raise message_too_large("this call", limit)
        method = self._channel.grpc.stream_stream(
            f"/{wire.SERVICE}/Interpret", wire.Request.SerializeToString, wire.Response.FromString
        )
        with contextlib.closing(
            _Stream(functools.partial(method, metadata=self._channel.metadata), str(self._channel.target))
        ) as stream:
            opening.client = self.welcome.client
            stream.send([wire.Request(open=opening)])
            return _Run(stream, uploads.frames(call), on_printed).result(timeout)

    def _attach(self) -> wire.AttachResponse:
        method = self._channel.grpc.unary_stream(
            f"/{wire.SERVICE}/Attach", wire.AttachRequest.SerializeToString, wire.AttachResponse.FromString
        )
        self._attachment = method(
            wire.AttachRequest(protocol_version=wire.PROTOCOL_VERSION), metadata=self._channel.metadata
        )
        give_up = threading.Timer(ANSWER_SECONDS, self._attachment.cancel)
        give_up.start()
        try:
            welcome: wire.AttachResponse = next(self._attachment)
        except grpc.RpcError as error:
            raise self._channel.explain(error) from None
        finally:
            give_up.cancel()
        wire.check_version(wire.PROTOCOL_VERSION, welcome.protocol_version)
        return welcome


class _Stream:
    """An Interpret stream that is read on a thread, so that a wait can time out or be interrupted and then go on."""

    def __init__(self, method: Any, target: str) -> None:
        self._target = target
        self._requests: queue.SimpleQueue[Iterable[wire.Request] | None] = queue.SimpleQueue()
        self._responses: queue.Queue[wire.Response] = queue.Queue(maxsize=4)
        self._call = method(frame for frames in iter(self._requests.get, None) for frame in frames)
        threading.Thread(target=self._read, daemon=True).start()

    def send(self, frames: Iterable[wire.Request]) -> None:
        self._requests.put(frames)

    def receive(self, until: float | None) -> wire.Response:
        """Raises `queue.Empty` when the monotonic clock reaches `until`."""
        if until is not None and until <= time.monotonic():
            raise queue.Empty
        return self._responses.get(timeout=None if until is None else max(0, until - time.monotonic()))

    def close(self) -> None:
        self._requests.put(None)
        self._call.cancel()

    def _read(self) -> None:
        reason = "the stream ended"
        try:
            for frame in self._call:
                self._responses.put(frame)
        except grpc.RpcError as error:
            reason = str(error.details())
        message = f"the connection to {self._target} was lost: {reason}"
        failure = wire.Failure(kind=wire.Failure.KIND_UNAVAILABLE, message=message)
        self._responses.put(wire.Response(ended=wire.Ended(failure=failure)))


class _Run:
    def __init__(
        self, stream: _Stream, call: Iterator[wire.Request], on_printed: Callable[[wire.Printed], None]
    ) -> None:
        self._stream = stream
        self._call = call
        self._on_printed = on_printed
        self._assembler = Assembler()
        self._is_sent = False

    def result(self, timeout: float | None) -> Result:
        try:
            frame = self._last_frame(None if timeout is None else time.monotonic() + timeout)
        except queue.Empty:
            return self._stop(True, f"the run did not end within {timeout:g} s")
        except KeyboardInterrupt:
            return self._stop(False, "the run was interrupted")
        if frame.HasField("ended"):
            return Result(failure=frame.ended.failure)
        if frame.outcome.HasField("failure"):
            return Result(failure=frame.outcome.failure)
        source = Downloads(self._assembler.claim(frame.transfers))
        try:
            return Result({each.name: decode(each.value, source, each.name) for each in frame.outcome.outputs})
        except ExecutionerError as error:
            return Result(failure=wire.failure_of(error, started=True))

    def _last_frame(self, until: float | None) -> wire.Response:
        while True:
            frame = self._stream.receive(until)
            match frame.WhichOneof("frame"):
                case "opened":
                    self._is_sent = True
                    self._stream.send(self._call)
                case "printed":
                    self._on_printed(frame.printed)
                case "chunk":
                    self._assembler.add(frame.chunk)
                case "outcome" | "ended":
                    return frame

    def _stop(self, deadline: bool, message: str) -> Result:
        failure = wire.stopped(deadline=deadline, message=message)
        if self._is_sent:
            failure.execution = wire.Failure.EXECUTION_UNSPECIFIED
            self._stream.send([wire.Request(cancel=wire.Cancel(call_id=_CALL, deadline=deadline))])
            with contextlib.suppress(queue.Empty, KeyboardInterrupt):
                frame = self._last_frame(time.monotonic() + _STOP_SECONDS)
                failure.execution, failure.call_id = frame.ended.failure.execution, frame.ended.failure.call_id
        return Result(failure=failure)
