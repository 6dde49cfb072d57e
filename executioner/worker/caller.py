"""What user code asks of the client while it runs: callbacks, progress, and memory for results."""

import functools
import gc
import itertools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from executioner import CallbackError
from executioner.common import wire
from executioner.data import handles, places
from executioner.data.launch import Launch
from executioner.data.unpack import UnreadError
from executioner.errors import ConversionError, InvalidRequestError, LimitExceededError
from executioner.worker import protobuf_values
from executioner.worker.current import APART, Call, Current
from executioner.worker.inbox import Inbox
from executioner.worker.interrupts import Interrupts
from executioner.worker.link import Incoming, Link, LinkClosedError, Waiter
from executioner.worker.loans import Loan
from executioner.worker.memory import Memory, Segment
from executioner.worker.objects import Objects
from executioner.worker.outbox import Outbox

_FRAMES_FOR_NESTED_CALLS = 40


class Callback:
    """A function of the client."""

    def __init__(self, caller: "Caller", loan: Loan) -> None:
        self.__name__ = self.__qualname__ = "callback"
        self._caller = caller
        self._loan = loan

    def __call__(self, *arguments: Any) -> Any:
        return self._caller.call_back(self._loan, arguments)

    def __deepcopy__(self, memo: object) -> "Callback":
        return self  # As for any function. scikit-learn copies an estimator's parameters.

    def __reduce__(self) -> Any:
        raise TypeError("a callback cannot be pickled: only its own interpreter can call it")

    def __repr__(self) -> str:
        return "<executioner callback>"


