"""Refuses a value whose attributes would stay behind when it crosses as a plain container, array or scalar.

A container's private attributes count only if its class shows them under a public name, since libraries keep caches
and indexes there. On an array or a scalar every attribute counts.
"""

import enum
import functools
import inspect
import re
import warnings
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from types import MemberDescriptorType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from executioner import LostStateWarning
from executioner.errors import ConversionError

# The attributes that add nothing to a value's content: by package, by class, or by both. Subclasses inherit them.
_BOOKKEEPING = {
    "BatchEncoding": "_encodings|_n_sequences",
    "BatchFeature": "skip_tensor_conversion",
    "box.BoxList": "box_options",
    "bs4.NavigableString": ".*",
    "collections.ChainMap": "maps",
    "collections.defaultdict": "default_factory",
    "dask.Array": ".*",
    "h5py": "_.*",
    "jax": "_.*",
    "numpy.NpzFile": ".*",
    "numpy.matrix": "_getitem",
    "numpy.memmap": "_mmap|filename|offset|mode",
    "numpy.poly1d": "_variable",
    "os._Environ": "(en|de)code(key|value)",
    "pandas.Timedelta": "_.*",
    "pathlib": "_.*",
    "pendulum": "_.*",
    "ruamel": "_.*",
    "scipy": "correlation",  # An older name for the item `statistic`.
    "tensorflow": "_.*",
    "tomlkit": "_.*",
    "torch.Tensor": "_(is|hf|dynamo)_.*",
    "uuid.UUID": "int|is_safe",
    "zarr": "_.*",
}
# These store the value itself in what looks like slots.
_BUILT_OF_SLOTS = ("builtins", "datetime")
_DESCRIBE_AN_ARRAY = frozenset({"shape", "dtype", "ndim", "size", "device"})


@dataclass(frozen=True)
class _Class:
    slots: tuple[str, ...]
    is_bookkeeping: Callable[[str], object]


def check_scalar(value: Any, plain: type) -> None:
    if lost := _attributes(value):
        report(value, plain.__name__, lost)


def check_array(value: Any, elements: NDArray[Any]) -> None:
    if attributes := _attributes(value):
        is_wrapper = not isinstance(value, np.ndarray)
        lost = [
            name
            for name, item in attributes.items()
            if not (is_wrapper and (name.lstrip("_") in _DESCRIBE_AN_ARRAY or _has_just(item, elements)))
        ]
        report(value, "array", lost)


def check_sequence(value: Any, plain: type) -> None:
    if attributes := _attributes(value):
        report(value, plain.__name__, _public(value, attributes))


def check_entries(value: Any, entries: Collection[tuple[Any, Any]]) -> None:
    if attributes := _attributes(value):
        named = {key: item for key, item in entries if isinstance(key, str)}
        if lost := [name for name, item in attributes.items() if not (name in named and _is_same(named[name], item))]:
            report(value, "dict", [name for name in _public(value, lost) if not _stores(attributes[name], entries)])
    if hasattr(type(value), "getlist") and any(len(value.getlist(key)) > 1 for key, _ in entries):
        report(value, "dict", ["further values for a key"])


def check_fields(value: Any, fields: Collection[str]) -> None:
    """For an object that crosses as a dict of these attributes."""
    kind: type = type(value)
    if (found := _class_of(kind)) and {*found.slots, *getattr(value, "__dict__", ())}.difference(fields):
        report(value, "dict", _public(value, [name for name in _attributes(value) if name not in fields]))


def report(value: Any, crosses_as: str, lost: Collection[str]) -> None:
    """Raises, unless nothing is lost or the code has accepted such losses."""
    if not lost:
        return
    kind = type(value)
    names = ", ".join(dict.fromkeys(_public_name(kind, name) or name for name in lost))
    loss = f"a {kind.__qualname__} crosses as a plain {crosses_as}, without its {names}; "
    if _is_accepted(loss):
        try:
            warnings.warn(f"{loss}register a converter for {kind.__qualname__} to keep all", LostStateWarning, 1)
        except LostStateWarning:
            pass
        else:
            return
    raise ConversionError(
        f"{loss}so it is refused. Return the parts that you need as plain values, or use "
        "executioner.register_converter. To accept the loss, call "
        'warnings.simplefilter("ignore", executioner.LostStateWarning)'
    )


