"""Arguments become what a function's hints ask for. HintedValuesTest takes them through Java."""

import collections
import dataclasses
import enum
import functools
import gc
import subprocess
import sys
import types
import uuid
import weakref
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Generic, Literal, NamedTuple, NewType, NotRequired, Optional, TypedDict, TypeVar

import attrs
import numpy as np
import pandas as pd
import pyarrow as pa
import pydantic
import pytest
import scipy.sparse
from numpy.typing import ArrayLike, NDArray

import executioner
from executioner.data import hints, sparse
from executioner.errors import ConversionError

T = TypeVar("T")
Colour = enum.Enum("Colour", {"RED": "#f00", "dark_blue": "#008"})
Level = enum.IntEnum("Level", {"LOW": 1, "HIGH": 2})
Swapped = enum.StrEnum("Swapped", {"A": "B", "B": "A"})
Access = enum.Flag("Access", "READ WRITE RUN")


@dataclasses.dataclass(frozen=True)
class Request:
    request_id: int
    colour: Colour = Colour.RED


@dataclasses.dataclass
class Tree:
    children: list["Tree"]
    seen: int = dataclasses.field(default=0, init=False)


@dataclasses.dataclass
class Page(Generic[T]):
    items: list[T]
    next_page: "Page[T] | None" = None


@dataclasses.dataclass
class Colours(Page[Colour]):
    pass


@dataclasses.dataclass
class Cat:
    kind: Literal["cat"]


@dataclasses.dataclass
class Dog:
    kind: Literal["dog"]


@attrs.define
class Account:
    _secret_key: str
    level: Level = attrs.field(validator=attrs.validators.gt(1))


class Options(TypedDict):
    max_size: int
    colour: NotRequired[Colour]


class Pair(NamedTuple):
    first_colour: Colour
    count: int = 0


class Line(pydantic.BaseModel):
    unit_price: pydantic.PositiveFloat = 1
    colour: Colour = Colour.RED


class Order(pydantic.BaseModel):
    order_id: int = pydantic.Field(alias="ID")
    lines: list[Line] = []
    weights: list[float] = []
    level: Level = Level.LOW

    @pydantic.field_validator("level", mode="before")
    @classmethod
    def _by_length(cls, text):
        return 2 if len(text) > 3 else 1


Nested = list["Nested"] | Colour
SENT, MADE = {"requestId": 7, "colour": "DARK_BLUE"}, Request(7, Colour.dark_blue)


def called(function, *args, **kwargs):
    args = list(args)
    if plan := hints.plan_for(function):
        plan.apply(args, kwargs)
    return function(*args, **kwargs)


def made(hint, value):
    def function(x: hint):
        return x

    return called(function, value)


def module_of(source):
    module = sys.modules["hinted"] = types.ModuleType("hinted")
    exec(source, vars(module))
    return module


@pytest.mark.parametrize(
    ("hint", "sent", "expected"),
    [
        (Request, SENT, MADE),
        (Request, {"requestID": 7}, Request(7)),
        (Request, (7, "#008"), MADE),
        (Request, None, None),
        (Tree, {"children": [{"children": []}]}, Tree([Tree([])])),
        (Page[Request], {"items": [], "nextPage": {"items": [SENT]}}, Page([], Page([MADE]))),
        (Colours, {"items": ["RED"]}, Colours([Colour.RED])),
        (
            tuple[Page[Level], Page[Colour]],
            [{"items": [], "nextPage": {"items": [each]}} for each in ("LOW", "RED")],
            (Page([], Page([Level.LOW])), Page([], Page([Colour.RED]))),
        ),
        (Account, {"secretKey": "k", "level": "HIGH"}, Account("k", Level.HIGH)),
        (Options, {"maxSize": 1, "colour": "RED", "more": 2}, {"max_size": 1, "colour": Colour.RED, "more": 2}),
        (Pair, {"firstColour": "RED"}, Pair(Colour.RED)),
        (Pair, ["RED", 2], Pair(Colour.RED, 2)),
        (
            Order,
            {"orderId": 1, "lines": [{"unitPrice": 2, "colour": "RED"}], "weights": np.ones(1), "level": "HIGH"},
            Order(ID=1, lines=[Line(unit_price=2)], weights=[1], level="long"),
        ),
        (Order, {"ID": 1}, Order(ID=1)),
        (pydantic.RootModel[list[Colour]], ["RED"], pydantic.RootModel[list[Colour]]([Colour.RED])),
        (Level, 2, Level.HIGH),
        (Swapped, "A", Swapped.B),
        (Access, {"READ", "RUN"}, Access.READ | Access.RUN),
        (Access, "READ|WRITE", Access.READ | Access.WRITE),
        (Literal[Colour.RED], "RED", Colour.RED),
        (Path, "/a", Path("/a")),
        (uuid.UUID, str(uuid.UUID(int=5)), uuid.UUID(int=5)),
        (list[float], np.array([1.5]), [1.5]),
        (list[list[int]], [np.array([1, 2])], [[1, 2]]),
        (tuple[Colour, ...], ["RED"], (Colour.RED,)),
        (frozenset[Request], [SENT], frozenset({MADE})),
        (collections.deque[Colour], ["RED"], collections.deque([Colour.RED])),
        (Iterable[Request], [SENT], [MADE]),
        (Mapping[Colour, Sequence[Request]], {"RED": [SENT]}, {Colour.RED: [MADE]}),
        (Optional[Annotated[NewType("Named", Request), "note"]], SENT, MADE),  # noqa: UP045
        (Nested, ["RED", [["RED"]]], [Colour.RED, [[Colour.RED]]]),
        (Cat | Dog, {"kind": "dog"}, Dog("dog")),
        (Line | Order, {"orderId": 1}, Order(ID=1)),
        (Request | list[Request], [SENT], [MADE]),
        (Colour | str, "RED", "RED"),
        (np.ndarray | float, 3, 3),
        (np.ndarray | list[int], [3], [3]),
    ],
    ids=lambda each: str(sorted(each, key=str) if type(each) is set else each)[:30],
)
def test_a_value_becomes_what_is_hinted(hint, sent, expected):
    assert repr(made(hint, sent)) == repr(expected)


