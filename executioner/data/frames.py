"""pandas frames from plain values. Only a value that is to be a frame imports this, and with it pandas."""

from typing import Any

import numpy as np
import pandas as pd

from executioner.data import foreign, places
from executioner.errors import ConversionError


def frame_of(value: Any) -> pd.DataFrame:
    """From a table, a list of records or of rows, a dict of columns, or a matrix."""
    if isinstance(value, pd.DataFrame):
        return value
    if foreign.is_table(value):
        from executioner.data import tables

        return tables.to_pandas(tables.of(value))
    if type(value) is np.ndarray:
        return pd.DataFrame(value)
    if type(value) in (list, tuple):
        value = _columns(value)
    if type(value) is not dict:
        raise places.mismatch(value, pd.DataFrame)
    return pd.DataFrame({name: series_of(column) for name, column in value.items()})


def series_of(value: Any) -> pd.Series:
    if isinstance(value, pd.Series):
        return value
    if foreign.is_table(value):
        if (frame := frame_of(value)).shape[1] != 1:
            raise ConversionError(f"a table of {frame.shape[1]} columns gives no Series")
        return frame.iloc[:, 0]
    if type(value) not in (list, tuple, dict, np.ndarray):
        raise places.mismatch(value, pd.Series)
    return pd.Series(value)


def _columns(rows: Any) -> dict[Any, list[Any]]:
    rows = [row if type(row) is dict else dict(enumerate(row)) for row in rows]
    return {name: [row.get(name) for row in rows] for name in dict.fromkeys(name for row in rows for name in row)}
