"""Keeps a spreadsheet from running text as a formula, by an apostrophe in front of it that reading takes off again."""

from collections.abc import Callable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

# Text that has such apostrophes of its own gets one more, so that it reads back as it was. Spreadsheets for East Asia
# also take the wide signs.
_FORMULA = r"^'*[\s\p{Z}]*[-=+@\x{ff0d}\x{ff1d}\x{ff0b}\x{ff20}]"
_NEGATIVE_NUMBER = r"(?i)^'* *-([\d.,]*\d\.?(e[-+]?\d+)?%?|inf(inity)?)$"
_TEXT = (pa.string(), pa.large_string())


def marked(table: pa.Table) -> pa.Table:
    return _changed(table, lambda texts: pc.replace_substring_regex(texts, "^", "'", max_replacements=1))


def unmarked(table: pa.Table) -> pa.Table:
    return _changed(table, lambda texts: pc.replace_substring_regex(texts, "^'", "", max_replacements=1))


def has_carriage_return(table: pa.Table) -> bool:
    texts = [pa.array(table.column_names, pa.string()), *map(_plain, table.columns)]
    return any(pc.any(pc.match_substring(each, "\r")).as_py() for each in texts if each.type in _TEXT)


def _changed(table: pa.Table, change: Callable[[Any], Any]) -> pa.Table:
    def with_formulas_changed(cells: Any) -> Any:
        if cells.type not in _TEXT:
            return cells
        is_formula = pc.and_not(*(pc.match_substring_regex(cells, each) for each in (_FORMULA, _NEGATIVE_NUMBER)))
        return pc.if_else(is_formula, change(cells), cells) if pc.any(is_formula).as_py() else cells

    names = with_formulas_changed(pa.array(table.column_names, pa.string())).to_pylist()
    return pa.table([with_formulas_changed(_plain(each)) for each in table.columns], names=names)


def _plain(column: Any) -> Any:
    """Categories and extension types can be text too."""
    if pa.types.is_dictionary(column.type) and column.type.value_type in _TEXT:
        return column.cast(pa.large_string())
    return column.cast(pa.large_string()) if getattr(column.type, "storage_type", None) in _TEXT else column
