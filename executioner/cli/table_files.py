"""Tables in files. Every refusal to read is a ValueError that names its cause."""

import argparse
import csv
import sys
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa

from executioner.cli import texts
from executioner.data import foreign, tables
from executioner.data.named_tuples import Named
from executioner.errors import ConversionError


def read(path: Path, options: argparse.Namespace) -> tables.AsPandas:
    suffix = path.suffix.lower()
    with path.open("rb") as file:
        try:
            if suffix in (".csv", ".tsv"):
                from executioner.cli import csv_cells, csv_formulas, csv_layout

                text = texts.decode(file.read(), options.encoding)
                cells, delimiter = csv_layout.cells(text, options.delimiter, options.header_line)
                table = csv_cells.typed(cells, delimiter, options.decimal)
                for doubt in csv_cells.doubts(table):
                    print(f"executioner: in {path}, {doubt}", file=sys.stderr)
                table = table if options.raw_cells else csv_formulas.unmarked(table)
            elif suffix == ".parquet":
                from pyarrow import parquet

                table = parquet.ParquetFile(file).read()
            else:
                is_file = file.peek(6).startswith(b"ARROW1")
                table = (pa.ipc.open_file if is_file else pa.ipc.open_stream)(file).read_all()
            table.validate(full=True)
        except (pa.ArrowException, OSError, MemoryError) as error:
            raise ValueError(f"it is no readable {suffix} file: {error}") from None
    return tables.AsPandas(table)


def write(name: str, value: Any, path: Path, file: BinaryIO, *, raw_cells: bool) -> None:
    suffix = path.suffix.lower()
    try:
        table = _table(value)
        if suffix == ".parquet":
            from pyarrow import parquet

            parquet.write_table(table, file)
        elif suffix in (".csv", ".tsv"):
            _write_cells(tables.with_plain_names(table), "," if suffix == ".csv" else "\t", file, raw_cells)
        else:
            with pa.ipc.new_file(file, table.schema) as writer:
                writer.write_table(table)
    except (pa.ArrowException, ArithmeticError, TypeError, ValueError) as error:
        raise ConversionError(f"{name} does not fit {path}: {error}") from None


def _write_cells(table: pa.Table, delimiter: str, file: BinaryIO, raw_cells: bool) -> None:
    from executioner.cli import csv_formulas

    for field in table.schema:
        if pa.types.is_nested(field.type) or "binary" in str(field.type):
            raise ValueError(f"the column {field.name!r} is {field.type}; use .parquet or .arrow")
    frame = tables.to_pandas(table if raw_cells else csv_formulas.marked(table))
    # Some versions of Python would leave it unquoted, and the rest of its cell would start a row.
    quoting = csv.QUOTE_NONNUMERIC if csv_formulas.has_carriage_return(table) else csv.QUOTE_MINIMAL
    frame.to_csv(file, sep=delimiter, index=False, lineterminator="\n", quoting=quoting)


def _table(value: Any) -> pa.Table:
    if foreign.is_table(value):
        return tables.of(value)
    if isinstance(value, list):
        value = [row._asdict() if type(row) is Named else row for row in value]
    if isinstance(value, np.ndarray) and value.dtype.names:
        value = {field: value[field] for field in value.dtype.names}
    elif isinstance(value, np.ndarray) and value.ndim in (1, 2):
        value = {"value": value} if value.ndim == 1 else {str(index): each for index, each in enumerate(value.T)}
    elif isinstance(value, list) and all(isinstance(row, dict) for row in value):
        value = {key: [row.get(key) for row in value] for key in dict.fromkeys(key for row in value for key in row)}
    elif isinstance(value, list):
        value = {"value": value}
    if not isinstance(value, dict) or not all(isinstance(each, list | tuple | np.ndarray) for each in value.values()):
        raise ValueError("it is not a frame, a dict of columns, a list, or an array of rank 1 or 2; use .json")
    return tables.from_columns(value)
