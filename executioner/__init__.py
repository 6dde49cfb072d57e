"""What a snippet can ask of the interpreter that runs it.

Everything here also works under plain `python`, so a script can be tried without a server.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

__version__ = "0.2.0"
__all__ = ["CallbackError", "LostStateWarning", "empty", "pool_index", "pool_size", "progress", "register_converter"]

_T = TypeVar("_T")


class CallbackError(Exception):
    """A callback into the client threw an exception, or can no longer be called."""


class LostStateWarning(UserWarning):
    """A value would cross without attributes of its own. That is refused, unless a filter names this warning."""


class _Runtime(Protocol):
    pool_index: int
    pool_size: int

    def empty(self, shape: int | Sequence[int], dtype: DTypeLike) -> NDArray[Any]: ...
    def progress(self, done: float, total: float | None, message: str) -> None: ...


_runtime: _Runtime | None = None


def empty(shape: int | Sequence[int], dtype: DTypeLike = "float64") -> NDArray[Any]:
    """Like `numpy.empty`, but in the caller's shared memory, so that returning the array costs no copy.

    It is copied after all if Python can still reach it when the call ends: a result never changes once returned.
    """
    if _runtime is not None:
        return _runtime.empty(shape, dtype)
    import numpy

    return numpy.empty(shape, dtype)


def progress(done: float, total: float | None = None, message: str = "") -> None:
    """Tell the caller's listener how far the work is. Without a listener this does nothing."""
    if _runtime is not None:
        _runtime.progress(done, total, message)


def register_converter(
    kind: type[_T], convert: Callable[[_T], Any], restore: Callable[[Any], _T] | None = None
) -> None:
    """From now on, values of this class and its subclasses cross as whatever `convert` returns for them.

    In a call with hints, `restore` makes the argument for a parameter or a field that is hinted as this class.
    """
    from executioner.data import converters, hints

    converters.register(kind, convert, restore)
    hints.forget()


def pool_index() -> int:
    """The index of this interpreter in its pool, from 0. Outside a pool it is 0."""
    return _runtime.pool_index if _runtime is not None else 0


def pool_size() -> int:
    """The number of interpreters in this one's pool. Outside a pool it is 1."""
    return _runtime.pool_size if _runtime is not None else 1
