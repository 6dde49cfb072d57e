"""Values that Java's own types can hold, and arrays of arbitrary bits."""

from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal
from zoneinfo import ZoneInfo

import ml_dtypes
import numpy as np
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes

from tests.support import values as shared

DTYPES = [np.dtype(each) for each in (*shared.DTYPES, ml_dtypes.bfloat16)]


def random_array(dtype: np.dtype, shape: tuple[int, ...], seed: int = 0, order: str = "C") -> np.ndarray:
    """Any bits that the dtype allows. About a quarter of all floats are NaNs with payloads, quiet or signalling."""
    random = np.random.default_rng(seed)
    size = int(np.prod(shape)) * dtype.itemsize
    if dtype.kind == "b":
        bits = random.integers(0, 2, size, np.uint8)
    elif dtype.kind == "U":
        bits = random.integers(0, 0x110000, size // 4, np.uint32)
    else:
        bits = random.integers(0, 256, size, np.uint8)
    if dtype.kind in "fc" or dtype.name == "bfloat16":
        real = np.zeros(0, dtype).real.dtype
        bits = bits.view(f"u{real.itemsize}")
        bits[random.random(bits.size) < 0.25] |= np.array(np.inf, real).view(bits.dtype)
    return bits.view(dtype).reshape(shape, order=order)


def _arrays(shapes):
    return st.builds(random_array, st.sampled_from(DTYPES), shapes, st.integers(0, 1 << 32), st.sampled_from("CF"))


small_arrays = _arrays(array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=4))
arrays = small_arrays | _arrays(array_shapes(min_dims=2, max_dims=2, min_side=30, max_side=500))

# Years and places on which the JDK's zone rules and the system's agree, whatever their versions.
_zones = ["Europe/Berlin", "America/New_York", "Asia/Kathmandu", "Australia/Lord_Howe", "Pacific/Apia"]
zoned_times = st.builds(
    lambda moment, zone: moment.replace(tzinfo=UTC).astimezone(ZoneInfo(zone)),
    st.datetimes(datetime(1980, 1, 1), datetime(2022, 1, 1)),
    st.sampled_from(_zones),
)
# Java's offsets end at 18 hours, and its decimals have no NaN, infinity or negative zero.
_offsets = st.integers(-18 * 3600, 18 * 3600).map(lambda seconds: timezone(timedelta(seconds=seconds)))
_decimals = st.builds(lambda digits, scale: Decimal(f"{digits}E{scale}"), st.integers(), st.integers(-400, 400))
_big_integers = st.integers(-(1 << 200), 1 << 200) | st.sampled_from([1 << 63, (1 << 63) - 1, -(1 << 63) - 1, 1 << 64])
_keys = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    _big_integers,
    st.floats(allow_nan=False),
    st.text(),
    st.binary(),
    st.dates(),
)
_leaves = st.one_of(
    _keys,
    st.floats(),
    st.complex_numbers(),
    _decimals,
    st.datetimes(timezones=st.none() | _offsets),
    zoned_times,
    st.timedeltas(),
    st.sets(_keys, max_size=6),
    small_arrays,
    # Long enough to travel packed.
    *(st.lists(each, min_size=16, max_size=20) for each in (st.integers(), st.floats(), st.text(), st.booleans())),
)


def _containers(inner):
    lists = st.lists(inner, max_size=4)
    return lists | lists.map(tuple) | st.dictionaries(_keys | st.tuples(_keys, _keys), inner, max_size=4)


values = st.recursive(_leaves, _containers, max_leaves=10)
