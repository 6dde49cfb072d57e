"""The packed form into Python values. Nothing in it is trusted."""

import contextlib
import functools
import importlib.util
import struct
from collections.abc import Callable, Sequence
from gc import get_referents
from typing import Any

import numpy as np
from numpy.typing import NDArray

from executioner import supplied
from executioner.channel.limits import too_deep
from executioner.channel.pieces import Data, Transfer
from executioner.data import dtypes, frames, handles, leaves, packed, places, spans, sparse
from executioner.data.named_tuples import Named
from executioner.data.packed import READ_ONLY, Code
from executioner.errors import ConversionError, ExecutionerError, InvalidRequestError

msgpack = supplied.load("msgpack")
ExtType, unpackb = msgpack.ExtType, msgpack.unpackb

_ARRAY, _OBJECT, _CALLBACK, _TABLE = (each.value for each in (Code.ARRAY, Code.OBJECT, Code.CALLBACK, Code.TABLE))
_CONTAINERS = frozenset({list, tuple, Named, set, frozenset, dict})
_NOT_CONTAINERS = frozenset({Code.SPARSE, Code.FRAME, Code.SLICE, Code.PERIOD, Code.INTERVAL})
_BUILT_IN = (_CONTAINERS - {Named}) | {type(None), bool, int, float, str, bytes, np.ndarray}
_OPEN_NOTHING = bytes({*range(256)} - {*range(0x80, 0xA0), *range(0xC7, 0xCA), *range(0xD4, 0xD9), *range(0xDC, 0xE0)})
# What msgpack and numpy raise for bytes that are not theirs.
_MALFORMED = (ValueError, TypeError, LookupError, OverflowError, struct.error)
# Each `unpackb` takes 40 KB of the C stack, and a thread or a JVM may leave little of that. So only so many nest.
_NESTING_ON_THE_STACK = 2
_handle_size = packed.HANDLE_SIZE.unpack_from


class UnreadError(Exception):
    """One of a frame's values was refused. `error` has its place within that value, but no name yet."""

    def __init__(self, before: list[Any], error: ExecutionerError) -> None:
        self.before = before
        self.error = error


