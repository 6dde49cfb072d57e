"""What a call asks for, read once from its head: a function, or a script. Batches have a file of their own."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from types import CoroutineType
from typing import Any, NoReturn

from executioner.common import wire
from executioner.data import environment, handles, places
from executioner.data.unpack import UnreadError
from executioner.errors import ConversionError, ExecutionerError, InvalidRequestError, LimitExceededError
from executioner.worker import ending, stdin
from executioner.worker.awaiting import Awaiting, Step, result_on
from executioner.worker.inbox import Inbox
from executioner.worker.interrupts import Interrupts
from executioner.worker.iterators import END, opened
from executioner.worker.jvm import Jvm
from executioner.worker.namespace import Namespace, identifier
from executioner.worker.objects import Objects
from executioner.worker.operations import Callees
from executioner.worker.outbox import Outbox
from executioner.worker.pins import pins
from executioner.worker.sources import Sources

# Does a call's work with its values, as the one step in which user code runs and can be interrupted.
Start = Callable[[int, Callable[[Any], Any], Any], Any]


@dataclass(frozen=True)
class Tools:
    namespace: Namespace
    sources: Sources
    objects: Objects
    callees: Callees
    interrupts: Interrupts
    awaiting: Awaiting
    jvm: Jvm
    words: memoryview


class Detached(BaseException):
    """A job's call is to go on as a task. `pack` is for the coroutine's result."""

    def __init__(self, coroutine: Coroutine[Any, Any, Any], pack: Callable[[Any, Outbox], bytes]) -> None:
        self.coroutine = coroutine
        self.pack = pack


class Job(ABC):
    """Holds nothing of one call, so the calls that have the same head share it."""

    def __init__(self, frame: wire.Request, tools: Tools, start: Start) -> None:
        call = frame.call
        self.frame = frame
        self._tools = tools
        self._start = start
        self._result_spec = declared(call.result_spec)
        self._keeps_result = call.keep_result

    @abstractmethod
    def run(self, call_id: int, inbox: Inbox, data: bytes, outbox: Outbox) -> bytes:
        """Returns the packed results."""

    def _await(self, coroutine: Coroutine[Any, Any, Any], pack: Callable[[Any, Outbox], bytes]) -> Any:
        if self._tools.awaiting.detaches and not self.frame.call.within:
            raise Detached(coroutine, pack)
        return self._tools.awaiting.result_of(coroutine)

    def _pack_result(self, value: Any, outbox: Outbox) -> bytes:
        return (
            self._tools.objects.keep(value) if self._keeps_result else outbox.pack(value, "result", self._result_spec)
        )


class Unknown(Job):
    def run(self, call_id: int, inbox: Inbox, data: bytes, outbox: Outbox) -> bytes:
        raise InvalidRequestError("the call has no work that this version knows")


class Invoke(Job):
    """Its values are the keywords', and then the positional arguments."""

    def __init__(self, frame: wire.Request, tools: Tools, start: Start) -> None:
        super().__init__(frame, tools, start)
        invoke = frame.call.invoke
        self._find = tools.callees.finder(invoke.callee)
        self._keywords = [each.name for each in invoke.keywords]
        specs = enumerate([*(each.spec for each in invoke.keywords), *invoke.argument_specs])
        self._specs = [(index, spec) for index, spec in specs if spec.dtype]
        self._iterates, self._discards = invoke.iterate, frame.call.discard_result
        # A handle to a coroutine stays one, and an operation gives what it finds.
        awaits = not invoke.callee.operation and (invoke.iterate or invoke.awaits or not frame.call.keep_result)
        self._awaited_type = CoroutineType if awaits else Step
        self._lists_variables = invoke.callee.operation == wire.Operation.OPERATION_LIST_VARIABLES

    def run(self, call_id: int, inbox: Inbox, data: bytes, outbox: Outbox) -> bytes:
        try:
            values = inbox.read(data)
        except UnreadError as unread:
            refuse(unread.error, self._name(len(unread.before)))
        for index, spec in self._specs:
            if index < len(values):
                check(spec, values[index], self._name(index))
        result = self._start(call_id, self._call, values)
        if self._lists_variables:
            return self._pack_variables(result, outbox)
        if result is END:
            return b""
        if self._keeps_result:
            return self._tools.objects.keep(result)
        return outbox.pack(result, "result", self._result_spec)

    def _call(self, values: list[Any]) -> Any:
        if names := self._keywords:
            result = self._find()(*values[len(names) :], **dict(zip(names, values)))  # noqa: B905
        else:
            result = self._find()(*values)
        if type(result) is self._awaited_type:
            result = self._take(result) if isinstance(result, Step) else self._await(result, self._pack_awaited)
        return None if self._discards else opened(result) if self._iterates else result

    def _take(self, step: Step) -> Any:
        loop = self._tools.awaiting.loop_to_turn(step)
        return result_on(loop, step.coroutine) if loop else self._await(step.coroutine, self._pack_awaited)

    def _pack_awaited(self, result: Any, outbox: Outbox) -> bytes:
        result = None if self._discards else opened(result) if self._iterates else result
        return b"" if result is END else self._pack_result(result, outbox)

    def _name(self, index: int) -> str:
        return self._keywords[index] if index < len(self._keywords) else f"arguments[{index - len(self._keywords)}]"

    def _pack_variables(self, variables: dict[str, Any], outbox: Outbox) -> bytes:
        values = bytearray()
        outbox.frame.outcome.SetInParent()  # With a message, this outbox serves no later call.
        outbox.converts = False  # Programs count on handles for those.
        for name, value in variables.items():
            outbox.frame.outcome.outputs.add(name=wire.printable(name))
            try:
                data = outbox.pack(value, name)
            except (ConversionError, LimitExceededError):
                data = b""
            values += data if data and len(values) + len(data) <= outbox.limit else self._tools.objects.keep(value)
        return bytes(values)


