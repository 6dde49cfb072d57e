"""Finds the columns of Python objects that pyarrow would change without a word.

pyarrow gives such a column one type, and fits each cell to it: beside a date, a datetime loses its time of day, and the
number 5 becomes 6 January 1970.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import chain, compress, repeat
from typing import Any

import numpy as np

from executioner.data import converters, foreign, lost_state, tensors

# A subclass comes before its base.
_FAMILIES: dict[str, tuple[type, ...]] = {
    "booleans": (bool, np.bool_),
    "durations": (timedelta, np.timedelta64),
    "numbers": (int, float, Decimal, np.number),
    "text": (str,),
    "bytes": (bytes, bytearray, memoryview),
    "datetimes": (datetime, np.datetime64),
    "dates": (date,),
    "times of day": (time,),
    "lists": (list, tuple, set, frozenset, np.ndarray),
    "dicts": (dict,),
}
_EXACT = frozenset(chain.from_iterable(_FAMILIES.values()))

Cells = Callable[[], Iterator[Any]]


def check(name: Any, column: Iterable[Any]) -> None:
    """Raises ValueError, or ConversionError for a cell that would lose its attributes."""
    if problem := _problem(column.__iter__, 0):
        raise ValueError(f"the column {name!r} {problem}")


def _problem(cells: Cells, depth: int) -> str | None:
    """`cells` starts anew at each call, so that the items of a column's lists are never gathered."""
    kinds = set(map(type, cells()))
    if len(set(map(_family, kinds)) - {None}) > 1:
        kinds = _without_missing(kinds, cells)
    families = {family for kind in kinds if (family := _family(kind))}
    if len(families) > 1:
        return f"mixes {' and '.join(sorted(families))}"
    if not families:
        return None
    (family,) = families
    plain = _FAMILIES[family]

    def present() -> Iterator[Any]:
        return (each for each in cells() if isinstance(each, plain) and not foreign.is_null(each))

    if subclasses := {kind for kind in kinds - _EXACT if _family(kind) and not issubclass(kind, np.generic)}:
        if converted := next(filter(converters.is_registered, subclasses), None):
            return f"has a {converted.__qualname__}, which crosses by its converter"
        for each in present():
            _check_state(each, plain)
    if family in ("datetimes", "durations", "times of day"):
        return _problem_of_times(present)
    if family in ("lists", "dicts") and depth > 64:
        return "is nested too deeply"
    if family == "lists":
        return _problem(lambda: chain.from_iterable(filter(_holds_objects, present())), depth + 1)
    if family == "dicts":
        by_key: dict[Any, list[Any]] = {}
        for key, item in chain.from_iterable(map(dict.items, present())):
            by_key.setdefault(key, []).append(item)
        return next(filter(None, (_problem(items.__iter__, depth + 1) for items in by_key.values())), None)
    return None


def _problem_of_times(cells: Cells) -> str | None:
    if any(getattr(each, "nanosecond", 0) or getattr(each, "nanoseconds", 0) for each in cells()):
        return "has nanoseconds in objects; give it a dtype of datetime64[ns] or timedelta64[ns]"
    if any(isinstance(each, time) and each.tzinfo is not None for each in cells()):
        return "has a time of day with a zone"
    if len(zones := {str(getattr(each, "tzinfo", None) or "none") for each in cells()}) > 1:
        return f"mixes the time zones {' and '.join(sorted(zones)[:2])}"
    return None


def _check_state(cell: Any, plain: tuple[type, ...]) -> None:
    base = next(each for each in plain if isinstance(cell, each))
    if base is np.ndarray:
        tensors.as_array(cell)
    elif base is dict:
        lost_state.check_entries(cell, cell.items())
    elif base in _FAMILIES["lists"]:
        lost_state.check_sequence(cell, base)
    else:
        lost_state.check_scalar(cell, base)


def _family(kind: type) -> str | None:
    """None for what is missing, and for what pyarrow either knows or refuses."""
    return next((name for name, members in _FAMILIES.items() if issubclass(kind, members)), None)


def _without_missing(kinds: set[type], cells: Cells) -> set[type]:
    """To pandas, NaN and NaT stand for a missing cell of any type."""
    present = {kind for kind in kinds if kind.__name__ != "NaTType"}
    for kind in kinds:
        if issubclass(kind, float | np.floating) and all(map(math.isnan, _of_kind(kind, cells))):
            present.remove(kind)
    return present


def _of_kind(kind: type, cells: Cells) -> Iterator[Any]:
    return compress(cells(), map(isinstance, cells(), repeat(kind)))


def _holds_objects(items: Any) -> bool:
    return not isinstance(items, np.ndarray) or (items.dtype == object and items.ndim == 1)
