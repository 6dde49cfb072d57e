"""The packed form into Python values. Nothing in it is trusted."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable
from gc import get_referents
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError
from msgpack import unpackb
from numpy.typing import NDArray

from executioner.common import wire
from executioner.common.limits import too_deep
from executioner.data import decode, dtypes, frames, handles, packed, places, sparse
from executioner.data.named_tuples import Named
from executioner.data.packed import Code
from executioner.errors import ExecutionerError, InvalidRequestError

_ARRAY = Code.ARRAY.value
_CONTAINERS = frozenset({list, tuple, Named, set, frozenset, dict})
_BUILT_IN = (_CONTAINERS - {Named}) | {type(None), bool, int, float, str, bytes, np.ndarray}
_OPEN_NOTHING = bytes({*range(256)} - {*range(0x80, 0xA0), *range(0xC7, 0xCA), *range(0xD4, 0xD9), *range(0xDC, 0xE0)})
# What msgpack, protobuf and numpy raise for bytes that are not theirs.
_MALFORMED = (ValueError, TypeError, IndexError, DecodeError)


class UnreadError(Exception):
    """One of a frame's values was refused. `error` has its place within that value, but no name yet."""

    def __init__(self, before: list[Any], error: ExecutionerError) -> None:
        self.before = before
        self.error = error


class Unpacker(ABC):
    """Unpacks the values of one message at a time. A subclass resolves what they refer to, as `decode.Source` says."""

    needs_scipy = True  # Code expects a sparse matrix. A client without scipy can do with its parts.

    def __init__(self, depth_limit: int) -> None:
        self.depth_limit = depth_limit
        self._nesting = 0
        # An extension that is refused leaves its error in its place, so that the place can be found afterwards.
        self._has_errors = False
        self._referred: set[int] = set()  # Kept objects, which are not looked into even if they are lists.

    @abstractmethod
    def elements(self, array: wire.Array) -> NDArray[np.uint8]: ...

    @abstractmethod
    def reference(self, value: wire.Value) -> Any: ...

    def read(self, data: bytes) -> list[Any]:
        """The values in a packed list. Raises `UnreadError`."""
        try:
            values = unpackb(data, ext_hook=self._extension)
        except _MALFORMED as problem:
            values = _malformed(problem)
        if type(values) is not list:
            self._has_errors = False
            raise UnreadError([], values if isinstance(values, ExecutionerError) else _malformed("there is no list"))
        # Scalars and arrays refer to nothing, and each level of nesting takes a byte that opens it.
        may_be_deep = get_referents(*values) and len(data.translate(None, _OPEN_NOTHING)) > self.depth_limit
        if may_be_deep or self._has_errors or self._referred:
            try:
                self._check(values)
            finally:
                self._has_errors = False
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
                shape, dtype, start, order = _layout(data[: data[0] + 1], len(data))
                return np.ndarray(shape, dtype, bytearray(data), start, None, order)
            return self._message(wire.Value.FromString(data)) if code == Code.MESSAGE else self._container(code, data)
        except (ExecutionerError, *_MALFORMED) as error:
            self._has_errors = True
            return error.with_traceback(None) if isinstance(error, ExecutionerError) else _malformed(error)

    def _message(self, message: wire.Value) -> Any:
        value = decode.value_of(message, self)
        if message.HasField("object_handle"):
            self._referred.add(id(value))
        return value

    def _container(self, code: int, data: bytes) -> Any:
        if self._nesting >= self.depth_limit:
            raise too_deep(self.depth_limit)
        self._nesting += 1
        try:
            items = unpackb(data, ext_hook=self._extension)
        finally:
            self._nesting -= 1
        if type(items) is not list or code not in _MAKERS:
            raise _malformed(f"extension type {code} is unknown, or holds no list")
        # Nothing looks into these afterwards.
        if code in (Code.SPARSE, Code.FRAME) and self._has_errors and (error := self._error_in(_dict(items), 0)):
            raise error
        return _MAKERS[code](items)


def _dict(items: list[Any]) -> dict[Any, Any]:
    return dict(zip(decode.unique(items[::2], "key"), items[1::2], strict=True))


_MAKERS: dict[int, Callable[[list[Any]], Any]] = {
    Code.TUPLE: tuple,
    Code.NAMED_TUPLE: lambda items: Named.of(items[0], items[1:]),
    Code.SET: lambda items: set(decode.unique(items, "item")),
    Code.FROZENSET: lambda items: frozenset(decode.unique(items, "item")),
    Code.DICT: _dict,
    Code.SPARSE: lambda items: sparse.from_parts(_dict(items)),
    Code.FRAME: lambda items: frames.from_plain(_dict(items)),
}


@functools.lru_cache(maxsize=1024)
def _layout(header: bytes, size: int) -> tuple[tuple[int, ...], np.dtype[Any], int, Any]:
    array, start = wire.Array.FromString(header[1:]), packed.elements_at(header[0])
    handles.check(array.dtype, array.shape[:], start, size - start, size)
    return tuple(array.shape), dtypes.to_numpy(array.dtype), start, decode.order_of(array)


def _malformed(problem: object) -> ExecutionerError:
    return InvalidRequestError(f"the packed values are malformed: {problem or type(problem).__name__}")
