import json
import re

import pytest
from hypothesis import given

from executioner.cli import json_forms
from tests.support.values import arrays, fingerprint, values


def assert_comes_back(value):
    back = json_forms.loads(json.dumps(json_forms.to_json(value), allow_nan=False))
    assert fingerprint(back, nan_bits=False) == fingerprint(value, nan_bits=False)


def array(dtype, shape, data):
    return {"dtype": dtype, "shape": shape, "data": data}


@given(values(tuples=False))
def test_a_value_comes_back_from_strict_json(value):
    assert_comes_back(value)


@given(arrays)
def test_an_array_comes_back_from_strict_json(value):
    assert_comes_back(value)


@pytest.mark.parametrize("value", [{"$bytes": "AA=="}, array("int8", [], 1), {1: "a", "1": "b"}])
def test_a_dict_that_looks_like_a_form_stays_a_dict(value):
    assert_comes_back(value)


@pytest.mark.parametrize(
    "form",
    [
        array("bfloat16", [2], [1.5, "-Infinity"]),
        array("complex64", [1], [[1.0, "NaN"]]),
        array("datetime64[s]", [2], ["2024-02-01T00:00:07", "NaT"]),
        array("timedelta64[ms]", [2], [5, "NaT"]),
        array("S2", [], "AP8="),
        array("uint8", [1] * 40, json.loads("[" * 40 + "7" + "]" * 40)),
        {"$set": ["a", 1]},
        {"$decimal": "1.50"},
        {"$timedelta": [-1, 2, 3]},
        {"$dict": [[None, {"$float": "NaN"}]]},
    ],
)
def test_a_form_is_written_as_it_is_read(form):
    assert json_forms.to_json(json_forms.loads(json.dumps(form))) == form


@pytest.mark.parametrize(
    ("form", "message"),
    [
        (array("uint8", [1], [256]), "256 is not a value of uint8"),
        (array("int32", [1], [1.5]), "1.5 is not a value of int32"),
        (array("U2", [1], ["abc"]), "'abc' is not a value of U2"),
        (array("float32", [1], [1e39]), "overflow"),
        (array("bfloat16", [1], [1e39]), "bad array"),
        (array("float32", [1], [None]), "None is not a value of float32"),
        (array("datetime64[D]", [1], ["2024-02-01T10:00"]), "is not a value of datetime64[D]"),
        (array("int8", [3], [1, 2]), "the shape [2], not [3]"),
        (array("int8", [0, -1], []), "not a list of sizes"),
        ({"$set": "abc"}, "is not a list"),
        ({"$set": [1, True]}, "appears twice"),
        ({"$dict": ["ab"]}, "is not a list of 2 items"),
        ({"$complex": "12"}, "is not a list of 2 items"),
        ({"$float": True}, "is not a number"),
        ({"$decimal": 0.1}, "is not a string"),
        ({"$decimal": "1,5"}, "is not a decimal number"),
        ({"$timedelta": [5]}, "is not a list of 3 items"),
        ({"$datetime": "2024-02-01T00:00:00.123456789"}, "finer than"),
    ],
)
def test_a_form_that_would_be_misread_is_refused(form, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        json_forms.loads(json.dumps(form))


@pytest.mark.parametrize(
    ("text", "message"),
    [("// note\n{}", "line 1, column 1, where there is '// note"), ("[1", "the end of the text"), ("1e999", "large")],
)
def test_broken_json_is_shown_where_it_breaks(text, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        json_forms.loads(text)
