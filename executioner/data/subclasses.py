"""A subclass of a container crosses as that container. This says so where that leaves something behind."""

import functools
import warnings
from collections import UserDict, deque
from types import MemberDescriptorType
from typing import Any

import numpy as np

from executioner import LostStateWarning
from executioner.errors import ConversionError

_CONTAINERS = (list, tuple, set, frozenset, dict, deque, UserDict, np.ndarray)


def warn_of_lost_state(value: Any) -> None:
    kind: type = type(value)
    if (found := _own_slots(kind)) is None:
        return
    base, slots = found
    attributes = getattr(value, "__dict__", {})
    if attributes is value or not (attributes or slots):
        return
    lost = [
        name
        for name in (*attributes, *(each for each in slots if hasattr(value, each)))
        if not (name.startswith("__") or (base is UserDict and name == "data") or _is_also_an_entry(value, name))
    ]
    if lost:
        message = (
            f"a {kind.__qualname__} crosses as a plain {base.__name__}, without its {', '.join(lost)}; "
            f"register a converter for {kind.__qualname__}, or convert it yourself"
        )
        try:
            warnings.warn(message, LostStateWarning, stacklevel=1)
        except LostStateWarning:
            raise ConversionError(message) from None


def _is_also_an_entry(value: Any, name: str) -> bool:
    return isinstance(value, dict) and (dict.__contains__(value, name) or getattr(value, name, None) is None)


@functools.lru_cache(maxsize=256)
def _own_slots(kind: type) -> tuple[type, list[str]] | None:
    """Its container, and its slots. None unless it is a subclass by someone other than Python or numpy."""
    own = [
        each for each in kind.__mro__ if each.__module__.partition(".")[0] not in ("builtins", "collections", "numpy")
    ]
    base = next((each for each in _CONTAINERS if issubclass(kind, each)), None)
    if base is None or kind not in own:
        return None
    declared = (vars(each) for each in own if "__slots__" in vars(each))
    return base, [name for names in declared for name, item in names.items() if type(item) is MemberDescriptorType]