class Caller:
    def __init__(
        self,
        link: Link,
        memory: Memory,
        objects: Objects,
        interrupts: Interrupts,
        current: Current,
        launch: Launch,
        execute: Callable[[Incoming], object],
    ) -> None:
        self._link = link
        self._memory = memory
        self._objects = objects
        self._interrupts = interrupts
        self._launch = launch
        self._execute = execute
        self._results = wire.Open.RESULTS_UNSPECIFIED
        self._current = current
        self._inbox, self._outbox = Inbox, Outbox
        self.pool_index, self.pool_size = 0, 1

    def open(self, request: wire.Open) -> None:
        self._results = request.results
        if not request.packed:
            self._inbox, self._outbox = protobuf_values.MessageInbox, protobuf_values.MessageOutbox
        self.pool_index, self.pool_size = request.pool_index, request.pool_size or 1

    def inbox(self, incoming: Incoming) -> Inbox:
        callback = functools.partial(Callback, self)
        return self._inbox(incoming, self._memory, self._objects, callback, self._launch.depth_limit)

    def outbox(self) -> Outbox:
        return self._outbox(self._link, self._results, self._launch, self._borrow, self._is_cancelled)

    def empty(self, shape: int | Sequence[int], dtype: DTypeLike) -> NDArray[Any]:
        dimensions = [operator.index(each) for each in (shape if np.iterable(shape) else [shape])]
        element = np.dtype(dtype)
        size = math.prod(dimensions) * element.itemsize
        shared = self._results == wire.Open.RESULTS_SHARED and not self._link.in_child
        if not shared or size <= handles.INLINE_BYTES or element.hasobject or min(dimensions, default=0) < 0:
            return np.empty(dimensions, element)
        with self._interrupts.held_back():
            segment = self._borrow(size)
        segment.for_result = True
        return np.ndarray(dimensions, element, segment)

    def progress(self, done: float, total: float | None, message: str) -> None:
        call = self._current()
        report = wire.Progress(call_id=call.id, done=done, total=total, message=wire.printable(str(message))[:4096])
        if call.reports_progress and not self._link.in_child:
            with self._interrupts.held_back():
                self._link.send(wire.Response(progress=report))

    def call_back(self, function: Loan, arguments: Sequence[Any]) -> Any:
        _descend(_FRAMES_FOR_NESTED_CALLS)
        try:
            with self._interrupts.held_back(), self._link.waiter(self._current().id) as waiter:
                self._send_callback(function, arguments, waiter)
                incoming = self._await_reply(waiter)
                try:
                    return self._result_of(incoming)
                finally:
                    incoming.release()
        except LinkClosedError as closed:
            raise CallbackError(f"this callback can no longer be called: {closed}") from None

    def _send_callback(self, function: Loan, arguments: Sequence[Any], waiter: Waiter) -> None:
        outbox = self.outbox()
        callback = outbox.frame.callback
        callback.id, callback.function, callback.call_id = waiter.number, function.number, waiter.call_id
        try:
            names = (f"the callback's arguments[{index}]" for index in range(len(arguments)))
            outbox.frame.values = outbox.seal(outbox.pack_all(zip(arguments, names, itertools.repeat(None))))
        except BaseException:
            outbox.frame.ClearField("callback")  # The frame still goes, to abandon its transfers.
            outbox.frame.ClearField("attached")
            raise
        finally:
            outbox.drop_slab()
            self._link.send(outbox.frame, outbox.loans)

    def _result_of(self, incoming: Incoming) -> Any:
        reply, inbox = incoming.frame.reply, self.inbox(incoming)
        if not reply.HasField("failure"):
            try:
                values = inbox.read(incoming.frame.values)
            except UnreadError as unread:
                places.named(unread.error, "the callback's result")
                raise unread.error from None
            if len(values) != 1:
                raise InvalidRequestError(f"the reply to a callback has {len(values)} values")
            return values[0]
        if reply.failure.kind == wire.Failure.KIND_CONVERSION:
            raise ConversionError(reply.failure.message)
        raise _with_origin(CallbackError(reply.failure.message), incoming.loans.get(reply.exception))

    def _await_reply(self, waiter: Waiter) -> Incoming:
        while True:
            incoming: Incoming = self._link.receive(waiter)
            kind = incoming.frame.WhichOneof("frame")
            if kind == "reply":
                return incoming
            if kind == "cancel":
                if not self._interrupts.on_main_thread():
                    raise CallbackError("the call during which this thread asked the client has been stopped")
                self._interrupts.interrupt_once(waiter.call_id)
                continue
            outer = APART.set(Call.of(incoming.frame.call))
            try:
                self._execute(incoming)
            finally:
                APART.reset(outer)

    def _is_cancelled(self) -> bool:
        return self._interrupts.is_cancelled(self._current().id)

    def _borrow(self, size: int) -> Segment:
        loan = self._memory.take_spare(size)
        if loan is None:
            try:
                loan = self._ask_for_segment(size)
            except LimitExceededError:
                gc.collect()  # Cycles may be all that holds earlier arrays; their loans go back with the next frame.
                loan = self._ask_for_segment(size)
        segment = self._memory.view(loan, writable=True, populate=True)
        if len(segment) < size:
            raise InvalidRequestError(f"a spare of {len(segment)} bytes was lent for an array of {size}")
        return segment

    def _ask_for_segment(self, size: int) -> Loan:
        with self._link.waiter(self._current().id) as waiter:
            request = wire.Response()
            request.need_segment.id, request.need_segment.size = waiter.number, size
            self._link.send(request)
            incoming = self._await_reply(waiter)
        failure = incoming.frame.reply.failure
        if failure.HasField("limit"):
            raise LimitExceededError(failure.message, failure.limit.name, failure.limit.value, failure.limit.setting)
        if not incoming.loans:
            raise InvalidRequestError(f"the client lent no segment for a result of {size} bytes: {failure.message}")
        return incoming.loans.popitem()[1]


def _descend(frames: int) -> None:
    """Raise RecursionError now, and not in the middle of answering a nested call, which would then never end."""
    if frames:
        _descend(frames - 1)


def _with_origin(error: CallbackError, origin: Loan | None) -> CallbackError:
    vars(error)["_origin"] = origin
    return error


def origin_of(error: BaseException) -> Loan | None:
    """The loan of the client's own exception, if a failed callback is what led to `error`."""
    seen: set[int] = set()
    pending = [error]
    while pending:
        each = pending.pop()
        if id(each) not in seen:
            seen.add(id(each))
            if isinstance(each, CallbackError) and isinstance(origin := vars(each).get("_origin"), Loan):
                return origin
            # An exception can define its own truth, so only None means that there is none.
            earlier = each.__cause__ if each.__cause__ is not None or each.__suppress_context__ else each.__context__
            pending += [] if earlier is None else [earlier]
            pending += reversed(each.exceptions) if isinstance(each, BaseExceptionGroup) else []
    return None
