"""Tables to and from Arrow IPC. Only a value that is a table imports this, and with it pyarrow."""

import json
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from executioner.data import cells, foreign, frames, notes, spans
from executioner.errors import ConversionError

try:
    import pyarrow as pa
except ImportError as _error:
    raise ConversionError(
        f"a table needs pyarrow, which {sys.executable} cannot import ({_error}); "
        "add pyarrow to the requirements (--with pyarrow), or install it there"
    ) from None

from executioner.data import span_columns  # It needs pyarrow too.

_UNNAMED_LEVEL = re.compile(r"^__index_(level_\d+)__$")


@dataclass(frozen=True)
class AsPandas:
    """An Arrow table that is to arrive as a DataFrame."""

    table: pa.Table


def read(ipc: NDArray[np.uint8], *, as_pandas: bool, is_series: bool = False) -> Any:
    """The columns of an Arrow table lie in `ipc`, and keep it alive."""
    try:
        table = pa.ipc.open_stream(pa.py_buffer(ipc), options=pa.ipc.IpcReadOptions(use_threads=False)).read_all()
        table.validate(full=True)
    except (pa.ArrowException, OSError, ValueError) as error:
        raise ConversionError(f"the table is corrupt: {error}") from None
    except TypeError as error:  # For another writer's categories of intervals.
        raise ConversionError(f"pyarrow cannot read a column's type ({error}); send it with astype(str)") from None
    if as_pandas:
        return to_pandas(table, is_series=is_series)
    return table.column(0) if is_series and table.column_names == ["value"] else table


class Writer(NamedTuple):
    size: int  # Of the IPC stream.
    fill: Callable[[NDArray[np.uint8]], None]  # Writes that to so many bytes.
    is_pandas: bool
    series_column: int | None


def writer(value: Any) -> Writer:
    series_column = None
    try:
        table = span_columns.as_stored(_in_one_batch(of(value)))
        if foreign.is_series(value):
            has_labels = is_pandas(value) and hasattr(value, "index") and frames.has_labels(value)
            series_column = table.num_columns - 1 if has_labels else 0
        size = _write(table, pa.MockOutputStream())
    except (pa.ArrowException, ArithmeticError, TypeError, ValueError) as error:
        reason = "; ".join(map(str, error.args))
        raise ConversionError(f"this {type(value).__name__} gives no table: {reason}") from None

    def fill(room: NDArray[np.uint8]) -> None:
        _write(table, pa.FixedSizeBufferWriter(pa.py_buffer(room)))

    return Writer(size, fill, is_pandas(value), series_column)


def of(value: Any, *, keeps_numbers: bool = True) -> pa.Table:
    """The table for a frame or a series. Types that Java lacks become their kin.

    Without `keeps_numbers`, an unnamed index of integers is left out.
    """
    if isinstance(value, AsPandas):
        value = value.table
    if isinstance(value, pa.Array | pa.ChunkedArray):
        value = pa.table({"value": value})
    if isinstance(value, pa.Table | pa.RecordBatch | pa.RecordBatchReader):
        return _retyped(pa.table(value) if not hasattr(value, "read_all") else value.read_all(), _known_to_java)
    if is_pandas(value):
        table = _from_pandas(value, keeps_numbers=keeps_numbers)
    elif hasattr(value, "to_arrow"):
        table = (value.to_frame() if hasattr(value, "to_frame") else value).to_arrow()
    else:
        raise ConversionError(f"a {type(value).__name__} is not a table; collect it into a frame first")
    try:  # Whether a frame's offsets have 64 bits depends on its library's version, and Java's classes on that.
        return _retyped(table, lambda kind: _with_offsets(_known_to_java(kind), wide=False))
    except pa.ArrowInvalid:
        return _retyped(table, _known_to_java)


def from_columns(columns: dict[str, Any]) -> pa.Table:
    """From lists and arrays. Raises ValueError."""
    for name, column in columns.items():
        if not isinstance(column, np.ndarray):
            cells.check(name, column)
    return pa.table(columns)


def with_plain_names(table: pa.Table) -> pa.Table:
    """For a format without metadata. An unnamed index gets the name that `reset_index` gives it, as in Java."""
    names = table.column_names
    has_levels = "__index_level_1__" in names or "index" in names

    def plain(name: str) -> str:
        short = "index" if name == "__index_level_0__" and not has_levels else _UNNAMED_LEVEL.sub(r"\1", name)
        return name if short in names else short

    return table.rename_columns([*map(plain, names)]).replace_schema_metadata()


def as_list(column: pa.ChunkedArray) -> list[Any]:
    """With periods and intervals as objects of pandas, where pyarrow would give a count or only the ends."""
    if not span_columns.is_span(column.type.value_type if pa.types.is_dictionary(column.type) else column.type):
        cells: list[Any] = column.to_pylist()
        return cells
    present = column.drop_null().combine_chunks()  # Beside a null, pandas would make floats of an interval's ends.
    found = iter(to_pandas(span_columns.as_stored(pa.table({"value": present})))["value"])
    return [next(found) if is_present else None for is_present in column.is_valid().to_pylist()]


def is_pandas(value: Any) -> bool:
    return isinstance(value, AsPandas) or foreign.is_pandas(value)


