from collections.abc import Iterator

import pytest

from tests.support.protocol import Client
from tests.support.server import Server


@pytest.fixture
def client(server: Server) -> Iterator[Client]:
    with Client(server) as attached:
        yield attached
