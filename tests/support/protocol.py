"""A client that sends whatever frames a test makes, with real segments from the segment socket."""

import contextlib
import mmap
import os
import queue
import socket
import struct
from collections.abc import Iterator
from typing import Any, Self

import grpc

from executioner import system
from executioner.cli import json_forms, report
from executioner.common import wire
from executioner.data import segments
from tests.support.processes import PATIENCE, wait_until
from tests.support.server import Server
from tests.support.values import decode


def script(code: str, *outputs: str, **inputs: wire.Value) -> wire.Script:
    return wire.Script(
        code=code,
        inputs=[wire.Variable(name=name, value=value) for name, value in inputs.items()],
        outputs=[wire.Output(name=name) for name in outputs],
    )


def text(value: object) -> wire.Value:
    return wire.Value(text=str(value))


def handle(segment: int, dtype: str, shape: list[int], length: int, offset: int = 0, access: str = "READ_ONLY") -> Any:
    shared = {"segment": segment, "offset": offset, "length": length}
    return wire.Value(array=wire.Array(dtype=dtype, shape=shape, access=f"ACCESS_{access}", shared=shared))


def values_of(ending: wire.Outcome | wire.RunResponse) -> dict[str, Any]:
    assert not ending.HasField("failure"), ending.failure
    return {each.name: decode(each.value, each.name) for each in ending.outputs}


def as_report(response: wire.RunResponse) -> dict[str, Any]:
    """What the command line would print for this response."""
    error = report.describe(wire.error_of(response.failure)) if response.HasField("failure") else None
    outputs = {} if error else {name: json_forms.to_json(value) for name, value in values_of(response).items()}
    return {"ok": not error, "outputs": outputs, "stdout": response.stdout, "stderr": response.stderr, "error": error}


class Stream:
    """One Interpret stream."""

    def __init__(self, channel: grpc.Channel, opening: wire.Open, metadata: list) -> None:
        self._requests: queue.SimpleQueue[wire.Request | None] = queue.SimpleQueue()
        method = channel.stream_stream(
            f"/{wire.SERVICE}/Interpret", wire.Request.SerializeToString, wire.Response.FromString
        )
        self._call = method(iter(self._requests.get, None), timeout=2 * PATIENCE, metadata=metadata)
        self.frames: Iterator[wire.Response] = self._call
        self.printed = b""
        self.pid = 0
        self.send(open=opening)

    def send(self, **fields: Any) -> None:
        self._requests.put(wire.Request(**fields))

    def start(self, work: wire.Script, **fields: Any) -> Self:
        self.pid = self.expect("opened").opened.pid
        self.send(call=wire.Call(id=1, script=work), **fields)
        return self

    def expect(self, kind: str) -> wire.Response:
        """The next frame, apart from output and the answer to a cancel."""
        while (frame := next(self._call)).WhichOneof("frame") in ("printed", "stopping"):
            self.printed += frame.printed.data
        assert frame.WhichOneof("frame") == kind, f"{frame} after {self.printed!r}"
        return frame

    def line(self) -> str:
        while b"\n" not in self.printed:
            frame = next(self._call)
            assert frame.HasField("printed"), frame
            self.printed += frame.printed.data
        line, _, self.printed = self.printed.partition(b"\n")
        return line.decode()

    def end_our_side(self) -> None:
        self._requests.put(None)

    def close(self) -> None:
        self.end_our_side()
        self._call.cancel()


class Client(contextlib.ExitStack):
    def __init__(self, server: Server, version: int = wire.PROTOCOL_VERSION, token: str = "") -> None:
        super().__init__()
        self._server = server
        address, secret = system.sockets.find(str(server.socket))
        self._metadata = [("authorization", f"Bearer {token or secret}")] if token or secret else []
        options = [("grpc.default_authority", "localhost"), ("grpc.max_receive_message_length", -1)]
        self._channel = self.enter_context(grpc.insecure_channel(address, options))
        attach = self._channel.unary_stream(
            f"/{wire.SERVICE}/Attach", wire.AttachRequest.SerializeToString, wire.AttachResponse.FromString
        )
        self.attachment = attach(wire.AttachRequest(protocol_version=version), metadata=self._metadata)
        self.welcome = next(self.attachment)
        self._segment_socket: socket.socket | None = None

    def run(self, work: wire.Script, timeout: float = PATIENCE, **fields: Any) -> wire.RunResponse:
        return self._unary("Run", wire.RunRequest(script=work, timeout_seconds=timeout, **fields), wire.RunResponse)

    def stream(self, **fields: Any) -> Stream:
        stream = Stream(self._channel, wire.Open(**{"client": self.welcome.client, **fields}), self._metadata)
        self.callback(stream.close)
        return stream

    def queued(self) -> Stream:
        """A run that waits for a slot. gRPC sends each stream from its own thread, so only this keeps them in order."""
        before = self._queue_length()
        stream = self.stream()
        wait_until(lambda: self._queue_length() == before + 1, "the run is in the queue")
        return stream

    def present(self, ticket: bytes, address: str = "") -> tuple[socket.socket, bool]:
        connection = self.enter_context(socket.socket(socket.AF_UNIX))
        connection.connect(address or f"{self._server.socket}.shm")
        connection.settimeout(PATIENCE)
        connection.sendall(ticket)
        return connection, connection.recv(1) == b"\x01"

    def create(self, size: int) -> wire.CreateSegmentResponse:
        request = wire.CreateSegmentRequest(client=self.welcome.client, size=size)
        return self._unary("CreateSegment", request, wire.CreateSegmentResponse)

    def descriptor(self, segment: int) -> int | None:
        if self._segment_socket is None:
            self._segment_socket, accepted = self.present(self.welcome.ticket)
            assert accepted
        self._segment_socket.sendall(struct.pack("<Q", segment))
        answer = self._segment_socket.recv(1)
        descriptors = socket.recv_fds(self._segment_socket, 1, 1)[1] if answer == b"\x01" else []
        assert answer == bytes([len(descriptors)])
        for each in descriptors:
            self.callback(os.close, each)
        return descriptors[0] if descriptors else None

    def segment(self, size: int) -> tuple[int, mmap.mmap]:
        created = self.create(size)
        assert not created.HasField("failure"), created.failure
        if folder := self.welcome.segment_folder:
            return created.segment, system.memory.map_file(segments.path(folder, created.segment), size)
        return created.segment, mmap.mmap(self.descriptor(created.segment), 0)

    def free(self, *segments: int) -> None:
        request = wire.FreeSegmentsRequest(client=self.welcome.client, segments=segments)
        self._unary("FreeSegments", request, wire.FreeSegmentsResponse)

    def _queue_length(self) -> int:
        return self._unary("Status", wire.StatusRequest(), wire.StatusResponse).queued_runs

    def _unary(self, name: str, request: Any, response: Any) -> Any:
        method = self._channel.unary_unary(
            f"/{wire.SERVICE}/{name}", type(request).SerializeToString, response.FromString
        )
        return method(request, timeout=2 * PATIENCE, metadata=self._metadata)


@contextlib.contextmanager
def gate(path: os.PathLike[str]) -> Iterator[int]:
    """A FIFO. A snippet that reads it waits until the test writes to the descriptor given."""
    os.mkfifo(path)
    descriptor = os.open(path, os.O_RDWR)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
