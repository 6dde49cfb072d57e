"""Makes numpy arrays, and what is made of them: frames, sparse matrices, PyTorch's tensors and Pillow's images."""

import functools
import sys
import warnings
from collections.abc import Callable
from itertools import chain
from pathlib import PurePath
from typing import Any, get_args, get_origin

import numpy as np
from numpy.typing import NDArray

from executioner.data import dtypes, foreign, frames, images, places, sparse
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
    if _is_tensor(kind):
        return functools.partial(_tensor, kind)
    if images.is_image(kind):
        return functools.partial(_image, kind)
    return functools.partial(_sparse, kind) if sparse.is_sparse(kind) else None


def is_akin(value: Any, kind: type) -> bool:
    """Whether it is a table or a sparse matrix of another class than the hint's, or the path of an image."""
    if images.is_image(kind):
        return isinstance(value, PurePath)
    if _is_pandas(kind):
        return foreign.is_table(value) and not isinstance(value, kind)
    return sparse.is_sparse(type(value)) and sparse.is_sparse(kind) and not isinstance(value, kind)


def items_of(array: NDArray[Any], *, rows: bool) -> list[Any]:
    if array.ndim == 0:
        raise ConversionError("an array of rank 0 has no items")
    return list(array) if (rows and array.ndim > 1) or array.dtype.kind in "mM" else list(array.tolist())


def _is_pandas(kind: type) -> bool:
    return (pandas := sys.modules.get("pandas")) is not None and kind in (pandas.DataFrame, pandas.Series)


def _is_tensor(kind: type) -> bool:
    """`torch.Tensor`, or one of the names that also say a dtype, such as `torch.LongTensor`."""
    torch = sys.modules.get("torch")
    return kind is getattr(torch, "Tensor", None) or isinstance(kind, type(getattr(torch, "FloatTensor", None)))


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
        array = None
    # Before 1.24, numpy makes an array of the rows themselves.
    if array is None or (array.dtype.kind == "O" and any(type(each) in (np.ndarray, *_NESTING) for each in array.flat)):
        raise ConversionError("its rows differ in length, so it gives no array")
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


def _tensor(kind: Any, value: Any) -> Any:
    torch = sys.modules["torch"]
    wanted = np.generic if kind is torch.Tensor else dtypes.to_numpy(str(kind.dtype).removeprefix("torch.")).type
    if type(value) not in (np.ndarray, bytes, bool, int, float, *_NESTING):
        raise places.mismatch(value, kind)
    array = _array(wanted, np.array(value) if type(value) in (bool, int, float) else value)
    # No tensor is read-only, so `x += 1` would write to such memory, and end the process. None has negative strides.
    if not array.flags.writeable or min(array.strides, default=0) < 0:
        array = array.copy()
    if array.dtype.name == "bfloat16":
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def _image(kind: type, value: Any) -> Any:
    if isinstance(value, bytes | PurePath):
        image = images.from_file(value)
    elif type(value) in (np.ndarray, *_NESTING):
        image = sys.modules["PIL.Image"].fromarray(_pixels(_array(np.generic, value)))
    else:
        raise places.mismatch(value, kind)
    if not isinstance(image, kind):
        raise places.mismatch(image, kind)
    return image


def _pixels(array: NDArray[Any]) -> NDArray[Any]:
    """In a dtype for which Pillow has a mode. Only grey images can have more than 8 bits to a channel."""
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[:, :, 0]
    if array.ndim != 2 and not (array.ndim == 3 and array.shape[2] in (2, 3, 4)):
        raise ConversionError(
            f"an array of shape {list(array.shape)} gives no image, which needs [height, width] or "
            "[height, width, channels], with up to 4 channels"
        )
    if array.dtype == np.int8:  # Java's bytes, which also stand for unsigned ones.
        return array.view(np.uint8)
    if array.ndim == 3:
        return _array(np.uint8, array)
    if array.dtype in (np.bool_, np.uint8, np.uint16):
        return array
    return _array(np.int32 if array.dtype.kind in "iu" else np.float32, array)
