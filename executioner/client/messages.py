"""Snippets and values into frames, and back. numpy is imported only once a value has to cross."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from executioner.client.connection import Connection
from executioner.client.snippet import ArraySpec, Snippet
from executioner.common import wire
from executioner.common.limits import message_too_large
from executioner.errors import InvalidRequestError

if TYPE_CHECKING:
    from executioner.client.arrays import Uploads


class Incoming:
    """A frame, with the chunks that came before it."""

    def __init__(self, frame: wire.Response, chunks: Any = None) -> None:
        self.frame = frame
        self.transfers = chunks.claim(frame.transfers) if chunks else {}

    def decode(self, value: wire.Value, name: str, spec: ArraySpec | None = None) -> Any:
        from executioner.client.arrays import Downloads
        from executioner.data.decode import decode

        return decode(value, Downloads(self.transfers), name, _declared(spec))


class Outgoing:
    def __init__(self, connection: Connection) -> None:
        self.frame = wire.Request()
        self.callbacks: dict[int, Callable[..., Any]] = {}
        self._connection = connection
        self._uploads: Uploads | None = None
        self._may_lend = not connection.attaches_each_stream

    def is_outdated(self) -> bool:
        """Whether it names segments, though it has turned out since that its server may not have them."""
        return self._connection.attaches_each_stream and bool(self._uploads and self._uploads.lends_segments())

    def encode(self, value: Any, out: wire.Value, name: str, spec: ArraySpec | None = None) -> None:
        from executioner.client.arrays import Uploads
        from executioner.data.encode import Encoder

        if self._uploads is None:
            welcome, owner = self._connection.welcome, self._connection if self._may_lend else None
            self._uploads = Uploads(self._connection.numbers, owner)
            self._encoder = Encoder(self._uploads, welcome.message_limit, welcome.depth_limit, self._uploads.refer)
            self.callbacks = self._uploads.callbacks
        self._encoder.encode(value, out, name, _declared(spec))

    def script(self, snippet: Snippet, *, evaluate: bool, is_first: bool) -> None:
        """The environment of a first snippet is its interpreter's."""
        if snippet.memory_limit and not is_first:
            raise InvalidRequestError("a session's memory limit is set when it opens; put it on the setup")
        script = self.frame.call.script
        script.evaluate = evaluate
        try:
            script.code, script.name = snippet.code, wire.printable(snippet.name)
            script.path = wire.printable(str(snippet.file or ""))
            script.arguments.extend(snippet.arguments)
            script.classpath.extend(map(os.path.abspath, snippet.classpath))
            script.jvm_options.extend(snippet.jvm_options)
            script.environment.update({} if is_first else snippet.environment)
        except ValueError:
            raise InvalidRequestError("the code or an argument holds bytes that are not UTF-8") from None
        for name in dict.fromkeys(snippet.outputs):
            script.outputs.add(name=name, spec=_declared(snippet.specs.get(name)))
        for name, value in snippet.inputs.items():
            spec = snippet.specs.get(name)
            self.encode(value, script.inputs.add(name=name, spec=_declared(spec)).value, name, spec)
        if snippet.stdin:
            self.encode(snippet.stdin, script.stdin, "stdin")
        self.frame.call.report_progress = snippet.on_progress is not None

    def invoke(self, callee: wire.Callee, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> None:
        invoke = self.frame.call.invoke
        invoke.callee.CopyFrom(callee)
        for index, argument in enumerate(arguments):
            self.encode(argument, invoke.arguments.add(), f"arguments[{index}]")
        for name, value in keywords.items():
            self.encode(value, invoke.keywords.add(name=name).value, name)

    def frames(self) -> Iterable[wire.Request]:
        if self.frame.ByteSize() > (limit := self._connection.welcome.message_limit):
            raise message_too_large("this call", limit)
        return self._uploads.frames(self.frame) if self._uploads else [self.frame]

    def write_back(self, incoming: Incoming) -> None:
        if self._uploads:
            from executioner.client.arrays import Downloads

            self._uploads.write_back(incoming.frame.outcome, Downloads(incoming.transfers))


def _declared(spec: ArraySpec | None) -> wire.ArraySpec | None:
    return wire.ArraySpec(dtype=spec.dtype, shape=spec.shape, any_shape=spec.shape is None) if spec else None
