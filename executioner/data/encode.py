"""Python values into `Value` messages, for peers that do not know the packed form. They are packed, and transcribed."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol

import msgpack
import numpy as np
from numpy.typing import NDArray

from executioner.common import wire
from executioner.common.limits import message_too_large
from executioner.data import packed
from executioner.data.pack import Packer
from executioner.data.packed import Code

_PACK_FROM = 16
_FIELDS = {float: "real", int: "integer", str: "text", bool: "boolean", bytes: "binary"}
_KINDS = {
    Code.TUPLE: wire.Sequence.KIND_TUPLE,
    Code.NAMED_TUPLE: wire.Sequence.KIND_TUPLE,
    Code.SET: wire.Sequence.KIND_SET,
    Code.FROZENSET: wire.Sequence.KIND_FROZEN_SET,
}


class ArraySink(Protocol):
    """As in `Packer`."""

    def put(self, array: NDArray[Any], out: wire.Array) -> None: ...

    def fill(self, size: int, write: Callable[[NDArray[np.uint8]], None], out: wire.Array) -> None: ...


class Encoder(Packer):
    """Encodes the values of one message."""

    def __init__(
        self, arrays: ArraySink, limit: int, depth_limit: int, refer: Callable[[Any, wire.Value], bool] | None = None
    ) -> None:
        super().__init__(limit, depth_limit)
        self._arrays = arrays
        self._refer = refer
        self._beside: list[wire.Value] = []
        self._encoded = 0

    def encode(self, value: Any, out: wire.Value, name: str, spec: wire.ArraySpec | None = None) -> None:
        data = self.pack(value, name, spec if spec is not None and spec.dtype else None)
        self._encoded += len(data) + sum(each.ByteSize() for each in self._beside)
        if self._encoded > self.limit:
            raise message_too_large(f"{name}: this value", self.limit)
        transcribe(data, self._beside, [out])
        self._beside.clear()

    def inlines(self, size: int) -> bool:
        return False

    def attach(self) -> tuple[int, wire.Value]:
        self._beside.append(wire.Value())
        return len(self._beside) - 1, self._beside[-1]

    def put(self, array: NDArray[Any], out: wire.Array) -> None:
        self._arrays.put(array, out)

    def fill(self, size: int, write: Callable[[NDArray[np.uint8]], None], out: wire.Array) -> None:
        self._arrays.fill(size, write, out)

    def refer(self, value: Any, out: wire.Value) -> bool:
        return self._refer is not None and self._refer(value, out)


def transcribe(data: bytes, attached: Sequence[wire.Value], outs: Iterable[wire.Value]) -> None:
    """Values of our own, packed one after another, into as many messages."""
    for tree, out in zip(_trees(data), outs, strict=False):
        _value(tree, attached, out)


def _trees(data: bytes) -> Iterable[Any]:
    unpacker: Any = msgpack.Unpacker(object_pairs_hook=tuple, strict_map_key=False, max_buffer_size=len(data))
    unpacker.feed(data)
    return list(unpacker)


def _value(tree: Any, attached: Sequence[wire.Value], out: wire.Value) -> None:
    kind = type(tree)
    if tree is None:
        out.none = True
    elif kind is int and tree >= 1 << 63:
        out.big_integer = tree.to_bytes(9, "big")
    elif kind in _FIELDS:
        setattr(out, _FIELDS[kind], tree)
    elif kind is list:
        _sequence(tree, attached, out.sequence)
    elif kind is tuple:
        _mapping(tree, attached, out.mapping)
    elif tree.code == Code.MESSAGE:
        out.MergeFromString(tree.data)
    elif tree.code == Code.ATTACHED:
        out.CopyFrom(attached[int.from_bytes(tree.data, "big")])
    elif tree.code == Code.ARRAY:
        out.array.MergeFromString(tree.data[1 : 1 + tree.data[0]])
        out.array.data = tree.data[packed.elements_at(tree.data[0]) :]
    elif tree.code in (Code.DICT, Code.SPARSE):
        (items,) = _trees(tree.data)
        _mapping(zip(items[::2], items[1::2], strict=True), attached, out.mapping)
        if tree.code == Code.SPARSE:
            out.mapping.kind = wire.Mapping.KIND_SPARSE
    else:
        (items,) = _trees(tree.data)
        out.sequence.kind = _KINDS[tree.code]
        if tree.code == Code.NAMED_TUPLE:
            out.sequence.field_names.extend(items.pop(0))
        _sequence(items, attached, out.sequence)


def _mapping(entries: Iterable[tuple[Any, Any]], attached: Sequence[wire.Value], out: wire.Mapping) -> None:
    out.SetInParent()
    for key, item in entries:
        _value(key, attached, out.keys.add())
        _value(item, attached, out.values.add())


def _sequence(items: list[Any], attached: Sequence[wire.Value], out: wire.Sequence) -> None:
    out.SetInParent()
    if len(items) >= _PACK_FROM and len(kinds := set(map(type, items))) == 1:
        kind = kinds.pop()
        if kind in (float, str, bool) or (kind is int and max(items) < 1 << 63):
            getattr(out, f"{_FIELDS[kind]}s").extend(items)
            return
    for item in items:
        _value(item, attached, out.items.add())