class Unpacker:
    """Unpacks the values of one message at a time. A subclass resolves what they refer to."""

    needs_scipy = True  # Code expects a sparse matrix. A client without scipy can do with its parts.

    def __init__(self, depth_limit: int, *, takes_any_keys: bool = False) -> None:
        """`takes_any_keys` is for what a worker has packed, whose keys Python has already told apart."""
        self.depth_limit = depth_limit
        self._unpackb = functools.partial(unpackb, strict_map_key=False) if takes_any_keys else unpackb
        self._takes_any_keys = takes_any_keys
        self._nesting = 0
        # An extension that is refused leaves its error in its place, so that the place can be found afterwards.
        self._has_errors = False
        self._referred: set[int] = set()  # Kept objects, which are not looked into even if they are lists.

    def elements(self, place: int, access: int) -> tuple[Any, int]:
        """All bytes of the segment or the transfer that an array lies in, and its offset there."""
        raise InvalidRequestError("an array lies outside these values")

    def kept(self, number: int) -> Any:
        raise InvalidRequestError("only a session has objects by handle")

    def callback(self, number: int, *form: Any) -> Any:
        raise InvalidRequestError("only Python can call a callback")

    def read(self, data: Data | Transfer) -> list[Any]:
        """The values in a packed list. Raises `UnreadError`."""
        try:
            content = data.content() if isinstance(data, Transfer) else data
            values = self._unpackb(content, ext_hook=self._extension)
        except ExecutionerError as error:
            values = error
        except _MALFORMED as problem:
            values = _malformed(problem)
        if type(values) is not list:
            self._has_errors = False
            raise UnreadError([], values if isinstance(values, ExecutionerError) else _malformed("there is no list"))
        # Each level of nesting takes a byte that opens it, and scalars and arrays refer to nothing.
        limit = self.depth_limit
        if self._has_errors or (len(content) > limit and get_referents(*values) and _openings(content) > limit):
            try:
                self._check(values)
            finally:
                self._has_errors = False
                self._referred.clear()
        elif self._referred:
            self._referred.clear()
        return values

    def _check(self, values: list[Any]) -> None:
        if self._has_errors or self._is_too_deep(values):
            for index, value in enumerate(values):
                if error := self._error_in(value, 0):
                    raise UnreadError(values[:index], error)

    def _is_too_deep(self, level: list[Any]) -> bool:
        depth = 0
        while depth <= self.depth_limit and not _CONTAINERS.isdisjoint(map(type, level)):
            if self._referred or not _BUILT_IN.issuperset(map(type, level)):
                level = [each for each in level if type(each) in _CONTAINERS and id(each) not in self._referred]
            level = get_referents(*level)
            depth += 1
        return depth > self.depth_limit

    def _error_in(self, value: Any, depth: int) -> ExecutionerError | None:
        if id(value) in self._referred:
            return None
        if type(value) not in _CONTAINERS:
            return value if isinstance(value, ExecutionerError) else None
        if depth >= self.depth_limit:
            return too_deep(self.depth_limit)
        for key, item in value.items() if type(value) is dict else enumerate(value):
            if error := self._error_in(item, depth + 1) or self._error_in(key, depth + 1):
                places.within(error, key)
                return error
        return None

    def _extension(self, code: int, data: bytes) -> Any:
        try:
            if code == _ARRAY:
                return self._array(data)
            if code == _OBJECT:
                self._referred.add(id(value := self.kept(_list_in(unpackb(data), code)[0])))
                return value
            if code in _MAKERS:
                return self._container(code, data)
            return self._leaf(code, _list_in(unpackb(data), code))
        except (ExecutionerError, *_MALFORMED) as error:
            self._has_errors = True
            return error.with_traceback(None) if isinstance(error, ExecutionerError) else _malformed(error)

    def _array(self, data: bytes) -> NDArray[Any]:
        shape, dtype, order, start, length, place, access, alignment = _layout(data[: _handle_size(data)[0]])
        if place:
            memory, offset = self.elements(place, access)
            if offset < 0 or offset % alignment or offset + length > len(memory):
                handles.check(packed.handle_in(data)[0].dtype, shape, offset, length, len(memory))
        else:
            memory, offset = bytearray(data), start
            if len(data) - start != length:
                handles.check(packed.handle_in(data)[0].dtype, shape, 0, len(data) - start, len(data))
        try:
            array: NDArray[Any] = np.ndarray(shape, dtype, memory, offset, None, order)
        except ValueError as error:  # numpy 1 stops at 32 dimensions.
            described = handles.describe(packed.handle_in(data)[0].dtype, shape)
            raise ConversionError(f"numpy refuses {described}: {error}") from None
        if access == READ_ONLY:
            array.flags.writeable = False
        return array

    def _leaf(self, code: int, fields: list[Any]) -> Any:
        if code == _CALLBACK:
            return self.callback(*fields)
        if code == _TABLE:
            return self._table(*fields)
        if code not in leaves.MAKERS:
            raise _malformed(f"extension type {code} is unknown")
        return leaves.MAKERS[code](*fields)

    def _table(self, ipc: Any, is_pandas: bool, series_column: int | None) -> Any:
        if type(ipc) is not ExtType or ipc.code != _ARRAY:
            raise _malformed("a table has no bytes")
        handle = packed.handle_in(ipc.data)[0]
        if handle.dtype != "uint8" or len(handle.shape) != 1:
            raise InvalidRequestError(f"a table's bytes are {handles.describe(handle.dtype[:80], handle.shape[:64])}")
        stream = self._array(ipc.data)
        if handle.access:  # The sender can still change it, after it has been validated.
            stream = stream.copy()
        from executioner.data import tables

        return tables.read(stream, as_pandas=bool(is_pandas), is_series=series_column is not None)

    def _container(self, code: int, data: bytes) -> Any:
        if self._nesting >= self.depth_limit:
            raise too_deep(self.depth_limit)
        self._nesting += 1
        try:
            unpack = self._unpackb if self._nesting <= _NESTING_ON_THE_STACK else self._unpack_on_the_heap
            items = _list_in(unpack(data, ext_hook=self._extension), code)
        finally:
            self._nesting -= 1
        # Nothing looks into these afterwards.
        if self._has_errors and code in _NOT_CONTAINERS:
            parts = _dict(items) if code in (Code.SPARSE, Code.FRAME) else items
            if error := self._error_in(parts, 0):
                raise error
        if code == Code.SPARSE and not self.needs_scipy and not importlib.util.find_spec("scipy"):
            return sparse.Parts(_dict(items))
        return _MAKERS[code](items)

    def _unpack_on_the_heap(self, data: bytes, ext_hook: Callable[[int, bytes], Any]) -> Any:
        unpacker = msgpack.Unpacker(
            ext_hook=ext_hook, max_buffer_size=len(data), strict_map_key=not self._takes_any_keys
        )
        unpacker.feed(data)
        values = list(unpacker)
        if len(values) != 1 or unpacker.tell() != len(data):
            raise ValueError("an extension does not hold exactly one value")
        return values[0]


def _list_in(content: Any, code: int) -> list[Any]:
    if type(content) is not list:
        raise _malformed(f"extension type {code} holds no list")
    return content


def _openings(data: Any) -> int:
    return len(data.translate(None, _OPEN_NOTHING))


def _unique(keys: list[Any], what: str) -> dict[Any, Any]:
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


def _dict(items: list[Any]) -> dict[Any, Any]:
    return dict(zip(_unique(items[::2], "key"), items[1::2], strict=True))


_MAKERS: dict[int, Callable[[list[Any]], Any]] = {
    Code.TUPLE: tuple,
    Code.NAMED_TUPLE: lambda items: Named.of(items[0], items[1:]),
    Code.SET: lambda items: set(_unique(items, "item")),
    Code.FROZENSET: lambda items: frozenset(_unique(items, "item")),
    Code.DICT: _dict,
    Code.SPARSE: lambda items: sparse.from_parts(_dict(items)),
    Code.FRAME: lambda items: frames.from_plain(_dict(items)),
    Code.SLICE: lambda items: slice(*items) if items else ...,
    Code.PERIOD: spans.period_of,
    Code.INTERVAL: spans.interval_of,
}


@functools.lru_cache(maxsize=1024)
def _layout(data: bytes) -> tuple[Sequence[int], np.dtype[Any], Any, int, int, int, int, int]:
    """From a handle, as `_array` names them. All is checked that does not depend on where the elements are."""
    handle, size = packed.handle_in(data)
    handles.check(handle.dtype, handle.shape, 0, handle.length, handle.length)
    dtype, order, alignment = (
        dtypes.to_numpy(handle.dtype),
        "F" if handle.is_fortran else None,
        dtypes.layout(handle.dtype)[1],
    )
    return handle.shape, dtype, order, size, handle.length, handle.place, handle.access, alignment


def _malformed(problem: object) -> ExecutionerError:
    return InvalidRequestError(f"the packed values are malformed: {problem or type(problem).__name__}")
