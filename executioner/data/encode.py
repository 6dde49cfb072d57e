"""Python values into messages. A value crosses whole, or fails and names its place."""

import dataclasses
from collections import deque
from collections.abc import Callable, Collection, Mapping
from datetime import date, timedelta
from decimal import Decimal
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from executioner import wire
from executioner.data import dtypes, foreign, handles, places, tensors, times
from executioner.errors import ConversionError, ExecutionerError
from executioner.limits import message_too_large, out_of_memory, too_deep

_PACK_FROM = 16
_PACKED = {float: "reals", int: "integers", str: "texts", bool: "booleans"}


class ArraySink(Protocol):
    def put(self, array: NDArray[Any], out: wire.Array) -> None:
        """Move the elements to where the receiver can read them in C order, and set `out`'s location."""

    def fill(self, size: int, write: Callable[[NDArray[np.uint8]], None], out: wire.Array) -> None:
        """The same for bytes that are yet to be written."""


class Encoder:
    """Encodes the values of one message."""

    def __init__(
        self, arrays: ArraySink, limit: int, depth_limit: int, refer: Callable[[Any, wire.Value], bool] | None = None
    ) -> None:
        """`refer` encodes what the sender only lends, and says whether the value was such a thing."""
        self._refer = refer
        self._depth_limit = depth_limit
        self._arrays = arrays
        self._limit = limit
        self._open: set[int] = set()
        # No more than the message's real size. It stops a value whose shared parts would unfold without end.
        self.size = 0

    def encode(self, value: Any, out: wire.Value, name: str, spec: wire.ArraySpec | None = None) -> None:
        try:
            if spec is None or not spec.dtype:
                self._value(value, out)
            else:
                self._value(np.asarray(value) if isinstance(value, np.generic) else value, out)
                handles.check_declared(spec, out)
        except ExecutionerError as error:
            places.named(error, name)
            raise

    def _count(self, size: int) -> None:
        self.size += size
        if self.size > self._limit:
            raise message_too_large("this value", self._limit)

    def _value(self, value: Any, out: wire.Value) -> None:
        self._count(4)
        if type(value) is np.ndarray and value.dtype.kind in "OT":
            self._value(foreign.texts_of(value), out)
        elif type(value) is np.ndarray:
            self._array(value, dtypes.name_of(value.dtype), out.array)
        elif value is None:
            out.none = True
        elif isinstance(value, bool):
            out.boolean = value
        elif isinstance(value, int):
            self._integer(int.__index__(value), out)
        elif isinstance(value, float):
            out.real = value
        elif isinstance(value, str):
            self._text(value, out)
        elif isinstance(value, (list, tuple, set, frozenset, dict)):
            self._container(value, out)
        elif isinstance(value, bytes | bytearray):
            self._count(len(value))
            out.binary = bytes(value)
        elif isinstance(value, complex):
            out.complex_number.real, out.complex_number.imaginary = value.real, value.imag
        elif isinstance(value, np.generic) and value.dtype.kind not in "mM" and not value.dtype.names:
            name = dtypes.name_of(value.dtype)
            self._value(np.float32(value).item() if name == "bfloat16" else value.item(), out)
        elif isinstance(value, Decimal):
            self._count(len(text := Decimal.__str__(value)))
            out.decimal = text
        elif foreign.is_null(value):
            out.none = True
        elif isinstance(value, date | timedelta):
            times.encode(value, out)
        elif self._refer and self._refer(value, out):
            pass
        elif foreign.is_table(value):
            self._table(value, out.table)
        elif found := tensors.as_array(value):
            self._array(*found, out.array)
        elif isinstance(value, Mapping | deque | range) or _is_dataclass(value):
            self._container(value, out)
        elif (content := foreign.from_java(value)) is not None:
            self._value(content, out)
        else:
            raise ConversionError(
                f"a value of type {type(value).__qualname__} cannot cross; "
                "turn it into plain values or arrays, or keep it in a session by handle"
            )

    def _integer(self, value: int, out: wire.Value) -> None:
        if -(1 << 63) <= value < 1 << 63:
            out.integer = value
        else:
            self._count(size := value.bit_length() // 8 + 1)
            out.big_integer = value.to_bytes(size, "big", signed=True)

    def _text(self, value: str, out: wire.Value) -> None:
        self._count(len(value))
        try:
            out.text = value
        except ValueError:
            index = next(index for index, each in enumerate(value) if "\ud800" <= each <= "\udfff")
            raise ConversionError(
                f"the text has a lone surrogate (U+{ord(value[index]):04X}) at index {index}, which has no UTF-8 form"
            ) from None

    def _array(self, array: NDArray[Any], dtype: str, out: wire.Array) -> None:
        out.dtype = dtype
        out.shape.extend(array.shape)
        try:
            if not array.dtype.isnative or not array.itemsize or array.dtype.names:  # A record may have padding.
                array = array.astype(dtypes.to_numpy(dtype), copy=False)
            handles.check(dtype, array.shape, 0, array.nbytes, array.nbytes)
            self._arrays.put(array, out)
        except MemoryError:  # A broadcast view can stand for far more than there is.
            raise out_of_memory(array.nbytes) from None
        if out.HasField("data"):
            self._count(array.nbytes)

    def _table(self, value: Any, out: wire.Table) -> None:
        from executioner.data import tables

        size, write = tables.writer(value)
        out.pandas, out.ipc.dtype = tables.is_pandas(value), "uint8"
        out.ipc.shape.append(size)
        self._arrays.fill(size, write, out.ipc)
        if out.ipc.HasField("data"):
            self._count(size)

    def _container(self, value: Any, out: wire.Value) -> None:
        if id(value) in self._open:
            raise ConversionError("the value contains itself")
        if len(self._open) >= self._depth_limit:
            raise too_deep(self._depth_limit)
        self._open.add(id(value))
        try:
            if isinstance(value, Mapping) or _is_dataclass(value):
                self._mapping(_entries(value), out.mapping)
            else:
                self._sequence(value, out.sequence)
        finally:
            self._open.remove(id(value))

    def _mapping(self, entries: list[tuple[Any, Any]], out: wire.Mapping) -> None:
        out.SetInParent()
        for key, item in entries:
            try:
                self._value(key, out.keys.add())
                self._value(item, out.values.add())
            except ExecutionerError as error:
                places.within(error, key)
                raise

    def _sequence(self, value: Collection[Any], out: wire.Sequence) -> None:
        out.SetInParent()
        if isinstance(value, tuple):
            out.kind = wire.Sequence.KIND_TUPLE
            if len(names := getattr(value, "_fields", ())) == len(value):
                out.field_names.extend(names)
        elif isinstance(value, set | frozenset):
            out.kind = wire.Sequence.KIND_SET if isinstance(value, set) else wire.Sequence.KIND_FROZEN_SET
        # A range can be too long even for len().
        if value[self._limit :] if isinstance(value, range) else len(value) > self._limit:
            raise message_too_large("this value", self._limit)
        if len(value) >= _PACK_FROM and self._pack(value, out):
            return
        for index, item in enumerate(list(value)):
            try:
                self._value(item, out.items.add())
            except ExecutionerError as error:
                places.within(error, index)
                raise

    def _pack(self, items: Collection[Any], out: wire.Sequence) -> bool:
        kinds = set(map(type, items))
        if len(kinds) != 1 or (kind := kinds.pop()) not in _PACKED:
            return False
        self._count(sum(map(len, items)) + len(items) if kind is str else len(items) * (8 if kind is float else 1))
        try:
            getattr(out, _PACKED[kind]).extend(items)
        except ValueError:  # A big integer or a lone surrogate. Item by item, the one crosses and the other is named.
            out.ClearField(_PACKED[kind])
            return False
        return True


def _entries(value: Any) -> list[tuple[Any, Any]]:
    """Reading them can run the value's own code."""
    try:
        if isinstance(value, Mapping):
            return list(value.items())
        return [(field.name, getattr(value, field.name)) for field in dataclasses.fields(value)]
    except Exception as error:
        raise ConversionError(f"this {type(value).__name__} cannot be read: {type(error).__name__}: {error}") from None


def _is_dataclass(value: Any) -> bool:
    return hasattr(type(value), "__dataclass_fields__")
