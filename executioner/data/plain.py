"""Plain calls and their Outcomes, read and written without building messages, which costs more than such a call.

Frames that differ only in their numbers have one layout. It is learnt from protobuf itself, by encoding a frame with
two sets of numbers, and from then on one `struct` operation does the work.
"""

import itertools
import operator
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from executioner import wire

_FORMATS = {"integer": "q", "real": "d", "boolean": "?"}
_ARGUMENTS: dict[str | None, Callable[[wire.Value], Any]] = {
    kind: operator.attrgetter(kind) for kind in (*_FORMATS, "text", "binary")
}
_MAX_LAYOUTS = 64


@dataclass(frozen=True, slots=True)
class Callee:
    """A `wire.Callee` whose fields are quick to read."""

    global_name: str
    object_id: int
    operation: int
    attributes: Sequence[str]


Call = tuple[int, Callee | wire.Callee, Sequence[Any]]  # With its id and its arguments.


def call_of(frame: wire.Request) -> Call | None:
    """None unless the frame is plain."""
    if not frame.plain:
        return None
    call = frame.call
    invoke = call.invoke
    try:
        return call.id, invoke.callee, [_ARGUMENTS[each.WhichOneof("kind")](each) for each in invoke.arguments[:]]
    except KeyError:
        return None


class Reader:
    def __init__(self) -> None:
        # By the length of the frame.
        self.layouts: dict[int, list[tuple[Callable[..., tuple[Any, ...]], tuple[bytes, ...], Callee]]] = {}
        self._learnt = 0

    def read(self, body: bytes) -> Call | wire.Request:
        for unpack, constants, callee in self.layouts.get(len(body), ()):
            fields = unpack(body)
            if fields[::2] == constants:
                return fields[1], callee, fields[3::2]
        frame = wire.Request.FromString(body)
        if (call := call_of(frame)) is None:
            return frame
        if not any(isinstance(each, str | bytes) for each in call[2]):
            self._learn(wire.Request.FromString(body))
        return call

    def _learn(self, frame: wire.Request) -> None:
        if self._learnt == _MAX_LAYOUTS:
            self.layouts.clear()
            self._learnt = 0
        self._learnt += 1
        invoke = frame.call.invoke
        slots = [(each, kind, _FORMATS[kind]) for each in invoke.arguments if (kind := each.WhichOneof("kind"))]
        layout, constants = _layout(frame, [(frame.call, "id", "Q"), *slots])
        named = invoke.callee
        callee = Callee(named.global_name, named.object_id, named.operation, tuple(named.attributes))
        self.layouts.setdefault(layout.size, []).append((layout.unpack_from, constants, callee))


def outcome(call_id: int, value: Any) -> bytes | None:
    """The frame for a result that needs no checks and has no size to speak of. None for any other."""
    if not (known := OUTCOMES.get(type(value))):
        return None
    pack, size, before, between, after = known
    try:
        pack(body := bytearray(size), 0, before, call_id, between, True if value is None else value, after)
        return bytes(body)
    except struct.error:  # An integer beyond 64 bits.
        return None


def _layout(frame: Any, slots: list[tuple[Any, str, str]]) -> tuple[struct.Struct, tuple[bytes, ...]]:
    """Constants and numbers in turn. A slot is a message within the frame, its field, and that field's format."""
    encodings = []
    for filling in (1, 2):
        for message, field, code in slots:
            (number,) = (filling == 1,) if code == "?" else struct.unpack(f"<{code}", bytes([filling]) * 8)
            setattr(message, field, number)
        encodings.append(frame.SerializeToString())
    runs = itertools.groupby(zip(*encodings, strict=True), key=lambda pair: pair[0] == pair[1])
    constants = [bytes(byte for byte, _ in run) for is_same, run in runs if is_same]
    constants += [b""] * (len(slots) + 1 - len(constants))
    codes = [code for _, _, code in slots]
    formats = (f"{len(constant)}s{code}" for constant, code in zip(constants, [*codes, ""], strict=True))
    return struct.Struct("<" + "".join(formats)), tuple(constants)


def _outcome_layout(field: str) -> tuple[Callable[..., None], int, bytes, bytes, bytes]:
    frame = wire.Response()
    slots = [(frame.outcome, "call_id", "Q"), (frame.outcome.value, field, _FORMATS.get(field, "?"))]
    layout, (before, between, after) = _layout(frame, slots)
    return layout.pack_into, layout.size, before, between, after


OUTCOMES = {
    kind: _outcome_layout(field)
    for kind, field in ((int, "integer"), (float, "real"), (bool, "boolean"), (type(None), "none"))
}
