"""How many segments of shared memory a server keeps."""

import pytest

from tests.support.protocol import Client
from tests.support.server import serve


@pytest.mark.linux
def test_a_server_has_half_as_many_segments_as_its_raised_descriptor_limit():
    launcher = ["sh", "-c", 'ulimit -S -n 128 && ulimit -H -n 256 && exec "$@"', "sh"]
    with serve("--client-share", "1", "--workers", "1", launcher=launcher) as server, Client(server) as client:
        assert all(client.create(1).segment for _ in range(128))
        limit = client.create(1).failure.limit
        assert (limit.value, limit.setting.startswith("ulimit -n")) == (128, True)
