"""The dtypes that cross, by their names on the wire: kind and width, never a platform's `long`."""

import functools
import re
import urllib.parse
from typing import Any

import numpy as np

from executioner.errors import ConversionError, InvalidRequestError

_FIXED = {
    "bool": 1,
    **{f"{kind}{bits}": bits // 8 for kind in ("int", "uint") for bits in (8, 16, 32, 64)},
    **{f"float{bits}": bits // 8 for bits in (16, 32, 64)},
    "bfloat16": 2,
    "complex64": 8,
    "complex128": 16,
}
_TEXT = re.compile(r"([US])([1-9][0-9]{0,7})")
_TIME = re.compile(r"(?:datetime|timedelta)64(?:\[(?:[2-9]|[1-9][0-9]{1,8})?(?:[YMWDhms]|[munpfa]s)\])?")
_FIELD = re.compile(r"((?:[^%,:{}\ud800-\udfff]|%25|%2C|%3A|%7B|%7D)+):([^{}]+)")
_MAX_FIELDS, _MAX_RECORD_BYTES = 4096, 1 << 29


@functools.lru_cache(maxsize=256)
def layout(name: str) -> tuple[int, int]:
    """The item size and the alignment of a dtype, in bytes."""
    if name in _FIXED:
        return _FIXED[name], _FIXED[name] // (2 if name.startswith("complex") else 1)
    if text := _TEXT.fullmatch(name):
        unit = 4 if text[1] == "U" else 1
        return unit * int(text[2]), unit
    if _TIME.fullmatch(name):
        return 8, 8
    if (fields := _fields(name)) and (size := sum(layout(each)[0] for _, each in fields)) <= _MAX_RECORD_BYTES:
        return size, 1
    raise InvalidRequestError(f"unknown dtype {name[:80]!r}")


@functools.lru_cache(maxsize=256)
def to_numpy(name: str) -> np.dtype[Any]:
    layout(name)
    if fields := _fields(name):
        return np.dtype([(field, to_numpy(each)) for field, each in fields])
    if name != "bfloat16":
        return np.dtype(name)
    try:
        import ml_dtypes
    except ImportError:
        raise ConversionError("bfloat16 needs the ml_dtypes package in the server's environment") from None
    bfloat16: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
    return bfloat16


@functools.lru_cache(maxsize=256)
def name_of(dtype: np.dtype[Any]) -> str:
    if dtype.names:
        name = _record_name([(field, name_of(dtype[field])) for field in dtype.names])
    elif dtype.kind in "US":
        name = f"{dtype.kind}{max(1, dtype.itemsize // (4 if dtype.kind == 'U' else 1))}"
    else:
        name = dtype.name
    try:
        layout(name)
    except InvalidRequestError:
        hint = {
            "O": ": it holds pointers to Python objects; use astype() or tolist()",
            "T": ": use a fixed-width string dtype, or tolist()",
            "V": ": a record must be flat, with no field that is an array or a record"
            if dtype.shape or dtype.names
            else "",
        }.get(dtype.kind, ": convert it with astype()")
        raise ConversionError(f"an array of dtype {dtype} cannot cross{hint}") from None
    return name


def _fields(name: str) -> list[tuple[str, str]]:
    """The names and dtypes in `record{x:float32,id:int64}`; empty for anything else."""
    if not (name.startswith("record{") and name.endswith("}")):
        return []
    found = [_FIELD.fullmatch(each) for each in name[len("record{") : -1].split(",", _MAX_FIELDS)]
    fields = [(urllib.parse.unquote(each[1]), each[2]) for each in found if each]
    return fields if len(dict(fields)) == len(found) <= _MAX_FIELDS else []


def _record_name(fields: list[tuple[str, str]]) -> str:
    escaped = (
        re.sub("[%,:{}]", lambda reserved: f"%{ord(reserved[0]):X}", field) + f":{each}" for field, each in fields
    )
    return f"record{{{','.join(escaped)}}}"
