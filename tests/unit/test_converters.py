"""Values of other libraries, and of the user's own classes."""

import collections
import enum
import pathlib
import pickle
import uuid
from datetime import UTC, datetime, time, timedelta, timezone
from zoneinfo import ZoneInfo

import attrs
import dateutil.tz
import numpy as np
import pydantic
import pytest
import scipy.sparse

import executioner
from executioner.data import sparse
from executioner.errors import ConversionError
from tests.support.values import fingerprint, round_trip

Colour = enum.Enum("Colour", {"RED": "#f00"})


@attrs.define
class Point:
    x: int
    colour: Colour


class Order(pydantic.BaseModel, extra="allow"):
    id: uuid.UUID
    tags: pydantic.RootModel[list[str]]


@pytest.mark.parametrize(
    "value",
    [
        uuid.UUID(int=2**128 - 2),
        pathlib.Path("é/..//a b"),
        time.max,
        time(1, tzinfo=UTC),
        time(tzinfo=timezone(-timedelta(hours=9.5))),
    ],
)
def test_a_value_keeps_its_type(value):
    assert repr(round_trip({value: [value]})) == repr({value: [value]})


@pytest.mark.parametrize(
    ("value", "wanted"),
    [
        (Colour.RED, "RED"),
        (enum.IntEnum("Level", {"HIGH": 3}).HIGH, 3),
        (enum.StrEnum("Mode", "FAST").FAST, "fast"),
        (np.dtype("float32"), "float32"),
        ({"a": 1}.keys(), ["a"]),
        ({"a": 1}.values(), [1]),
        ({"a": 1}.items(), [("a", 1)]),
        (memoryview(b"abcd")[::2], b"ac"),
        (memoryview(np.ones((1, 2), "float32")), np.ones((1, 2), "float32")),
        (np.array([[b"a", None, b"bc\0"]], object), [[b"a", None, b"bc\0"]]),
        (Point(1, Colour.RED), {"x": 1, "colour": "RED"}),
        (Order(id=uuid.UUID(int=1), tags=["a"], note=2), {"id": uuid.UUID(int=1), "tags": ["a"], "note": 2}),
    ],
)
def test_a_value_crosses_as_its_plain_kin(value, wanted):
    assert fingerprint(round_trip(value)) == fingerprint(wanted)


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "dok", "lil"])
@pytest.mark.parametrize("kind", [scipy.sparse.csr_array, scipy.sparse.csr_matrix])
@pytest.mark.parametrize("dense", [np.zeros((2, 3)), np.array([[0, 2, 0], [5, 0, 0]], "int8")])
def test_a_sparse_matrix_keeps_its_shape_and_its_entries(dense, kind, form):
    came = round_trip(kind(dense).asformat(form))
    assert (type(came), fingerprint(came.toarray())) == (type(kind(dense).asformat(form)), fingerprint(dense))


def test_a_named_tuple_keeps_its_names():
    came = pickle.loads(pickle.dumps(round_trip(collections.namedtuple("Row", "count name")(2, "a"))))
    assert (came, came.count, repr(round_trip(came))) == ((2, "a"), 2, "(count=2, name='a')")


def test_a_datetime_keeps_the_name_of_dateutils_zone():
    came = round_trip(datetime(2024, 1, 1, tzinfo=dateutil.tz.gettz("Europe/Paris")))
    assert came.tzinfo == ZoneInfo("Europe/Paris")


def test_a_users_converter_serves_subclasses_and_goes_before_ours():
    class Money(dict):
        currency = "EUR"

    class Euros(Money):
        pass

    Size = enum.Enum("Size", {"LARGE": 9})
    assert round_trip([Euros(cents=5), Size.LARGE]) == [{"cents": 5}, "LARGE"]
    executioner.register_converter(Money, lambda money: (money["cents"], money.currency))
    executioner.register_converter(Size, lambda size: size.value)
    assert round_trip([Euros(cents=5), Size.LARGE]) == [(5, "EUR"), 9]


@pytest.mark.parametrize(
    ("convert", "words"),
    [
        (lambda _: 1 / 0, "ZeroDivisionError"),
        (lambda own: [own], "contains itself"),
        (lambda own: type(own)(), "ever new values"),
    ],
)
def test_a_faulty_converter_is_named_with_its_place(convert, words):
    executioner.register_converter(kind := type("Own", (), {}), convert)
    with pytest.raises(ConversionError, match=rf'^x\["k"\].*{words}'):
        round_trip({"k": kind()})


def test_what_cannot_be_converted_says_why():
    with pytest.raises(TypeError, match="list cannot have a converter"):
        executioner.register_converter(list, tuple)
    with pytest.raises(ConversionError, match="no fixed offset"):
        round_trip(time(tzinfo=ZoneInfo("Europe/Paris")))
    with pytest.raises(ConversionError, match="has no name"):
        round_trip(enum.Flag("Rights", "READ")(0))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"indices": [9]}, "indices must be < 2"),
        ({"indices": [0.5]}, "must be integers"),
        ({"indptr": [0, 0]}, "indptr ends at 0, and data has 1 items"),
        ({"shape": [2, 2], "indptr": [0, 5, 1]}, "must not decrease"),
        ({"type": "save_npz"}, "no sparse type 'save_npz'"),
    ],
)
def test_parts_that_give_no_sparse_matrix_are_refused(change, message):
    with pytest.raises(ConversionError, match=message):
        sparse.from_parts(sparse.to_parts(scipy.sparse.csr_array([[0, 2]])) | change)
