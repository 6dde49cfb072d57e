"""A call's life in the worker: it is taken up, started and finished, and its Outcome is sent."""

import contextlib
import functools
import math
import os
import sys
from collections.abc import Callable, Collection
from time import perf_counter_ns
from typing import Any, NamedTuple

import executioner
from executioner import system
from executioner.common import wire
from executioner.data import status
from executioner.data.launch import Launch
from executioner.data.segments import OutOfStepError
from executioner.data.status import (
    BEGAN_NANOS,
    DURATIONS,
    FINISHED_CALL,
    STARTED_CALL,
    TAKEN_CALL,
    TOTAL_NANOS,
    WATCHED,
)
from executioner.errors import CancelledError, ExecutionerError
from executioner.system import ordering
from executioner.worker import debugging, ending, files, jobs, jvm, tracebacks, tracing
from executioner.worker.awaiting import Awaiting
from executioner.worker.batches import Batch
from executioner.worker.caller import Caller, origin_of
from executioner.worker.carriers import Stream
from executioner.worker.cells import Cell
from executioner.worker.current import Call, Current
from executioner.worker.inbox import Inbox
from executioner.worker.interrupts import Interrupts
from executioner.worker.jobs import Detached, Job
from executioner.worker.leftovers import QUICK_NANOS, Leftovers
from executioner.worker.link import Incoming, Link, LinkClosedError
from executioner.worker.logs import Logs
from executioner.worker.memory import Memory
from executioner.worker.namespace import Namespace
from executioner.worker.objects import Objects
from executioner.worker.operations import Callees
from executioner.worker.outbox import Outbox
from executioner.worker.sources import Sources
from executioner.worker.stops import Stops
from executioner.worker.tasks import Tasks

# A call that takes longer says how long. Memory is reported with those, and at least this often.
_SLOW_NANOS = 200_000
_MEMORY_NANOS = 1_000_000


class _RecalledError(BaseException):
    """The client has taken the call back."""


class _DrainingError(LinkClosedError):
    pass


class ForkState(NamedTuple):
    """What a fork takes over from the original."""

    namespace: Namespace
    sources: Sources
    loop: Any
    logs: Logs


