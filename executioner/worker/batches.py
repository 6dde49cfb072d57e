"""One function over many items in one call: in turn, or stacked into arrays."""

import itertools
import math
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from executioner import wire
from executioner.data import dtypes, places, status, tensors
from executioner.data.decode import Source, decode, packed_items
from executioner.errors import CancelledError, ConversionError, ExecutionerError, InvalidRequestError
from executioner.worker.interrupts import Interrupts
from executioner.worker.outbox import Outbox

# A batch stops early once its results are this large, which bounds the memory on both sides.
_RESULT_BYTES = 8 << 20
# Results that can wait to be packed: nothing can change them, they are small, and encoding them cannot fail.
_SCALARS = frozenset({float, bool, type(None)})
_NO_SPEC = wire.ArraySpec()


class Batch:
    def __init__(self, call: wire.Call, source: Source, outbox: Outbox) -> None:
        self._call = call
        self._source = source
        self._outbox = outbox
        batch = call.batch
        self._packed = [packed_items(column) for column in batch.columns]
        lengths = {len(packed or column.items) for packed, column in zip(self._packed, batch.columns, strict=True)}
        if len(lengths) != 1:
            raise InvalidRequestError("a batch needs at least one column, and all of one length")
        self._rows = range(batch.start, lengths.pop())
        self._specs = [*batch.argument_specs, *[_NO_SPEC] * len(batch.columns)]
        self._results = outbox.frame.outcome.value.sequence
        self._results.SetInParent()
        self._waiting: list[Any] = []

    def run_in_turn(self, function: Callable[..., Any], interrupts: Interrupts, page: status.WorkerView) -> None:
        slice_seconds = self._call.batch.slice_microseconds / 1e6
        stop_at = time.monotonic() + slice_seconds if slice_seconds else math.inf
        declared = bool(self._call.result_spec.dtype)
        all_packed = all(self._packed) and not self._call.batch.argument_specs
        start = self._rows.start
        rows = zip(*(column[start:] for column in self._packed), strict=True) if all_packed else None
        words, waiting = page.words, self._waiting
        row_word, cancelled = status.NESTED_ROW if self._call.within else status.STARTED_ROW, status.CANCELLED_COUNT

        def run() -> None:
            for row, packed in zip(self._rows, rows or itertools.repeat(()), strict=False):
                words[row_word] = row
                result = function(*(packed or self._arguments(row)))
                if words[cancelled] and page.is_cancelled(self._call.id):
                    raise CancelledError("this item was stopped")  # Also if it caught its interrupt.
                kind = type(result)
                if (result.bit_length() < 64 if kind is int else kind in _SCALARS) and not declared:
                    waiting.append(result)
                else:
                    # Now, since the next item may change it; and by a list, so that this frame does not hold it.
                    held, result = [result], None
                    with interrupts.held_back():
                        self._add(held)
                    if self._outbox.array_bytes + self._outbox.encoder.size > _RESULT_BYTES:
                        return
                if slice_seconds and time.monotonic() > stop_at:
                    return

        try:
            interrupts.run(self._call.id, run)
        finally:
            if self._results.items:
                self._add_waiting()
            else:
                self._outbox.encoder.encode(waiting, self._outbox.frame.outcome.value, "results")

    def stacked_arguments(self) -> list[Any]:
        columns = zip(*map(self._arguments, self._rows), strict=True)
        try:
            return [np.stack(column) for column in columns]
        except ValueError as error:
            raise ConversionError(f"the callers' arguments cannot be stacked: {error}") from None

    def add_split(self, result: Any) -> None:
        try:
            parts = _split(result, len(self._rows))
        except ExecutionerError as error:
            places.named(error, "result")
            raise
        for part in parts:
            self._outbox.encoder.encode(part, self._results.items.add(), "result", self._call.result_spec)

    def _arguments(self, row: int) -> list[Any]:
        arguments = []
        for index, column in enumerate(self._call.batch.columns):
            packed, spec = self._packed[index], self._specs[index]
            if packed and spec.dtype:
                raise ConversionError(f"arguments[{index}]: declared as an array, but it is a plain value")
            name = f"arguments[{index}]"
            arguments.append(packed[row] if packed else decode(column.items[row], self._source, name, spec))
        return arguments

    def _add(self, held: list[Any]) -> None:
        self._add_waiting()
        try:
            self._outbox.encoder.encode(held.pop(), self._results.items.add(), "result", self._call.result_spec)
            self._outbox.settle()
        except BaseException:
            self._outbox.abandon_values()
            del self._results.items[-1]
            raise

    def _add_waiting(self) -> None:
        for result in self._waiting:
            self._outbox.encoder.encode(result, self._results.items.add(), "result")
        self._waiting.clear()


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
