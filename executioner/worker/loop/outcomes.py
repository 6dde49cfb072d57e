"""The one way in which a call ends, whether it ran in its turn, within a callback or as a task."""

import contextlib
import functools
from time import perf_counter_ns, sleep
from typing import NoReturn

from executioner import system
from executioner.channel import heads, pieces
from executioner.channel.pieces import OUTCOME
from executioner.data import status
from executioner.data.status import DURATIONS, TOTAL_NANOS
from executioner.errors import ExecutionerError, UnavailableError
from executioner.system import cuda
from executioner.worker.client.inbox import Inbox
from executioner.worker.client.link import Link
from executioner.worker.client.memory import Memory
from executioner.worker.client.outbox import Outbox
from executioner.worker.loop.printing import Printing
from executioner.worker.loop.stops import Stops
from executioner.worker.script import tracebacks
from executioner.worker.script.sources import Sources
from executioner.worker.work.jobs import failure_for

# A call that takes longer says how long. Memory is reported with those, and at least this often.
_SLOW_NANOS = 200_000
_MEMORY_NANOS = 1_000_000
_NEVER = 1 << 63


class Outcomes:
    def __init__(
        self, link: Link, memory: Memory, printing: Printing, stops: Stops, sources: Sources, page: status.WorkerView
    ) -> None:
        self._link = link
        self._loans = link.loans
        self._memory = memory
        self._printing = printing
        self._stops = stops
        self._sources = sources
        self._words = page.words
        self._opening = heads.Open()
        self._tells_time = False
        self._memory_due = _NEVER

    def open(self, opening: heads.Open) -> None:
        self._opening = opening
        self._tells_time = opening.report_time
        self._memory_due = 0 if opening.report_memory else _NEVER

    def note_failure(self, error: BaseException, outbox: Outbox, *, started: bool) -> bytes:
        """Returns the values that go with it."""
        outbox.abandon_values()
        failure = failure_for(error, self._sources, outbox, started)
        # Without the server, callbacks, printing and shared memory all fail, and the code is not to blame.
        if self._link.has_lost_server():
            lost = UnavailableError(f"no connection to the server was left when the call raised {type(error).__name__}")
            failure = heads.failure_of(lost, started=started)
        tracebacks.let_go(error)
        outbox.say(failure=failure, outputs=())
        if outbox.salvaged:
            with contextlib.suppress(ExecutionerError):
                return outbox.seal(outbox.salvaged)
        return b""

    def send(
        self,
        kind: int,
        call_id: int,
        request: heads.Call,
        began: int,
        inbox: Inbox,
        outbox: Outbox,
        values: bytes,
        is_stopped: bool,
    ) -> int:
        """Returns how long the call took. Afterwards both boxes are ready for another."""
        words, now = self._words, perf_counter_ns()
        nanos = now - began
        failure = outbox.outcome.get("failure") if outbox.has_more else None
        if not failure and kind == OUTCOME:
            words[TOTAL_NANOS] += nanos
            words[DURATIONS + nanos.bit_length()] += 1
        has_extras = outbox.has_more or inbox.incoming or self._loans.gone or self._loans.forks or self._memory.spares
        if not (has_extras or is_stopped or request.follows_output or nanos > _SLOW_NANOS or now > self._memory_due):
            outbox.inline_bytes = 0
            self._link.send(kind, call_id, b"", _time_alone(nanos // 1000) if self._tells_time else b"", values)
            return nanos
        if failure:
            self._count(call_id, failure, is_stopped=is_stopped)
        if self._stops.stacks and kind == OUTCOME:
            outbox.say(stack=self._stops.stacks.pop(call_id, ""))
        if inbox.to_write_back:
            outbox.write_back(inbox.to_write_back)
        is_outermost = not (inbox.incoming and inbox.incoming.within)
        has_failed = failure or "row_failures" in outbox.outcome
        if is_outermost:  # Else the spares are the outer call's too.
            self._memory.drop_spares()
        inbox.end()
        printed = self._printing.flushed_count() if failure or is_stopped or request.follows_output else 0
        head = _head(outbox.outcome) if outbox.outcome else b""
        outbox.send(kind, call_id, head, values, printed, nanos // 1000, self._memory_bytes(now, nanos))
        if has_failed and is_outermost and self._opening.session and (error := cuda.fatal_error()):
            self._await_end(f"CUDA would fail all its further work ({error})")
        return nanos

    def _await_end(self, why: str) -> NoReturn:
        """Has the server end this worker. The calls behind this one never start, so a pool runs them elsewhere."""
        self._link.tell_server(pieces.BROKEN, 0, why)
        while True:
            sleep(60)

    def _count(self, call_id: int, failure: heads.Failure, *, is_stopped: bool) -> None:
        """Only the server knows why a call was stopped, so it counts those."""
        if not is_stopped:
            self._words[status.FAILURES + failure.kind] += 1
        if is_stopped or self._opening.tells_failures:
            limit = failure.limit[0] if failure.limit else ""
            self._link.tell_server(
                pieces.FAILED, call_id, is_stopped, failure.kind, failure.type[:200], failure.line, limit[:200]
            )

    def _memory_bytes(self, now: int, nanos: int) -> int:
        if not self._opening.report_memory or (nanos <= _SLOW_NANOS and now < self._memory_due):
            return 0
        self._memory_due = now + _MEMORY_NANOS
        return system.inside.private_memory()


@functools.cache  # It is only for quick calls.
def _time_alone(microseconds: int) -> bytes:
    return heads.pack_small(heads.Returned(microseconds=microseconds))


def _head(outcome: dict[str, object]) -> bytes:
    is_small = outcome.keys().isdisjoint(("sources", "displays", "row_failures"))
    return (heads.pack_small if is_small else heads.pack)(heads.Outcome(**outcome))  # type: ignore[arg-type]
