"""`Value` messages into Python values. Nothing in a message is trusted."""

import contextlib
import decimal
import importlib.util
import pathlib
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from executioner.common import wire
from executioner.common.limits import too_deep
from executioner.data import dtypes, frames, handles, places, sparse, times
from executioner.data.named_tuples import Named
from executioner.errors import ConversionError, ExecutionerError, InvalidRequestError

_PLAIN = frozenset({"boolean", "integer", "real", "text", "binary"})
# Looking an enum's value up on its message is slow.
_FORTRAN, _READ_ONLY, _WRITABLE = wire.Array.ORDER_FORTRAN, wire.Array.ACCESS_READ_ONLY, wire.Array.ACCESS_WRITABLE


class Source(Protocol):
    """What a message refers to but does not contain."""

    depth_limit: int

    def elements(self, array: wire.Array) -> NDArray[np.uint8]:
        """All bytes of the segment or the transfer that the array lies in."""

    def reference(self, value: wire.Value) -> Any:
        """The object or the callback that the value stands for."""


def decode(value: wire.Value, source: Source, name: str, spec: wire.ArraySpec | None = None) -> Any:
    try:
        decoded = value_of(value, source)
        if spec is not None:
            handles.check_value(spec, decoded)
    except ExecutionerError as error:
        places.named(error, name)
        raise
    return decoded


def packed_items(sequence: wire.Sequence) -> list[Any]:
    """The items of a sequence that travelled packed; nothing if it did not."""
    fields: list[Any] = [sequence.reals, sequence.integers, sequence.texts, sequence.booleans]
    used = [field for field in fields if field]
    if len(used) + bool(sequence.items) > 1:
        raise InvalidRequestError("a sequence uses more than one of its item fields")
    return used[0][:] if used else []


def value_of(value: wire.Value, source: Source, depth: int = 0) -> Any:
    kind = value.WhichOneof("kind")
    if kind in _PLAIN:
        return getattr(value, kind)
    match kind:
        case "none":
            return None
        case "array":
            return _array(value.array, source)
        case "table":
            return _table(value.table, source)
        case "sequence" | "mapping" if depth >= source.depth_limit:
            raise too_deep(source.depth_limit)
        case "sequence":
            return _sequence(value.sequence, source, depth + 1)
        case "mapping":
            return _of_kind(value.mapping.kind, _mapping(value.mapping, source, depth + 1), source)
        case "big_integer":
            return int.from_bytes(value.big_integer, "big", signed=True)
        case "complex_number":
            return complex(value.complex_number.real, value.complex_number.imaginary)
        case "decimal":
            return _decimal(value.decimal)
        case "uuid":
            return _uuid(value.uuid)
        case "path":
            return pathlib.Path(value.path)
        case "date" | "datetime" | "time" | "timedelta":
            return times.decode(kind, value)
        case "object_handle" | "callback":
            return source.reference(value)
    raise InvalidRequestError("a value has no kind that this version knows")


def _uuid(data: bytes) -> Any:
    import uuid

    if len(data) != 16:
        raise InvalidRequestError(f"a UUID has 16 bytes, not {len(data)}")
    return uuid.UUID(bytes=data)


def _decimal(text: str) -> decimal.Decimal:
    try:
        return decimal.Decimal(text, decimal.Context(traps=[decimal.InvalidOperation]))
    except decimal.InvalidOperation:
        raise ConversionError(f"{text[:80]!r} is not a decimal that Python can hold") from None


def order_of(array: wire.Array) -> Literal["C", "F"]:
    if not 0 <= array.order <= _FORTRAN:
        raise InvalidRequestError(f"unknown order {array.order}")
    return "F" if array.order else "C"


