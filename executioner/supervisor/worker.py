"""The server's ends of one worker: its channel, its output, its status page and its folder."""

import asyncio
import contextlib
import dataclasses
import fcntl
import os
import select
import socket
import struct
import termios
from collections.abc import Callable, Mapping
from typing import Self

from google.protobuf.message import DecodeError

from executioner import procfs, wire
from executioner.data import framing, scratch, status
from executioner.data.capture import Capture
from executioner.data.launch import Descriptors
from executioner.errors import UnavailableError
from executioner.supervisor.template import Process, Template
from executioner.system import USES_LINUX

_READ_BYTES = 256 << 10
_READ_BUFFER = memoryview(bytearray(_READ_BYTES))  # Shared, since allocating this much for each read is slow.
# A worker that closed its channel is of no more use, but usually it is just exiting, and its own status says more.
_EXIT_AFTER_CLOSE_SECONDS = 0.5


class Worker:
    process: Process

    def __init__(self, directory: str, message_limit: int, theirs: contextlib.ExitStack) -> None:
        self.directory = directory
        self.fault = ""  # Why we killed it, if it broke the protocol.
        self.on_frame: Callable[[wire.Response, bytes], None] = self._before_open
        self._loop = asyncio.get_running_loop()
        self._splitter = framing.Splitter(message_limit + wire.MESSAGE_SLACK)
        self._opened: asyncio.Future[int] = self._loop.create_future()
        self._early_output = Capture(8 << 10)
        self._readers: dict[int, Callable[[], object]] = {}
        self._paused = False
        with contextlib.ExitStack() as ours:
            self.status = status.ServerView()
            ours.callback(self.status.close)
            self._channel, channel = _socket_pair(ours, theirs)
            self.segment_socket, segments = _socket_pair(ours, theirs)
            self._stdout, stdout = _pipe(ours, theirs)
            self._stderr, stderr = _pipe(ours, theirs)
            lifeline = _pipe(theirs, ours)[0]
            self._ends = Descriptors(stdout, stderr, channel, segments, self.status.descriptor, lifeline)
            self._resources = ours.pop_all()

    @classmethod
    async def start(
        cls, template: Template, directory: str, message_limit: int, environment: Mapping[str, str] | None
    ) -> Self:
        """A worker that is ready for its Open. Must not be cancelled."""
        with contextlib.ExitStack() as theirs:
            worker = cls(directory, message_limit, theirs)
            try:
                process = await template.start_worker(worker._ends, directory, environment)
            except UnavailableError:
                worker.close()
                raise
        worker.process = dataclasses.replace(process, may_leave_strays=worker._may_leave_strays)
        worker._listen()
        news: list[asyncio.Future[int]] = [worker._opened, worker.process.exit_code]
        while not (await asyncio.wait(news, timeout=1, return_when=asyncio.FIRST_COMPLETED))[0]:
            if procfs.status(worker.process.pid).is_stopped:
                worker.process.kill()
        if not worker._opened.done():
            worker.drain()
            worker.close()
            code, printed = worker.process.exit_code.result(), worker._early_output.text().strip()
            raise UnavailableError(f"a worker ended with status {code} while it was starting:\n{printed}")
        return worker

    def is_alive(self) -> bool:
        """Its exit may not have been reported yet, but a dead worker's channel is closed."""
        poller = select.poll()
        poller.register(self._channel, select.POLLHUP)
        return not (self.process.exit_code.done() or poller.poll(0) or procfs.was_killed(self.process.pid))

    async def send(self, body: bytes) -> None:
        """If the worker is gone this does nothing, since its exit is what reports that."""
        data = framing.frame(body)
        with contextlib.suppress(OSError):
            try:
                sent = self._channel.send(data)
            except BlockingIOError:
                sent = 0
            if sent < len(data):
                await self._send_rest(memoryview(data)[sent:])

    async def _send_rest(self, data: memoryview) -> None:
        # On a descriptor of its own, which `close` cannot take from under the event loop.
        with self._channel.dup() as channel:
            await self._loop.sock_sendall(channel, data)

    def end_of_input(self) -> None:
        with contextlib.suppress(OSError):
            self._channel.shutdown(socket.SHUT_WR)

    def pause(self) -> None:
        """Stop reading, so that a worker with a slow client blocks instead of filling the server's memory."""
        self._paused = True
        for descriptor in self._readers:
            self._loop.remove_reader(descriptor)

    def resume(self) -> None:
        if self._paused:
            self._paused = False
            for descriptor, reader in self._readers.items():
                self._loop.add_reader(descriptor, reader)

    def drain_output(self) -> None:
        """Read what has been printed up to now, and no more: a leftover child may never stop."""
        for descriptor in (self._stdout, self._stderr):
            if descriptor in self._readers:
                self._read_waiting_output(descriptor)

    def drain(self) -> None:
        """After the exit, read what the worker had still sent."""
        channel = self._channel.fileno()
        for _ in range(-(-_waiting_bytes(channel) // _READ_BYTES)):
            if channel in self._readers:
                self._read_channel()
        self.drain_output()

    def close(self) -> None:
        self.pause()
        self._readers.clear()
        with contextlib.suppress(OSError):
            self._channel.shutdown(socket.SHUT_RDWR)
        self._loop.remove_reader(self.segment_socket)
        self._resources.close()
        scratch.remove(self.directory)

    def reject(self, fault: str) -> None:
        self.fault = self.fault or fault
        self._stop_reading(self._channel.fileno())
        self.process.kill()

    def _may_leave_strays(self) -> bool:
        return not USES_LINUX and self.status.word(status.BEGAN_PID) != 0

    def _listen(self) -> None:
        self._readers = {
            self._channel.fileno(): self._read_channel,
            self._stdout: lambda: self._on_output(self._stdout),
            self._stderr: lambda: self._on_output(self._stderr),
        }
        self._paused = True
        self.resume()

    def _stop_reading(self, descriptor: int) -> None:
        if self._readers.pop(descriptor, None):
            self._loop.remove_reader(descriptor)

    def _read_channel(self) -> None:
        try:
            data = _READ_BUFFER[: self._channel.recv_into(_READ_BUFFER)]
        except BlockingIOError:
            return
        except OSError:
            data = _READ_BUFFER[:0]
        if not data:
            self._stop_reading(self._channel.fileno())
            timer = self._loop.call_later(_EXIT_AFTER_CLOSE_SECONDS, self.reject, "it closed its channel to the server")
            self.process.exit_code.add_done_callback(lambda _: timer.cancel())
            return
        try:
            for body in self._splitter.feed(data):
                self.on_frame(wire.Response.FromString(body), body)
        except (framing.FramingError, DecodeError) as error:
            self.reject(f"it wrote something other than a message to its channel ({error})")
        except Exception:  # A fault of ours must not leave the caller waiting for a frame that is lost.
            self.reject("the server could not handle a message from it")
            raise

    def _on_output(self, descriptor: int) -> None:
        if not self._read_waiting_output(descriptor):
            poller = select.poll()
            poller.register(descriptor, select.POLLIN)
            # POLLIN says nothing here: macOS sets it at the end of a file too.
            if any(events & select.POLLHUP for _, events in poller.poll(0)) and not _waiting_bytes(descriptor):
                self._stop_reading(descriptor)

    def _read_waiting_output(self, descriptor: int) -> bool:
        # In this order: the bytes counted are older than the call noted, and a worker takes up no later call
        # while they are in the pipe.
        if not (waiting := _waiting_bytes(descriptor)):
            return False
        outer = self.status.word(status.TAKEN_CALL)
        latest = max(outer, self.status.word(status.TAKEN_NESTED))
        printed = wire.Printed(stderr=descriptor == self._stderr, call_id=latest, outer_call_id=outer)
        with contextlib.suppress(BlockingIOError):
            printed.data = os.read(descriptor, waiting)
            frame = wire.Response(printed=printed)
            self.on_frame(frame, frame.SerializeToString())
        return True

    def _before_open(self, frame: wire.Response, body: bytes) -> None:
        if frame.HasField("opened") and not self._opened.done():
            self.drain_output()  # What a preload printed is not the first call's output.
            self._opened.set_result(frame.opened.pid)
        self._early_output.add(frame.printed.data)


def _socket_pair(ours: contextlib.ExitStack, theirs: contextlib.ExitStack) -> tuple[socket.socket, int]:
    near, far = socket.socketpair()
    ours.enter_context(near).setblocking(False)
    return near, theirs.enter_context(far).fileno()


def _pipe(reader: contextlib.ExitStack, writer: contextlib.ExitStack) -> tuple[int, int]:
    reading, writing = os.pipe()
    reader.callback(os.close, reading)
    writer.callback(os.close, writing)
    os.set_blocking(reading, False)
    return reading, writing


def _waiting_bytes(descriptor: int) -> int:
    return int(struct.unpack("i", fcntl.ioctl(descriptor, termios.FIONREAD, b"\0\0\0\0"))[0])
