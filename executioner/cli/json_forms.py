"""Values as JSON, both ways. What JSON lacks is an object with one `$tag`, as docs/reference/cli.md lists."""

import base64
import json
import math
import re
from collections.abc import Callable
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from executioner.data import dtypes, foreign, sparse, times
from executioner.errors import ExecutionerError

_ARRAY_KEYS = {"dtype", "shape", "data"}
_SPARSE_KEYS = {"format", "type", "shape", "data", "indices", "indptr"}
_ZONED_KEYS = {"$datetime", "zone"}
_NOT_FINITE = ("NaN", "Infinity", "-Infinity")


def to_json(value: Any) -> Any:
    if type(value) not in (int, float, str, list, dict) and sparse.crosses_as_sparse(type(value)):
        return {name: to_json(part) for name, part in sparse.to_parts(value).items()}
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
            zone = times.zone_name(value)
            return {"$datetime": value.isoformat()} | ({"zone": zone} if zone and zone != "UTC" else {})
        case date():
            return {"$date": value.isoformat()}
        case timedelta() if getattr(value, "nanoseconds", 0):
            raise ValueError(f'{value} has nanoseconds; use dt.floor("us"), or a .parquet file')
        case timedelta():
            return {"$timedelta": [value.days, value.seconds, value.microseconds]}
        case None | int() | float() | str():
            return value
    return {"$table": _columns(value)} if foreign.is_table(value) else str(value)  # Such as a time or a period.


def _columns(value: Any) -> dict[str, Any]:
    from executioner.data import tables

    table = tables.with_plain_names(tables.of(value))
    for field in table.schema:
        if field.type.num_fields and "pandas.period" in str(field.type):  # It would be written as a count.
            raise ValueError(f"the column {field.name!r} has nested periods; use astype(str), or a .parquet file")
    return _dict([*zip(table.column_names, (to_json(tables.as_list(each)) for each in table.columns), strict=True)])


def _table(columns: Any) -> Any:
    from executioner.data import tables

    if not isinstance(columns, dict):
        raise ValueError("it is not an object with a list for each column")
    return tables.AsPandas(tables.from_columns({name: _list(each) for name, each in columns.items()}))


def loads(text: str | bytes) -> Any:
    """Raises ValueError."""
    try:
        return json.loads(text, object_pairs_hook=_from_pairs, parse_float=_finite)
    except json.JSONDecodeError as error:
        found = repr(error.doc[error.pos :][:30]) if error.doc[error.pos :].strip() else "the end of the text"
        problem = (
            f"{error.msg.removesuffix(' at')} at line {error.lineno}, column {error.colno}, where there is {found}"
        )
        raise ValueError(problem if error.doc.strip() else "it is empty") from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def _finite(text: str) -> float:
    if math.isinf(number := float(text)):
        raise ValueError(f"{text[:40]} is too large for a float")
    return number


def _is_special(mapping: dict[str, Any]) -> bool:
    if len(mapping) == 1:
        return next(iter(mapping)) in _TAGS
    return mapping.keys() in (_ARRAY_KEYS, _SPARSE_KEYS, _ZONED_KEYS)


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
    if array.dtype.names:
        return [_array_data(array[field]) for field in array.dtype.names]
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
    if mapping.keys() == _SPARSE_KEYS:
        return sparse.Parts(mapping)
    tag = next((key for key in mapping if key in _TAGS), "array")
    try:
        if tag == "array":
            return _array(**mapping)
        value = _TAGS[tag](mapping[tag])
        return _in_zone(value, _text(mapping["zone"])) if "zone" in mapping else value
    except (ArithmeticError, ExecutionerError, TypeError, ValueError) as error:
        raise ValueError(f"a bad {tag}: {error}") from None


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
    element = dtypes.to_numpy(_text(dtype))
    if any(type(size) is not int or size < 0 for size in _list(shape)):
        raise ValueError(f"its shape {shape} is not a list of sizes")
    if element.names:
        return _records(element, shape, data)
    cells = np.array(data, object)
    expected = (*shape, 2) if element.kind == "c" else tuple(shape)
    if cells.shape != expected and (cells.size or 0 not in shape):
        raise ValueError(f"its data has the shape {list(cells.shape)}, not {list(expected)}")
    items = [_cell(cell, element) for cell in cells.reshape(-1)]
    part = np.zeros(0, element).real.dtype if element.kind == "c" else element
    with np.errstate(over="ignore"):  # bfloat16 would not tell of it, nor would numpy before 1.24.
        array = np.array(items, part)
    if (part.kind == "f" or dtype == "bfloat16") and (np.isinf(array) & np.isfinite(items)).any():
        raise ValueError(f"a value would overflow {dtype}")
    return array.view(element).reshape(shape)


def _records(element: np.dtype[Any], shape: list[int], data: Any) -> NDArray[Any]:
    names = element.names or ()
    fields = {
        field: _array(dtypes.name_of(element[field]), shape, each)
        for field, each in zip(names, _list(data, len(names)), strict=True)
    }
    records = np.empty(shape, element)
    for field, values in fields.items():
        records[field] = values
    return records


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
        fits = type(cell) in (int, float) or cell in _NOT_FINITE
        cell = float(cell) if fits else cell
    if not fits:
        raise ValueError(f"{cell!r} is not a value of {dtypes.name_of(element)}")
    return cell


def _real(content: Any) -> float:
    if type(content) not in (int, float) and content not in _NOT_FINITE:
        raise ValueError(f"{content!r} is not a number, or one of {', '.join(_NOT_FINITE)}")
    return float(content)


def _text(content: Any) -> str:
    if not isinstance(content, str):
        raise ValueError(f"{content!r} is not a string")
    return content


def _list(content: Any, length: int | None = None) -> list[Any]:
    """Python would as gladly take a string's characters or a dict's keys for the items."""
    if not isinstance(content, list) or length not in (None, len(content)):
        raise ValueError(f"{content!r} is not a list" + (f" of {length} items" if length else ""))
    return content


def _decimal(content: Any) -> Decimal:
    try:
        return Decimal(_text(content))
    except ArithmeticError:
        raise ValueError(f"{content!r} is not a decimal number") from None


def _datetime(content: Any) -> datetime:
    if re.search(r"[.,]\d{6}0*[1-9]", _text(content)):
        raise ValueError(f"{content!r} is finer than the microseconds of a datetime; use a datetime64 array")
    return datetime.fromisoformat(content)


def _in_zone(moment: datetime, zone: str) -> datetime:
    if (offset := moment.utcoffset()) is None:
        raise ValueError(f"{moment.isoformat()} needs its UTC offset beside the zone {zone!r}")
    return times.in_zone(moment.replace(tzinfo=None), offset, zone)


def _timedelta(content: Any) -> timedelta:
    if any(type(part) is not int for part in _list(content, 3)):
        raise ValueError(f"{content!r} is not whole days, seconds and microseconds")
    return timedelta(*content)


_TAGS: dict[str, Callable[[Any], Any]] = {
    "$float": _real,
    "$bytes": lambda text: base64.b64decode(_text(text), validate=True),
    "$complex": lambda parts: complex(*map(_real, _list(parts, 2))),
    "$decimal": _decimal,
    "$date": lambda text: date.fromisoformat(_text(text)),
    "$datetime": _datetime,
    "$timedelta": _timedelta,
    "$table": _table,
    "$set": lambda items: set(_dict([(item, None) for item in _list(items)])),
    "$dict": lambda pairs: _dict([_list(pair, 2) for pair in _list(pairs)]),
}