def _array(array: wire.Array, source: Source) -> NDArray[Any]:
    dtype, shape, order, access = array.dtype, array.shape[:], order_of(array), array.access
    if not 0 <= access <= _WRITABLE:
        raise InvalidRequestError(f"unknown access {access}")
    location = array.WhichOneof("location")
    elements = np.frombuffer(array.data, np.uint8).copy() if location in ("data", None) else source.elements(array)
    offset, length = ((shared := array.shared).offset, shared.length) if location == "shared" else (0, len(elements))
    handles.check(dtype, shape, offset, length, len(elements))
    try:
        decoded: NDArray[Any] = np.ndarray(shape, dtypes.to_numpy(dtype), elements, offset, None, order)
    except ValueError as error:  # numpy 1 stops at 32 dimensions.
        raise ConversionError(f"numpy refuses {handles.describe(array.dtype, shape)}: {error}") from None
    if access == _READ_ONLY:
        decoded.flags.writeable = False
    return decoded


def _table(table: wire.Table, source: Source) -> Any:
    if table.ipc.dtype != "uint8" or len(table.ipc.shape) != 1:
        raise InvalidRequestError(f"a table's bytes are {handles.describe(table.ipc.dtype[:80], table.ipc.shape[:64])}")
    ipc = _array(table.ipc, source)
    if table.ipc.access:  # The sender can still change it, after it has been validated.
        ipc = ipc.copy()
    from executioner.data import tables

    return tables.read(ipc, as_pandas=table.pandas, is_series=table.HasField("series_column"))


def _sequence(sequence: wire.Sequence, source: Source, depth: int) -> Any:
    is_set = sequence.kind in (wire.Sequence.KIND_SET, wire.Sequence.KIND_FROZEN_SET)
    items = packed_items(sequence)
    for index, item in enumerate(sequence.items):
        try:
            items.append(value_of(item, source, depth))
        except ExecutionerError as error:
            places.within(error, index)
            raise
    if is_set:
        return (frozenset if sequence.kind == wire.Sequence.KIND_FROZEN_SET else set)(unique(items, "item"))
    if sequence.kind not in (wire.Sequence.KIND_UNSPECIFIED, wire.Sequence.KIND_TUPLE):
        raise InvalidRequestError(f"unknown kind of sequence {sequence.kind}")
    if sequence.kind != wire.Sequence.KIND_TUPLE:
        return items
    return Named.of(sequence.field_names, items) if sequence.field_names else tuple(items)


def _of_kind(kind: int, entries: dict[Any, Any], source: Source) -> Any:
    if not kind:
        return entries
    if kind == wire.Mapping.KIND_FRAME:
        return frames.from_plain(entries)
    if kind != wire.Mapping.KIND_SPARSE:
        raise InvalidRequestError(f"unknown kind of mapping {kind}")
    if not getattr(source, "needs_scipy", False) and not importlib.util.find_spec("scipy"):
        return sparse.Parts(entries)
    return sparse.from_parts(entries)


def _mapping(mapping: wire.Mapping, source: Source, depth: int) -> dict[Any, Any]:
    if len(mapping.keys) != len(mapping.values):
        raise InvalidRequestError(f"a mapping has {len(mapping.keys)} keys and {len(mapping.values)} values")
    decoded = unique([value_of(key, source, depth) for key in mapping.keys], "key")
    for key, item in zip(list(decoded), mapping.values, strict=True):
        try:
            decoded[key] = value_of(item, source, depth)
        except ExecutionerError as error:
            places.within(error, key)
            raise
    return decoded


def unique(keys: list[Any], what: str) -> dict[Any, Any]:
    """The keys in a dict. Python takes 1, 1.0 and True for one key, and a sender that does not must hear of it."""
    with contextlib.suppress(TypeError):
        if len(found := dict.fromkeys(keys)) == len(keys):
            return found
    found = {}
    for key in map(_hashable, keys):
        try:
            repeated = key in found
        except TypeError as problem:
            raise ConversionError(f"Python cannot hash one {what}: {problem}") from None
        if repeated:
            error = ConversionError(f"Python takes this {what} for the same as an earlier one, which would be lost")
            places.within(error, key)
            raise error
        found[key] = None
    return found


def _hashable(key: Any) -> Any:
    if type(key) in (list, tuple):
        return tuple(map(_hashable, key))
    return frozenset(key) if type(key) is set else key
