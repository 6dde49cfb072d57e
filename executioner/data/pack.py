"""Python values into the packed form. A value crosses whole, or fails and names its place.

msgpack walks exact lists, dicts and scalars in C. Anything else is first turned into those, and into extension types.
"""

import contextlib
import dataclasses
import functools
from collections import deque
from collections.abc import Callable, Collection, Iterable, Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import chain
from operator import length_hint
from pathlib import PurePath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from executioner import supplied
from executioner.channel.heads import Spec
from executioner.channel.limits import message_too_large, out_of_memory, too_deep
from executioner.data import (
    converters,
    dtypes,
    foreign,
    frames,
    handles,
    lost_state,
    places,
    spans,
    sparse,
    tensors,
    times,
)
from executioner.data.packed import Code, Handle, extension, leaf
from executioner.errors import ConversionError, ExecutionerError

msgpack = supplied.load("msgpack")

_NUMBERS = frozenset({type(None), bool, int, float})
_SCALARS = _NUMBERS | {str, bytes}
_PLAIN = _SCALARS | {list, dict}
_CONTAINERS = (list, dict, tuple, set, frozenset)
# A subclass of one of these crosses as the first that fits.
_LEAVES = (int, float, str, bytes, bytearray, complex, Decimal, datetime, date, timedelta, time, PurePath)
_TEXT = frozenset({str})
_SEQUENCES: dict[type, int] = {tuple: Code.TUPLE.value, set: Code.SET.value, frozenset: Code.FROZENSET.value}
_ARRAY = Code.ARRAY.value
# A packer's buffer never shrinks, so the shared one gets nothing larger. Threads can share only the one that is written
# in C, since no other thread runs while it packs.
_SMALL = 1 << 16
_pack_small: Callable[[Any], bytes] = (
    functools.partial(msgpack.packb, strict_types=True)
    if msgpack.Packer.__module__ == "msgpack.fallback"
    else msgpack.Packer(strict_types=True).pack
)
# After about so many bytes of a value, the packer looks at its limit, and at whether the value is still wanted.
_STRIDE = 4096
_is_dict, _is_list = dict.__instancecheck__, list.__instancecheck__
# For a big integer and a lone surrogate. Item by item, the one crosses and the other is named.
_NOT_PLAIN = (OverflowError, UnicodeEncodeError)


