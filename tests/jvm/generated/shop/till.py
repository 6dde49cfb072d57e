"""Sells things."""

from __future__ import annotations

import asyncio
import datetime
from collections.abc import AsyncIterator, Callable, Iterator
from decimal import Decimal
from typing import Optional, Self

import numpy as np
import numpy.typing as npt

from . import kinds
from .kinds import Colour, Embedding, Headers, Level, Line, Order, Page, Size

closed = []


def div(den: float, num: float = 6) -> float:
    r"""Divides `num` by `den`, where a < b && */ @ \user are only text.

    >>> div(3)
    2.0

    Args:
        den (float): The denominator,
            never zero.
        num: The numerator.

    Returns:
        The quotient.
    """
    return num / den


def total(order: Order, *, discount: float, floor: Optional[int] = None) -> Decimal:  # noqa: UP045
    """Adds up an order.

    Parameters
    ----------
    order : Order
        What was bought.
    """
    return Decimal(max(floor or 0, sum(each.unit_price for each in order.lines) - discount))


def same(order: Order) -> Order:
    return order


def kinds_of(colour: Colour, level: Level, size: Size, speed: kinds.Speed) -> tuple[str, Colour, Level, Size]:
    return repr([colour.name, level.name, size.name, speed]), colour, level, size


def headers(given: Headers) -> Headers:
    assert None not in given.values()
    return given


def page(lines: dict[str, Line], numbers: kinds.List) -> Page[Line]:
    return Page(list(lines.values()), bool(numbers.entries))


def find(name: str) -> Line | None:
    """:param name: What it is called."""
    return Line(name, 1) if name else None


def fit(x: int, epochs: int = 1, rate: float = 0.5, *, mask: npt.NDArray[np.bool_] | None = None, **more) -> str:
    return f"{x} {epochs} {rate} {mask} {more}"


def join(first: str, /, *rest: int, sep: str = "-") -> str:
    return sep.join(map(str, [first, *rest]))


def scale(x: npt.NDArray[np.float32], lie: bool = False) -> npt.NDArray[np.float32]:
    return x.astype("float64") if lie else x * 2


def maybe(x: npt.NDArray[np.float32] | None) -> npt.NDArray[np.int32] | None:
    return x


def embed(dtype: str) -> Embedding:
    return Embedding(np.ones(2, dtype))


def count(n: int) -> Iterator[int]:
    yield from range(n)


async def ticks(n: int) -> AsyncIterator[str]:
    for each in range(n):
        yield str(each)


async def later(when: datetime.datetime) -> datetime.date:
    await asyncio.sleep(0)
    return when.date()


def apply(f: Callable[[int], int], anything):
    return [f(1), anything]


def wait(class_: int) -> None:
    closed.append(class_)


def _private(): ...


class Counter:
    """Counts."""

    step: int

    def __init__(self, step: int = 1) -> None:
        self.step, self._count = step, 0

    @classmethod
    def at(cls, count: int) -> Self:
        return cls().add(count)

    @property
    def count(self) -> int:
        return self._count

    def add(self, times: int) -> Counter:
        self._count += times * self.step
        return self

    def __call__(self, other: Counter) -> int:
        return self._count + other._count


class Closing(Counter):
    def close(self) -> None:
        closed.append(-1)


async def open_counter(wanted: bool) -> Counter | None:
    return Counter(7) if wanted else None


def what_closed() -> list[int]:
    return closed
