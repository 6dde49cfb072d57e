"""Values as JSON, both ways. What JSON lacks is an object with one `$tag`; docs/cli.md lists them."""

import base64
import json
import math
from collections.abc import Callable
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from executioner.data import dtypes
from executioner.errors import ExecutionerError

_ARRAY_KEYS = {"dtype", "shape", "data"}


def to_json(value: Any) -> Any:
    match value:
        case float() if not math.isfinite(value):
            return {"$float": _number(value)}
        case list() | tuple():
            return [to_json(item) for item in value]
        case dict() if all(isinstance(key, str) for key in value) and not _is_special(value):
            return {key: to_json(item) for key, item in value.items()}
        case dict():
            return {"$dict": [[to_json(key), to_json(item)] for key, item in value.items()]}
        case set() | frozenset():
            return {"$set": sorted((to_json(item) for item in value), key=json.dumps)}
        case np.ndarray():
            return {"dtype": dtypes.name_of(value.dtype), "shape": list(value.shape), "data": _array_data(value)}
        case bytes():
            return {"$bytes": _element(value)}
        case complex():
            return {"$complex": _element(value)}
        case Decimal():
            return {"$decimal": str(value)}
        case datetime():
            return {"$datetime": value.isoformat()}
        case date():
            return {"$date": value.isoformat()}
        case timedelta():
            return {"$timedelta": [value.days, value.seconds, value.microseconds]}
    return value


def loads(text: str | bytes) -> Any:
    """Raises ValueError."""
    try:
        return json.loads(text, object_pairs_hook=_from_pairs, parse_float=_finite)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def _finite(text: str) -> float:
    if math.isinf(number := float(text)):
        raise ValueError(f"{text[:40]} is too large for a float")
    return number


def _is_special(mapping: dict[str, Any]) -> bool:
    return mapping.keys() == _ARRAY_KEYS or (len(mapping) == 1 and next(iter(mapping)) in _TAGS)


def _number(value: float) -> float | str:
    return value if math.isfinite(value) else json.dumps(value)


def _element(value: Any) -> Any:
    match value:
        case list():
            return [_element(item) for item in value]
        case float():
            return _number(value)
        case complex():
            return [_number(value.real), _number(value.imag)]
        case bytes():
            return base64.b64encode(value).decode()
    return value


def _array_data(array: NDArray[Any]) -> Any:
    kind = array.dtype.kind
    if kind == "M":
        return array.astype(str).tolist()
    if kind == "m":
        return np.where(np.isnat(array), np.array("NaT", object), array.view(np.int64).astype(object)).tolist()
    if array.dtype.name == "bfloat16":
        return _array_data(array.astype(np.float32))
    is_plain = kind in "biuU" or (kind == "f" and np.isfinite(array).all())
    return array.tolist() if is_plain else _element(array.tolist())


def _from_pairs(pairs: list[tuple[str, Any]]) -> Any:
    mapping = _dict(pairs)
    if not _is_special(mapping):
        return mapping
    try:
        return _array(**mapping) if len(mapping) > 1 else _TAGS[pairs[0][0]](pairs[0][1])
    except (ArithmeticError, ExecutionerError, TypeError, ValueError) as error:
        raise ValueError(f"a bad {'array' if len(mapping) > 1 else pairs[0][0]}: {error}") from None


def _dict(pairs: list[Any]) -> dict[Any, Any]:
    mapping = {}
    for key, item in pairs:
        if (key := _hashable(key)) in mapping:
            raise ValueError(f"the key {key!r} appears twice")
        mapping[key] = item
    return mapping


def _hashable(key: Any) -> Any:
    if isinstance(key, list):
        return tuple(map(_hashable, key))
    return frozenset(key) if isinstance(key, set) else key


def _array(dtype: str, shape: list[int], data: Any) -> NDArray[Any]:
    element = dtypes.to_numpy(dtype)
    cells = np.array(data, object)
    expected = (*shape, 2) if element.kind == "c" else tuple(shape)
    if cells.shape != expected and (cells.size or 0 not in shape):
        raise ValueError(f"its data has the shape {list(cells.shape)}, not {list(expected)}")
    items = [_cell(cell, element) for cell in cells.flat]
    with np.errstate(over="raise"):
        if element.kind == "c":
            return np.array(items, np.zeros(0, element).real.dtype).view(element).reshape(shape)
        return np.array(items, element).reshape(shape)


def _cell(cell: Any, element: np.dtype[Any]) -> Any:
    """numpy would cut text, drop fractions and wrap integers without a word."""
    kind = element.kind
    if kind == "S":
        cell = base64.b64decode(cell, validate=True)
    if kind in "US":
        fits = isinstance(cell, str | bytes) and len(cell) <= element.itemsize // (4 if kind == "U" else 1)
    elif kind in "iu":
        fits = type(cell) is int and np.iinfo(element).min <= cell <= np.iinfo(element).max
    elif kind in "mM":
        fits = cell == "NaT" or type(cell) is int or (kind == "M" and np.datetime64(cell) == np.array(cell, element))
    elif kind == "b":
        fits = type(cell) is bool
    else:
        fits = type(cell) in (int, float) or cell in ("NaN", "Infinity", "-Infinity")
        cell = float(cell) if fits else cell
    if not fits:
        raise ValueError(f"{cell!r} is not a value of {dtypes.name_of(element)}")
    return cell


_TAGS: dict[str, Callable[[Any], Any]] = {
    "$float": float,
    "$bytes": lambda text: base64.b64decode(text, validate=True),
    "$complex": lambda parts: complex(*map(float, parts)),
    "$decimal": Decimal,
    "$date": date.fromisoformat,
    "$datetime": datetime.fromisoformat,
    "$timedelta": lambda parts: timedelta(*parts),
    "$set": lambda items: set(map(_hashable, items)),
    "$dict": _dict,
}