def _is_accepted(loss: str) -> bool:
    """Only a filter that names our warning counts. Much code ignores all warnings, and means no such thing by it."""
    for action, pattern, category, *_ in warnings.filters:
        if category is LostStateWarning and (pattern is None or re.match(pattern, loss)):
            return action != "error"
    return False


def _attributes(value: Any) -> dict[str, Any]:
    """Those of the instance that may mean something."""
    kind: type = type(value)
    if (found := _class_of(kind)) is None:
        return {}
    own = getattr(value, "__dict__", None)
    if own is value or not (own or found.slots):
        return {}
    attributes = {name: getattr(value, name, None) for name in found.slots} | dict(own or {})
    return {
        name: item
        for name, item in attributes.items()
        if not (item is None or found.is_bookkeeping(str(name)) or (callable(item) and inspect.isroutine(item)))
    }


@functools.lru_cache(maxsize=256)
def _class_of(kind: type) -> _Class | None:
    """None if its instances have no attributes of their own. An enum's value says which member it is."""
    slots, patterns = [], ["__.*"]
    items = getattr(kind, "__match_args__", ()) if issubclass(kind, tuple) else ()
    for base in kind.__mro__:
        package = str(base.__module__).partition(".")[0]
        patterns += filter(None, map(_BOOKKEEPING.get, (package, base.__name__, f"{package}.{base.__name__}")))
        for name, member in vars(base).items():
            if type(member) is MemberDescriptorType and package not in _BUILT_OF_SLOTS and name not in items:
                slots.append(name)
            elif isinstance(member, functools.cached_property):
                patterns.append(re.escape(name))
    if issubclass(kind, enum.Enum) or not (slots or kind.__dictoffset__):
        return None
    return _Class(tuple(slots), re.compile("|".join(patterns)).fullmatch)


def _public(value: Any, names: Collection[str]) -> list[str]:
    return [name for name in names if _public_name(type(value), name)]


def _public_name(kind: type, name: str) -> str | None:
    """`_unit` and `_Length__unit` are public if the class has `unit` or `get_unit`."""
    if not (name := str(name)).startswith("_"):
        return name
    bare = name.rpartition("__")[2].lstrip("_")
    is_inherited = any(hasattr(plain, bare) for plain in (dict, list))  # `_keys` is not what `keys()` shows.
    return bare if not is_inherited and (hasattr(kind, bare) or hasattr(kind, f"get_{bare}")) else None


def _is_same(entry: Any, attribute: Any) -> bool:
    return entry is attribute or (type(entry) is type(attribute) in (int, float, str, bytes) and entry == attribute)


def _stores(attribute: Any, entries: Collection[tuple[Any, Any]]) -> bool:
    """Whether this is where a mapping that is no dict keeps its entries."""
    return (
        isinstance(attribute, Mapping)
        and len(attribute) == len(entries)
        and all(key in attribute and _is_same(attribute[key], item) for key, item in entries)
    )


def _has_just(attribute: Any, elements: NDArray[Any]) -> bool:
    """Whether this is where an object that is no array keeps its elements."""
    if attribute is elements:
        return True
    try:
        stored = np.asarray(attribute)
        if stored.size != elements.size or (stored.dtype.kind in "OSU") != (elements.dtype.kind in "SU"):
            return False
        with np.errstate(all="ignore"):
            cast = stored.astype(elements.dtype, copy=False).reshape(elements.shape)
        is_same = np.array_equal(cast, elements, equal_nan=elements.dtype.kind in "fcmM")
    except Exception:  # The attribute's own code may raise anything.
        return False
    if is_same and type(attribute) is not np.ndarray and hasattr(attribute, "__array__"):
        check_array(attribute, stored)
    return is_same
