"""What a snippet can ask of the interpreter that runs it.

Everything here also works under plain `python`, so a script can be tried without a server.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeVar, overload

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

__version__ = "0.3.0"
__all__ = [
    "CallbackError",
    "LostStateWarning",
    "batched",
    "empty",
    "java_exception",
    "pool_index",
    "pool_size",
    "progress",
    "register_converter",
]

_T = TypeVar("_T")
_F = TypeVar("_F", bound=Callable[..., Any])


class CallbackError(Exception):
    """A callback into the client threw an exception, or can no longer be called."""

    java_class = ""
    """The full name of the class of the Java exception, if there was one."""

    def __reduce__(self) -> tuple[Any, ...]:
        return CallbackError, self.args, {"java_class": self.java_class}


class LostStateWarning(UserWarning):
    """A value would cross without attributes of its own. That is refused, unless a filter names this warning."""


class _Runtime(Protocol):
    pool_index: int
    pool_size: int

    def empty(self, shape: int | Sequence[int], dtype: DTypeLike) -> NDArray[Any]: ...
    def progress(self, done: float, total: float | None, message: str) -> None: ...


_runtime: _Runtime | None = None
_java_exceptions: dict[str, type[CallbackError]] = {}


@overload
def batched(function: _F, /) -> _F: ...
@overload
def batched(*, max_size: int = 32, max_wait: float = 0.002) -> Callable[[_F], _F]: ...
def batched(function: _F | None = None, /, *, max_size: int = 32, max_wait: float = 0.002) -> _F | Callable[[_F], _F]:
    """Marks a function from `list[T]` to `list[R]`, so that a bound Java method takes one `T` and returns one `R`.

    Up to `max_size` callers then share one call. Each waits up to `max_wait` seconds for others, while Python is free.
    An exception in the returned list fails only its own caller. In Python the function is called as before.
    """
    if not (isinstance(max_size, int) and 1 <= max_size < 1 << 31 and 0 <= max_wait < 1 << 31):
        raise ValueError(
            f"a batch needs a max_size of at least 1 and a max_wait of at least 0, not {max_size} and {max_wait}"
        )

    def mark(function: _F) -> _F:
        if not callable(function):
            raise TypeError(
                f"batched marks a function, not {function!r}; its settings are keywords, such as max_size=8"
            )
        vars(getattr(function, "__func__", function))["__executioner_batched__"] = max_size, round(max_wait * 1e6)
        return function

    return mark if function is None else mark(function)


def empty(shape: int | Sequence[int], dtype: DTypeLike = "float64") -> NDArray[Any]:
    """Like `numpy.empty`, but in the caller's shared memory, so that returning the array costs no copy.

    It is copied after all if Python can still reach it when the call ends: a result never changes once returned.
    """
    if _runtime is not None:
        return _runtime.empty(shape, dtype)
    import numpy

    return numpy.empty(shape, dtype)


def java_exception(name: str) -> type[CallbackError]:
    """For an `except` clause that catches the Java exceptions of this class and its subclasses.

    The name is a full one, such as `java.io.IOException`, or a simple one, such as `IOException`.
    """
    name = name.replace("$", ".")
    return _java_exceptions.get(name) or _java_exceptions.setdefault(name, type(name, (CallbackError,), {}))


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