@pytest.mark.parametrize(
    ("hint", "sent", "message"),
    [
        (Request, {}, ": Request needs request_id"),
        (Request, {"requestId": 1, "color": 1}, ": Request has no field for 'color'; it has request_id, colour"),
        (Request, {"requestId": 1, "request_id": 2}, ": 'requestId' and 'request_id' both stand for"),
        (Request, "text", ": it is of type str, which gives no Request"),
        (dict[str, list[Request]], {"a": [SENT, SENT | {"colour": "X"}]}, '["a"][1]["colour"]: \'X\' is no name or'),
        (Account, {"secretKey": "k", "level": 1}, ": this dict gives no Account: ValueError: 'level' must be > 1"),
        (Options, {}, ": Options needs max_size"),
        (Order, {"orderId": "x"}, '["orderId"]: Order refuses it: Input should be a valid integer'),
        (Order, {"ID": 1, "lines": [{"unitPrice": 0}]}, '["lines"][0]["unitPrice"]: Line refuses it'),
        (tuple[int, int], [1], ": it has 1 items, and the hint has 2"),
        (set[int], [1, 1], ": it has equal items"),
        (dict[Colour, int], {"RED": 1, "#f00": 2}, ": two of its keys become the same"),
        (Cat | Dog, {"kind": "cow"}, ": it fits no type of the union; as Cat[\"kind\"]: 'cow' is not among ['cat']"),
        (np.ndarray, [np.ones(2), np.ones(3)], ": its rows differ in length"),
        (np.ndarray, [1.5, None], ": an array cannot hold None"),
        (np.ndarray, [0.5, 2**53 + 1], "[1]: 9007199254740993 would change in an array of float64"),
        (np.ndarray, [np.ones(1), np.array([2**53 + 1])], "[1][0]: 9007199254740993 would change"),
        (np.ndarray, [-1, 2**63 + 1], "[1]: 9223372036854775809 would change"),
        (np.ndarray, ["a", 1], "[1]: 1 would change"),
        (NDArray[np.float32], [np.array([0.5, 0.1])], "[0][1]: 0.1 would change in an array of float32"),
        (NDArray[np.float64], np.array([2**53 + 1]), "[0]: 9007199254740993 would change"),
        (NDArray[np.float64], np.array([1j]), "[0]: 1j would change"),
        (NDArray[np.uint64], np.array([-1]), "[0]: -1 would change"),
        (NDArray[np.int32], [np.nan], "[0]: nan would change"),
        (NDArray[np.int32], ["1"], ": an array of <U1 does not become one of int32"),
        (pd.DataFrame, [{"a": 1}, 2], "[1]: it is of type int, not a record or a row"),
        (pd.DataFrame, {"a": [1], "b": [1, 2]}, ": its columns differ in length"),
        (pd.Series, pa.table({"a": [1], "b": [1]}), ": a table of 2 columns gives no Series"),
        (scipy.sparse.csr_array, {"shape": (1, 1)}, ": a sparse matrix needs shape, data, indices and indptr"),
    ],
    ids=lambda each: str(sorted(each, key=str) if type(each) is set else each)[:30],
)
def test_what_does_not_fit_is_named_with_its_place(hint, sent, message):
    with pytest.raises(ConversionError) as refused:
        made(hint, sent)
    assert str(refused.value).startswith(f"parameter x{message}")