class Script(Job):
    """Its values are the inputs, and then the callback for standard input."""

    def __init__(self, frame: wire.Request, tools: Tools, start: Start, *, is_last: bool) -> None:
        super().__init__(frame, tools, start)
        self._is_last = is_last

    def run(self, call_id: int, inbox: Inbox, data: bytes, outbox: Outbox) -> bytes:
        script, tools = self.frame.call.script, self._tools
        code = tools.sources.compile(script)
        if script.check_only:
            return b""
        environment.check(script.environment)
        for output in script.outputs:
            identifier(output.name)
        inputs = self._inputs(script, inbox, data)
        if script.classpath or script.jvm_options:
            tools.jvm.provide(script.classpath, script.jvm_options)
        value = self._start(call_id, lambda inputs: tools.namespace.run(script, code, inputs, tools.awaiting), inputs)
        if self._is_last:
            ending.end_script()
        if sources := pins.report():
            outbox.frame.outcome.sources.update(sources)
        for output in script.outputs:
            outbox.frame.outcome.outputs.add(name=output.name)
        values = outbox.pack_all(
            (tools.namespace.get(each.name), each.name, declared(each.spec)) for each in script.outputs
        )
        return values + self._pack_result(value, outbox) if script.evaluate else values

    def _inputs(self, script: wire.Script, inbox: Inbox, data: bytes) -> dict[str, Any]:
        identifiers = [identifier(each.name) for each in script.inputs]
        try:
            values = inbox.read(data)
        except UnreadError as unread:
            index = len(unread.before)
            refuse(unread.error, script.inputs[index].name if index < len(identifiers) else "stdin")
        if len(values) != len(identifiers) + script.HasField("stdin"):
            raise InvalidRequestError(f"{len(values)} values came for {len(identifiers)} inputs")
        for each, value in zip(script.inputs, values, strict=False):
            check(each.spec, value, each.name)
        if self._is_last and script.HasField("stdin"):
            stdin.feed_from(values[-1])
        return dict(zip(identifiers, values, strict=False))


def declared(spec: wire.ArraySpec) -> wire.ArraySpec | None:
    return spec if spec.dtype else None


def check(spec: wire.ArraySpec, value: Any, name: str) -> None:
    try:
        handles.check_value(spec, value)
    except ExecutionerError as error:
        refuse(error, name)


def refuse(error: ExecutionerError, name: str) -> NoReturn:
    places.named(error, name)
    raise error from None
