"""Sends a saved call, whose arrays all lie inside its message."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from executioner.client.arrays import Uploads
from executioner.client.connection import Connection
from executioner.client.messages import Outgoing
from executioner.common import wire


class SavedOutgoing(Outgoing):
    """Large arrays go apart again, as they did at first, since together they may pass the message limit."""

    def __init__(self, connection: Connection, call: wire.Call) -> None:
        super().__init__(connection)
        self.frame.call.CopyFrom(call)
        self._uploads = Uploads(connection.numbers, connection)
        for array in _arrays_in(self.frame.call):
            self._uploads.put(np.frombuffer(array.data, np.uint8), array)


def _arrays_in(message: Any) -> Iterator[wire.Array]:
    if isinstance(message, wire.Array):
        yield message
        return
    for field, content in message.ListFields():
        if field.message_type is not None and not field.message_type.GetOptions().map_entry:
            for each in [content] if hasattr(content, "ListFields") else content:
                yield from _arrays_in(each)