@pytest.mark.parametrize(
    ("hint", "sent", "expected"),
    [
        (np.ndarray, [np.ones(2, "f4"), np.zeros(2, "f4")], np.array([[1, 1], [0, 0]], "f4")),
        (np.ndarray, [[1, 2.5]], np.array([[1, 2.5]])),
        (np.ndarray, ["a", "bc"], np.array(["a", "bc"])),
        (np.ndarray, b"\xff", np.array([-1], "i1")),
        (NDArray[np.uint8], [b"\xff"], np.array([[255]], "u1")),
        (NDArray[np.float32], [np.array([0.5, np.nan, np.inf])], np.array([[0.5, np.nan, np.inf]], "f4")),
        (NDArray[np.floating[Any]], [1], np.ones(1)),
        (NDArray[np.floating[Any]], np.ones(1, "f2"), np.ones(1, "f2")),
        (NDArray[np.int64], [], np.zeros(0, "i8")),
        (NDArray[np.object_], [1, None], np.array([1, None])),
    ],
    ids=lambda each: str(each)[-30:],
)
def test_rows_become_an_array_of_the_hinted_dtype(hint, sent, expected):
    np.testing.assert_array_equal(made(hint, sent), expected, strict=True)


def test_records_and_tables_become_frames_without_rounding():
    expected = pd.DataFrame({"id": pd.array([2**62 + 1, None], "Int64"), "score": [np.nan, 0.5]})
    pd.testing.assert_frame_equal(made(pd.DataFrame, [{"id": 2**62 + 1}, {"score": 0.5}]), expected)
    pd.testing.assert_frame_equal(made(pd.DataFrame, {"id": [2**62 + 1, None], "score": [None, 0.5]}), expected)
    pd.testing.assert_frame_equal(made(pd.DataFrame, pa.table(expected).replace_schema_metadata()), expected)
    assert made(pd.DataFrame, [np.ones(2), np.zeros(2)]).to_numpy().tolist() == [[1, 1], [0, 0]]
    assert made(pd.Series, {404: 3}).to_dict() == made(pd.Series, pd.DataFrame({"n": {404: 3}})).to_dict() == {404: 3}
    assert made(pd.Series, [0.5, 2**53 + 1]).tolist() == [0.5, 2**53 + 1]


def test_a_sparse_matrix_takes_the_hinted_class():
    matrix = scipy.sparse.csr_array([[0, 2]])
    for sent in (matrix, sparse.to_parts(matrix), [[0, 2]]):
        came = made(scipy.sparse.csc_matrix, sent)
        assert (type(came), came.toarray().tolist()) == (scipy.sparse.csc_matrix, [[0, 2]])


def test_a_field_that_the_constructor_does_not_take_is_set_afterwards():
    assert made(Tree, {"children": [], "seen": 3}).seen == 3


@pytest.mark.parametrize(
    ("hint", "kept"),
    [
        (Request, MADE),
        (Request, types.SimpleNamespace(request_id=1)),
        (list[Request], [MADE]),
        (dict[str, Request], {"a": MADE}),
        (Options, {"max_size": 1}),
        (NDArray[np.float32], np.ones(1, "f4")),
        (pd.DataFrame, pd.DataFrame()),
    ],
    ids=lambda each: str(sorted(each, key=str) if type(each) is set else each)[:30],
)
def test_what_needs_no_change_stays_the_same_object(hint, kept):
    assert made(hint, kept) is kept


def test_a_kept_list_is_not_changed_by_a_conversion():
    kept = [SENT]
    assert (made(list[Request], kept), kept) == ([MADE], [SENT])


def test_each_kind_of_parameter_is_converted_and_named():
    def function(a: Colour, /, b: Level, *more: Colour, c: Request, plain=None, **rest: Level):
        return a, b, more, c, plain, rest

    came = called(function, "RED", "LOW", "RED", c=SENT, plain="LOW", a="HIGH")
    assert repr(came) == repr((Colour.RED, Level.LOW, (Colour.RED,), MADE, "LOW", {"a": Level.HIGH}))
    with pytest.raises(ConversionError, match=r"^parameter more\[1\]: 5 is no name"):
        called(function, "RED", "LOW", "RED", 5)
    with pytest.raises(TypeError, match="missing"):
        called(function)


class Service:
    __slots__ = ()

    def method(self, x: "Request"):
        return x

    @classmethod
    def of_class(cls, x: "Request"):
        return x

    __call__ = method


