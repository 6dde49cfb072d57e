"""The worker holds the code limit itself, for clients that do not check it."""

import pytest

import executioner.client
from executioner import errors
from tests.support.server import serve


def test_code_over_the_limit_is_refused_and_the_session_stays() -> None:
    with serve("--code-limit", "100") as server, executioner.client.connect(server.target) as py:
        session = py.open_session()
        with pytest.raises(errors.LimitExceededError, match="has 101 bytes, but the code size limit is 100"):
            session.eval("1" + " " * 100)
        assert session.eval("1" + " " * 99) == 1
