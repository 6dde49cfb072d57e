"""The loop for calls that come back to back with numbers, and return one.

Such a call takes about as long as twenty calls of a Python function. So this writes out what `Lane.take`,
`Calls.execute_plain`, `Lane.post` and `Printing.settle` do for that one case, and leaves every other case to them.
"""

import itertools
import sys
from time import monotonic_ns

from executioner.data import plain
from executioner.data.mailbox import (
    CLIENT_SPINS,
    REPLY_CALL,
    REPLY_FRAME,
    REPLY_LENGTH,
    REQUEST_CALL,
    REQUEST_FRAME,
    REQUEST_LENGTH,
    SPIN_WANTED,
)
from executioner.data.status import (
    BEGAN_NANOS,
    CANCELLED_COUNT,
    DRAINING,
    DURATIONS,
    FINISHED_CALL,
    STARTED_CALL,
    TAKEN_CALL,
    TOTAL_NANOS,
)
from executioner.worker.calls import Calls
from executioner.worker.lane import Lane
from executioner.worker.leftovers import QUICK_NANOS
from executioner.worker.link import Link
from executioner.worker.printing import Printing

_LEAST, _MOST = -(1 << 63), (1 << 63) - 1


def serve(calls: Calls, link: Link, lane: Lane, printing: Printing) -> bool:
    """For a lane that spins. Says whether the output of a call that took the lane has still to be settled."""
    memory, words, layouts, fence = lane.memory, lane.words, lane.reader.layouts, lane.fence
    page, caller, interrupts, find = calls.page.words, calls.caller, calls.interrupts, calls.callees.find
    variables, outcomes, returned, poll = calls.namespace.globals, plain.OUTCOMES, link.loans.gone, printing.poll
    stdout, stderr, last, began = sys.stdout, sys.stderr, lane.last_call, 0
    while True:
        if (call_id := words[REQUEST_CALL]) <= last:
            for _ in itertools.repeat(None, 200):
                if (call_id := words[REQUEST_CALL]) > last:
                    break
            else:
                return False
        for unpack, constants, callee in layouts.get(words[REQUEST_LENGTH], ()):  # noqa: B007
            fields = unpack(memory, REQUEST_FRAME)
            if fields[::2] == constants:
                break
        else:
            return False
        if fields[1] != call_id or page[DRAINING]:
            return False
        if (now := monotonic_ns()) - began > QUICK_NANOS:
            calls.leftovers.begin_call()
        page[BEGAN_NANOS] = began = now
        page[TAKEN_CALL] = caller.outer_call = lane.last_call = last = call_id
        try:
            try:
                interrupts.armed = call_id
                if page[CANCELLED_COUNT]:
                    calls.start(call_id)
                page[STARTED_CALL] = call_id
                name = callee.global_name
                result = (variables[name] if name in variables and not callee.attributes else find(callee))(
                    *fields[3::2]
                )
            finally:
                interrupts.armed = 0
        except BaseException as error:
            return calls.fail_plain(call_id, error, lane)
        kind = type(result)
        is_number = kind in outcomes and (kind is not int or _LEAST <= result <= _MOST)
        is_awaited = words[CLIENT_SPINS] == call_id and words[SPIN_WANTED]
        if not (is_number and is_awaited) or returned or link.in_child or calls.memory.spares or page[CANCELLED_COUNT]:
            held, result = [result], None
            return calls.return_plain(call_id, held, lane)
        pack, words[REPLY_LENGTH], before, between, after = outcomes[kind]
        pack(memory, REPLY_FRAME, before, call_id, between, True if result is None else result, after)
        words[REPLY_CALL] = call_id
        page[FINISHED_CALL] = page[TAKEN_CALL]
        page[TOTAL_NANOS] += (nanos := monotonic_ns() - began)
        page[DURATIONS + nanos.bit_length()] += 1
        caller.outer_call = 0
        with fence:
            if words[CLIENT_SPINS] < call_id:
                lane.ring()
        try:
            stdout.flush()
            stderr.flush()
        except Exception:
            return True
        if poll(0, 3) or sys.stdout is not stdout or sys.stderr is not stderr or link.main.frames:
            return True
