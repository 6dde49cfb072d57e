"""A value with attributes of its own crosses whole or is refused."""

import collections
import dataclasses
import datetime as dt
import decimal
import functools
import http
import os
import pathlib
import time
import warnings
from collections.abc import Mapping

import astropy.table
import astropy.units
import attrs
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.stats
import sklearn.utils

import executioner
from executioner.errors import ConversionError
from executioner.frames.fitting import Fitting
from tests.support.values import fingerprint, round_trip


def _with_unit(base, *content, slots=False):
    value = type("Lengths", (base,), {"__slots__": ("unit",)} if slots else {})(*content)
    value.unit = "m"
    return value


def _attributed(value, **attributes):
    vars(value).update(attributes)
    return value


class ByProtocol:
    def __init__(self, elements):
        self.elements, self.shape = elements, np.shape(elements)

    def __array__(self, dtype=None, copy=None):
        return np.asarray(self.elements, "float32")


class ByDLPack:
    def __init__(self, elements):
        self._elements = elements

    def __dlpack__(self, **options):
        return self._elements.__dlpack__(**options)

    def __dlpack_device__(self):
        return self._elements.__dlpack_device__()


class Wrapping(Mapping):
    def __init__(self, **entries):
        self.entries = entries

    def __getitem__(self, key):
        return self.entries[key]

    def __iter__(self):
        return iter(self.entries)

    def __len__(self):
        return len(self.entries)


class WithProperty(dict):
    unit = property(lambda self: self._unit)

    @functools.cached_property
    def total(self):
        return sum(self.values())


@dataclasses.dataclass
class Length:
    size: int


@attrs.define(slots=False)
class Width:
    size: int


class BatchEncoding(collections.UserDict):
    """Stands in for that of transformers, with the same attributes."""

    encodings = property(lambda self: self._encodings)


LOSING = [
    (_with_unit(list, [1]), [1]),
    (_with_unit(list, [1], slots=True), [1]),
    (_with_unit(tuple, [1]), (1,)),
    (_with_unit(set, [1]), {1}),
    (_with_unit(dict, {"a": 1}), {"a": 1}),
    (_with_unit(dict, {"unit": "km"}), {"unit": "km"}),
    (_with_unit(collections.UserDict, {"a": 1}), {"a": 1}),
    (_with_unit(collections.deque, [1]), [1]),
    (_with_unit(np.ndarray, 0), np.zeros(0)),
    (_with_unit(int, 1), 1),
    (_with_unit(float, 1.5, slots=True), 1.5),
    (_with_unit(complex, 1j), 1j),
    (_with_unit(str, "a"), "a"),
    (_with_unit(bytes, b"a"), b"a"),
    (_with_unit(decimal.Decimal, "1.50"), decimal.Decimal("1.50")),
    (_with_unit(dt.datetime, 2024, 1, 2), dt.datetime(2024, 1, 2)),
    (_with_unit(dt.timedelta, 1), dt.timedelta(1)),
    (_attributed(collections.OrderedDict(a=1), unit="m"), {"a": 1}),
    (_attributed(WithProperty(a=1), _unit="m"), {"a": 1}),
    (_attributed(Wrapping(a=1), unit="m"), {"a": 1}),
    (_attributed(Length(1), unit="m"), {"size": 1}),
    (_attributed(Width(1), unit="m"), {"size": 1}),
    (_attributed(ByProtocol([1]), unit="m"), np.ones(1, "float32")),
    (_attributed(ByProtocol([1]), unit=np.array([2.0])), np.ones(1, "float32")),
    (_attributed(ByDLPack(np.ones(1)), unit="m"), np.ones(1)),
    ([1.5, 2.0] * astropy.units.km, np.array([1.5, 2.0])),
]


@pytest.mark.parametrize(("value", "plain"), LOSING, ids=lambda each: type(each).__name__)
def test_an_attribute_that_would_be_lost_is_refused_each_time_until_the_code_accepts_that(value, plain):
    for _ in range(2):
        with pytest.raises(ConversionError, match=r"^x\[0\]: a \w+ crosses as a plain \w+, without its unit; so it is"):
            round_trip([value])
    with warnings.catch_warnings(action="ignore", category=executioner.LostStateWarning):
        assert fingerprint(round_trip(value)) == fingerprint(plain)


