"""The dtypes that cross, by their names on the wire: kind and width, never a platform's `long`."""

import functools
import re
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
    raise InvalidRequestError(f"unknown dtype {name[:80]!r}")


@functools.lru_cache(maxsize=256)
def to_numpy(name: str) -> np.dtype[Any]:
    layout(name)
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
    if dtype.kind in "US":
        name = f"{dtype.kind}{max(1, dtype.itemsize // (4 if dtype.kind == 'U' else 1))}"
    else:
        name = dtype.name
    try:
        layout(name)
    except InvalidRequestError:
        hint = {
            "O": ": it holds pointers to Python objects; use astype() or tolist()",
            "T": ": use a fixed-width string dtype, or tolist()",
            "V": ": return each field as an array of its own" if dtype.names else "",
        }.get(dtype.kind, ": convert it with astype()")
        raise ConversionError(f"an array of dtype {dtype} cannot cross{hint}") from None
    return name
