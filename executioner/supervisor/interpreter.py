"""One interpreter's life, as frames in and frames out. The server relays them, and steps in to stop code."""

import asyncio
from collections import deque
from collections.abc import Iterable

from google.protobuf.message import DecodeError

from executioner import system
from executioner.common import wire
from executioner.common.settings import Settings
from executioner.data import status
from executioner.data.segments import READ_OUTPUT, read_only_id
from executioner.errors import InvalidRequestError
from executioner.supervisor import deaths, lanes
from executioner.supervisor.ledger import Ledger
from executioner.supervisor.record import Record
from executioner.supervisor.segments import Segments
from executioner.supervisor.stacks import Stacks
from executioner.supervisor.stopping import Stopper
from executioner.supervisor.worker import Worker

_BUFFERED_BYTES = 1 << 20
_JOINED_BYTES = 64 << 10
# Calls within callbacks, cancels, and script paths: what a client can make the server remember for one interpreter.
_MAX_REMEMBERED = 10_000
_FROM_WORKER = frozenset(
    {"outcome", "printed", "progress", "chunk", "callback", "need_segment", "logged", "stopping", None}
)


class Interpreter:
    def __init__(
        self, worker: Worker, request: wire.Open, segments: Segments, settings: Settings, ledger: Ledger
    ) -> None:
        """Completes `request`, which is for the caller to pass on to the worker."""
        self.worker = worker
        self.segments = segments
        self.pid = worker.process.pid
        self.is_session = request.session
        self._grace = settings.grace
        self._is_confined = worker.family.sandbox is not None
        self.record = Record(worker, request, ledger)
        self._loop = asyncio.get_running_loop()
        self._frames: deque[bytes] = deque()
        self._buffered = 0
        self._more = asyncio.Event()
        self._last_call = 0
        self._outer_call = 0
        self._running: set[int] = set()  # The calls that came as whole frames. The status page tells of the others.
        self._stopper = Stopper(worker, settings.grace, self.kill, self._tell_stopping)
        self._closing: asyncio.TimerHandle | None = None
        self._ends_in_records = False  # Whether that is all that the last of the frames has.
        self._mapped: set[int] = set()
        self._freed: list[int] = []
        self._telling_freed: asyncio.Task[None] | None = None
        self._sending = asyncio.Lock()
        self.users_files: set[str] = set()
        self._stacks = Stacks(worker, self.users_files)
        self._end_expected = False
        self._killed_for: wire.Failure | None = None
        self._segment_service = self._loop.create_task(
            segments.serve(worker.process.segment_socket, self._on_asked, is_confined=self._is_confined)
        )
        self._questions = 0  # Callbacks and requests for segments that the client has yet to answer.
        self._client_acted_at = self._loop.time()
        self.dropped: asyncio.Future[None] = self._loop.create_future()
        self._drained_for: wire.Failure | None = None
        self.ended: asyncio.Future[None] = self._loop.create_future()
        # It has ended, and the server no longer holds much of what it sent.
        self.released: asyncio.Future[None] = self._loop.create_future()
        worker.on_frame = self._from_worker
        worker.process.exit_code.add_done_callback(self._on_exit)
        opened = wire.Opened(pid=worker.process.pid, id=self.record.id)
        ends = lanes.offer(segments, request) if request.session and request.HasField("lane") else None
        self._takes_records = request.session and bool(request.packed)
        self._detaches = self._takes_records and request.concurrency > 1
        self._has_unseen_calls = ends is not None or self._takes_records
        request.ClearField("lane")
        if ends:
            opened.lane.CopyFrom(ends[0])
            request.lane.CopyFrom(ends[1])
            self.ended.add_done_callback(lambda _: lanes.withdraw(segments, ends))
        self._emit(wire.Response(opened=opened).SerializeToString())

    async def send(self, body: bytes) -> None:
        """Pass on a frame of the client's. One task at a time may call this."""
        self._client_acted_at = self._loop.time()
        try:
            self._inspect(wire.Request.FromString(body))
        except (DecodeError, InvalidRequestError) as error:
            self.kill(wire.failure_of(InvalidRequestError(f"the client broke the protocol: {error}")))
            return
        async with self._sending:
            await self.worker.send(body)

    async def tell(self, frame: wire.Request) -> None:
        """A frame of the server's own."""
        async with self._sending:
            await self.worker.send(frame.SerializeToString())

    @property
    def is_ending(self) -> bool:
        return self._end_expected

    def is_in_call(self) -> bool:
        return bool(self.worker.status.marks().running)

    async def receive(self) -> bytes | None:
        """The next frame for the client, or None after Ended."""
        while not self._frames:
            if self.ended.done():
                return None
            self._more.clear()
            await self._more.wait()
        body = self._frames.popleft()
        self._buffered -= len(body)
        if self._buffered < _BUFFERED_BYTES // 2:
            self.worker.resume()
        self._client_acted_at = self._loop.time()
        self._release_if_due()
        return body

    def stalled_for(self) -> float:
        """For how long a run has been waiting for its client."""
        waits = not self._outer_call or self._questions > 0 or self._buffered >= _BUFFERED_BYTES // 2
        return self._loop.time() - self._client_acted_at if waits else 0

    def drop(self) -> None:
        """No one reads its frames any more."""
        if not self.dropped.done():
            self.dropped.set_result(None)
        self.kill()
        self._release_if_due()

    def drain(self, reason: wire.Failure) -> None:
        """Let a session's call in flight be its last. Call this again until it has ended."""
        if self.is_session and not self.ended.done():
            page = self.worker.status
            page.set_draining()
            self._drained_for = reason
            if not (self._running or self._end_expected or page.marks().running):
                self.finish()

    def finish(self) -> None:
        """The client has no more to say. Calls in flight go on; then the worker has the grace period to end."""
        self._end_expected = True
        self.worker.end_of_input()
        self._kill_unless_closed_soon()

    def kill(self, reason: wire.Failure | None = None) -> None:
        self._killed_for = self._killed_for or reason
        self._end_expected = True
        self.worker.process.kill()

    def cancel(self, request: wire.Cancel) -> None:
        call = request.call_id
        if self.ended.done():
            return
        if through := request.recall_through:
            recalled = wire.Recalled(taken=self.worker.status.recall(through), through=through)
            self._emit(wire.Response(recalled=recalled).SerializeToString())
        if not (call in self._running or (call and request.lane and self._has_unseen_calls)):
            return
        is_nested = call in self._running and call != self._outer_call
        if not is_nested and self.worker.status.is_recalled_from_behind(call):
            return
        if self.is_session:
            self._stopper.cancel(request, is_nested=is_nested)
        elif not is_nested:
            self._stop_run(request)
        elif self.worker.status.word(status.STARTED_NESTED) >= call:
            self._emit_stopping(call, "")

    def forget_segments(self, numbers: Iterable[int]) -> None:
        freed = self._mapped.intersection(each for number in numbers for each in (number, read_only_id(number)))
        self._mapped -= freed
        self._freed += freed
        if freed and not self._telling_freed:
            self._telling_freed = self._loop.create_task(self._tell_freed())

    async def _tell_freed(self) -> None:
        """Not with the client's next frame, which an idle session, or one with a lane, may never get."""
        while self._freed:
            freed, self._freed = self._freed, []
            await self.tell(wire.Request(freed_segments=freed))
        self._telling_freed = None

    def _stop_run(self, request: wire.Cancel) -> None:
        call, page = request.call_id, self.worker.status
        cause = "passed its deadline" if request.deadline else "was cancelled"
        reason = wire.stopped(deadline=request.deadline, message=f"the run {cause}, so it was killed")
        self._killed_for = self._killed_for or reason

        def kill_and_tell(stack: str) -> None:
            self.kill()
            if page.word(status.STARTED_CALL) >= call:
                self._emit_stopping(call, stack)

        if request.wants_stack and page.word(status.STARTED_CALL) >= call:
            page.set_cancelled([call])
            self.worker.process.interrupt()
            self._stacks.ask(call, kill_and_tell)
        else:
            kill_and_tell("")

    def _started_row(self) -> int:
        return self.worker.status.word(status.STARTED_ROW) & 0x7FFFFFFF

    def _tell_stopping(self, request: wire.Cancel) -> None:
        if request.wants_stack:
            self._stacks.ask(request.call_id, lambda stack: self._emit_stopping(request.call_id, stack))
        else:
            self._emit_stopping(request.call_id, "")

    def _emit_stopping(self, call: int, stack: str) -> None:
        self.worker.drain_output()
        stopping = wire.Stopping(call_id=call, row=self._started_row(), stack=stack)
        self._emit(wire.Response(stopping=stopping).SerializeToString())

    def _release_if_due(self) -> None:
        if self.ended.done() and not self.released.done() and (self.dropped.done() or self._buffered < _BUFFERED_BYTES):
            self.released.set_result(None)

    async def _on_asked(self, number: int) -> None:
        if number == READ_OUTPUT:
            await self.worker.is_read.wait()  # So that a client which is behind holds the worker back here too.
            self.worker.drain_output()
        else:
            self._mapped.add(number)

    def _inspect(self, frame: wire.Request) -> None:
        kind = frame.WhichOneof("frame")
        if len(self._running) + len(self._stopper) > _MAX_REMEMBERED:
            raise InvalidRequestError(f"more than {_MAX_REMEMBERED} calls are running or being cancelled")
        if kind == "reply":
            self._questions -= 1
        elif kind == "call":
            call = frame.call
            if call.id <= self._last_call:
                raise InvalidRequestError(f"call id {call.id} is not above {self._last_call}")
            if not call.within:
                if self._outer_call in self._running or (self._outer_call and not self.is_session):
                    raise InvalidRequestError(f"call {call.id} came while this interpreter could take no other")
                self._outer_call = call.id
            self._last_call = call.id
            self._running.add(call.id)
            if call.HasField("script"):
                self.record.on_script(call)
            if not self._is_confined and 0 < len(call.script.path) < 4096 and len(self.users_files) < _MAX_REMEMBERED:
                self.users_files.add(call.script.path)
        elif kind == "cancel":
            self.cancel(frame.cancel)
        elif kind == "fork":
            raise InvalidRequestError("Fork is the server's to send")
        elif kind == "open":
            raise InvalidRequestError("Open came twice")
        if frame.records and (kind or not self._takes_records):
            raise InvalidRequestError("records are for a session that was opened with packed, in frames of their own")

    def _from_worker(self, frame: wire.Response, body: bytes) -> None:
        kind = frame.WhichOneof("frame")
        is_unasked = kind == "outcome" and frame.outcome.call_id not in self._running and not self._has_unseen_calls
        is_detached = kind == "outcome" and frame.outcome.detached
        if kind not in _FROM_WORKER or is_unasked or (is_detached and not self._may_detach()):
            self.worker.reject("it sent a message that was not its to send")
            return
        if kind == "stopping":
            self._stacks.give(frame.stopping.call_id, frame.stopping.stack)
            return
        if kind in ("outcome", "progress", "callback", "logged") or (kind is None and system.serving.window == 1):
            self.worker.drain_output()
        if kind in ("callback", "need_segment"):
            self._questions += 1
            self._client_acted_at = self._loop.time()
        elif is_detached:
            self._on_detached(frame.outcome.call_id)
        elif kind == "outcome":
            self._stacks.give(frame.outcome.call_id, "")
            if frame.outcome.HasField("failure"):
                body += self._note_failure(frame.outcome)
            self._on_outcome(frame.outcome.call_id)
        if self._detaches and kind == "outcome" and not (frame.transfers or frame.outcome.HasField("failure")):
            self._emit(_as_record(frame), is_records=True)  # Many tasks end together, and can share a message.
        else:
            self._emit(body, is_records=kind is None and bool(frame.records))

    def _note_failure(self, outcome: wire.Outcome) -> bytes:
        """What to add to its frame."""
        call, failure = outcome.call_id, outcome.failure
        stop = self._stopper.reason(call)
        self.record.on_failure(call, failure, wire.kind_name(stop) if stop else "")
        return wire.Response(outcome=wire.Outcome(failure=wire.Failure(call_id=failure.call_id))).SerializeToString()

    def _may_detach(self) -> bool:
        return self._detaches and len(self._running) < _MAX_REMEMBERED

    def _on_detached(self, call: int) -> None:
        self._running.add(call)
        self._stopper.detached.add(call)
        self._stopper.forget(call)  # A client that had cancelled it does so again.
        self._outer_call = 0 if call == self._outer_call else self._outer_call

    def _on_outcome(self, call: int) -> None:
        self._running.discard(call)
        self._stopper.detached.discard(call)
        self._stopper.forget(call)
        if call == self._outer_call and not self.is_session:
            self.kill()  # With its leftover children, before the client hears that the run is over.
        self._kill_unless_closed_soon()

    def _kill_unless_closed_soon(self) -> None:
        if self.is_session and self._end_expected and not self._running and not self._closing:
            self._closing = self._loop.call_later(self._grace, self.kill)

    def _emit(self, body: bytes, *, is_records: bool = False) -> None:
        if is_records and self._ends_in_records and self._frames and len(self._frames[-1]) + len(body) < _JOINED_BYTES:
            self._frames[-1] += (
                body  # Protobuf merges what is joined, and one gRPC message costs as much as many calls.
            )
        else:
            self._frames.append(body)
        self._ends_in_records = is_records
        self._buffered += len(body)
        self._more.set()
        if self._buffered > _BUFFERED_BYTES:
            self.worker.pause()

    def _on_exit(self, _: object) -> None:
        worker = self.worker
        worker.drain()
        self._stacks.give_all("")
        outer = worker.status.word(status.STARTED_CALL)
        last_started = max(outer, worker.status.word(status.STARTED_NESTED))
        ended = wire.Ended(last_started_call=last_started, last_started_outer_call=outer)
        ended.last_started_row = self._started_row()
        reason = self._killed_for or (self._drained_for if worker.process.exit_code.result() == 0 else None)
        if reason or self._running or not self._end_expected:
            ended.failure.CopyFrom(reason or deaths.describe(worker, self.users_files))
            ended.failure.execution = wire.execution(any(call <= last_started for call in self._running))
        failure = ended.failure if ended.HasField("failure") else None
        is_lost = failure is not None and failure.kind != failure.KIND_UNAVAILABLE
        self.record.on_ended(failure, min(self._running, default=0), is_lost=is_lost)
        self._stopper.close()
        if self._closing:
            self._closing.cancel()
        self._segment_service.cancel()
        self._emit(wire.Response(ended=ended).SerializeToString())
        self.ended.set_result(None)
        self._release_if_due()
        worker.close()


def _as_record(frame: wire.Response) -> bytes:
    values, frame.values = frame.values, b""
    record = wire.Record(id=frame.outcome.call_id, head=frame.SerializeToString(), values=values)
    return wire.Response(records=[record]).SerializeToString()