class Calls:
    def __init__(
        self,
        link: Link,
        memory: Memory,
        objects: Objects,
        page: status.WorkerView,
        launch: Launch,
        state: ForkState | None,
    ) -> None:
        self._words = page.words
        self._link = link
        self._loans = link.loans
        self._memory = memory
        self._objects = objects
        self._interrupts = interrupts = Interrupts(page)
        namespace, self._sources, loop, self._logs = state or (
            Namespace(),
            Sources(launch.directory, launch.code_limit),
            None,
            Logs(),
        )
        self._leftovers = Leftovers(page, self._sources.is_snippet)
        java = jvm.Jvm(launch.directory, interrupts.is_due)
        callees = Callees(namespace, objects)
        self.awaiting = awaiting = Awaiting(interrupts, loop)
        self._tools = jobs.Tools(namespace, self._sources, objects, callees, interrupts, awaiting, java, page.words)
        self._current = Current(page)
        self.tasks = Tasks(link, interrupts, awaiting)
        self.stops = Stops(link, interrupts, page, self._sources)
        executioner._runtime = self._caller = Caller(
            link, memory, objects, interrupts, self._current, launch, self.execute_frame
        )
        self._open = wire.Open()
        self._fence = ordering.fence()
        self._report_at = math.inf
        self._timed_heads: list[bytes] = []  # Of quick successes, by their microseconds.

    def open(self, request: wire.Open) -> None:
        self._open = request
        self._caller.open(request)
        # For the calls that bring nothing but their values.
        self._inbox = self._caller.inbox(Incoming(wire.Request(), {}, {}))
        self._outbox = self._caller.outbox()
        self.stops.install(is_session=request.session)
        self._logs.send_to(self._link, self._interrupts, self._current, self._sources, request.log_level)
        if not request.session:
            return
        self._leftovers.note_end_of_call()
        if request.report_time:
            outcomes = (wire.Outcome(microseconds=each) for each in range(_SLOW_NANOS // 1000 + 1))
            self._timed_heads = [wire.Response(outcome=each).SerializeToString() for each in outcomes]
        if request.concurrency > 1 and request.packed:
            self._tools.awaiting.detaches = True
            self.tasks.install()

    def hand_over(self, folder: str) -> ForkState:
        """In a fork. This object is of no use afterwards."""
        self._sources.move_to(folder)
        state = ForkState(self._tools.namespace, self._sources, self._tools.awaiting.renewed_loop(), self._logs)
        vars(self).clear()
        return state

    def close(self, inherited: Collection[int] | None) -> None:
        """A fork gives the descriptors of its original's files. It finalizes no object, since one may remove a file."""
        ending.end_script()
        if inherited is not None:
            ending.flush_output()
            files.finish_own(inherited)
            return
        self._objects.clear()
        ending.clear(self._tools.namespace)

    def job_of(self, frame: wire.Request) -> Job:
        start = (
            self._start_nested if frame.call.within else self._start_under_pdb if frame.call.under_pdb else self._start
        )
        match frame.call.WhichOneof("work"):
            case "invoke":
                return jobs.Invoke(frame, self._tools, start)
            case "script" if frame.call.script.cell:
                return Cell(frame, self._tools, start)
            case "script":
                return jobs.Script(frame, self._tools, start, is_last=self._is_last(frame.call))
            case "batch":
                return Batch(frame, self._tools, start)
        return jobs.Unknown(frame, self._tools, start)

    def execute_frame(self, incoming: Incoming) -> None:
        with tracing.continued(incoming.frame.trace):
            self._execute_frame(incoming)

    def _execute_frame(self, incoming: Incoming) -> None:
        frame = incoming.frame
        call = frame.call
        if not call.within:
            self._current.framed = Call.of(call)
            self.execute(call.id, self.job_of(frame), frame.values, incoming, None)
            return
        # It is part of the outer call, whose turn and time it shares.
        self._words[status.TAKEN_NESTED], began = call.id, perf_counter_ns()
        self._objects.drop_released()
        inbox, outbox, job = self._caller.inbox(incoming), self._caller.outbox(), self.job_of(frame)
        try:
            values = outbox.seal(job.run(call.id, inbox, frame.values, outbox))
        except BaseException as error:
            values = self._fail(error, call.id, status.STARTED_NESTED, outbox)
        self._let_go(inbox.to_write_back, outbox)
        incoming.release()
        outbox.frame.outcome.microseconds = (perf_counter_ns() - began) // 1000
        self._send(call.id, values, outbox, None)

    def execute(self, call_id: int, job: Job, data: bytes, incoming: Incoming | None, carrier: Stream | None) -> None:
        """`incoming` has what came with the call, if anything did. With no carrier the Outcome is a whole frame."""
        words = self._words
        words[BEGAN_NANOS] = began = perf_counter_ns()
        with self._fence:  # The server recalls a call and then reads this. `_start` does it the other way round.
            words[TAKEN_CALL] = call_id
        if self._objects.released:
            self._objects.drop_released()
        if incoming is None:
            inbox, outbox = self._inbox, self._outbox
            outbox.inline_bytes = 0
        else:
            inbox, outbox = self._caller.inbox(incoming), self._caller.outbox()
        has_succeeded = False
        try:
            values = job.run(call_id, inbox, data, outbox)
            if incoming or outbox.message or len(values) > outbox.limit:
                if self._is_last(job.frame.call):
                    ending.clear(self._tools.namespace)
                values = outbox.seal(values)
            has_succeeded = True
        except Detached as detached:
            self._detach(detached, inbox, began)
            outbox.frame.outcome.detached, values, carrier = True, b"", None
        except BaseException as error:
            values = self._fail(error, call_id, STARTED_CALL, outbox)
        if not has_succeeded and self._is_last(job.frame.call):
            ending.end_script()
            ending.clear(self._tools.namespace)
        if words[WATCHED] >= call_id and self._open.session and self._interrupts.is_cancelled(call_id):
            if self._tools.awaiting.beside_tasks != call_id:  # Else what was started may be theirs.
                self._leftovers.stop()
            self._tools.jvm.forget_interrupt()
        now = perf_counter_ns()
        nanos, loans = now - began, self._loans
        words[FINISHED_CALL] = call_id
        if has_succeeded:
            words[TOTAL_NANOS] += nanos
            words[DURATIONS + nanos.bit_length()] += 1
        if self._link.has_spoken:
            self._link.has_spoken, carrier = False, None
        has_more_to_say = incoming or outbox.message or outbox.salvaged or loans.gone or loans.forks
        if carrier is None or has_more_to_say or self._memory.spares or nanos > _SLOW_NANOS or now > self._report_at:
            self._let_go(inbox.to_write_back, outbox)
            if incoming:
                incoming.release()
            else:
                self._outbox = self._caller.outbox()
            self._memory.drop_spares()
            self._report(outbox.frame.outcome, now, nanos)
            self._send(call_id, values, outbox, carrier)
        else:
            carrier.send(call_id, self._timed_heads[nanos // 1000] if self._timed_heads else b"", values)
        if nanos > QUICK_NANOS and self._open.session:
            self._leftovers.note_end_of_call()

    def _detach(self, detached: Detached, inbox: Inbox, began: int) -> None:
        """The task takes the call's writable arrays and its spares along, and sends the second Outcome."""
        words, memory, call, pack = self._words, self._memory, self._current(), detached.pack
        to_write_back, inbox.to_write_back = inbox.to_write_back, {}
        spares, memory.spares = memory.spares, []
        words[status.STARTED_NESTED] = max(call.id, words[status.STARTED_NESTED])

        def end(take_result: Callable[[], Any]) -> None:
            outbox, now = self._caller.outbox(), perf_counter_ns()
            memory.add_spares(spares)
            spares.clear()
            try:
                values = outbox.seal(pack(take_result(), outbox))
                words[TOTAL_NANOS] += now - began
                words[DURATIONS + (now - began).bit_length()] += 1
            except BaseException as error:
                values = self._fail(error, call.id, status.STARTED_NESTED, outbox)
            self._let_go(to_write_back, outbox)
            memory.drop_spares()
            self._report(outbox.frame.outcome, now, now - began)
            self._send(call.id, values, outbox, None)

        self.tasks.start(call, detached.coroutine, end)

    def _start(self, call_id: int, work: Callable[[Any], Any], values: Any) -> Any:
        words, interrupts = self._words, self._interrupts
        try:
            interrupts.armed = call_id
            if words[WATCHED] >= call_id:
                self._check_wanted(call_id)
            words[STARTED_CALL] = call_id
            result = work(values)
        finally:
            interrupts.armed = 0
        if self._link.in_child:
            self._leave_child(None)
        return result

    def _start_under_pdb(self, call_id: int, work: Callable[[Any], Any], values: Any) -> Any:
        return self._start(call_id, functools.partial(debugging.under_pdb, work), values)

    def _start_nested(self, call_id: int, work: Callable[[Any], Any], values: Any) -> Any:
        interrupts = self._interrupts
        is_main, outer_task = interrupts.on_main_thread(), interrupts.awaited
        try:
            if is_main:
                interrupts.awaited, interrupts.armed = None, call_id
            if interrupts.is_cancelled(call_id):
                raise CancelledError("the call was cancelled before it started")
            self._words[status.STARTED_NESTED] = max(call_id, self._words[status.STARTED_NESTED])
            result = work(values)
        finally:
            if is_main:
                interrupts.armed, interrupts.awaited = 0, outer_task
        if self._link.in_child:
            self._leave_child(None)
        return result

    def _check_wanted(self, call_id: int) -> None:
        with ordering.fence():  # The server writes these before `WATCHED`.
            is_draining = self._words[status.DRAINING]
        if is_draining:
            raise _DrainingError("the server is shutting down")
        if self._interrupts.is_cancelled(call_id):
            raise CancelledError("the call was cancelled before it started")
        if self._words[status.RECALLED] >= call_id:
            raise _RecalledError

    def _is_last(self, call: wire.Call) -> bool:
        return not (self._open.session or call.within)

    def _fail(self, error: BaseException, call_id: int, started_word: int, outbox: Outbox) -> bytes:
        """Returns the values that go with the failure."""
        if self._link.in_child:
            self._leave_child(error)
        system.inside.end_if_crash(error)
        if isinstance(error, OutOfStepError | _DrainingError):
            raise error
        outbox.abandon_values()
        outcome, started = outbox.frame.outcome, self._words[started_word] >= call_id
        outcome.ClearField("outputs")
        outcome.ClearField("value")
        if isinstance(error, _RecalledError):
            outcome.recalled = True
        elif isinstance(error, ExecutionerError):
            outcome.failure.CopyFrom(wire.failure_of(error, started=started))
            error.__traceback__ = error.__context__ = None  # Their cycles would keep the inputs on loan.
        else:
            outcome.failure.CopyFrom(tracebacks.describe(error, self._sources, started=started))
            if origin := origin_of(error):
                outcome.failure.python.client_exception = origin.number
                outbox.loans.append(origin)  # Else it could go back with an earlier frame.
        with contextlib.suppress(ExecutionerError):
            if outbox.salvaged:
                return outbox.seal(outbox.salvaged)
        outcome.ClearField("value")
        outbox.frame.ClearField("attached")
        return b""

    def _let_go(self, to_write_back: dict[int, Any], outbox: Outbox) -> None:
        for number, elements in to_write_back.items():
            outbox.write_back(number, elements)
        ending.flush_output()
        outbox.drop_slab()

    def _report(self, outcome: wire.Outcome, now: int, nanos: int) -> None:
        if nanos > _SLOW_NANOS or self._open.report_time:
            outcome.microseconds = nanos // 1000
        if self._open.report_memory:
            outcome.memory_bytes = system.inside.private_memory()
            self._report_at = now + _MEMORY_NANOS

    def _send(self, call_id: int, values: bytes, outbox: Outbox, carrier: Stream | None) -> None:
        frame = outbox.frame
        # A failure comes with what was printed, and that is on its way through the server.
        if carrier is None or frame.transfers or frame.outcome.HasField("failure"):
            frame.outcome.call_id, frame.values = call_id, values
            self._link.send(frame, outbox.loans)
        else:
            carrier.send(call_id, self._link.head_of(frame, outbox.loans), values)

    def _leave_child(self, error: BaseException | None) -> None:
        """A snippet that forked may come back here twice. The child ends as a script does, and does not answer."""
        code = 0 if error is None else 1
        if isinstance(error, SystemExit) and isinstance(error.code, int):
            code = error.code & 0xFF
        elif error is not None:
            with contextlib.suppress(Exception):  # The child may have closed stderr.
                is_exit = isinstance(error, SystemExit)
                sys.stderr.write(f"{error}\n" if is_exit else tracebacks.as_text(error, self._sources))
        ending.end_script()
        ending.clear(self._tools.namespace)
        os._exit(code)
