"""Applies a function to one batch of a data frame, and fits its result to a declared schema, as for Spark."""

import contextlib
import functools
import sys
from collections.abc import Callable, Mapping
from typing import Any

import pyarrow as pa

from executioner.data import foreign, tables
from executioner.errors import ConversionError
from executioner.worker.fitting import Fitting


def map_batch(name: str, batch: Any, declared: pa.Table, keeps_nan: bool = False) -> pa.Table:
    """The function takes a table, and returns one with any number of rows. See `_call` for `keeps_nan`."""
    result, fitting = _call(_function(name), batch, keeps_nan)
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
    return _table(name, [columns[field.name] for field in declared.schema], declared.schema, fitting)


def map_columns(name: str, batch: Any, declared: pa.Table, keeps_nan: bool = False) -> pa.Table:
    """The function takes a Series for each column, and returns as many values."""
    function = _function(name)
    result, fitting = _call(lambda frame: function(*(series for _, series in frame.items())), batch, keeps_nan)
    if not hasattr(result, "__len__") or isinstance(result, str | bytes) or getattr(result, "shape", 1) == ():
        raise ConversionError(f"{name} returned a {type(result).__name__}, not a value for each row")
    if len(result) != len(batch):
        raise ConversionError(f"{name} returned {len(result)} values for {len(batch)} rows")
    return _table(name, [result], declared.schema, fitting)


def _call(function: Callable[[Any], Any], batch: Any, keeps_nan: bool) -> tuple[Any, Fitting]:
    """With `keeps_nan` the batch is still Arrow's, and the function gets a DataFrame whose floats stay so."""
    with contextlib.ExitStack() as options:
        if keeps_nan:
            table, batch = batch, tables.to_pandas(batch)
            import pandas as pd

            with contextlib.suppress(pd.errors.OptionError):  # Before version 3, pandas always does.
                options.enter_context(pd.option_context("future.distinguish_nan_and_na", True))
            for index, column in enumerate(table.columns):
                if pa.types.is_floating(column.type):
                    batch.isetitem(index, pd.arrays.ArrowExtensionArray(column))
        fitting = Fitting.after(batch, keeps_nan)
        return function(batch), fitting


def _function(name: str) -> Any:
    root, *attributes = name.split(".")
    if root not in (variables := vars(sys.modules["__main__"])):
        raise NameError(f"the setup has not defined {root!r}")
    return functools.reduce(getattr, attributes, variables[root])


def _by_name(columns: list[tuple[Any, Any]]) -> dict[Any, Any]:
    if len(named := dict(columns)) < len(columns):
        raise ConversionError(f"two of the result's columns have one name: {[name for name, _ in columns]}")
    return named


def _table(name: str, columns: list[Any], schema: pa.Schema, fitting: Fitting) -> pa.Table:
    fitted = []
    for column, field in zip(columns, schema, strict=True):
        try:
            fitted.append(fitting.column(column, field.type))
        except (pa.ArrowException, ArithmeticError, TypeError, ValueError) as error:
            raise ConversionError(f"{name}: the column {field.name!r} is declared as {field.type}: {error}") from None
    if len(lengths := set(map(len, fitted))) > 1:
        raise ConversionError(f"{name} returned columns of different lengths: {sorted(lengths)}")
    return pa.Table.from_arrays(fitted, schema=schema)
