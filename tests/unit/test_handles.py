import json
import re

import pytest

from executioner.data import handles
from executioner.errors import InvalidRequestError
from tests.support.snippets import DATA


@pytest.mark.parametrize("vector", json.loads((DATA / "handles.json").read_bytes()), ids=lambda vector: vector["why"])
def test_the_gate_agrees_with_the_shared_vectors(vector):
    fields = [vector[name] for name in ("dtype", "shape", "offset", "length", "capacity")]
    if "refused" in vector:
        with pytest.raises(InvalidRequestError, match=re.escape(vector["refused"])):
            handles.check(*fields)
    else:
        handles.check(*fields)
