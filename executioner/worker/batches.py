"""One function over many items in one call: in turn, or stacked into arrays."""

import functools
import math
import time
from collections.abc import Callable, Mapping, Sequence
from types import CoroutineType
from typing import Any

import numpy as np

from executioner.data import dtypes, pack, places, status, tensors
from executioner.data.unpack import UnreadError
from executioner.errors import CancelledError, ConversionError, ExecutionerError, InvalidRequestError
from executioner.worker.inbox import Inbox
from executioner.worker.jobs import Job, check, refuse
from executioner.worker.outbox import Outbox

# A batch stops early once its results are this large, which bounds the memory on both sides.
_RESULT_BYTES = 8 << 20
# Packing these can lend nothing and send nothing, so an interrupt may come in the middle of it.
_SCALARS = frozenset({int, float, bool, str, type(None)})


class Batch(Job):
    """Its values are the keywords', and then each row's arguments. Its result is one list."""

    def run(self, call_id: int, inbox: Inbox, data: bytes, outbox: Outbox) -> bytes:
        batch = self.frame.call.batch
        names, width = [each.name for each in batch.keywords], len(batch.columns)
        if not width:
            raise InvalidRequestError("a batch needs at least one column, and all of one length")
        try:
            values, fault = inbox.read(data), None
        except UnreadError as unread:  # The items before it still run.
            values, fault = unread.before, unread.error
            index = len(values) - len(names)
            if index < 0 or batch.stack:
                refuse(fault, names[index] if index < 0 else f"arguments[{index % width}]")
            places.named(fault, f"arguments[{index % width}]")
        for each, value in zip(batch.keywords, values, strict=False):
            check(each.spec, value, each.name)
        keywords = dict(zip(names, values, strict=False))
        rows = list(zip(*[iter(values[len(names) + batch.start * width :])] * width, strict=False))
        find = self._tools.callees.finder(batch.callee)
        self._tools.words[self._row_word()] = batch.start
        if batch.stack:
            pack_rows = functools.partial(self._pack_rows, len(rows))

            def call(columns: list[Any]) -> Any:
                result = find()(*columns, **keywords)
                return self._await(result, pack_rows) if type(result) is CoroutineType else result

            return pack_rows(self._start(call_id, call, self._stack(rows)), outbox)
        results: list[bytes] = []
        try:
            work = functools.partial(self._run_in_turn, call_id, rows, results, outbox)
            self._start(call_id, lambda _: work(functools.partial(find(), **keywords) if keywords else find()), None)
            if fault and len(results) == len(rows):
                self._tools.words[self._row_word()] = batch.start + len(rows)
                raise fault
        finally:
            outbox.salvaged = pack.list_header(len(results)) + b"".join(results)
        return outbox.salvaged

    def _run_in_turn(
        self, call_id: int, rows: list[Any], results: list[bytes], outbox: Outbox, function: Callable[..., Any]
    ) -> None:
        batch, words, interrupts = self.frame.call.batch, self._tools.words, self._tools.interrupts
        slice_seconds = batch.slice_microseconds / 1e6
        stop_at = time.monotonic() + slice_seconds if slice_seconds else math.inf
        row_word, has_specs, spec, size = self._row_word(), bool(batch.argument_specs), self._result_spec, 0
        for row, arguments in enumerate(rows, batch.start):
            words[row_word] = row
            if has_specs:
                self._check(arguments)
            result = function(*arguments)
            if type(result) is CoroutineType:
                # A first item can be detached, which ends the batch. The client sends the rest again.
                result = self._tools.awaiting.result_of(result) if results else self._await(result, self._pack_item)
            if words[status.WATCHED] >= call_id and interrupts.is_cancelled(call_id):
                raise CancelledError("this item was stopped")  # Also if it caught its interrupt.
            # Now, since the next item may change it.
            if type(result) in _SCALARS:
                results.append(data := outbox.pack(result, "result", spec))
            else:
                with interrupts.held_back():
                    try:
                        data, result = outbox.pack(result, "result", spec), None
                        outbox.settle()
                    finally:
                        outbox.abandon_values()
                    results.append(data)
            size += len(data)
            if size + outbox.array_bytes > _RESULT_BYTES or (slice_seconds and time.monotonic() > stop_at):
                return

    def _pack_item(self, result: Any, outbox: Outbox) -> bytes:
        return pack.list_header(1) + outbox.pack(result, "result", self._result_spec)

    def _pack_rows(self, count: int, result: Any, outbox: Outbox) -> bytes:
        try:
            parts = _split(result, count)
        except ExecutionerError as error:
            refuse(error, "result")
        return pack.list_header(count) + outbox.pack_all((each, "result", self._result_spec) for each in parts)

    def _row_word(self) -> int:
        return status.NESTED_ROW if self.frame.call.within else status.STARTED_ROW

    def _check(self, arguments: Sequence[Any]) -> None:
        for index, (spec, value) in enumerate(zip(self.frame.call.batch.argument_specs, arguments, strict=False)):
            check(spec, value, f"arguments[{index}]")

    def _stack(self, rows: list[Any]) -> list[Any]:
        for arguments in rows:
            self._check(arguments)
        try:
            return [np.stack(column) for column in zip(*rows, strict=True)]
        except ValueError as error:
            raise ConversionError(f"the callers' arguments cannot be stacked: {error}") from None


def _split(result: Any, count: int) -> Sequence[Any]:
    """A part for each caller. A dict or a tuple holds several results, and each of them is split."""
    if isinstance(result, Mapping):
        parts = {key: _split_part(each, count, key) for key, each in result.items()}
        return [{key: each[row] for key, each in parts.items()} for row in range(count)]
    if isinstance(result, tuple):
        columns = [_split_part(each, count, index) for index, each in enumerate(result)]
        make = getattr(result, "_make", tuple)
        return [make(column[row] for column in columns) for row in range(count)]
    rows = result
    if not isinstance(result, list):
        rows, dtype = tensors.as_array(result) or (np.empty(()), "")
        if dtype == "bfloat16":
            rows = rows.view(dtypes.to_numpy(dtype))
        if not rows.ndim:
            raise ConversionError(f"a value of type {type(result).__qualname__} has no first axis to split")
    if len(rows) != count:
        raise ConversionError(f"it has {len(rows)} rows for the {count} callers in this batch")
    return list(rows)


def _split_part(part: Any, count: int, key: Any) -> Sequence[Any]:
    try:
        return _split(part, count)
    except ExecutionerError as error:
        places.within(error, key)
        raise
