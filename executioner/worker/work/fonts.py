"""Makes matplotlib draw each character with an installed font that has it, and say once which ones none has.

matplotlib falls back only along the fonts that the code has named. Here each text is looked at before it is laid out,
and the fonts that it needs are added to the end of every such list.
"""

import functools
import importlib
import logging
import sys
import unicodedata
from typing import Any

_MOST_NAMED = 20

_fallbacks: list[str] = []  # The paths of fonts.
_searched: set[str] = set()  # Characters for which all fonts have been tried.
_missing: dict[str, None] = {}  # Characters that were drawn as boxes, in order.
_reported = 0  # How many of those.


def adjust_text(text_module: Any) -> None:
    """For `matplotlib.text`."""
    fonts: Any = importlib.import_module("matplotlib.font_manager")
    find_named, preprocess = fonts.FontManager._find_fonts_by_props, text_module.Text._preprocess_math

    @functools.wraps(find_named)
    def find_with_fallbacks(manager: Any, properties: Any, fontext: str = "ttf", *more: Any, **keywords: Any) -> Any:
        named = find_named(manager, properties, fontext, *more, **keywords)
        return [*named, *(each for each in _fallbacks if each not in named)] if fontext == "ttf" else named

    @functools.wraps(preprocess)
    def preprocess_and_find_fonts(text: Any, line: str) -> Any:
        if not line.isascii() and (wanted := set(line) - _searched):
            for path in fonts.fontManager._find_fonts_by_props(text.get_fontproperties()):
                wanted -= _among(wanted, fonts, path)
            _add_fallbacks(wanted, fonts)
        return preprocess(text, line)

    fonts.FontManager._find_fonts_by_props = find_with_fallbacks
    text_module.Text._preprocess_math = preprocess_and_find_fonts
    vars(importlib.import_module("matplotlib._text_helpers"))["warn_on_missing_glyph"] = _note_missing
    for name in ("matplotlib.font_manager", "matplotlib.mathtext"):  # They repeat themselves for each label.
        logging.getLogger(name).addFilter(_Once())


def adjust_formulas(mathtext: Any) -> None:
    """For `matplotlib._mathtext`, which draws all of a label that has a formula, with a chain of fonts of its own."""
    find_own = mathtext.UnicodeFonts._get_glyph

    @functools.wraps(find_own)
    def find_with_fallbacks(chain: Any, name: str, kind: str, symbol: str, *more: Any) -> Any:
        is_last = not chain._fallback_font
        if is_last and len(symbol) == 1 and not chain._get_font("rm").get_char_index(ord(symbol)):
            for font in map(mathtext.get_font, _fallbacks):
                if font.get_char_index(ord(symbol)):
                    return font, ord(symbol), False
        return find_own(chain, name, kind, symbol, *more)

    mathtext.UnicodeFonts._get_glyph = find_with_fallbacks


def adjust_font_manager(fonts: Any) -> None:
    """For `matplotlib.font_manager`. A font that the code adds may have what no other had."""
    add = fonts.FontManager.addfont

    @functools.wraps(add)
    def add_and_search_again(*arguments: Any, **keywords: Any) -> Any:
        _searched.clear()
        return add(*arguments, **keywords)

    fonts.FontManager.addfont = add_and_search_again


def report_missing() -> None:
    """Those that have not been reported yet, in one line."""
    global _reported
    if len(_missing) > _reported:
        new, _reported = list(_missing)[_reported:], len(_missing)
        named = [f"{each} (U+{ord(each):04X})" if each.isprintable() else f"U+{ord(each):04X}" for each in new]
        more = f" and {len(new) - _MOST_NAMED} more" * (len(new) > _MOST_NAMED)
        print(
            f"No installed font has a glyph for {', '.join(named[:_MOST_NAMED])}{more}, so a chart shows a box for "
            "each. Use other characters, or add a font with matplotlib.font_manager.fontManager.addfont(path).",
            file=sys.stderr,
        )


def _add_fallbacks(wanted: set[str], fonts: Any) -> None:
    """As few as will do, so that a word is not drawn in a mix of them."""
    wanted = {each for each in wanted if unicodedata.category(each) != "Cc"}
    if not wanted:
        return
    _searched.update(wanted)
    entries = sorted(fonts.fontManager.ttflist, key=lambda each: _oddness(each, fonts))
    # Last Resort has a box for every character.
    paths = dict.fromkeys(each.fname for each in entries if not each.name.startswith("Last Resort"))
    offers = {path: _among(wanted, fonts, path) for path in paths}
    while offers and offers[best := max(offers, key=lambda path: len(offers[path]))]:
        _fallbacks.append(best)
        offers = {path: offered - offers[best] for path, offered in offers.items()}


def _oddness(entry: Any, fonts: Any) -> tuple[bool, int, bool, str]:
    """An upright font of regular weight without serifs comes first."""
    weight = fonts.weight_dict.get(entry.weight, entry.weight)
    is_plain = "Sans" in entry.name or "Gothic" in entry.name
    return entry.style != "normal", abs(weight - 400), not is_plain, entry.fname


def _among(characters: set[str], fonts: Any, path: str) -> set[str]:
    """Those that the font has."""
    try:
        font = fonts.get_font(path)
    except (OSError, RuntimeError):  # It was removed or is damaged.
        return set()
    return {each for each in characters if font.get_char_index(ord(each))}


def _note_missing(code_point: int, *_: object) -> None:
    if code_point != 0xFFFE:  # Before 3.11, matplotlib asks for this non-character whenever it writes a PDF file.
        _missing[chr(code_point)] = None


class _Once(logging.Filter):
    def __init__(self) -> None:
        super().__init__()
        self._seen: set[str] = set()

    def filter(self, record: logging.LogRecord) -> bool:
        if record.levelno < logging.WARNING:
            return True
        is_new = (message := record.getMessage()) not in self._seen
        self._seen.add(message)
        return is_new
