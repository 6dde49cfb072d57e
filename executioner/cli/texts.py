"""Decodes a text file as people save it."""

import codecs

_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


def decode(data: bytes, named: str | None) -> str:
    """Raises ValueError. Legacy encodings cannot be told apart, so those must be named."""
    encoding = next((name for mark, name in _MARKS.items() if data.startswith(mark)), named or _unmarked(data))
    try:
        return data.decode(encoding).lstrip("\ufeff")
    except LookupError:
        raise ValueError(f"--encoding {encoding} names no text encoding") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(
            f"it is not {encoding}: line {line} has the byte 0x{data[error.start]:02x}; name its encoding with "
            "--encoding, such as cp1252 for Excel in western Europe and America"
        ) from None


def _unmarked(data: bytes) -> str:
    even, odd = data[:4096:2].count(0), data[1:4096:2].count(0)
    return "utf-8" if max(even, odd) <= len(data[:4096]) // 8 else "utf-16-le" if odd > even else "utf-16-be"
