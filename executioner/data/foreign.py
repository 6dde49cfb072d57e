"""Recognises the values of other libraries, without importing those."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from executioner.data import dtypes

_TABLES = {
    "pandas": {"DataFrame", "Series", "Index", "ExtensionArray"},
    "polars": {"DataFrame", "Series", "LazyFrame"},
    "pyarrow": {"Table", "RecordBatch", "RecordBatchReader", "Array", "ChunkedArray"},
    "executioner": {"AsPandas"},
}
_DTYPES = {
    "numpy": {"dtype"},
    "pandas": {"ExtensionDtype"},
    "polars": {"DataType", "DataTypeClass"},
    "pyarrow": {"DataType"},
    "torch": {"dtype"},
}
_SERIES = {"Series", "Index", "ExtensionArray", "Array", "ChunkedArray"}


def is_table(value: Any) -> bool:
    return _is_among(type(value), _TABLES)


def is_dtype(kind: type) -> bool:
    return _is_among(kind, _DTYPES)


def _is_among(kind: type, classes: dict[str, set[str]]) -> bool:
    return any(base.__name__ in classes.get(base.__module__.partition(".")[0], ()) for base in kind.__mro__)


def is_series(table: Any) -> bool:
    """A MultiIndex is a frame, with a column for each level."""
    names = {base.__name__ for base in type(table).__mro__}
    return not names.isdisjoint(_SERIES) and "MultiIndex" not in names


def is_pandas(value: Any) -> bool:
    return any(base.__module__.partition(".")[0] == "pandas" for base in type(value).__mro__)


def is_null(value: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and (value is pandas.NA or value is pandas.NaT)


def is_uuid(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("uuid"), "UUID", ()))


def texts_of(array: NDArray[Any], *, or_bytes: bool) -> Any:
    """Nested lists for an array of strings or bytes of any length. Refuses one with other objects."""
    texts = np.empty(array.shape, object)
    for index, item in np.ndenumerate(array):
        if isinstance(item, str) or (or_bytes and isinstance(item, bytes)):
            texts[index] = item
        elif not (item is None or is_null(item) or (isinstance(item, float) and item != item)):  # As pandas has it.
            dtypes.name_of(array.dtype)
    return texts.tolist()


def from_java(value: Any) -> Any:
    """What an array or a collection of the worker's own JVM holds; None for anything else."""
    jpype = sys.modules.get("jpype")
    if jpype is None or not jpype.isJVMStarted():
        return None
    if isinstance(value, jpype.JArray(jpype.JByte)):
        return bytes(value)
    if isinstance(value, jpype.JArray) and value.getClass().getComponentType().isPrimitive():
        return np.array(value)
    if isinstance(value, jpype.JClass("java.util.Set")):
        return set(value)
    return list(value) if isinstance(value, (jpype.JArray, jpype.JClass("java.util.Collection"))) else None
