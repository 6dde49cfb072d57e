"""Applies a function to one batch of a table, and fits its result to a declared schema, as the Spark adapter does.

Java calls these as `pool.function("executioner.frames:map_batch")`. `function` is the name of one that the setup has
defined, and `declared` is an empty table with the result's schema. With `keeps_nan` the batch is an Arrow table, and
the function gets a DataFrame in which NaN and null differ.
"""

import contextlib
import functools
import inspect
import itertools
import sys
from collections.abc import Callable, Mapping
from typing import Any

import pyarrow as pa

from executioner.data import foreign, tables
from executioner.errors import ConversionError
from executioner.frames.fitting import Fitting

__all__ = ["map_batch", "map_columns", "map_groups"]


def map_batch(function: str, batch: Any, declared: pa.Table, keeps_nan: bool = False) -> pa.Table:
    """The function takes the batch, and returns a table with any number of rows."""
    return _fitted(function, *_call(_function(function), batch, keeps_nan), declared)


def map_columns(function: str, batch: Any, declared: pa.Table, keeps_nan: bool = False) -> pa.Table:
    """The function takes a Series for each column, and returns as many values."""
    call = _function(function)
    result, fitting = _call(lambda frame: call(*(series for _, series in frame.items())), batch, keeps_nan)
    if not hasattr(result, "__len__") or isinstance(result, str | bytes) or getattr(result, "shape", 1) == ():
        raise ConversionError(f"{function} returned a {type(result).__name__}, not a value for each row")
    if len(result) != len(batch):
        raise ConversionError(f"{function} returned {len(result)} values for {len(batch)} rows")
    return _table(function, [result], declared.schema, fitting)


def map_groups(function: str, batch: pa.Table, declared: pa.Table, keeps_nan: bool, keys: int) -> pa.Table:
    """The function takes a DataFrame for each group, after a tuple of the keys if it has two parameters.

    The batch's first column is true where a group starts. The next `keys` columns hold the keys, and the rest the data.
    """
    call = _function(function)
    takes_key = len(inspect.getfullargspec(call).args) - inspect.ismethod(call) == 2
    marks = batch.column(0).to_pylist()
    starts = list(itertools.compress(range(len(marks)), marks))
    key_rows = tables.to_pandas(batch.select(range(1, keys + 1)).take(starts)).itertuples(index=False, name=None)
    data = batch.select(range(keys + 1, batch.num_columns))
    results = [declared]
    for key, (start, end) in zip(key_rows, itertools.pairwise([*starts, len(marks)]), strict=True):
        group = data.slice(start, end - start)  # Converted alone, so that no other group's null changes its dtypes.
        bound = functools.partial(call, key) if takes_key else call
        outcome = _call(bound, group if keeps_nan else tables.to_pandas(group), keeps_nan)
        results.append(_fitted(function, *outcome, declared))
    return pa.concat_tables(results).combine_chunks()


def _fitted(name: str, result: Any, fitting: Fitting, declared: pa.Table) -> pa.Table:
    if isinstance(result, Mapping):
        columns = dict(result)
    elif tables.is_pandas(result) and hasattr(result, "columns"):
        wanted = [level for level in result.index.names if level in declared.column_names and level not in result]
        frame = result.reset_index(wanted) if wanted else result
        if frame.empty and not len(frame.columns):
            return declared
        by_position = not any(isinstance(label, str) for label in frame) and frame.shape[1] == declared.num_columns
        columns = _by_name(list((frame.set_axis(declared.column_names, axis=1) if by_position else frame).items()))
    elif foreign.is_table(result):
        table = tables.of(result, keeps_numbers=False)
        columns = _by_name(list(zip(table.column_names, table.columns, strict=True)))
    else:
        raise ConversionError(f"{name} returned a {type(result).__name__}, not a table or a dict of columns")
    if columns.keys() != set(declared.column_names):
        raise ConversionError(f"{name} returned the columns {list(columns)}, but {declared.column_names} are declared")
    return _table(name, [columns[field.name] for field in declared.schema], declared.schema, fitting)


def _call(function: Callable[[Any], Any], batch: Any, keeps_nan: bool) -> tuple[Any, Fitting]:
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
