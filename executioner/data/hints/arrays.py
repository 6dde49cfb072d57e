"""Makes numpy arrays, pandas frames and scipy's sparse matrices."""

import functools
import sys
import warnings
from collections.abc import Callable
from itertools import chain
from typing import Any, get_args, get_origin

import numpy as np
from numpy.typing import NDArray

from executioner.data import foreign, frames, places, sparse
from executioner.data.hints.scopes import Scope
from executioner.data.named_tuples import Named
from executioner.errors import ConversionError

_NESTING = (list, tuple, Named)
_WIDEST: dict[Any, Any] = {
    np.floating: np.float64,
    np.inexact: np.float64,
    np.number: np.float64,
    np.complexfloating: np.complex128,
    np.integer: np.int64,
    np.signedinteger: np.int64,
    np.unsignedinteger: np.uint64,
}


def maker(hint: Any, scope: Scope) -> Callable[[Any], Any] | None:
    kind = get_origin(hint) or hint
    if kind is np.ndarray:
        return functools.partial(_array, _scalar_type(hint, scope))
    if _is_pandas(kind):
        return frames.frame_of if kind.__name__ == "DataFrame" else frames.series_of
    return functools.partial(_sparse, kind) if sparse.is_sparse(kind) else None


def is_akin(value: Any, kind: type) -> bool:
    """Whether it is a table or a sparse matrix, and the hint asks for another class of that."""
    if _is_pandas(kind):
        return foreign.is_table(value) and not isinstance(value, kind)
    return sparse.is_sparse(type(value)) and sparse.is_sparse(kind) and not isinstance(value, kind)


def items_of(array: NDArray[Any], *, rows: bool) -> list[Any]:
    if array.ndim == 0:
        raise ConversionError("an array of rank 0 has no items")
    return list(array) if (rows and array.ndim > 1) or array.dtype.kind in "mM" else list(array.tolist())


def _is_pandas(kind: type) -> bool:
    return (pandas := sys.modules.get("pandas")) is not None and kind in (pandas.DataFrame, pandas.Series)


def _scalar_type(hint: Any, scope: Scope) -> Any:
    for position in (1, 0):  # ndarray[shape, dtype[float32]]
        hint, scope = scope.resolve((*get_args(hint), Any, Any)[position])
    kind = get_origin(hint) or hint
    return kind if isinstance(kind, type) and issubclass(kind, np.generic) else np.generic


def _array(wanted: Any, value: Any) -> NDArray[Any]:
    if type(value) not in (np.ndarray, bytes, *_NESTING):
        raise places.mismatch(value, np.ndarray)
    if wanted is np.object_:
        return np.asarray(value, object)
    array = value if type(value) is np.ndarray else _stacked(value, wanted)
    return array if issubclass(array.dtype.type, wanted) else _cast(array, np.dtype(_WIDEST.get(wanted, wanted)))


def _stacked(value: Any, wanted: Any) -> NDArray[Any]:
    leaves = [value]
    while (kinds := set(map(type, leaves))) and kinds.issubset(_NESTING):
        leaves = [*chain.from_iterable(leaves)]
    if kinds == {bytes} and wanted is not np.bytes_:  # Java's byte[], which also stands for unsigned bytes.
        value = _from_bytes(value, np.uint8 if wanted is np.uint8 else np.int8)
    try:
        array = np.array(value)
    except ValueError:
        raise ConversionError("its rows differ in length, so it gives no array") from None
    if array.dtype.kind == "O" and wanted in (np.datetime64, np.timedelta64):
        if any(getattr(each, "tzinfo", None) for each in leaves):
            raise ConversionError("an array of datetime64 would lose the time zone")
        return np.array(value, wanted)
    if array.dtype.kind == "O":
        odd = next(each for each in array.flat if type(each) not in (float, bool) and np.array(each).dtype == "O")
        raise ConversionError(f"an array cannot hold {places.show(odd)}")
    is_uniform = len({each.dtype for each in leaves}) == 1 if kinds == {np.ndarray} else len(kinds) == 1
    if not is_uniform or (kinds == {int} and array.dtype.kind == "f") or array.dtype.kind in "SU":
        _check_same(np.array(value, object), array, array.astype(object))
    return array


def _from_bytes(value: Any, dtype: Any) -> Any:
    return np.frombuffer(value, dtype) if type(value) is bytes else [_from_bytes(each, dtype) for each in value]


def _cast(array: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    if array.size and any(each.kind in "mMSU" or each.names for each in (array.dtype, dtype)):
        raise ConversionError(f"an array of {array.dtype} does not become one of {dtype.name}")
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        made = array.astype(dtype)
        if array.size:  # The one comparison misses a rounded integer, and the other a changed sign.
            _check_same(array, made, made)
            _check_same(array, made, made.astype(array.dtype))
    return made


def _check_same(given: NDArray[Any], made: NDArray[Any], seen: NDArray[Any]) -> None:
    if (changed := (given != seen) & ((given == given) | (seen == seen))).any():
        index = np.unravel_index(changed.argmax(), changed.shape)
        error = ConversionError(f"{places.show(given.item(index))} would change in an array of {made.dtype.name}")
        for each in reversed(index):
            places.within(error, int(each))
        raise error


def _sparse(kind: Any, value: Any) -> Any:
    module = sys.modules["scipy.sparse"]
    kind = {module.spmatrix: module.csr_matrix, getattr(module, "sparray", None): module.csr_array}.get(kind, kind)
    if type(value) is dict:
        value = sparse.from_parts(value)
    return kind(value if sparse.is_sparse(type(value)) else _array(np.generic, value))
