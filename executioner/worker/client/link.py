"""A worker's connections: the channel to its client, and the socket to its server.

The channel is a ring once the client asks for one. Until then its pieces share the socket, and the server relays them.

There is no reader thread, so that a snippet finds itself alone in its process and can fork. Instead, whichever thread
waits for something reads the next message, and puts it in the mail of the thread that it is for.
"""

import itertools
import threading
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from executioner import system
from executioner.channel import heads, pieces
from executioner.channel.pieces import CALL, CHUNK, REPLY, TIDY, Data, LinkClosedError, Piece, Transfer, Transfers
from executioner.channel.ring import REENTERED, Ring
from executioner.data import status
from executioner.errors import CancelledError
from executioner.worker.client import heap
from executioner.worker.client.loans import Loan, Loans

_READ_BYTES = 256 << 10
_IDLE_MILLISECONDS = 1000
_NO_TRANSFERS = Transfers()
_IN_CHILD = "a forked child cannot talk to the client"


class Incoming:
    """What came with a message of the client's. While this holds a loan, that does not go back."""

    __slots__ = ("loans", "places", "spares", "trace", "transfers", "within")

    loans: dict[int, Loan]
    spares: list[tuple[int, Loan]]  # With their sizes.
    places: Sequence[tuple[int, int]]
    transfers: Transfers
    within: int
    trace: Mapping[str, str]

    def release(self) -> None:
        self.loans.clear()
        self.spares.clear()
        self.transfers.clear()


# The kind, the number, the head, what came with it, and the values.
Message = tuple[int, int, bytes, Incoming | None, Data | Transfer]


class Waiter:
    """A thread that waits for the answer to a question, or the main thread between calls."""

    __slots__ = ("call_id", "mail", "number")

    def __init__(self, number: int, call_id: int) -> None:
        self.number = number
        self.call_id = call_id
        self.mail: deque[Message] = deque()