def test_only_a_filter_that_names_the_warning_accepts_a_loss():
    lengths = _with_unit(list, [1])
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("ignore")
        warnings.filterwarnings("ignore", "a Quantity", executioner.LostStateWarning)
        assert round_trip(1 * astropy.units.km) == 1
        with pytest.raises(ConversionError, match="unit"):
            round_trip(lengths)
        warnings.simplefilter("always", executioner.LostStateWarning)
        assert round_trip(lengths) == [1]
        assert [str(each.message).partition(";")[0] for each in seen] == [
            "a Lengths crosses as a plain list, without its unit"
        ]
        warnings.simplefilter("error")
        with pytest.raises(ConversionError, match="unit"):
            round_trip(lengths)


def test_a_converter_keeps_what_would_be_lost():
    value = _with_unit(float, 1.5)
    executioner.register_converter(type(value), lambda each: (float(each), each.unit))
    assert round_trip(value) == (1.5, "m")


class Sited(pd.DataFrame):
    _metadata = ["site"]  # noqa: RUF012
    site = "Lyon"


class Query(dict):
    """Holds a list for each key and shows its first item, as the forms of web frameworks do."""

    getlist = dict.get

    def items(self):
        return [(key, values[0]) for key, values in super().items()]


@pytest.mark.parametrize(
    ("value", "lost"),
    [
        (astropy.table.Table({"a": [1] * astropy.units.m}), "columns"),
        (ByProtocol([1.0] * astropy.units.km), "unit"),
        (pd.DataFrame({"a": pd.Series([[1.0] * astropy.units.km], dtype=object)}), "unit"),
        (Sited({"a": [1]}), "site"),
        (scipy.stats.linregress([1, 2, 4], [1, 3, 2]), "intercept_stderr"),
        (time.gmtime(0), "tm_zone"),
        (Query(a=[1, 2]), "further values"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_refusal_names_what_a_librarys_value_would_lose(value, lost):
    with pytest.raises(ConversionError, match=f"without its [^;]*{lost}"):
        round_trip(value)


def test_a_column_for_spark_keeps_its_unit_or_is_refused():
    with pytest.raises(ConversionError, match="without its unit"):
        Fitting(frozenset(), False).column([1.0] * astropy.units.km, pa.float64())


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_a_value_that_loses_nothing_crosses(tmp_path):
    cached = WithProperty(a=1)
    assert cached.total == 1
    np.savez(tmp_path / "a.npz", a=1)
    correlation = scipy.stats.pearsonr([1, 2, 4], [1, 3, 2])
    with np.load(tmp_path / "a.npz") as archive:
        mappings = [
            sklearn.utils.Bunch(a=1),
            _attributed(BatchEncoding(a=1), _encodings=[object()], _n_sequences=1),
            _attributed(collections.OrderedDict(a=1), _metadata={"": {"version": 1}}),  # As torch's state_dict has.
            _attributed(WithProperty(a=1), a=1, _unit=None),
            collections.defaultdict(functools.partial(int), a=1),
            collections.Counter("a"),
            collections.ChainMap({}, {"a": 1}),
            Wrapping(a=1),
            Query(a=[1]),
            cached,
            archive,
        ]
        assert round_trip(mappings) == [{"a": 1}] * len(mappings)
    arrays = [np.matrix([0])[0], np.memmap(tmp_path / "m", "u1", "w+", shape=1), ByProtocol([0]), ByDLPack(np.zeros(1))]
    assert [each.ravel().tolist() for each in round_trip(arrays)] == [[0]] * 4
    others = [http.HTTPStatus.OK, pd.Timedelta("1s"), pathlib.Path("a"), os.terminal_size((1, 2)), os.environ]
    assert round_trip(others) == others
    assert round_trip(correlation) == tuple(correlation)
    assert round_trip(_attributed(Length(1), _cache=[1])) == {"size": 1}