def _second(first, x: "Request"):
    return x


@pytest.mark.parametrize(
    "function",
    [
        Service().method,
        Service.of_class,
        Service(),
        type("WithDict", (Service,), {})(),
        functools.partial(_second, 1),
        functools.partial(Service.method, None),
        functools.wraps(Service().method)(lambda *args: args[0]),
        functools.singledispatch(functools.partial(_second, 1)),
    ],
)
def test_any_callable_has_its_hints_read(function):
    assert called(function, SENT) == MADE


def test_a_class_converts_for_its_constructor():
    class Model:
        def __init__(self, x: "Request"):
            self.x = x

    assert called(Model, SENT).x == MADE
    assert called(Tree, [{"children": []}]) == Tree([Tree([])])
    assert called(Line, colour="RED") == Line()


def test_there_is_no_plan_where_nothing_needs_converting():
    def plain(a: int, b: str | None, c: dict[str, Any], d: Sequence[float], e: ArrayLike, f: Literal["x"], g: 5, h):
        pass

    assert [hints.plan_for(each) for each in (plain, len, dict, np.add, "".join, str.join, 5)] == [None] * 7


def test_hints_that_are_text_are_resolved_one_by_one():
    module = module_of(
        "from __future__ import annotations\n"
        "import dataclasses, enum, typing\n"
        "class Sized(typing.TypedDict):\n    max_size: typing.NotRequired[Service.Mode]\n"
        "@dataclasses.dataclass\nclass Job:\n    sized: Sized\n    tensor: torch.Tensor\n"
        "class Service:\n    Mode = enum.Enum('Mode', 'FAST')\n"
        "    def run(self, a: Unknown, b: Mode, c: list[Job]): return a, b, c\n"
    )
    fast = module.Service.Mode.FAST
    jobs = [{"sized": {"maxSize": "FAST"}, "tensor": [1]}, {"sized": {}, "tensor": 2}]
    expected = [module.Job({"max_size": fast}, [1]), module.Job({}, 2)]
    assert called(module.Service().run, {"a": 1}, "FAST", jobs) == ({"a": 1}, fast, expected)


def test_a_users_converter_joins_in_also_after_a_first_call():
    class Money:
        def __init__(self, cents):
            self.cents = int(cents)

    def function(prices: list[Money]):
        return prices

    assert called(function, [5]) == [5]
    executioner.register_converter(Money, lambda money: money.cents, restore=Money)
    assert [each.cents for each in called(function, [5, Money(6)])] == [5, 6]
    with pytest.raises(ConversionError, match=r"^parameter prices\[0\]: this str gives no Money: ValueError"):
        called(function, ["x"])


def test_a_plan_is_made_once_and_keeps_no_function_alive():
    def function(x: Request):
        pass

    assert hints.plan_for(function) is hints.plan_for(function)
    assert hints.plan_for(Service().method) is hints.plan_for(Service().method)
    plan, function = weakref.ref(hints.plan_for(function)), weakref.ref(function)
    gc.collect()
    assert (function(), plan()) == (None, None)


def test_no_optional_library_is_imported():
    code = (
        "import dataclasses, sys\nfrom executioner.data import hints\n"
        "def f(x: dataclasses.make_dataclass('A', ['a']), y: complex): pass\n"
        "hints.plan_for(f).apply([{'a': 1}], {})\n"
        "print({'pandas', 'pydantic', 'attr', 'scipy', 'pyarrow'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


@pytest.mark.skipif(sys.version_info < (3, 12), reason="the syntax is newer")
def test_type_statements_and_type_parameters():
    module = module_of(
        "import dataclasses, enum\nMode = enum.Enum('Mode', 'FAST')\n"
        "type Many[T] = T | list[Many[T]]\n"
        "@dataclasses.dataclass\nclass Box[T]:\n    item: 'T'\n"
        "def run(a: Many[Mode], b: Box[Mode]): return a, b\n"
    )
    fast = module.Mode.FAST
    assert called(module.run, [["FAST"]], {"item": "FAST"}) == ([[fast]], module.Box(fast))


@pytest.mark.skipif(sys.version_info < (3, 14), reason="before that, a hint is evaluated where it is written")
def test_a_deferred_hint_that_is_unknown_spoils_no_other():
    module = module_of(
        "import dataclasses, enum\ndef run(a: Unknown, b: Job): return a, b\n"
        "@dataclasses.dataclass\nclass Job:\n    mode: Mode\n    tensor: torch.Tensor\n"
        "Mode = enum.Enum('Mode', 'FAST')\n"
    )
    assert called(module.run, 1, {"mode": "FAST", "tensor": 2}) == (1, module.Job(module.Mode.FAST, 2))