def to_pandas(table: pa.Table, *, is_series: bool = False) -> Any:
    pd = frames.pandas()

    # By default an integer with a null beside it becomes a float, which rounds it, and a map a list of pairs.
    with_nulls = {column.type for column in table.columns if column.null_count}

    def dtype_for(kind: pa.DataType) -> Any:
        if pa.types.is_nested(kind) or (pa.types.is_time64(kind) and kind.unit == "ns"):
            return pd.ArrowDtype(kind)
        if kind in with_nulls and pa.types.is_integer(kind):
            return pd.api.types.pandas_dtype(str(kind).replace("int", "Int").replace("u", "U"))
        return pd.BooleanDtype() if kind in with_nulls and pa.types.is_boolean(kind) else None

    try:
        table, taken = span_columns.take_out(table)
        names = table.column_names
        is_distinct = len(set(names)) == len(names)
        if not is_distinct:  # pyarrow would give all columns of one name one type.
            table = table.rename_columns([*map(str, range(len(names)))]).replace_schema_metadata()
        frame = table.to_pandas(types_mapper=dtype_for, use_threads=False)
        if taken:
            span_columns.put_back(frame, taken)
        if not is_distinct:
            return frame.set_axis(names, axis=1)
        return frames.with_notes(frame, _notes_in(table), is_series=is_series)
    except Exception as error:  # The schema's own notes for pandas can hold anything.
        raise ConversionError(f"the table gives no DataFrame: {type(error).__name__}: {error}") from None


def _from_pandas(value: Any, *, keeps_numbers: bool) -> pa.Table:
    frame = frames.as_frame(value)
    noted = frames.notes_of(value, frame)
    if not _is_json(frame.attrs):  # pyarrow would warn that it drops them.
        frame = frame.copy(deep=False)
        frame.attrs = {}
    has_labels = frames.has_labels(frame)
    keeps_index = has_labels or (keeps_numbers and frames.has_numbers_as_labels(frame))
    table = pa.Table.from_pandas(frame, preserve_index=keeps_index, nthreads=1)
    _check_objects(frame)
    if has_labels:
        table = table.select([*range(frame.shape[1], table.num_columns), *range(frame.shape[1])])
    if not noted:
        return table
    metadata = {notes.KEY: notes.dumps({**noted, "fields": table.column_names}, type(value).__name__)}
    if any(map(_has_span, noted.get("column_labels", ()))):  # pyarrow could not read its own note on such labels.
        metadata[b"pandas"] = json.dumps({**table.schema.pandas_metadata, "column_indexes": []}).encode()
    return table.replace_schema_metadata({**table.schema.metadata, **metadata})


def _has_span(label: Any) -> bool:
    return any(map(_has_span, label)) if type(label) is tuple else spans.parts_of(label) is not None


def _check_objects(frame: Any) -> None:
    index = frame.index
    named = [(level.name, level) for level in getattr(index, "levels", [index])]
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind == "O" and dtype.name in ("object", "category"):
            named.append((frame.columns[position], frame.iloc[:, position]))
    for name, column in named:
        if (values := getattr(column.dtype, "categories", column)).dtype == np.dtype(object):
            cells.check(name, values.to_numpy())


def _is_json(attrs: dict[Any, Any]) -> bool:
    try:
        json.dumps(attrs)
    except (TypeError, ValueError):
        return False
    return True


def _notes_in(table: pa.Table) -> dict[str, Any]:
    """Nothing if the columns have been changed since the notes were made."""
    text = (table.schema.metadata or {}).get(notes.KEY)
    noted: dict[str, Any] = notes.loads(text) if text else {}
    return noted if noted.get("fields") == table.column_names else {}


def _write(table: pa.Table, sink: pa.NativeFile) -> int:
    with pa.ipc.new_stream(sink, table.schema, options=pa.ipc.IpcWriteOptions(use_threads=False)) as stream:
        stream.write_table(table)
    return int(sink.tell())


def _in_one_batch(table: pa.Table) -> pa.Table:
    table = table.unify_dictionaries().combine_chunks()
    if any(column.num_chunks > 1 for column in table.columns):  # Over 2 GiB of text.
        return _retyped(table, lambda kind: _with_offsets(kind, wide=True)).combine_chunks()
    return table


def _retyped(table: pa.Table, change: Callable[[pa.DataType], pa.DataType]) -> pa.Table:
    fields = [field.with_type(_changed(field.type, change)) for field in table.schema]
    schema = pa.schema(fields, table.schema.metadata)
    return table if schema.equals(table.schema) else table.cast(schema)


def _changed(kind: pa.DataType, change: Callable[[pa.DataType], pa.DataType]) -> pa.DataType:
    fields = [field.with_type(_changed(field.type, change)) for field in map(kind.field, range(kind.num_fields))]
    if pa.types.is_dictionary(kind):
        kind = pa.dictionary(kind.index_type, _changed(kind.value_type, change), kind.ordered)
    elif pa.types.is_map(kind):
        kind = pa.map_(*fields[0].type, keys_sorted=kind.keys_sorted)
    elif pa.types.is_struct(kind):
        kind = pa.struct(fields)
    elif pa.types.is_list(kind) or pa.types.is_fixed_size_list(kind):
        kind = pa.list_(fields[0], getattr(kind, "list_size", -1))
    elif pa.types.is_large_list(kind):
        kind = pa.large_list(fields[0])
    return change(kind)


def _known_to_java(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_decimal(kind) and kind.bit_width < 128:
        return pa.decimal128(kind.precision, kind.scale)
    return {"string_view": pa.large_string(), "binary_view": pa.large_binary()}.get(str(kind), kind)


def _with_offsets(kind: pa.DataType, *, wide: bool) -> pa.DataType:
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return (pa.large_list if wide else pa.list_)(kind.value_field)
    for kin in ((pa.string(), pa.large_string()), (pa.binary(), pa.large_binary())):
        if kind in kin:
            return kin[wide]
    return kind
