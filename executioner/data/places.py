"""Says where in a nested value something went wrong, such as `result["ok"][1]`."""

import json
import reprlib
from typing import Any

from executioner.errors import ConversionError, ExecutionerError


def within(error: ExecutionerError, key: Any) -> None:
    """Note that `error` concerns the item `key` of a container. Called on the way out, innermost first."""
    text = json.dumps(key[:80], ensure_ascii=False) if isinstance(key, str) else show(key)
    vars(error)["place"] = f"[{text}]" + vars(error).get("place", "")


def named(error: ExecutionerError, name: str) -> None:
    """Put the name of the whole value, and the places noted so far, in front of the error's message."""
    error.args = (f"{name}{vars(error).pop('place', '')}: {error}",)


def mismatch(value: Any, kind: type) -> ConversionError:
    return ConversionError(f"it is of type {type(value).__name__}, which gives no {kind.__name__}")


def show(key: Any) -> str:
    try:
        return reprlib.repr(key)
    except ValueError:  # An integer with more digits than Python prints.
        return "..."
