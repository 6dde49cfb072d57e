"""Applies a function to one batch of a data frame, and fits its result to a declared schema, as for Spark."""

import functools
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from executioner.data import foreign, tables
from executioner.errors import ConversionError


def map_batch(name: str, batch: Any, declared: pa.Table) -> pa.Table:
    """The function takes a table, and returns one with any number of rows."""
    result = _function(name)(batch)
    if isinstance(result, Mapping):
        columns = dict(result)
    elif tables.is_pandas(result) and hasattr(result, "columns"):
        wanted = [level for level in result.index.names if level in declared.column_names and level not in result]
        frame = result.reset_index(wanted) if wanted else result
        if frame.empty and not len(frame.columns):
            return declared
        columns = _by_name(list(frame.items()))
    elif foreign.is_table(result):
        table = tables.of(result)
        columns = _by_name(list(zip(table.column_names, table.columns, strict=True)))
    else:
        raise ConversionError(f"{name} returned a {type(result).__name__}, not a table or a dict of columns")
    if columns.keys() != set(declared.column_names):
        raise ConversionError(f"{name} returned the columns {list(columns)}, but {declared.column_names} are declared")
    return _table(name, [columns[field.name] for field in declared.schema], declared.schema)


def map_columns(name: str, batch: Any, declared: pa.Table) -> pa.Table:
    """The function takes a Series for each column, and returns as many values."""
    result = _function(name)(*(series for _, series in batch.items()))
    if not hasattr(result, "__len__") or isinstance(result, str | bytes) or getattr(result, "shape", 1) == ():
        raise ConversionError(f"{name} returned a {type(result).__name__}, not a value for each row")
    if len(result) != len(batch):
        raise ConversionError(f"{name} returned {len(result)} values for {len(batch)} rows")
    return _table(name, [result], declared.schema)


def _function(name: str) -> Any:
    root, *attributes = name.split(".")
    if root not in (variables := vars(sys.modules["__main__"])):
        raise NameError(f"the setup has not defined {root!r}")
    return functools.reduce(getattr, attributes, variables[root])


def _by_name(columns: list[tuple[Any, Any]]) -> dict[Any, Any]:
    if len(named := dict(columns)) < len(columns):
        raise ConversionError(f"two of the result's columns have one name: {[name for name, _ in columns]}")
    return named


def _table(name: str, columns: list[Any], schema: pa.Schema) -> pa.Table:
    fitted = []
    for column, field in zip(columns, schema, strict=True):
        try:
            fitted.append(_fit(column, field.type))
        except (pa.ArrowException, ArithmeticError, TypeError, ValueError) as error:
            raise ConversionError(f"{name}: the column {field.name!r} is declared as {field.type}: {error}") from None
    if len(lengths := set(map(len, fitted))) > 1:
        raise ConversionError(f"{name} returned columns of different lengths: {sorted(lengths)}")
    return pa.Table.from_arrays(fitted, schema=schema)


def _fit(column: Any, kind: pa.DataType) -> Any:
    """Refuses to lose a fraction, a digit or a nanosecond. Floats are rounded to the declared width."""
    if not len(column):
        return pa.array([], kind)
    if hasattr(column, "to_arrow"):
        column = column.to_arrow()
    elif tables.is_pandas(column) and hasattr(column, "columns"):
        column = pa.StructArray.from_arrays(
            [pa.array(_fit(column[each.name], each.type)) for each in kind], fields=list(kind)
        )
    elif isinstance(column, np.ndarray) and column.ndim > 1:
        column = list(column)
    if not isinstance(column, pa.Array | pa.ChunkedArray):
        # Given a type, pyarrow would drop the fractions of Python's floats. Without one, it takes a map for a struct.
        column = pa.array(column, kind if _has_map(kind) else None, from_pandas=tables.is_pandas(column))
    if pa.types.is_timestamp(kind) and kind.tz and pa.types.is_timestamp(column.type) and not column.type.tz:
        column = pc.assume_timezone(column, kind.tz)
    return column if column.type == kind else column.cast(kind)


def _has_map(kind: pa.DataType) -> bool:
    return pa.types.is_map(kind) or any(_has_map(kind.field(index).type) for index in range(kind.num_fields))
