"""Frames to and from plain values, for which neither side needs Arrow."""

import sys
from types import ModuleType
from typing import Any

import numpy as np

from executioner.data import foreign, places
from executioner.errors import ConversionError, InvalidRequestError


def pandas() -> ModuleType:
    try:
        import pandas
    except ImportError as error:
        raise ConversionError(f"a DataFrame needs pandas, which {sys.executable} cannot import ({error})") from None
    module: ModuleType = pandas
    return module


def has_labels(value: Any) -> bool:
    """Whether the index of a pandas frame or series is more than the numbers of its rows."""
    index = value.index
    return index.names != [None] or (len(index) > 0 and not pandas().api.types.is_integer_dtype(index))


def has_numbers_as_labels(value: Any) -> bool:
    """In a series, as in `{404: 3}`. In a frame such integers are what a filter or a sort has left of the positions."""
    return value.ndim == 1 and not has_labels(value) and not np.array_equal(value.index, np.arange(len(value)))


def as_frame(series: Any) -> Any:
    return series.to_frame("value" if series.name is None else series.name)


def can_be_plain(value: Any) -> bool:
    return foreign.is_pandas(value) or hasattr(value, "get_columns") or hasattr(value, "to_frame")


def to_plain(value: Any) -> dict[str, Any]:
    """What docs/protocol.md calls a frame, from one of pandas or polars."""
    is_series = foreign.is_series(value)
    if not foreign.is_pandas(value):
        frame = value.to_frame(value.name or "value") if is_series else value
        names, columns, labels = frame.columns, [each.to_list() for each in frame.get_columns()], 0
    else:
        value = pandas().Series(value) if is_series else value
        labels = value.index.nlevels if has_labels(value) or has_numbers_as_labels(value) else 0
        levels = map(value.index.get_level_values, range(labels))
        named = [(f"__index_level_{at}__" if each.name is None else each.name, each) for at, each in enumerate(levels)]
        named += (as_frame(value) if is_series else value).items()
        names, columns = [str(name) for name, _ in named], [_cells(each) for _, each in named]
    return {"names": names, "columns": columns, "labels": labels, "series": is_series}


def _cells(column: Any) -> list[Any]:
    return [None if missing else each for each, missing in zip(column.tolist(), column.isna().tolist(), strict=True)]


def from_plain(parts: dict[str, Any]) -> Any:
    names, columns, labels = parts.get("names", ()), parts.get("columns", ()), parts.get("labels", 0)
    if not 0 <= labels <= len(names) == len(columns) or len(set(map(len, columns))) > 1:
        raise InvalidRequestError("a frame needs a name for each column, and columns of one length")
    frame = pandas().DataFrame(dict(enumerate(map(series_of, columns))))
    if labels:
        frame = frame.set_index([*range(labels)])
        frame.index.names = [None if str(name).startswith("__index_level_") else name for name in names[:labels]]
    return frame.set_axis(names[labels:], axis=1)


def frame_of(value: Any) -> Any:
    """From a table, a list of records or of rows, a dict of columns, or a matrix."""
    frame = pandas().DataFrame
    if isinstance(value, frame):
        return value
    if foreign.is_table(value):
        from executioner.data import tables

        return tables.to_pandas(tables.of(value))
    if type(value) is np.ndarray:
        return frame(value)
    if type(value) in (list, tuple):
        value = _columns(value)
    if type(value) is not dict:
        raise places.mismatch(value, frame)
    columns = {}
    for name, column in value.items():
        try:
            columns[name] = series_of(column)
        except ConversionError as error:
            places.within(error, name)
            raise
    if len({len(each) for each in value.values() if type(each) is not dict}) > 1:
        raise ConversionError("its columns differ in length")
    return frame(columns)


def _columns(rows: Any) -> dict[Any, list[Any]]:
    for index, row in enumerate(rows):
        if type(row) not in (dict, list, tuple, np.ndarray):
            places.within(error := ConversionError(f"it is of type {type(row).__name__}, not a record or a row"), index)
            raise error
    rows = [row if type(row) is dict else dict(enumerate(row)) for row in rows]
    return {name: [row.get(name) for row in rows] for name in dict.fromkeys(name for row in rows for name in row)}


def series_of(value: Any) -> Any:
    """From a list, a dict by label, a vector, or a table of one column."""
    series = pandas().Series
    if isinstance(value, series):
        return value
    if foreign.is_table(value):
        if (frame := frame_of(value)).shape[1] != 1:
            raise ConversionError(f"a table of {frame.shape[1]} columns gives no Series")
        return frame.iloc[:, 0]
    if type(value) is np.ndarray:
        return series(value)
    if type(value) not in (list, tuple, dict):
        raise places.mismatch(value, series)
    return series(value, dtype=_exact_dtype(value.values() if type(value) is dict else value))


def _exact_dtype(cells: Any) -> Any:
    """By itself pandas makes floats of integers that have a null or a float beside them, which can round them."""
    kinds = set(map(type, cells))
    if kinds == {bool, type(None)}:
        return "boolean"
    if int not in kinds or kinds == {int}:
        return None
    largest = max(abs(each) for each in cells if type(each) is int)
    if kinds == {int, type(None)} and largest < 1 << 63:
        return "Int64"
    return object if largest > 1 << 53 else None
