"""One interpreter's life, as frames in and frames out. The server relays them, and steps in to stop code."""

import asyncio
from collections import deque
from collections.abc import Iterable

from google.protobuf.message import DecodeError

from executioner import procfs, reaper, wire
from executioner.data import status
from executioner.data.segments import READ_OUTPUT
from executioner.errors import InvalidRequestError
from executioner.settings import Settings
from executioner.supervisor import deaths, lanes
from executioner.supervisor.ledger import Ledger
from executioner.supervisor.record import Record
from executioner.supervisor.segments import Segments
from executioner.supervisor.worker import Worker

_BUFFERED_BYTES = 1 << 20
# Calls within callbacks, cancels, and script paths: what a client can make the server remember for one interpreter.
_MAX_REMEMBERED = 10_000
_FROM_WORKER = frozenset({"outcome", "printed", "progress", "chunk", "callback", "need_segment", None})


class Interpreter:
    def __init__(
        self, worker: Worker, request: wire.Open, segments: Segments, settings: Settings, ledger: Ledger
    ) -> None:
        """Completes `request`, which is for the caller to pass on to the worker."""
        self._worker = worker
        self._is_session = request.session
        self._grace = settings.grace
        self._is_confined = settings.sandbox
        self.record = Record(worker, request, ledger)
        self._loop = asyncio.get_running_loop()
        self._frames: deque[bytes] = deque()
        self._buffered = 0
        self._more = asyncio.Event()
        self._last_call = 0
        self._outer_call = 0
        self._running: set[int] = set()
        self._kill_timers: dict[int, asyncio.TimerHandle] = {}  # By cancelled call; 0 stands for closing.
        self._stop_reasons: dict[int, wire.Failure] = {}
        self._mapped: set[int] = set()
        self._freed: list[int] = []
        self._users_files: set[str] = set()
        self._end_expected = False
        self._killed_for: wire.Failure | None = None
        self._segment_service = self._loop.create_task(segments.serve(worker.segment_socket, self._on_asked))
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
        ends = lanes.offer(segments) if request.session and request.HasField("lane") else None
        self._has_lane = ends is not None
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
        if self._freed:
            body += wire.Request(freed_segments=self._freed).SerializeToString()  # Protobuf merges what is joined.
            self._freed.clear()
        await self._worker.send(body)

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
            self._worker.resume()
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
        if self._is_session and not self.ended.done():
            page = self._worker.status
            page.set_draining()
            self._drained_for = reason
            if not (self._running or self._end_expected) and page.word(status.TAKEN_CALL) <= self._last_finished():
                self.finish()

    def finish(self) -> None:
        """The client has no more to say. Calls in flight go on; then the worker has the grace period to end."""
        self._end_expected = True
        self._worker.end_of_input()
        self._kill_unless_closed_soon()

    def kill(self, reason: wire.Failure | None = None) -> None:
        self._killed_for = self._killed_for or reason
        self._end_expected = True
        self._worker.process.kill()

    def cancel(self, call: int, *, deadline: bool, on_lane: bool = False) -> None:
        if self.ended.done() or call in self._kill_timers or not self._is_running(call, on_lane):
            return
        cause = "passed its deadline" if deadline else "was cancelled"
        if self._is_session:
            message = f"a call {cause} and did not stop within the {self._grace:g} s of --grace, so it was killed"
            reason = wire.stopped(deadline=deadline, message=message)
            self._stop_reasons[call] = reason
            self._kill_timers[call] = self._loop.call_later(self._grace, self._end_grace, call, on_lane, reason)
            self._worker.status.set_cancelled(self._kill_timers.keys() - {0})
            self._interrupt(call, on_lane, 0.01)
            if on_lane or call == self._outer_call:
                self._loop.call_later(self._grace / 2, self._kill_children, call, on_lane)
        elif call == self._outer_call:
            self.kill(wire.stopped(deadline=deadline, message=f"the run {cause}, so it was killed"))
        if self._worker.status.word(status.STARTED_CALL) >= call:
            self._worker.drain_output()
            self._emit(wire.Response(stopping=wire.Stopping(call_id=call, row=self._started_row())).SerializeToString())

    def forget_segments(self, numbers: Iterable[int]) -> None:
        freed = self._mapped.intersection(numbers)
        self._mapped -= freed
        self._freed += freed

    def _started_row(self) -> int:
        return self._worker.status.word(status.STARTED_ROW) & 0x7FFFFFFF

    def _is_running(self, call: int, on_lane: bool) -> bool:
        if on_lane:
            return self._has_lane and call > self._last_finished()
        return call in self._running

    def _last_finished(self) -> int:
        return self._worker.status.word(status.FINISHED_CALL)

    def _interrupt(self, call: int, on_lane: bool, pause: float) -> None:
        """Again and again: Python sleeps through a signal that comes just before it blocks. The code sees only one."""
        if not self.ended.done() and self._is_running(call, on_lane):
            self._worker.process.signal(status.INTERRUPT)
            self._loop.call_later(pause, self._interrupt, call, on_lane, 2 * pause)

    def _kill_children(self, call: int, on_lane: bool) -> None:
        """A call that waits for one of them in native code, as `os.system` does, can then end and keep its session."""
        page = self._worker.status
        if not self.ended.done() and self._is_running(call, on_lane) and page.word(status.STARTED_CALL) >= call:
            moment = procfs.Moment(page.word(status.BEGAN_TICK), page.word(status.BEGAN_PID))
            reaper.kill_started_since(self._worker.process.pid, moment)

    def _release_if_due(self) -> None:
        if self.ended.done() and not self.released.done() and (self.dropped.done() or self._buffered < _BUFFERED_BYTES):
            self.released.set_result(None)

    def _end_grace(self, call: int, on_lane: bool, reason: wire.Failure) -> None:
        if self._is_running(call, on_lane):
            self.kill(reason)
        else:
            self._forget_cancel(call)

    def _forget_cancel(self, call: int) -> None:
        if timer := self._kill_timers.pop(call, None):
            timer.cancel()
            del self._stop_reasons[call]
            self._worker.status.set_cancelled(self._kill_timers.keys() - {0})

    def _on_asked(self, number: int) -> None:
        if number == READ_OUTPUT:
            self._worker.drain_output()
        else:
            self._mapped.add(number)

    def _inspect(self, frame: wire.Request) -> None:
        kind = frame.WhichOneof("frame")
        if len(self._running) + len(self._kill_timers) > _MAX_REMEMBERED:
            raise InvalidRequestError(f"more than {_MAX_REMEMBERED} calls are running or being cancelled")
        if kind == "reply":
            self._questions -= 1
        elif kind == "call":
            call = frame.call
            if call.id <= self._last_call:
                raise InvalidRequestError(f"call id {call.id} is not above {self._last_call}")
            if not call.within:
                if self._outer_call in self._running or (self._outer_call and not self._is_session):
                    raise InvalidRequestError(f"call {call.id} came while this interpreter could take no other")
                self._outer_call = call.id
            self._last_call = call.id
            self._running.add(call.id)
            if call.HasField("script"):
                self.record.on_script(call)
            if not self._is_confined and 0 < len(call.script.path) < 4096 and len(self._users_files) < _MAX_REMEMBERED:
                self._users_files.add(call.script.path)
        elif kind == "cancel":
            self.cancel(frame.cancel.call_id, deadline=frame.cancel.deadline, on_lane=frame.cancel.lane)
        elif kind == "open":
            raise InvalidRequestError("Open came twice")

    def _from_worker(self, frame: wire.Response, body: bytes) -> None:
        kind = frame.WhichOneof("frame")
        is_unasked = kind == "outcome" and frame.outcome.call_id not in self._running and not self._has_lane
        if kind not in _FROM_WORKER or is_unasked:
            self._worker.reject("it sent a message that was not its to send")
            return
        if kind in ("outcome", "progress", "callback"):
            self._worker.drain_output()
        if kind in ("callback", "need_segment"):
            self._questions += 1
            self._client_acted_at = self._loop.time()
        elif kind == "outcome":
            if frame.outcome.HasField("failure"):
                body += self._note_failure(frame.outcome)
            self._on_outcome(frame.outcome.call_id)
        self._emit(body)

    def _note_failure(self, outcome: wire.Outcome) -> bytes:
        """What to add to its frame."""
        call, failure = outcome.call_id, outcome.failure
        stop = self._stop_reasons.get(call)
        self.record.on_failure(call, failure, wire.kind_name(stop) if stop else "")
        return wire.Response(outcome=wire.Outcome(failure=wire.Failure(call_id=failure.call_id))).SerializeToString()

    def _on_outcome(self, call: int) -> None:
        self._running.discard(call)
        self._forget_cancel(call)
        if call == self._outer_call and not self._is_session:
            self.kill()  # With its leftover children, before the client hears that the run is over.
        self._kill_unless_closed_soon()

    def _kill_unless_closed_soon(self) -> None:
        if self._is_session and self._end_expected and not self._running and 0 not in self._kill_timers:
            self._kill_timers[0] = self._loop.call_later(self._grace, self.kill)

    def _emit(self, body: bytes) -> None:
        self._frames.append(body)
        self._buffered += len(body)
        self._more.set()
        if self._buffered > _BUFFERED_BYTES:
            self._worker.pause()

    def _on_exit(self, _: object) -> None:
        worker = self._worker
        worker.drain()
        last_started = worker.status.word(status.STARTED_CALL)
        ended = wire.Ended(last_started_call=last_started, last_started_row=self._started_row())
        reason = self._killed_for or (self._drained_for if worker.process.exit_code.result() == 0 else None)
        if reason or self._running or not self._end_expected:
            ended.failure.CopyFrom(reason or deaths.describe(worker, self._users_files))
            ended.failure.execution = wire.execution(any(call <= last_started for call in self._running))
        failure = ended.failure if ended.HasField("failure") else None
        is_lost = failure is not None and failure.kind != failure.KIND_UNAVAILABLE
        self.record.on_ended(failure, min(self._running, default=0), is_lost=is_lost)
        for timer in self._kill_timers.values():
            timer.cancel()
        self._segment_service.cancel()
        self._emit(wire.Response(ended=ended).SerializeToString())
        self.ended.set_result(None)
        self._release_if_due()
        worker.close()
