"""A worker's main loop: wait for a call, and have it run."""

import gc
import os
import traceback

from executioner import system
from executioner.common import wire
from executioner.data import segments, status
from executioner.data.launch import Launch
from executioner.worker import carriers, forks, imports, rehearsal, threads, tracing
from executioner.worker.calls import Calls, ForkState
from executioner.worker.jobs import Job
from executioner.worker.link import Incoming, Link, LinkClosedError
from executioner.worker.memory import Memory
from executioner.worker.objects import Objects
from executioner.worker.origin import Origin
from executioner.worker.pins import pins
from executioner.worker.printing import Printing

_CACHED_JOBS = 256


class Interpreter:
    def __init__(
        self,
        channel: int,
        segment_socket: int,
        page: status.WorkerView,
        launch: Launch,
        forked: "tuple[Interpreter, forks.Forked] | None",
    ) -> None:
        """`forked` is for a fork: the interpreter that it is a copy of, and how that came about."""
        self._inherited = forked[1].holdings if forked else None
        self._variables: dict[str, str] = forked[0]._variables if forked else {}  # Those of the latest Open.
        self._origin: Origin | None = forked[0]._origin if forked else None
        state = forked[0]._hand_over(forked[1].request.folder) if forked else None
        self._channel = channel
        self._page = page
        self._launch = launch
        self._link = Link(channel)
        self._link.on_frame = self._note
        self._memory = Memory(segment_socket, page)
        self._objects = Objects(launch.handle_limit)
        self._calls: Calls = Calls(self._link, self._memory, self._objects, page, launch, state)
        # By their heads: the jobs of records that bring only values, and of those that bring loans too.
        self._jobs: dict[bytes, Job] = {}
        self._lending_jobs: dict[bytes, Job] = {}

    def serve(self) -> None:
        self._link.send(wire.Response(opened=wire.Opened(pid=os.getpid())))
        try:
            if not self._inherited:
                rehearsal.unless_wanted(self._channel)
            request = self._link.receive(self._link.main).frame.open
            os.environ.update(request.environment.items() - self._variables.items())  # A fork's code may have set some.
            self._variables = dict(request.environment)
            imports.put_first(request.import_path)
            if request.pins_sources:
                pins.install(
                    request.sources, [self._launch.directory, *request.import_path], self._launch.message_limit
                )
            if request.threads:
                threads.resize(request.threads)
            self._calls.open(request)
            if request.is_origin:  # It may be the fork of one, and go on with a further import.
                self._origin = self._origin or Origin(request)
            elif self._origin:
                self._origin.become_member()
                self._origin = None
            if request.session:
                self._serve_session(request)
            while not (incoming := self._link.receive(self._link.main)).frame.HasField("call"):
                pass
            self._calls.execute_frame(incoming)
            # The server kills us. To exit now would keep it off this core for milliseconds, with the Outcome unread.
            rehearsal.is_readable(self._channel, 1000)
        except LinkClosedError:
            self._calls.close(self._inherited.inherited() if self._inherited else None)

    def _hand_over(self, folder: str) -> ForkState:
        """In a fork, to the interpreter that takes this one's place. Its descriptors have been closed."""
        state = self._calls.hand_over(folder)
        self._memory.abandon()
        vars(self).clear()  # So that its mappings go now, though its parts refer to each other.
        return state

    def _serve_session(self, request: wire.Open) -> None:
        link, memory = self._link, self._memory
        printing = Printing(self._channel, lambda: link.read_within(0), lambda: memory.fetch(segments.READ_OUTPUT))
        carrier = self._carrier(request, printing)
        receive, execute, settle, jobs = carrier.receive, self._calls.execute, printing.settle, self._jobs
        tasks = self._calls.tasks.running
        while True:
            try:
                if tasks:
                    self._calls.tasks.turn_once()
                frame = receive()
            except BaseException as error:
                _raise_if_ours(error)
                traceback.print_exc()  # From a signal handler that an earlier call left. No call is there to fail.
                continue
            if type(frame) is tuple:
                call_id, head, values = frame
                if job := jobs.get(head):
                    execute(call_id, job, values, None, carrier)
                else:
                    self._on_record(call_id, head, values, carrier)
            elif isinstance(frame, Incoming):
                self._on_frame(frame)
            frame = None
            settle()  # Only now, so that this overlaps with the client's work on the reply.

    def _on_record(self, call_id: int, head: bytes, values: bytes, carrier: carriers.Stream) -> None:
        job = self._lending_jobs.get(head)
        frame = job.frame if job else wire.Request.FromString(head)
        incoming = self._link.accept(frame)
        if not frame.HasField("call"):
            self._tidy(frame)
            carrier.send(call_id, self._link.head_of(wire.Response(), []), b"")
            return
        if job is None:
            job = self._calls.job_of(frame)
            if frame.trace:
                with tracing.continued(frame.trace):
                    self._calls.execute(call_id, job, values, incoming, carrier)
                return
            if not frame.released_objects:
                cache = self._lending_jobs if frame.loans else self._jobs
                if len(cache) == _CACHED_JOBS:
                    cache.clear()
                cache[head] = job
        self._calls.execute(call_id, job, values, incoming, carrier)

    def _on_frame(self, incoming: Incoming) -> None:
        if incoming.frame.HasField("call"):
            self._calls.execute_frame(incoming)
        elif incoming.frame.HasField("fork"):
            refusal = "it has async calls in flight" if self._calls.tasks.running else ""
            self._calls.awaiting.end_idle_threads()
            forks.fork(incoming.frame.fork, self._memory, self._link.loans, self._origin, self._inherited, refusal)
        else:
            self._tidy(incoming.frame)
            self._link.send(wire.Response())

    def _tidy(self, frame: wire.Request) -> None:
        self._objects.drop_released()
        if frame.collect:
            gc.collect()

    def _carrier(self, request: wire.Open, printing: Printing) -> carriers.Stream:
        if not request.HasField("lane"):
            return carriers.Stream(self._link)
        socket = system.inside.moved_up(self._fetch(request.lane.socket))
        if not request.lane.rings:
            return carriers.Socket(self._link, socket)
        memory = system.memory.map(self._fetch(request.lane.rings))
        return carriers.Ring(self._link, socket, memory, self._page, printing.settle)

    def _fetch(self, number: int) -> int:
        if (descriptor := self._memory.fetch(number)) is None:
            raise LinkClosedError("the client has gone")
        return int(descriptor)

    def _note(self, frame: wire.Request) -> None:
        if self._calls.tasks.running and frame.HasField("cancel"):
            self._calls.stops.on_cancel(frame.cancel.call_id)
        if frame.freed_segments:
            self._memory.forget(frame.freed_segments)
        if frame.released_objects:
            self._objects.released.extend(frame.released_objects)


def _raise_if_ours(error: BaseException) -> None:
    is_ours = isinstance(error, LinkClosedError | MemoryError | carriers.OverwrittenError | segments.OutOfStepError)
    if is_ours or (isinstance(error, OSError) and error.errno):
        raise error
