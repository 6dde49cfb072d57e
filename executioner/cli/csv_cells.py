"""Gives the columns of a CSV file their types. A column that is not all numbers or all booleans stays text."""

import re
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

# Only among numbers or booleans: NA is also Namibia.
_MISSING = ["", "na", "n/a", "#n/a", "nan", "null", "none"]
_SPACES = " \u00a0\u202f'\u2019"
_DIGITS = rf"(?i)^[-+]?[\d.,{_SPACES}]+(e[-+]?\d+)?$"
_AMOUNT = rf"^[-+(]?\p{{Sc}}? ?-?[\p{{Nd}}.,{_SPACES}]+[\p{{Sc}}%)-]?$"


def typed(cells: pa.Table, delimiter: str, decimal: str | None) -> pa.Table:
    columns = dict(zip(cells.column_names, map(_bare, cells.columns), strict=True))
    marks = {
        name: [mark for mark in decimal or ".," if _all(values, _pattern(mark))] for name, values in columns.items()
    }
    certain = {found[0] for found in marks.values() if len(found) == 1}
    table = {}
    for name, values in columns.items():
        if values.null_count < len(values) and marks[name]:
            table[name] = _numbers(values, _mark(name, values, marks[name], certain, delimiter))
        elif values.null_count < len(values) and _all(values, "(?i)^(true|false)$"):
            table[name] = pc.equal(pc.utf8_lower(values), "true")
        if table.get(name) is None:
            table[name] = pc.if_else(pc.equal(cells[name], ""), None, cells[name])
    return pa.table(table)


def doubts(table: pa.Table) -> Iterator[str]:
    """For each column that stayed text though it looks meant as numbers, the cell that kept it so."""
    for name, column in zip(table.column_names, table.columns, strict=True):
        if pa.types.is_string(column.type):
            values = _bare(column).drop_null()
            odd = values.filter(pc.invert(pc.match_substring_regex(values, _DIGITS)))
            if len(odd) and (len(odd) * 2 < len(values) or _all(odd, _AMOUNT)):
                yield f"the column {name!r} is text, since {odd[0].as_py()[:60]!r} is not a plain number"


def _bare(column: Any) -> Any:
    values = pc.replace_substring(pc.utf8_trim_whitespace(column), "\u2212", "-")
    return pc.if_else(pc.is_in(pc.utf8_lower(values), pa.array(_MISSING)), None, values)


def _pattern(mark: str) -> str:
    """With a leading zero, digits are a code."""
    group = f"[{_SPACES}{'.' if mark == ',' else ','}]"
    whole, fraction = rf"(0|[1-9]\d*|[1-9]\d{{0,2}}({group}\d{{3}})+)", re.escape(mark)
    return rf"(?i)^[-+]?(({whole}({fraction}\d*)?|{fraction}\d+)(e[-+]?\d+)?|inf(inity)?)$"


def _all(values: Any, pattern: str) -> bool:
    return all(pc.all(pc.match_substring_regex(each, pattern), min_count=0).as_py() for each in (values[:100], values))


def _mark(name: str, values: Any, possible: list[str], certain: set[str], delimiter: str) -> str:
    marked = values.filter(pc.match_substring_regex(values, "[.,]")) if len(possible) > 1 else []
    if not len(marked):
        return possible[0]
    if len(certain) == 1:
        return next(iter(certain))
    if delimiter != ";" and not pc.any(pc.match_substring(marked, ",")).as_py():
        return "."
    raise ValueError(
        f"{marked[0].as_py()!r} in the column {name!r} may have a decimal mark or a thousands separator; "
        "say which mark is the decimal one with --decimal . or --decimal ,"
    )


def _numbers(values: Any, mark: str) -> Any:
    """None for whole numbers beyond 64 bits, which a float would round."""
    digits = pc.replace_substring_regex(values, f"^\\+|[{_SPACES}{'.' if mark == ',' else ','}]", "")
    if not _all(digits, r"^-?\d+$"):
        return pc.replace_substring(digits, mark, ".").cast(pa.float64())
    try:
        return digits.cast(pa.int64())
    except pa.ArrowInvalid:
        return None
