"""Fits a column that a function returned to its declared type. Where there is a choice, it does as PySpark does."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from executioner.data import lost_state, tables


@dataclass(frozen=True)
class Fitting:
    # Those of the function's own times. PySpark would have given it these without a zone, as the session's local time.
    local_zones: frozenset[str]
    keeps_nan: bool

    @classmethod
    def after(cls, batch: Any, keeps_nan: bool) -> Self:
        """For the result of a function that is about to get this batch."""
        dtypes = batch.dtypes if tables.is_pandas(batch) else ()
        kinds = [
            pa.timestamp("us", each.tz) if hasattr(each, "tz") else getattr(each, "pyarrow_dtype", pa.null())
            for each in dtypes
        ]
        return cls(frozenset(each.tz for kind in kinds for each in _within(kind) if hasattr(each, "tz")), keeps_nan)

    def column(self, column: Any, kind: pa.DataType) -> Any:
        """Refuses to lose a fraction, a digit or a nanosecond. Floats are rounded to the declared width."""
        if not len(column):
            return pa.array([], kind)
        if isinstance(column, np.ndarray) and not np.ma.isMaskedArray(column):  # A mask becomes nulls.
            lost_state.check_array(column, column)
        if hasattr(column, "to_arrow"):
            column = column.to_arrow()
        elif tables.is_pandas(column) and hasattr(column, "columns"):
            fields = [pa.array(self.column(column[each.name], each.type)) for each in kind]
            column = pa.StructArray.from_arrays(fields, fields=list(kind))
        elif hasattr(getattr(column, "dtype", None), "pyarrow_dtype"):
            column = pa.array(column)
        elif isinstance(column, np.ndarray) and column.ndim > 1:
            column = list(column)
        if not isinstance(column, pa.Array | pa.ChunkedArray):
            column = self._array(column, kind)
        return column if column.type == kind else self._castable(column, kind).cast(kind)

    def _array(self, values: Any, kind: pa.DataType) -> Any:
        nan_is_null = tables.is_pandas(values)
        if nan_is_null and self.keeps_nan and any(map(pa.types.is_floating, _within(kind))):
            from pandas import NA

            nan_is_null = False
            values = [None if each is NA else each for each in values] if values.dtype == object else values
        # Given a type, pyarrow would drop the fractions of Python's floats. Without one, it takes a map for a struct.
        try:
            return pa.array(values, kind if any(map(pa.types.is_map, _within(kind))) else None, from_pandas=nan_is_null)
        except OverflowError:
            if not pa.types.is_decimal(kind):
                raise
            return pa.array(values, kind, from_pandas=nan_is_null)  # Integers beyond 64 bits.

    def _castable(self, array: Any, kind: pa.DataType) -> Any:
        """With the steps taken, at any depth, that Arrow's cast would refuse or take otherwise."""
        given = array.type
        if given == kind or not any(pa.types.is_decimal(each) or pa.types.is_timestamp(each) for each in _within(kind)):
            return array
        if isinstance(array, pa.ChunkedArray):
            return self._castable(array.combine_chunks(), kind)
        if pa.types.is_dictionary(given):
            return self._castable(array.dictionary_decode(), kind)
        if pa.types.is_integer(given) and pa.types.is_decimal(kind):  # It would ask whether any integer fits.
            return array.cast(pa.decimal128(38))
        if pa.types.is_timestamp(given) and pa.types.is_timestamp(kind):
            if kind.tz and not given.tz:
                return pc.assume_timezone(array, kind.tz)
            return pc.local_timestamp(array) if given.tz and given.tz in self.local_zones and not kind.tz else array
        return self._with_castable_parts(array, kind)

    def _with_castable_parts(self, array: Any, kind: pa.DataType) -> Any:
        given = array.type
        if pa.types.is_struct(given) and pa.types.is_struct(kind):
            declared, names = {each.name: each.type for each in kind}, [each.name for each in given]
            parts = zip(names, array.flatten(), strict=True)
            fields = [self._castable(part, declared.get(name, part.type)) for name, part in parts]
            return pa.StructArray.from_arrays(fields, names, mask=array.is_null()) if fields else array
        if pa.types.is_map(given) and pa.types.is_map(kind):
            keys, items = self._castable(array.keys, kind.key_type), self._castable(array.items, kind.item_type)
            return pa.MapArray.from_arrays(_offsets(array), keys, items)
        if (pa.types.is_list(given) or pa.types.is_large_list(given)) and pa.types.is_list(kind):
            return type(array).from_arrays(_offsets(array), self._castable(array.values, kind.value_type))
        return array


def _offsets(array: Any) -> Any:
    """With a null for each row that is one."""
    return pa.array(array.offsets.to_numpy(), mask=np.append(array.is_null().to_numpy(zero_copy_only=False), False))


def _within(kind: pa.DataType) -> Iterator[pa.DataType]:
    yield kind
    for index in range(kind.num_fields):
        yield from _within(kind.field(index).type)
