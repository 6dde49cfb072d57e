"""How a confined worker that is a new process gets its own variables: from the server, as its channel's first frame.

They do not pass through the template. It would keep them in its freed memory, which every later fork can read.
"""

import json
import os
import socket
from collections.abc import Mapping

from executioner.data import framing

# The template is given this in their place.
TO_COME = {"EXECUTIONER_VARIABLES_TO_COME": "1"}


def pack(variables: Mapping[str, str]) -> bytes:
    return json.dumps(dict(variables)).encode()


def receive(channel: int) -> dict[str, str]:
    """Empty if the server sends none."""
    if not all(os.environ.pop(name, "") for name in TO_COME):
        return {}
    with socket.socket(fileno=os.dup(channel)) as server:
        length, _ = framing.HEADER.unpack(_exactly(server, framing.HEADER.size))
        variables: dict[str, str] = json.loads(_exactly(server, length))
    return variables


def _exactly(server: socket.socket, size: int) -> bytes:
    data = b""
    while len(data) < size:
        if not (more := server.recv(size - len(data))):
            raise SystemExit("the server has gone")
        data += more
    return data
