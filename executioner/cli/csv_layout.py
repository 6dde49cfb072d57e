"""Finds the delimiter and the header of a CSV file, and has Arrow cut it into cells of text."""

import csv
import functools
import io
import itertools
import re
import sys
from collections import Counter
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

_DELIMITERS = ",;\t|"
_SAMPLE_ROWS = 500
_NUMBER = re.compile(r"[-+]?[\d.,]*\d([eE][-+]?\d+)?")


class Row(NamedTuple):
    line: int
    last_line: int
    cells: list[str]

    @property
    def width(self) -> int:
        """Without the empty cells at its end, which a spreadsheet adds."""
        return max((index + 1 for index, cell in enumerate(self.cells) if cell.strip()), default=0)


def cells(text: str, delimiter: str | None, header_line: int | None) -> tuple[pa.Table, str]:
    """With the delimiter."""
    text = text.rstrip("\x1a")
    if declared := re.match(r'"?sep=(.)"?(?=[\r\n])', text, re.IGNORECASE):  # Excel's hint.
        text, delimiter = text[declared.end() :], delimiter or declared[1]
    delimiter = {"tab": "\t", "\\t": "\t"}.get(delimiter or "", delimiter) or _delimiter(text)
    if len(delimiter) != 1 or delimiter in '"\r\n' or not delimiter.isascii():
        raise ValueError(f"--delimiter is {delimiter!r}, and must be one ASCII character, or tab")
    rows = [row for row in _rows(text, delimiter) if row.line >= (header_line or 0)]
    if not rows:
        raise ValueError("it has no rows" + (f" from line {header_line} on" if header_line else ""))
    header = _header(rows) if header_line is None else rows[0]
    names = [str(index) if header_line == 0 else cell.strip() for index, cell in enumerate(header.cells)]
    skipped = header.line - 1 if header_line == 0 else header.last_line
    table = _read(text, skipped, delimiter, len(names))
    if len(names) > 1 and all(cell.startswith(" ") for cell in header.cells[1:]):  # The space is the delimiter's.
        rest = [pc.replace_substring_regex(each, "^ ", "", max_replacements=1) for each in table.columns[1:]]
        table = pa.table([table.column(0), *rest], names=table.column_names)
    return _tidied(table, names), delimiter


def _rows(text: str, delimiter: str) -> list[Row]:
    """The first that are not blank."""
    csv.field_size_limit(sys.maxsize >> 33)
    reader, rows, line = csv.reader(io.StringIO(text[: 4 << 20], newline=""), delimiter=delimiter), [], 1
    for each in itertools.islice(reader, _SAMPLE_ROWS):
        rows.append(Row(line, reader.line_num, each))
        line = reader.line_num + 1
    return [row for row in rows if row.width]


def _delimiter(text: str) -> str:
    """The one that cuts most rows into the same number of cells."""
    scores = {}
    for delimiter in _DELIMITERS:
        counts = Counter(len(row.cells) for row in _rows(text, delimiter))
        width, rows = max(counts.items(), key=lambda item: (item[1], item[0]), default=(0, 0))
        if width > 1:
            scores[delimiter] = rows
    best = [each for each, rows in scores.items() if rows == max(scores.values())]
    if len(best) > 1:
        raise ValueError(f"both {best[0]!r} and {best[1]!r} could separate its cells; say which with --delimiter")
    return best[0] if best else ","


def _header(rows: list[Row]) -> Row:
    """The first row, after any titles. A title has only its first cell filled, in a table that has more."""
    width = Counter(len(row.cells) for row in rows).most_common(1)[0][0]
    filled = max(row.width for row in rows)
    titles = list(itertools.takewhile(lambda row: row.width == 1, rows)) if min(width, filled) > 1 else []
    header, after = rows[len(titles)], rows[len(titles) + 1 :]
    is_apart = bool(after) and after[0].line > header.last_line + 1 and not _NUMBER.fullmatch(after[0].cells[0].strip())
    is_alone = is_apart and header.width == 1 and after[1:] and after[1].line == after[0].last_line + 1
    if is_alone or (after and header.width < min(width, after[0].width)):
        problem = "may be a title, or the header"
    elif all(_NUMBER.fullmatch(cell.strip()) for cell in header.cells[: header.width]) and header.cells[0] != "0":
        problem = "has only numbers, so it may be data"
    elif titles and any(_NUMBER.fullmatch(cell.strip()) for cell in header.cells):
        problem = "follows what looks like a title, but has numbers"
    else:
        return header
    raise ValueError(
        f"line {header.line} ({', '.join(header.cells[: header.width])[:60]!r}) {problem}; "
        "name the header's line with --header-line N, or 0 if there is none"
        + ("; for one column with decimal commas, pass --delimiter ';'" if titles and width == 2 else "")
    )


def _read(text: str, skipped: int, delimiter: str, width: int) -> pa.Table:
    source = io.StringIO(text, newline="")
    body = text[sum(len(source.readline()) for _ in range(skipped)) :]
    uneven: list[Any] = []

    def on_uneven(row: Any) -> str:
        if row.text.strip(f' \t"{delimiter}'):
            uneven.append(row)
        return "error" if uneven else "skip"

    names = list(map(str, range(width)))
    try:
        table = arrow_csv.read_csv(
            io.BytesIO(f"{body}\n".encode()),
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=16 << 20),
            arrow_csv.ParseOptions(delimiter=delimiter, newlines_in_values=True, invalid_row_handler=on_uneven),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        if not uneven:
            raise
        row = uneven[0]
        line = skipped + 1 + body.count("\n", 0, max(0, f"\n{body}".find(f"\n{row.text}")))
        raise ValueError(
            f"line {line} ({row.text[:60]!r}) has {row.actual_columns} cells, and the header {width}; mend or remove "
            "that line, or pass --delimiter or --header-line"
        ) from None
    if body.count('"') % 2 and table.num_rows and table.column(width - 1)[-1].as_py().endswith("\n"):
        raise ValueError("a quote opens a cell and is never closed, so the rest of the file would be in that cell")
    return table


def _tidied(table: pa.Table, names: list[str]) -> pa.Table:
    """Without blank rows, and without columns that have neither a name nor a value."""
    filled = [pc.not_equal(pc.utf8_trim_whitespace(column), "") for column in table.columns]
    kept = [index for index, name in enumerate(names) if name or pc.any(filled[index]).as_py()]
    names = [names[index] or f"Unnamed: {position}" for position, index in enumerate(kept)]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"two columns are named {twice[0]!r}; rename one, or pass --header-line")
    return table.filter(functools.reduce(pc.or_, filled)).select(kept).rename_columns(names)
