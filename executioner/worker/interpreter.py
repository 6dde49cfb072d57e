"""A worker's main loop: wait for a call, from the server or on the lane, and have it run."""

import gc
import os
import sys
import traceback

from executioner import wire
from executioner.data import plain, segments, status
from executioner.data.launch import Launch
from executioner.worker import express, rehearsal, threads
from executioner.worker.calls import Calls
from executioner.worker.lane import Lane
from executioner.worker.link import Incoming, Link, LinkClosedError
from executioner.worker.memory import Memory
from executioner.worker.objects import Objects
from executioner.worker.printing import Printing


class Interpreter:
    def __init__(self, channel: int, segment_socket: int, page: status.WorkerView, launch: Launch) -> None:
        self._channel = channel
        self._link = Link(channel)
        self._link.on_frame = self._note
        self._memory = Memory(segment_socket, page)
        self._objects = Objects(launch.handle_limit)
        self._calls = Calls(self._link, self._memory, self._objects, page, launch)

    def serve(self) -> None:
        self._link.send(wire.Response(opened=wire.Opened(pid=os.getpid())))
        try:
            rehearsal.unless_wanted(self._channel)
            request = self._link.receive(self._link.main).frame.open
            os.environ.update(request.environment)
            sys.path[:0] = request.import_path
            if request.threads:
                threads.resize(request.threads)
            self._calls.open(request)
            if request.session:
                self._serve_session(self._open_lane(request.lane) if request.HasField("lane") else None)
            while not (incoming := self._link.receive(self._link.main)).frame.HasField("call"):
                pass
            self._calls.execute(incoming)
            # The server kills us. To exit now would keep it off this core for milliseconds, with the Outcome unread.
            rehearsal.is_readable(self._channel, 1000)
        except LinkClosedError:
            self._calls.close()

    def _serve_session(self, lane: Lane | None) -> None:
        while lane is None:
            self._handle(self._receive())
        calls, link, waiting = self._calls, self._link, self._link.main.frames
        printing = Printing(self._channel, lambda: self._memory.fetch(segments.READ_OUTPUT))
        while True:
            if waiting or (call := lane.take()) is None:
                took_lane, was_plain = self._handle(self._receive()), False
            elif isinstance(call, tuple):
                took_lane = was_plain = calls.execute_plain(call, lane)
            else:
                took_lane, was_plain = calls.execute(link.accept(call, lane)), False
            while took_lane:
                # Only now, so that this overlaps with the client's work on the reply.
                if printing.settle():
                    link.read_what_waits()
                took_lane = was_plain and lane.spins and not waiting and express.serve(calls, link, lane, printing)

    def _handle(self, incoming: Incoming | None) -> bool:
        if incoming is None:
            return False
        frame = incoming.frame
        if call := plain.call_of(frame):
            return self._calls.execute_plain(call, incoming.lane)
        if frame.HasField("call"):
            return self._calls.execute(incoming)
        if not incoming.lane:  # On the lane, a frame of no kind says only that the mailbox has one.
            self._objects.drop_released()
            if frame.collect:
                gc.collect()
            self._link.send(wire.Response())
        return False

    def _receive(self) -> Incoming | None:
        try:
            return self._link.receive(self._link.main)
        except BaseException as error:
            if isinstance(error, LinkClosedError | MemoryError) or (isinstance(error, OSError) and error.errno):
                raise
            traceback.print_exc()  # From a signal handler that an earlier call left behind. No call is there to fail.
            return None

    def _open_lane(self, ends: wire.Lane) -> Lane:
        socket, mailbox = self._memory.fetch(ends.socket), self._memory.fetch(ends.mailbox)
        if socket is None or mailbox is None:
            raise LinkClosedError("the client has gone")
        lane = Lane(socket, mailbox)
        self._link.add_lane(lane)
        return lane

    def _note(self, frame: wire.Request) -> None:
        if frame.freed_segments:
            self._memory.forget(frame.freed_segments)
        if frame.released_objects:
            self._objects.released.extend(frame.released_objects)
