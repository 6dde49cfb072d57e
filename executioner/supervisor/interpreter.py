"""One interpreter's life. The server relays its channel without reading it, and steps in to stop code."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable, Iterable

from executioner.channel import heads, pieces
from executioner.common import wire
from executioner.common.settings import Settings
from executioner.data import status
from executioner.data.segments import READ_OUTPUT, read_only_id
from executioner.errors import InvalidRequestError
from executioner.supervisor import deaths, lanes
from executioner.supervisor.ledger import Ledger, log
from executioner.supervisor.record import Record
from executioner.supervisor.segments import Segments
from executioner.supervisor.stacks import Stacks
from executioner.supervisor.stopping import Stopper
from executioner.supervisor.worker import Worker

# Cancels, script paths and the like: how many a client or a worker can make the server remember for one interpreter.
MAX_REMEMBERED = 10_000
_BUFFERED_BYTES = 1 << 20
# One gRPC message costs as much as many calls, so pieces that wait share one. At 512 KiB it would be a "humongous"
# object in a JVM, which starts a collection and breaks up the heap.
_JOINED_BYTES = 384 << 10
_CLOSING_LOOK_SECONDS = 0.1
_QUESTIONS = pieces.CALLBACK, pieces.NEED_SEGMENT
_ENDINGS = pieces.OUTCOME, pieces.RECALLED


class Interpreter:
    def __init__(
        self, worker: Worker, request: wire.Open, segments: Segments, settings: Settings, ledger: Ledger
    ) -> None:
        self.worker = worker
        self.segments = segments
        self.pid = worker.process.pid
        self.is_session = request.session
        self._grace = settings.grace
        self._is_confined = worker.family.sandbox is not None
        self.record = Record(worker, request, ledger)
        self._loop = asyncio.get_running_loop()
        # For the client: the server's own frames, and between them the pieces that it relays.
        self._frames: deque[wire.Response | bytearray] = deque()
        self._buffered = 0
        self._more = asyncio.Event()
        self._printed_frames = 0
        self._first_call = 0  # Of those that were relayed. For a run it is the only one in turn.
        self._unanswered: set[int] = set()  # Of those. The status page has a call neither before nor after it runs.
        self._has_ring = False  # Then no outcome comes this way.
        self._questions = 0  # Callbacks and requests for segments that the client has yet to answer.
        self._client_acted_at = self._loop.time()
        self._stopper = Stopper(worker, settings.grace, self.kill, self._tell_stopping)
        self._closing: asyncio.TimerHandle | None = None
        self._mapped: set[int] = set()
        self._offered: list[int] = []
        self.users_files: set[str] = set()
        self._stacks = Stacks(worker, self.users_files)
        self._end_expected = False
        self._killed_for: wire.Failure | None = None
        self._drained_for: wire.Failure | None = None
        self._segment_service = self._loop.create_task(
            segments.serve(worker.process.segment_socket, self._on_asked, is_confined=self._is_confined)
        )
        self.dropped: asyncio.Future[None] = self._loop.create_future()
        self.ended: asyncio.Future[None] = self._loop.create_future()
        # It has ended, and the server no longer holds much of what it sent.
        self.released: asyncio.Future[None] = self._loop.create_future()
        worker.on_pieces, worker.on_output = self._from_worker, self._on_output
        worker.process.exit_code.add_done_callback(self._on_exit)

    def open(self, request: wire.Open) -> None:
        """Tells the worker what it is for, and the client that it is ready."""
        if self.ended.done():
            return
        ends = lanes.offer(self.segments) if request.session and request.HasField("lane") else None
        theirs, ours = ends or (None, wire.Lane())
        output_ends = [*map(self.segments.offer, self.worker.process.output_ends())] if request.session else []
        self._offered += [ours.socket, ours.rings, *output_ends, *((theirs.socket, theirs.rings) if theirs else ())]
        opening = heads.Open(
            request.session,
            request.results,
            dict(request.environment),
            request.pool_size,
            request.pool_index,
            request.threads,
            request.import_path[:],
            request.log_level,
            request.report_memory,
            request.report_time,
            request.concurrency if request.packed else 0,
            request.pins_sources,
            dict(request.sources),
            request.is_origin,
            packs_frames=request.packs_frames,
            tells_failures=log.isEnabledFor(logging.INFO),
            ring=ours.rings,
            bell=ours.socket,
            output_ends=output_ends,
        )
        self.tell(pieces.OPEN, 0, opening)
        self._frames.appendleft(
            opened := wire.Response(opened=wire.Opened(pid=self.pid, id=self.record.id, lane=theirs))
        )
        self._buffered += opened.ByteSize()

    async def send(self, data: bytes) -> None:
        """Passes on whole pieces of the client's. It waits while the worker is far behind."""
        self._client_acted_at = self._loop.time()
        try:
            for piece in (cutter := pieces.Cutter()).feed(data):
                self._note(piece[1], piece)
            if cutter.rest:
                raise pieces.GarbageError("a frame ends in the middle of a piece")
        except pieces.GarbageError as error:
            self.kill_for_protocol(str(error))
            return
        self.worker.post(data)
        await self.worker.has_room()

    def tell(self, kind: int, number: int, head: object) -> None:
        """A message of the server's own."""
        self.worker.post(pieces.encode(kind, number, heads.pack(head)))

    @property
    def is_ending(self) -> bool:
        return self._end_expected

    def is_in_call(self) -> bool:
        return bool(self.worker.status.marks().running)

    async def receive(self) -> wire.Response | None:
        """The next frame for the client, or None after Ended."""
        while not self._frames:
            if self.ended.done():
                return None
            self._more.clear()
            await self._more.wait()
        frame = self._frames.popleft()
        self._buffered -= _size_of(frame)
        if self._buffered < _BUFFERED_BYTES // 2:
            self.worker.resume()
        self._client_acted_at = self._loop.time()
        self._release_if_due()
        return wire.Response(pieces=bytes(frame)) if isinstance(frame, bytearray) else frame

    def stalled_for(self) -> float:
        """For how long a run has been waiting for its client."""
        waits = not self._first_call or self._questions > 0 or self._buffered >= _BUFFERED_BYTES // 2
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
            self.worker.status.set_draining()
            self._drained_for = reason
            if not (self._end_expected or self.worker.status.running()):
                self.finish()

    def finish(self) -> None:
        """The client has no more to say. Calls in flight go on; then the worker has the grace period to end."""
        self._end_expected = True
        self.worker.end_of_input()
        if self.is_session and not self._closing and not self.ended.done():
            self._await_closing(self._grace)

    def kill(self, reason: wire.Failure | None = None) -> None:
        self._killed_for = self._killed_for or reason
        self._end_expected = True
        self.worker.process.kill()

    def kill_for_protocol(self, fault: str) -> None:
        self.kill(wire.failure_of(InvalidRequestError(f"the client broke the protocol: {fault}")))

    def cancel(self, request: wire.Cancel) -> None:
        call, page = request.call_id, self.worker.status
        if self.ended.done():
            return
        if len(self._stopper) > MAX_REMEMBERED:
            self.kill_for_protocol(f"more than {MAX_REMEMBERED} calls are being cancelled")
            return
        if through := request.recall_through:
            self._emit(wire.Response(recalled=wire.Recalled(taken=page.recall(through), through=through)))
        if not call or (not request.nested and page.is_recalled_from_behind(call)):
            return
        if self.is_session:
            self._stopper.cancel(request)
        elif not request.nested:
            self._stop_run(request)
            return
        elif page.word(status.STARTED_NESTED) >= call:
            self._emit_stopping(call, "")
        self.tell(pieces.CANCEL, call, ())

    def forget_segments(self, numbers: Iterable[int]) -> None:
        freed = self._mapped.intersection(each for number in numbers for each in (number, read_only_id(number)))
        self._mapped -= freed
        if freed:
            self.tell(pieces.FREED, 0, list(freed))

    def _await_closing(self, seconds_left: float) -> None:
        """The grace period starts anew for as long as a call is running, or its outcome is on its way."""
        if seconds_left <= 0:
            self.kill()
            return
        pause = min(seconds_left, _CLOSING_LOOK_SECONDS)
        self._closing = self._loop.call_later(
            pause, lambda: self._await_closing(self._grace if self._unfinished_call() else seconds_left - pause)
        )

    def _unfinished_call(self) -> int:
        return self.worker.status.running() or min(self._unanswered, default=0)

    def _stop_run(self, request: wire.Cancel) -> None:
        call, page = request.call_id, self.worker.status
        cause = "passed its deadline" if request.deadline else "was cancelled"
        reason = wire.stopped(deadline=request.deadline, message=f"the run {cause}, so it was killed")
        if self._end_expected and page.word(status.FINISHED_CALL) >= call:
            return  # Its outcome is on its way.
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
        self._emit(wire.Response(stopping=wire.Stopping(call_id=call, row=self._started_row(), stack=stack)))

    def _release_if_due(self) -> None:
        if self.ended.done() and not self.released.done() and (self.dropped.done() or self._buffered < _BUFFERED_BYTES):
            self.released.set_result(None)

    async def _on_asked(self, number: int) -> None:
        if number == READ_OUTPUT:
            await self.worker.is_read.wait()  # So that a client which is behind holds the worker back here too.
            self.worker.drain_output()
        else:
            self._mapped.add(number)

    def _note(self, kind: int, piece: bytes) -> None:
        if kind not in pieces.FROM_CLIENT:
            raise pieces.GarbageError(f"a message of kind {kind} is not a client's to send")
        if kind == pieces.REPLY:
            self._questions -= 1
        elif kind == pieces.CALL:
            call = pieces.number_of(piece)
            self._first_call = self._first_call or call
            if not self._has_ring and len(self._unanswered) < MAX_REMEMBERED:
                self._unanswered.add(call)
        elif kind == pieces.USE_RING:
            self._has_ring = True

    def _from_worker(self, found: list[bytes]) -> None:
        self.worker.drain_output()  # All that was printed before these were sent comes before them.
        for piece in found:
            if (kind := piece[1]) not in pieces.TO_CLIENT:
                self._on_note(*pieces.parse(piece)[:3])
                continue
            if kind in _QUESTIONS:
                self._questions += 1
                self._client_acted_at = self._loop.time()
            elif kind in _ENDINGS:
                self._unanswered.discard(call := pieces.number_of(piece))
                self._stacks.give(call, "")
                if call == self._first_call and not self.is_session:
                    self.kill()  # With its leftover children, before the client hears that the run is over.
            self._relay(piece)

    def _on_note(self, kind: int, call: int, head: bytes) -> None:
        match kind, heads.unpack(head):
            case pieces.STACK, [str(stack)]:
                self._stacks.give(call, stack)
            case pieces.FAILED, [bool(is_stopped), int(number), str(name), int(line), str(limit)]:
                self._stacks.give(call, "")
                stop = self._stopper.reason(call) or self._killed_for if is_stopped else None
                kind_name = wire.kind_name(stop) if stop else heads.KINDS[number]
                self.record.on_failure(call, kind_name, is_counted=not is_stopped, type=name, line=line, limit=limit)
            case pieces.USERS_FILE, [str(path)]:
                if not self._is_confined and len(path) < 4096 and len(self.users_files) < MAX_REMEMBERED:
                    self.users_files.add(path)
            case pieces.BROKEN, [str(why)]:
                self.worker.reject(why[:1000])
            case _:
                raise pieces.GarbageError(f"a message of kind {kind} is not a worker's to send")

    def _on_output(self, printed: wire.Printed, read: Callable[[], bytes]) -> None:
        self._printed_frames += 1
        self.worker.status.count_printed(self._printed_frames)  # First: a worker that finds its pipes empty reads this.
        printed.data = read()
        self._emit(wire.Response(printed=printed))

    def _relay(self, piece: bytes) -> None:
        last = self._frames[-1] if self._frames else None
        if isinstance(last, bytearray) and len(last) < _JOINED_BYTES:
            last += piece
            self._count(len(piece))
        else:
            self._emit(bytearray(piece))

    def _emit(self, frame: wire.Response | bytearray) -> None:
        self._frames.append(frame)
        self._count(_size_of(frame))

    def _count(self, size: int) -> None:
        self._buffered += size
        self._more.set()
        if self._buffered > _BUFFERED_BYTES:
            self.worker.pause()

    def _on_exit(self, _: object) -> None:
        worker, page = self.worker, self.worker.status
        worker.drain()
        self._stacks.give_all("")
        outer, running = page.word(status.STARTED_CALL), self._unfinished_call()
        last_started = max(outer, page.word(status.STARTED_NESTED))
        ended = wire.Ended(last_started_call=last_started, last_started_outer_call=outer)
        ended.last_started_row = self._started_row()
        reason = self._killed_for or (self._drained_for if worker.process.exit_code.result() == 0 else None)
        if reason or running or worker.fault or not self._end_expected:
            ended.failure.CopyFrom(reason or deaths.describe(worker, self.users_files))
            ended.failure.execution = wire.execution(0 < running <= last_started)
        failure = ended.failure if ended.HasField("failure") else None
        is_lost = failure is not None and failure.kind != failure.KIND_UNAVAILABLE
        self.record.on_ended(failure, running, is_lost=is_lost)
        self._stopper.close()
        if self._closing:
            self._closing.cancel()
        self._segment_service.cancel()
        for number in self._offered:
            self.segments.withdraw(number)
        self._emit(wire.Response(ended=ended))
        self.ended.set_result(None)
        self._release_if_due()
        worker.close()


def _size_of(frame: wire.Response | bytearray) -> int:
    return len(frame) if isinstance(frame, bytearray) else frame.ByteSize()
