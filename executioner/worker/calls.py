"""Runs a call and sends its Outcome."""

import contextlib
import functools
import mmap
import os
import sys
from collections.abc import Callable
from typing import Any

import executioner
from executioner import wire
from executioner.data import environment, plain, status
from executioner.data.decode import decode
from executioner.data.launch import Launch
from executioner.data.segments import OutOfStepError
from executioner.errors import (
    CancelledError,
    ConversionError,
    ExecutionerError,
    InvalidRequestError,
    LimitExceededError,
)
from executioner.worker import ending, jvm, stdin, tracebacks
from executioner.worker.batches import Batch
from executioner.worker.caller import Caller, origin_of
from executioner.worker.inbox import Inbox
from executioner.worker.interrupts import Interrupts
from executioner.worker.lane import Lane
from executioner.worker.leftovers import Leftovers
from executioner.worker.link import Incoming, Link, LinkClosedError
from executioner.worker.memory import Memory
from executioner.worker.namespace import Namespace, identifier
from executioner.worker.objects import Objects
from executioner.worker.operations import END, Callees
from executioner.worker.outbox import Outbox
from executioner.worker.sources import Sources

_LIST_VARIABLES = wire.Operation.OPERATION_LIST_VARIABLES


class Calls:
    def __init__(self, link: Link, memory: Memory, objects: Objects, page: status.WorkerView, launch: Launch) -> None:
        self.page = page
        self._link = link
        self.memory = memory
        self._objects = objects
        self.interrupts = Interrupts(page)
        self._sources = Sources(launch.directory, launch.code_limit)
        self.leftovers = Leftovers(page, self._sources.is_snippet)
        self._jvm = jvm.Jvm(launch.directory, self.interrupts.is_due)
        self.namespace = Namespace()
        self.callees = Callees(self.namespace, objects)
        self.caller = Caller(link, memory, objects, self.interrupts, launch, self.execute)
        self._open = wire.Open()
        executioner._runtime = self.caller

    def open(self, request: wire.Open) -> None:
        self._open = request
        self.caller.open(request)
        if request.session:
            self.interrupts.install()

    def close(self) -> None:
        ending.end_script()
        self._objects.clear()
        ending.clear(self.namespace)

    def execute(self, incoming: Incoming) -> bool:
        """Says whether the Outcome took the lane."""
        call = incoming.frame.call
        if not call.within:
            self._take_up()
        self.page.words[status.TAKEN_CALL] = call.id
        self._objects.drop_released()
        return self._complete(incoming, self._work)

    def execute_plain(self, call: plain.Call, lane: Lane | None) -> bool:
        """`execute` for scalars in and a number out, without the inbox and outbox, which cost the most."""
        call_id, callee, arguments = call
        self._take_up()
        words = self.page.words
        words[status.TAKEN_CALL] = self.caller.outer_call = call_id
        try:
            if words[status.CANCELLED_COUNT]:
                self.start(call_id)
            words[status.STARTED_CALL] = call_id
            result = self.interrupts.run(call_id, self.callees.call, callee, arguments)
        except BaseException as error:
            return self.fail_plain(call_id, error, lane)
        held, result = [result], None
        return self.return_plain(call_id, held, lane)

    def fail_plain(self, call_id: int, error: BaseException, lane: Lane | None) -> bool:
        return self._complete(_bare(call_id, lane), functools.partial(_raise, error))

    def return_plain(self, call_id: int, held: list[Any], lane: Lane | None) -> bool:
        """The result comes in a list, so that the caller's frame does not keep it from staying in place."""
        is_ordinary = not (self._link.in_child or self.page.words[status.CANCELLED_COUNT])
        if not is_ordinary or (body := plain.outcome(call_id, held[0])) is None:
            return self._complete(_bare(call_id, lane), functools.partial(self._return_held, held))
        self.page.words[status.FINISHED_CALL] = self.page.words[status.TAKEN_CALL]
        self.page.count_success()
        self.caller.outer_call = 0
        self.memory.drop_spares()
        if lane is None:
            ending.flush_output()
        return self._link.send_by(lane, call_id, body)

    def _take_up(self) -> None:
        if self.page.words[status.DRAINING]:
            raise LinkClosedError("the server is shutting down")
        self.leftovers.begin_call()

    def _complete(self, incoming: Incoming, work: Callable[[wire.Call, Inbox, Outbox, bool], None]) -> bool:
        call = incoming.frame.call
        if not call.within:
            self.caller.outer_call, self.caller.reports_progress = call.id, call.report_progress
        outbox = self.caller.outbox()
        outcome = outbox.frame.outcome
        outcome.call_id = call.id
        inbox = self.caller.inbox(incoming)
        is_last = not (self._open.session or call.within)
        try:
            work(call, inbox, outbox, is_last)
            if is_last:
                ending.clear(self.namespace)
            outbox.settle()
            outbox.check_size()
        except BaseException as error:
            self._leave_if_child(error)
            if isinstance(error, OutOfStepError):
                raise
            self._record(error, call, outbox)
        has_failed = outcome.HasField("failure")
        if is_last and has_failed:
            ending.end_script()
            ending.clear(self.namespace)
        if self._open.session and not call.within and self.page.is_cancelled(call.id):
            self.leftovers.stop()
            self._jvm.forget_interrupt()
        for number, elements in inbox.to_write_back.items():
            outbox.write_back(number, elements)
        ending.flush_output()
        incoming.release()
        if not call.within:
            self.caller.outer_call, self.caller.reports_progress = 0, False
            self.memory.drop_spares()
            self.page.words[status.FINISHED_CALL] = self.page.words[status.TAKEN_CALL]  # With its nested calls.
            if not has_failed:
                self.page.count_success()
            if self._open.report_memory:
                outcome.memory_bytes = _private_memory()
        # A failure comes with what was printed, and that is on its way through the server.
        return outbox.send(None if has_failed or outbox.frame.transfers else incoming.lane)

    def _return_held(self, held: list[Any], call: wire.Call, inbox: Inbox, outbox: Outbox, is_last: bool) -> None:
        self._leave_if_child(None)
        self._return(call, held.pop(), outbox)

    def _record(self, error: BaseException, call: wire.Call, outbox: Outbox) -> None:
        outcome = outbox.frame.outcome
        started = self.page.words[status.STARTED_CALL] >= call.id
        if isinstance(error, ExecutionerError):
            outcome.failure.CopyFrom(wire.failure_of(error, started=started))
        else:
            outcome.failure.CopyFrom(tracebacks.describe(error, self._sources, started=started))
            if origin := origin_of(error):
                outcome.failure.python.client_exception = origin.number
                outbox.hold(origin)
        outbox.abandon_values()
        outcome.ClearField("outputs")
        if not call.HasField("batch") or call.batch.stack or outbox.is_too_large():
            outcome.ClearField("value")

    def _work(self, call: wire.Call, inbox: Inbox, outbox: Outbox, is_last: bool) -> None:
        match call.WhichOneof("work"):
            case "invoke":
                self._invoke(call, inbox, outbox)
            case "script":
                self._script(call, inbox, outbox, is_last)
            case "batch":
                self._batch(call, inbox, outbox)
            case _:
                raise InvalidRequestError("the call has no work that this version knows")

    def _script(self, call: wire.Call, inbox: Inbox, outbox: Outbox, is_last: bool) -> None:
        script = call.script
        code = self._sources.compile(script)
        if script.check_only:
            return
        environment.check(script.environment)
        for output in script.outputs:
            identifier(output.name)
        inputs = {identifier(each.name): decode(each.value, inbox, each.name, each.spec) for each in script.inputs}
        if script.classpath or script.jvm_options:
            self._jvm.provide(script.classpath, script.jvm_options)
        if is_last and script.HasField("stdin"):
            stdin.feed_from(decode(script.stdin, inbox, "stdin"))
        self.start(call.id)
        value = self.interrupts.run(call.id, lambda: self.namespace.run(script, code, inputs))
        self._leave_if_child(None)
        if is_last:
            ending.end_script()
        for output in script.outputs:
            variable = outbox.frame.outcome.outputs.add(name=output.name)
            outbox.encoder.encode(self.namespace.get(output.name), variable.value, output.name, output.spec)
        if script.evaluate:
            self._return(call, value, outbox)

    def _invoke(self, call: wire.Call, inbox: Inbox, outbox: Outbox) -> None:
        invoke = call.invoke
        callee, specs = invoke.callee, invoke.argument_specs[:]
        arguments = [
            decode(each, inbox, f"arguments[{index}]", *specs[index : index + 1])
            for index, each in enumerate(invoke.arguments[:])
        ]
        keywords = {each.name: decode(each.value, inbox, each.name, each.spec) for each in invoke.keywords[:]}

        def work() -> Any:
            result = self.callees.find(callee)(*arguments, **keywords)
            return iter(result) if invoke.iterate else result

        self.start(call.id)
        value = self.interrupts.run(call.id, work)
        self._leave_if_child(None)
        if callee.operation == _LIST_VARIABLES:
            self._return_variables(value, outbox)
        elif value is not END:
            self._return(call, value, outbox)

    def _batch(self, call: wire.Call, inbox: Inbox, outbox: Outbox) -> None:
        batch = Batch(call, inbox, outbox)
        arguments = batch.stacked_arguments() if call.batch.stack else []
        keywords = {each.name: decode(each.value, inbox, each.name, each.spec) for each in call.batch.keywords}
        self.page.words[status.NESTED_ROW if call.within else status.STARTED_ROW] = call.batch.start
        self.start(call.id)
        function = self.interrupts.run(call.id, lambda: self.callees.find(call.batch.callee))
        if keywords:
            function = functools.partial(function, **keywords)
        if call.batch.stack:
            batch.add_split(self.interrupts.run(call.id, lambda: function(*arguments)))
        else:
            batch.run_in_turn(function, self.interrupts, self.page)
        self._leave_if_child(None)

    def start(self, call_id: int) -> None:
        if self.page.is_cancelled(call_id):
            raise CancelledError("the call was cancelled before it started")
        words = self.page.words
        words[status.STARTED_CALL] = max(call_id, words[status.STARTED_CALL])

    def _return(self, call: wire.Call, value: Any, outbox: Outbox) -> None:
        if call.keep_result:
            self._objects.keep(value, outbox.frame.outcome.value)
        else:
            spec = call.result_spec if call.HasField("result_spec") else None
            outbox.encoder.encode(value, outbox.frame.outcome.value, "result", spec)

    def _return_variables(self, variables: dict[str, Any], outbox: Outbox) -> None:
        for name, value in variables.items():
            out = outbox.frame.outcome.outputs.add(name=wire.printable(name)).value
            size = outbox.encoder.size
            try:
                outbox.encoder.encode(value, out, name)
            except (ConversionError, LimitExceededError):
                outbox.encoder.size = size
                self._objects.keep(value, out)

    def _leave_if_child(self, error: BaseException | None) -> None:
        """A snippet that forked may come back here twice. The child ends as a script does, and does not answer."""
        if not self._link.in_child:
            return
        code = 0 if error is None else 1
        if isinstance(error, SystemExit) and isinstance(error.code, int):
            code = error.code & 0xFF
        elif error is not None:
            with contextlib.suppress(Exception):  # The child may have closed stderr.
                is_exit = isinstance(error, SystemExit)
                sys.stderr.write(f"{error}\n" if is_exit else tracebacks.as_text(error, self._sources))
        ending.end_script()
        ending.clear(self.namespace)
        os._exit(code)


def _bare(call_id: int, lane: Lane | None) -> Incoming:
    frame = wire.Request()
    frame.call.id = call_id
    return Incoming(frame, {}, {}, lane)


def _raise(error: BaseException, *_: object) -> None:
    raise error


def _private_memory() -> int:
    try:
        with open("/proc/self/statm", "rb") as statm:
            _, resident, shared, *_ = statm.read().split()
    except OSError:
        return 0
    return (int(resident) - int(shared)) * mmap.PAGESIZE
