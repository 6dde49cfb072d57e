"""Types that another module uses."""

import enum
from dataclasses import dataclass, field
from typing import ClassVar, Generic, Literal, NamedTuple, NotRequired, TypedDict, TypeVar

import numpy as np
import pydantic
from numpy.typing import NDArray

T = TypeVar("T")
Speed = Literal["slow", "very-fast"]
Headers = TypedDict("Headers", {"content-type": str, "max_age": NotRequired[int]})


class Colour(enum.Enum):
    RED = 1
    dark_blue = 2


class Level(enum.IntEnum):
    LOW = enum.auto()
    HIGH = 10


class Size(enum.StrEnum):
    SMALL = enum.auto()
    LARGE = "XL"


@dataclass
class Named:
    name: str


@dataclass
class Line(Named):
    """One line of an order.

    Attributes:
        unit_price: Without tax.
    """

    LIMIT: ClassVar[int] = 3
    unit_price: float
    layer_1: int = 1
    colour: Colour = Colour.dark_blue
    tags: list[str] = field(default_factory=list)
    default: int | None = 5


class Order(pydantic.BaseModel):
    order_id: int = pydantic.Field(alias="ID", description="From the till.")
    lines: list[Line]
    speed: Speed = "very-fast"
    parent: "Order | None" = None


@dataclass
class Page(Generic[T]):
    items: list[T]
    more: bool


class Embedding(NamedTuple):
    vector: NDArray[np.float32]


@dataclass
class List:
    """It has the name of a class of Java's."""

    entries: list[int]