class Packer:
    """Packs the values of one message. Arrays go among them, unless a subclass finds other places."""

    # Whether the receiver takes a frame as plain columns, where Arrow is missing or cannot hold it.
    packs_frames = False
    # Whether a plain map may have keys other than text. A worker takes none, since msgpack would merge 1 and 1.0.
    packs_any_keys = False

    def __init__(self, limit: int, depth_limit: int) -> None:
        self.limit = limit
        self.converts = True  # Off for `variables()`, which gives the values of other libraries as handles.
        self._depth_limit = depth_limit
        self._open: set[int] = set()
        self._converting: set[int] = set()
        # About the size of the value in hand. It stops one whose shared parts would unfold without end.
        self._size = 0
        self._first_check = self._next_check = min(limit, _STRIDE)
        self._spec: Spec | None = None
        self._has_array = False
        self._keeps = False

    def put(self, array: NDArray[Any]) -> int:
        """Moves the elements, in C order, to a place that it returns. With 0 they are to go among the values."""
        return 0

    def fill(self, size: int, write: Callable[[NDArray[np.uint8]], None]) -> int:
        """Has bytes written straight to their place. With 0 it has not, and they are given to `put`."""
        return 0

    def refer(self, value: Any) -> Any:
        """The extension for what the sender only lends, or None if the value is no such thing."""
        return None

    def keep(self, value: Any) -> Any:
        """The extension for a handle to a value that cannot cross, or None if there are no handles."""
        return None

    def check_wanted(self) -> None:
        """Raises to give up a large value. No signal may interrupt packing, which can be in the middle of a message."""

    def pack(self, value: Any, name: str, spec: Spec | None = None, keeps: bool = False) -> bytes:
        """The caller checks the size of the whole message. With `keeps`, the parts that cannot cross become handles."""
        kind = type(value)
        if spec is None and (kind in _NUMBERS or (kind in _SCALARS and len(value) < _SMALL)):
            try:
                return _pack_small(value)
            except _NOT_PLAIN:
                pass
        try:
            if kind is np.ndarray and (dtype := _name_if_plain(value.dtype)):
                if spec is not None:
                    handles.check_declared(spec, dtype, value.shape)
                return self._lone_array(value, dtype)
            self._size, self._next_check = 0, self._first_check
            self._keeps = keeps and spec is None
            if spec is None:
                return self._plain(value, kind) or self._bytes(self._tree_or_handle(value))
            return self._declared(value, spec)
        except ExecutionerError as error:
            places.named(error, name)
            raise

    def _declared(self, value: Any, spec: Spec) -> bytes:
        self._spec, self._has_array = spec, False
        try:
            tree = self._tree(np.asarray(value) if isinstance(value, np.generic) else value)
        finally:
            self._spec = None
        if not self._has_array:
            handles.check_without_arrays(spec, value)
        return self._bytes(tree)

    def _count(self, size: int) -> None:
        self._size += size
        if self._size > self._next_check:
            if self._size > self.limit:
                raise message_too_large("this value", self.limit)
            self.check_wanted()
            self._next_check = min(self.limit, self._size + _STRIDE)

    def _bytes(self, tree: Any) -> bytes:
        return _pack_small(tree) if self._size < _SMALL else bytes(msgpack.packb(tree, strict_types=True))

    def _plain(self, value: Any, kind: type) -> bytes | None:
        """A list or a dict that has only what msgpack knows, and is within the limits. None for any other value.

        msgpack has no limits of its own. These are checked a whole level of nesting at a time, which also runs in C.
        """
        if kind is not list and kind is not dict:
            return None
        size, depth, seen = self._size + len(value), len(self._open) + 1, None
        if kind is dict and not (self.packs_any_keys or _TEXT.issuperset(map(type, value))):
            return None
        level = [*value, *value.values()] if kind is dict else value
        while depth <= self._depth_limit and (kinds := set(map(type, level))) <= _PLAIN:
            if not kinds <= _NUMBERS:
                size += sum(map(length_hint, level))
            if size > self.limit:
                break
            if kinds <= _SCALARS:
                before, self._size = self._size, size
                try:
                    return self._bytes(value)
                except _NOT_PLAIN:
                    self._size = before
                    break
            dicts = [*filter(_is_dict, level)]
            if not (self.packs_any_keys or _TEXT.issuperset(map(type, chain.from_iterable(dicts)))):
                break
            containers = [*filter(_is_list, level), *dicts]
            seen = seen or {id(value)}
            expected = len(seen) + len(containers)
            seen.update(map(id, containers))
            if len(seen) < expected:  # It may contain itself, or unfold without end.
                break
            level = [*chain.from_iterable(containers), *chain.from_iterable(map(dict.values, dicts))]
            depth += 1
        return None

    def _tree_or_handle(self, value: Any) -> Any:
        try:
            return self._tree(value)
        except ConversionError:
            if self._keeps and (handle := self.keep(value)):
                return handle
            raise

    def _tree(self, value: Any) -> Any:
        self._count(4)
        kind: type = type(value)
        if kind is np.ndarray:
            if value.dtype.kind in "OT":
                return self._tree(foreign.texts_of(value, or_bytes=self.converts))
            return self._array(value, dtypes.name_of(value.dtype))
        if value is None or kind is bool or kind is float:
            return value
        if kind not in _PLAIN:
            if self.converts and (convert := converters.find(kind)):
                return self._converted(convert, value)
            if base := _leaf_above(kind):
                lost_state.check_scalar(value, base)
        if isinstance(value, int):
            return self._integer(int.__index__(value))
        if isinstance(value, float):
            return float.__float__(value)
        if isinstance(value, str):
            return self._text(str.__str__(value))
        if kind in _CONTAINERS or (isinstance(value, _CONTAINERS) and not sparse.crosses_as_sparse(kind)):
            return self._container(value)
        if isinstance(value, bytes | bytearray):
            self._count(len(value))
            return bytes(value)
        if isinstance(value, np.generic) and value.dtype.kind not in "mM" and not value.dtype.names:
            name = dtypes.name_of(value.dtype)
            return self._tree(np.float32(value).item() if name == "bfloat16" else value.item())
        return None if foreign.is_null(value) else self._other(value)

    def _other(self, value: Any) -> Any:
        if tree := self._leaf(value) or self.refer(value):
            self._count(len(tree.data))
            return tree
        if foreign.is_table(value):
            return self._table(value)
        if self.converts and (span := spans.parts_of(value)):
            return self._whole(span[0], value, enumerate(span[1]))
        if sparse.crosses_as_sparse(type(value)):
            if not self.converts:
                raise ConversionError("a sparse matrix stays in its session")
            return self._parts(Code.SPARSE, sparse.to_parts(value))
        if found := tensors.as_array(value):
            return self._array(*found)
        if isinstance(value, Mapping | deque | range) or _is_dataclass(value):
            return self._container(value)
        if (content := foreign.from_java(value)) is not None:
            return self._tree(content)
        raise ConversionError(
            f"a value of type {type(value).__qualname__} cannot cross; "
            "turn it into plain values or arrays, register a converter, or keep it in a session by handle, "
            "as callForObject and evalObject do"
        )

    def _leaf(self, value: Any) -> Any:
        if isinstance(value, complex):
            return leaf(Code.COMPLEX, float(value.real), float(value.imag))
        if isinstance(value, Decimal):
            return extension((Code.DECIMAL.value, msgpack.packb([Decimal.__str__(value)])))
        if isinstance(value, date | timedelta) or (isinstance(value, time) and self.converts):
            return times.tree_of(value)
        if foreign.is_uuid(value) and self.converts:
            return leaf(Code.UUID, value.bytes)
        if isinstance(value, PurePath) and self.converts:
            return leaf(Code.PATH, self._text(str(value)))
        return None

    def _converted(self, convert: converters.Converter, value: Any) -> Any:
        if id(value) in self._converting:
            raise ConversionError("the value contains itself")
        if len(self._converting) > self._depth_limit:
            raise ConversionError(f"converting this {type(value).__qualname__} gives ever new values to convert")
        self._converting.add(id(value))
        try:
            return self._tree(converters.apply(convert, value))
        finally:
            self._converting.remove(id(value))

    def _integer(self, value: int) -> Any:
        if -(1 << 63) <= value < 1 << 63:
            return value
        self._count(size := value.bit_length() // 8 + 1)
        return extension((Code.BIG_INTEGER.value, self._bytes([value.to_bytes(size, "big", signed=True)])))

    def _text(self, value: str) -> str:
        self._count(len(value))
        try:
            if not value.isascii():
                value.encode()
        except UnicodeEncodeError as error:
            raise ConversionError(
                f"the text has a lone surrogate (U+{ord(value[error.start]):04X}) at index {error.start}, "
                "which has no UTF-8 form"
            ) from None
        return value

    def _lone_array(self, array: NDArray[Any], dtype: str) -> bytes:
        """What `_array` and msgpack would make of it, with one copy fewer."""
        size = array.nbytes
        try:
            if place := self.put(array):
                return _extension_start(dtype, array.shape, size, place)
            if size > self.limit:
                raise message_too_large("this value", self.limit)
            return _extension_start(dtype, array.shape, size, 0) + array.tobytes()
        except MemoryError:
            raise out_of_memory(size) from None

    def _array(self, array: NDArray[Any], dtype: str) -> Any:
        try:
            if not array.dtype.isnative or not array.itemsize or array.dtype.names:  # A record may have padding.
                array = array.astype(dtypes.to_numpy(dtype), copy=False)
            if self._spec is not None:
                handles.check_declared(self._spec, dtype, array.shape)
                self._has_array = True
            handle = _checked_handle(dtype, array.shape, array.nbytes, place := self.put(array))
            self._count(len(handle) + (0 if place else array.nbytes))
            return extension((_ARRAY, handle if place else handle + array.tobytes()))
        except MemoryError:  # A broadcast view can stand for far more than there is.
            raise out_of_memory(array.nbytes) from None

    def _table(self, value: Any) -> Any:
        try:
            from executioner.data import tables

            size, write, is_pandas, series_column = tables.writer(value)
        except ConversionError as error:
            if self.converts and self.packs_frames and frames.can_be_plain(value):
                return self._plain_frame(value, str(error))
            raise
        elements = b""
        if not (place := self.fill(size, write)):
            write(written := np.empty(size, np.uint8))
            elements = b"" if (place := self.put(written)) else written.tobytes()
        ipc = extension((_ARRAY, _checked_handle("uint8", (size,), size, place) + elements))
        self._count(len(ipc.data))
        return extension((Code.TABLE.value, self._bytes([ipc, is_pandas, series_column])))

    def _plain_frame(self, value: Any, problem: str) -> Any:
        parts = frames.to_plain(value)
        try:
            return self._parts(Code.FRAME, {**parts, "problem": problem})
        except ConversionError as error:
            frames.explain(error, parts, problem)
            raise

    def _parts(self, code: Code, parts: dict[str, Any]) -> Any:
        return self._whole(code, parts, ((key, each) for key, item in parts.items() for each in (key, item)))

    def _whole(self, code: Code, value: Any, placed_items: Iterable[tuple[Any, Any]]) -> Any:
        """For a value that is of no use if one of its parts is a handle."""
        keeps, self._keeps = self._keeps, False
        try:
            return extension((code.value, self._bytes(self._trees(value, placed_items))))
        finally:
            self._keeps = keeps

    def _container(self, value: Any) -> Any:
        if id(value) in self._open:
            raise ConversionError("the value contains itself")
        if len(self._open) >= self._depth_limit:
            raise too_deep(self._depth_limit)
        if isinstance(value, Mapping) or (_is_dataclass(value) and not isinstance(value, _CONTAINERS)):
            entries = _entries(value)
            trees = self._trees(value, ((key, each) for key, item in entries for each in (key, item)))
            if _TEXT.issuperset(map(type, trees[::2])) and len(keyed := dict(_pairs(trees))) == len(entries):
                return keyed
            return extension((Code.DICT.value, self._bytes(trees)))
        return self._sequence(value)

    def _sequence(self, value: Collection[Any]) -> Any:
        # A range can be too long even for len().
        if value[self.limit :] if isinstance(value, range) else len(value) > self.limit:
            raise message_too_large("this value", self.limit)
        items = list(value)
        base = next((kind for kind in _SEQUENCES if isinstance(value, kind)), list)
        if type(value) is not base:
            lost_state.check_sequence(value, base)
        code = _SEQUENCES.get(base)
        if code == Code.TUPLE and items and len(names := getattr(value, "_fields", ())) == len(items):
            trees = self._trees(value, enumerate(items))
            return extension((Code.NAMED_TUPLE.value, self._bytes([[*map(str, names)], *trees])))
        if data := self._plain(items, list):
            return items if code is None else extension((code, data))
        trees = self._trees(value, enumerate(items))
        return trees if code is None else extension((code, self._bytes(trees)))

    def _trees(self, container: Any, placed_items: Iterable[tuple[Any, Any]]) -> list[Any]:
        trees, tree_of = [], self._tree_or_handle if self._keeps else self._tree
        self._open.add(id(container))
        try:
            for place, item in placed_items:
                try:
                    trees.append(tree_of(item))
                except ExecutionerError as error:
                    places.within(error, place)
                    raise
        finally:
            self._open.remove(id(container))
        return trees


@functools.lru_cache(maxsize=1024)
def _checked_handle(dtype: str, shape: tuple[int, ...], size: int, place: int) -> bytes:
    handles.check(dtype, shape, 0, size, size)
    return Handle(dtype, shape, size, place).pack()


@functools.lru_cache(maxsize=1024)
def _extension_start(dtype: str, shape: tuple[int, ...], size: int, place: int) -> bytes:
    """An array's packed form, up to its elements."""
    handle = _checked_handle(dtype, shape, size, place)
    return b"\xc9" + (len(handle) + (0 if place else size)).to_bytes(4, "big") + bytes([_ARRAY]) + handle


@functools.lru_cache(maxsize=256)
def _name_if_plain(dtype: np.dtype[Any]) -> str:
    """Empty if the elements of such an array need converting, or cannot cross."""
    with contextlib.suppress(ConversionError):
        if dtype.kind not in "OTV" and dtype.isnative and dtype.itemsize:
            return dtypes.name_of(dtype)
    return ""


@functools.lru_cache(maxsize=256)
def _leaf_above(kind: type) -> type | None:
    """The scalar type of which this is a subclass."""
    base = next((each for each in _LEAVES if issubclass(kind, each)), None)
    return None if base is kind else base


def _pairs(flat: list[Any]) -> Iterable[tuple[Any, Any]]:
    return zip(flat[::2], flat[1::2], strict=True)


def _entries(value: Any) -> list[tuple[Any, Any]]:
    """Reading them can run the value's own code."""
    try:
        if isinstance(value, Mapping):
            entries = list(value.items())
            if type(value) is not dict:
                lost_state.check_entries(value, entries)
            return entries
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        lost_state.check_fields(value, fields)
        return list(fields.items())
    except ConversionError:
        raise
    except Exception as error:
        raise ConversionError(f"this {type(value).__name__} cannot be read: {type(error).__name__}: {error}") from None


def _is_dataclass(value: Any) -> bool:
    return hasattr(type(value), "__dataclass_fields__")
