"""For clients without `Open.packed`, whose values are protobuf messages."""

import itertools
from collections.abc import Iterator
from typing import Any

from executioner.common import wire
from executioner.common.limits import message_too_large
from executioner.data import decode, encode
from executioner.data.unpack import UnreadError
from executioner.errors import ExecutionerError, InvalidRequestError
from executioner.worker.inbox import Inbox
from executioner.worker.outbox import Outbox


class MessageInbox(Inbox):
    def read(self, data: bytes) -> list[Any]:
        values: list[Any] = []
        try:
            for each in _values_in(self._incoming.frame):
                values.append(decode.value_of(each, self) if isinstance(each, wire.Value) else each)
        except ExecutionerError as error:
            raise UnreadError(values, error) from None
        return values


class MessageOutbox(Outbox):
    packs_frames = False

    def seal(self, values: bytes) -> bytes:
        super().seal(values)
        frame = self.frame
        encode.transcribe(values, frame.attached, _places_in(frame))
        frame.ClearField("attached")
        # Measuring costs as much as sending, and a message has less than 16 times the size of the packed form.
        if len(values) > self.limit // 16 and frame.ByteSize() > self.limit:
            raise message_too_large("the result", self.limit)
        return b""


def _values_in(frame: wire.Request) -> Iterator[Any]:
    """In the order of the packed form. The items of a column that is not made of messages come as they are."""
    call = frame.call
    if frame.HasField("reply"):
        yield frame.reply.value
    yield from (each.value for each in (*call.script.inputs, *call.invoke.keywords, *call.batch.keywords))
    if call.script.HasField("stdin"):
        yield call.script.stdin
    yield from call.invoke.arguments
    columns = [decode.packed_items(column) or column.items for column in call.batch.columns]
    if len(set(map(len, columns))) > 1:
        raise InvalidRequestError("a batch needs at least one column, and all of one length")
    yield from itertools.chain.from_iterable(zip(*columns, strict=True))


def _places_in(frame: wire.Response) -> Iterator[wire.Value]:
    """Each is made only when there is a value for it."""
    while frame.HasField("callback"):
        yield frame.callback.arguments.add()
    yield from (each.value for each in frame.outcome.outputs)
    yield frame.outcome.value