class _Socket:
    """The way to the server. It keeps the messages of several threads apart."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self.lock = threading.RLock()
        self._is_writing = False

    def send(self, kind: int, number: int, head: bytes = b"", extras: bytes = b"", values: Data = b"") -> None:
        message = kind, number, head, extras, values
        is_small = len(head) + len(extras) + len(values) <= pieces.MAX_CONTENT
        with self.lock:
            if self._is_writing:
                raise LinkClosedError(REENTERED)
            self._is_writing = True
            try:
                for piece in [message] if is_small else pieces.split(*message):
                    rest = memoryview(pieces.encode(*piece))
                    while rest:
                        rest = rest[system.inside.write(self._descriptor, rest) :]
            finally:
                self._is_writing = False


class _Nowhere:
    """In a forked child."""

    def __init__(self) -> None:
        self.lock = threading.RLock()

    def send(self, kind: int, number: int, head: bytes = b"", extras: bytes = b"", values: Data = b"") -> None:
        raise LinkClosedError(_IN_CHILD)


class Link:
    def __init__(self, socket: int, page: status.WorkerView, loans: Loans | None = None) -> None:
        """A workspace's fork gives the `loans` that it keeps."""
        self._socket = socket
        self._words = page.words
        self._ring: Ring | None = None
        self._descriptors = [socket]
        self._poll = system.inside.poll(self._descriptors)
        self._to_server: _Socket | _Nowhere = _Socket(socket)
        self._to_client: _Socket | _Nowhere | Ring = self._to_server
        self.send = self._to_client.send
        self.loans = loans or Loans()
        self.released_objects: deque[int] = deque()
        self.in_child = False
        self._numbers = itertools.count(pieces.FIRST_ARRAY)
        self.main = Waiter(0, 0)
        self._waiters = {0: self.main}
        # What the server says to no thread in particular. The thread that has read it calls these.
        self.on_cancel: Callable[[int], None] = lambda call: None
        self.on_freed: Callable[[list[int]], None] = lambda segments: None
        # While the main thread waits in the event loop: ends that wait, since another has read in its place.
        self.wake: Callable[[], object] | None = None
        # Held by the one thread that reads. It guards the fields below, and the reading side of the ring.
        self._reading = threading.Lock()
        self._buffer = memoryview(system.memory.scratch(_READ_BYTES))
        self._cutter = pieces.Cutter()
        self._transfers = Transfers()
        self._last_call = 0
        self._is_closed = False
        # The other threads wait here until the reader has finished a message.
        self._turn = threading.Condition(threading.Lock())
        self._followers = 0
        _latest[:] = [self]

    def use_ring(self, ring: Ring, bell: int) -> None:
        """Before the first call. `bell` can be read when the client has written to the ring during a nap."""
        self._ring = ring
        self._descriptors.append(bell)
        self._poll = system.inside.poll(self._descriptors)
        self._to_client = ring
        self.send = ring.send

    def abandon(self) -> None:
        """In a fork that has a link of its own. Cycles would keep this one's mappings until the next collection."""
        self._ring = None
        self._cut_off()
        self.on_cancel, self.on_freed = lambda call: None, lambda segments: None

    def next_number(self) -> int:
        return next(self._numbers)

    def send_returning(
        self, kind: int, number: int, head: bytes, values: Data, holding: list[Loan], *extras: Any
    ) -> None:
        """With the loans that Python can no longer reach, and then the other fields of `heads.Returned`.

        `holding` is emptied at the last moment, so those loans go back with this very message and with no earlier one.
        """
        with self._to_client.lock:
            holding.clear()
            self.send(kind, number, head, heads.pack_small((self.loans.returned(), *extras)), values)
        if self._ring:
            self._ring.wake_client()

    def send_aside(self, kind: int, number: int, head: bytes, extras: bytes = b"", values: Data = b"") -> bool:
        """For what can happen anywhere, as in a signal handler or a `__del__`. Says whether the message went."""
        try:
            self.send(kind, number, head, extras, values)
        except (LinkClosedError, OSError):
            return False
        return True

    def tell_server(self, kind: int, number: int, *fields: Any) -> None:
        """A note that nobody answers. It must fit one piece."""
        try:  # noqa: SIM105 (suppress() is slower)
            self._to_server.send(kind, number, heads.pack_small(fields))
        except (LinkClosedError, OSError):
            pass

    def give_up(self, error: pieces.GarbageError) -> None:
        """Has the server end this worker, also if user code catches the error: a message has been lost."""
        self.tell_server(pieces.BROKEN, 0, f"its channel held something other than a message ({error})")

    def expect(self, call_id: int) -> Waiter:
        """An address for the answer to a question, and for the calls that are made before that answer."""
        if self.in_child:
            raise LinkClosedError(_IN_CHILD)
        waiter = Waiter(next(self._numbers), call_id)
        self._waiters[waiter.number] = waiter
        return waiter

    def forget(self, waiter: Waiter) -> None:
        del self._waiters[waiter.number]
        if waiter.mail:
            self._decline_mail(waiter)

    def decline(self, message: Message, failure: heads.Failure | None = None) -> None:
        """For one that no thread is going to handle."""
        kind, number, _, incoming, _ = message
        if incoming:
            incoming.release()
        if kind == CALL:
            gone = CancelledError("Python no longer waits for the callback that made this call")
            head = heads.pack(heads.Outcome(failure or heads.failure_of(gone)))
            self.send_returning(pieces.OUTCOME, number, head, b"", [])

    def receive(self, waiter: Waiter) -> Message:
        mail = waiter.mail
        while not mail:
            if not self._reading.acquire(False):
                self._follow(waiter)
                continue
            try:
                if mail:  # The thread that read before has brought it.
                    break
                if not ((ring := self._ring) and (piece := ring.take())):
                    self._wait(is_idle=waiter is self.main)
                    continue
                kind, number, head, extras, values = piece
                if not (extras or self._transfers):  # Most messages are one piece, and for the thread that reads.
                    if kind == CALL and number > self._last_call and waiter is self.main:
                        self._last_call = number
                        return kind, number, head, None, values
                    if kind == REPLY and number == waiter.number > 0:
                        return kind, number, head, None, values
                self._on_piece(piece)
            except pieces.GarbageError as error:
                self.give_up(error)
                raise
            finally:
                self._reading.release()
                if self._followers or self.wake:
                    self._pass_turn()
        return mail.popleft()

    def read_waiting(self) -> None:
        """Reads without waiting. If another thread is reading, that is left to it."""
        if self._reading.acquire(False):
            try:
                while self._ring and not self.main.mail and (piece := self._ring.take()):
                    self._on_piece(piece)
                self._read_descriptors(self._poll(0))
            except pieces.GarbageError as error:
                self.give_up(error)
                raise
            finally:
                self._reading.release()
                self._pass_turn()

    def has_lost_server(self) -> bool:
        """Whether a ring has outlived the socket, and so could carry an outcome past a server that has gone."""
        if not self._ring:
            return False
        self.read_waiting()
        return self._is_closed

    def nap(self) -> list[int] | None:
        """For a wait in the event loop: the descriptors that tell of the next message, or None if one has come."""
        if not self._reading.acquire(False):
            return []  # The thread that reads calls `wake`.
        try:
            if self.main.mail or (self._ring and not self._ring.nap()):
                return None
            return [] if self._is_closed else list(self._descriptors)
        finally:
            self._reading.release()
            self._wake_followers()

    def _follow(self, waiter: Waiter) -> None:
        with self._turn:
            self._followers += 1
            if self._reading.locked() and not waiter.mail:
                self._turn.wait()

    def _pass_turn(self) -> None:
        self._wake_followers()
        if wake := self.wake:
            wake()

    def _wake_followers(self) -> None:
        if self._followers:
            with self._turn:
                self._followers = 0
                self._turn.notify_all()

    def _wait(self, *, is_idle: bool) -> None:
        """Until there may be more to take. The long wait is here, where a signal handler's exception loses no bytes."""
        if self._is_closed:
            raise LinkClosedError("the interpreter has been closed")
        ring = self._ring
        if ring and (ring.spin(self._words[status.BEGAN_NANOS]) or not ring.nap()):
            return
        if not (ready := self._poll(_IDLE_MILLISECONDS if is_idle and heap.is_holding else None)):
            heap.give_back()
        if ring and ring.has_piece():
            ring.on_woken()  # The bell is read at the next wait, when no call is kept waiting by that.
        else:
            self._read_descriptors(ready)

    def _read_descriptors(self, ready: list[tuple[int, int]]) -> None:
        for descriptor, _ in ready:
            size = _read_into(descriptor, self._buffer)
            if descriptor == self._socket:
                self._is_closed = not size
                for each in self._cutter.feed(self._buffer[:size]):
                    self._on_piece(pieces.parse(each))
            elif not size:  # The client has gone, and the server is about to say so.
                self._descriptors.remove(descriptor)
                self._poll = system.inside.poll(self._descriptors)

    def _on_piece(self, piece: Piece) -> None:
        kind, number, head, extras, content = piece
        if kind == CHUNK:
            if number not in self._transfers and (size := pieces.length_in(head)) >= heap.LEAST:
                heap.expect(size)
            self._transfers.add(number, head, content)
            return
        values: Data | Transfer = content
        if self._transfers:
            head, extras, values = self._transfers.complete(kind, head, extras, content)
        incoming = self._accept(extras) if extras else None
        message = kind, number, head, incoming, values
        if kind == CALL:
            if number <= self._last_call:  # Else garbage in the ring could run an earlier call again.
                raise pieces.GarbageError(f"call id {number} is not above {self._last_call}")
            self._last_call = number
            if incoming and incoming.within:
                self._deliver(incoming.within, message)
            else:
                self.main.mail.append(message)
        elif kind == REPLY:
            self._deliver(number or -1, message)
        elif kind == pieces.CANCEL:
            self.on_cancel(number)
            for waiter in list(self._waiters.values()):
                if 0 < waiter.call_id == number:
                    waiter.mail.append(message)
        elif kind == pieces.FREED:
            self.on_freed(heads.unpack(head))
        else:
            self.main.mail.append(message)
            if kind == TIDY and incoming:
                incoming.release()

    def _accept(self, extras: bytes) -> Incoming:
        incoming = Incoming()
        incoming.loans = loans = {}
        incoming.spares = spares = []
        try:
            lent, incoming.places, transfers, released, within, incoming.trace = heads.unpack(extras)
            incoming.within = within | 0  # Which only a number passes.
            for number, size in lent:
                loans[number] = loan = self.loans.take(number)
                if size > 0:
                    spares.append((size, loan))
            incoming.transfers = self._transfers.claim(transfers) if transfers else _NO_TRANSFERS
            self.released_objects += released
        except heads.MALFORMED:
            raise pieces.GarbageError("a message has no valid extras") from None
        return incoming

    def _deliver(self, address: int, message: Message) -> None:
        if waiter := self._waiters.get(address):
            waiter.mail.append(message)
            if address not in self._waiters:  # It has left just now.
                self._decline_mail(waiter)
        else:
            self.decline(message)

    def _decline_mail(self, waiter: Waiter) -> None:
        """Two threads may be at it."""
        while True:
            try:
                message = waiter.mail.popleft()
            except IndexError:
                return
            self.decline(message)

    def _cut_off(self) -> None:
        self.in_child = True
        self._to_server = self._to_client = _Nowhere()
        self.send = self._to_client.send

    def _after_fork(self, *, in_child: bool) -> None:
        if in_child:
            self._cut_off()
        self.loans.after_fork(in_child=in_child)


def _before_fork() -> None:
    for link in _latest:
        link.loans.before_fork()


def _after_fork(*, in_child: bool) -> None:
    for link in _latest:
        link._after_fork(in_child=in_child)


# The link in use, if any. Hooks cannot be removed, so with its own for each link a chain of forks would pile them up.
_latest: list[Link] = []
system.inside.on_fork(
    before=_before_fork,
    after_in_parent=lambda: _after_fork(in_child=False),
    after_in_child=lambda: _after_fork(in_child=True),
)


def _read_into(descriptor: int, buffer: memoryview) -> int:
    try:
        return system.inside.read(descriptor, [buffer])
    except ConnectionError:  # The other side closed with something of ours unread.
        return 0
