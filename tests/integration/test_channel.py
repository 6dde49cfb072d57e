"""The channel, as a client in a third language would use it: with `struct` and a MessagePack library."""

import mmap
import os
import socket
import struct
from collections import deque
from typing import NamedTuple

import msgpack
import pytest

from executioner import system
from executioner.common import wire
from executioner.data import segments
from tests.support.processes import PATIENCE
from tests.support.protocol import Client, gate, script
from tests.support.rings import CLIENT_NAP, HEADER, SIZE, Rings
from tests.support.server import serve

AS_MACOS = {"EXECUTIONER_PORTABLE": "1"}
CHUNK, TIDY, CALL, REPLY, USE_RING, OUTCOME, RECALLED, DETACHED, CALLBACK, OPEN = 1, 2, 3, 4, 5, 8, 9, 10, 11, 16
CALLS_VALUES, OUTCOMES_VALUES = 4 * CALL + 2, 4 * OUTCOME + 2
PYTHON, INVALID_REQUEST, UNAVAILABLE = 1, 3, 4


class Piece(NamedTuple):
    kind: int
    number: int
    head: bytes = b""
    extras: bytes = b""
    values: bytes = b""

    def __bytes__(self):
        return HEADER.pack(0xF5, self.kind, *map(len, self[2:]), self.number) + b"".join(self[2:])

    @property
    def value(self):
        assert (self.kind, self.failure) == (OUTCOME, None)
        return msgpack.unpackb(self.values)

    @property
    def failure(self):
        """Its kind, its message, and whether the code had started."""
        fields = msgpack.unpackb(self.head)[0] if self.head else None
        return fields and fields[:3]


def call(number, name, *arguments, values=None, extras=b""):
    values = msgpack.packb(arguments) if values is None else values
    return Piece(CALL, number, msgpack.packb([None, [[name], [], []], None, None]), extras, values)


def lent(loans=(), places=(), transfers=(), within=0):
    return msgpack.packb([loans, places, transfers, [], within, {}])


def chunks(transfer, data):
    length = struct.pack("<q", len(data))
    return [Piece(CHUNK, transfer, length, b"", data[at : at + 50_000]) for at in range(0, len(data), 50_000)]


def handle(dtype, shape, length, place=0):
    rest = struct.pack(f"<{len(shape)}q", *shape) + dtype.encode()
    size = (24 + len(rest) + 15) // 16 * 16
    return (struct.pack("<IIqBBHI", size, place, length, 0, 0, len(shape), len(dtype)) + rest).ljust(size, b"\0")


class Channel:
    def __init__(self, client, **opening):
        self.stream = client.stream(packed=wire.PACKED_VERSION, **opening)
        self.opened = self.stream.expect("opened").opened
        self._came = deque()

    def send(self, *pieces):
        self.stream.send(pieces=b"".join(map(bytes, pieces)))

    def take(self):
        data = b"" if self._came else self.stream.expect(None).pieces
        while data:
            mark, kind, head, extras, values, number = HEADER.unpack_from(data)
            assert mark == 0xF5
            self._came.append(Piece(kind, number, *struct.unpack_from(f"{head}s{extras}s{values}s", data, 16)))
            data = data[16 + head + extras + values :]
        return self._came.popleft()

    def take_with_transfers(self):
        transfers = {}
        while (piece := self.take()).kind == CHUNK:
            transfers[piece.number] = transfers.get(piece.number, b"") + piece.values
        return piece, transfers

    def end(self):
        return self.stream.expect("ended").ended.failure


class RingChannel(Channel):
    """The same messages, past the server."""

    def __init__(self, client):
        super().__init__(client, session=True, concurrency=2, lane=wire.Lane())
        if folder := client.welcome.segment_folder:
            memory = system.memory.map_file(segments.path(folder, self.opened.lane.rings), SIZE)
            with socket.create_server(("127.0.0.1", 0)) as listener:
                listener.settimeout(PATIENCE)
                super().send(Piece(USE_RING, 0, msgpack.packb([True, listener.getsockname()[1], b"secret"])))
                self._bell = client.enter_context(listener.accept()[0])
            assert self._bell.recv(6) == b"secret"
        else:
            memory = mmap.mmap(client.descriptor(self.opened.lane.rings), 0)
            self._bell = client.enter_context(socket.socket(fileno=os.dup(client.descriptor(self.opened.lane.socket))))
            super().send(Piece(USE_RING, 0, msgpack.packb([True, 0, b""])))
        self._bell.settimeout(PATIENCE)
        self._rings = Rings(memory)

    def send(self, *pieces):
        rings = self._rings
        for piece in pieces:
            while not rings.put(piece):
                assert self._bell.recv(64)
            if rings.has_rung:
                rings.has_rung = not self._bell.send(b"1")

    def take(self):
        self._rings.words[CLIENT_NAP] = self._rings.read + 1
        while not (piece := self._rings.take()):
            assert self._bell.recv(64)
        return Piece(*piece)


@pytest.fixture(scope="module")
def server_with_files():
    with serve(env=AS_MACOS) as running:
        yield running


@pytest.fixture(params=["gRPC", "a ring", pytest.param("a ring in a file", marks=pytest.mark.linux)])
def session(request):
    with Client(request.getfixturevalue("server_with_files" if "file" in request.param else "server")) as client:
        yield Channel(client, session=True, concurrency=2) if request.param == "gRPC" else RingChannel(client)


def test_calls_are_answered_in_order(session):
    session.send(*(call(number, "operator:mul", "ab", number) for number in range(1, 41)))
    came = [session.take() for _ in range(40)]
    assert [(each.number, each.value) for each in came] == [(number, "ab" * number) for number in range(1, 41)]


def test_an_array_has_the_documented_layout(session):
    start = handle("int16", [2, 2], 8)
    session.send(call(1, "operator:neg", msgpack.ExtType(2, start + struct.pack("<4h", 1, 2, 3, 4))))
    assert session.take().value == (2, start + struct.pack("<4h", -1, -2, -3, -4))


def test_a_large_array_has_the_same_handle_and_a_transfer(session):
    array = msgpack.ExtType(2, handle("uint8", [200_000], 200_000, place=1))
    session.send(*chunks(256, b"\x0f" * 200_000), call(1, "operator:inv", array, extras=lent((), [(0, 256)], [256])))
    outcome, transfers = session.take_with_transfers()
    _, ((segment, transfer),), numbers, *_ = msgpack.unpackb(outcome.extras)
    assert (outcome.value, segment, numbers) == (array, 0, [transfer])
    assert transfers == {transfer: b"\xf0" * 200_000}


def test_a_large_message_goes_in_chunks_both_ways_and_is_not_overtaken(session):
    text = "".join(map(str, range(300_000)))
    for each in chunks(CALLS_VALUES, msgpack.packb([text])):
        session.send(each)
    session.send(call(1, "str", values=b""), call(2, "abs", -2))
    outcome, transfers = session.take_with_transfers()
    assert (outcome.number, outcome.values, msgpack.unpackb(transfers[OUTCOMES_VALUES])) == (1, b"", text)
    assert session.take().value == 2


def test_an_abandoned_message_leaves_nothing_behind(session):
    begun = [*chunks(CALLS_VALUES, bytes(200_000))[:2], chunks(256, bytes(200_000))[0]]
    session.send(*begun, Piece(TIDY, 0, b"", lent([(1 << 62, 0)], (), [CALLS_VALUES, 256])), call(1, "abs", -1))
    tidied = session.take()
    assert (tidied.kind, msgpack.unpackb(tidied.extras)[0]) == (TIDY, [1 << 62])
    assert session.take().value == 1


def test_a_message_that_lacks_a_chunk_fails_only_its_call(session):
    session.send(*chunks(CALLS_VALUES, bytes(200_000))[:2], call(1, "len", values=b""), call(2, "abs", -2))
    kind, message, started = session.take().failure
    assert (kind, "brought 100000 of its 200000 bytes" in message, started) == (INVALID_REQUEST, True, False)
    assert session.take().value == 2


BAD_VALUES = [
    (b"\x92\x01", "malformed"),
    (b"\x01", "there is no list"),
    (b"\x91\xa1\xff", "malformed"),
    (msgpack.packb([[msgpack.ExtType(99, b"\x90")]]), "arguments[0][0]: the packed values are malformed"),
    (msgpack.packb([msgpack.ExtType(2, handle("int8", [5], 5))]), "arguments[0]"),
    (msgpack.packb([msgpack.ExtType(2, handle("int8", [5], 5, place=1))]), "place 1 did not come"),
    (msgpack.packb([msgpack.ExtType(5, msgpack.packb([1, 1.0]))]), "the same as an earlier one"),
    (b"\x91\x82\x01\x00\xc3\x00", "not allowed for map key"),
    (b"\x91" * 60 + b"\x01", "nesting limit"),
]


def test_bad_values_fail_only_their_call(session):
    for number, (values, words) in enumerate(BAD_VALUES, 1):
        session.send(call(2 * number, "id", values=values), call(2 * number + 1, "abs", -2))
        _, message, started = session.take().failure
        assert (words in message, started) == (True, False), message
        assert session.take().value == 2


def test_a_bad_head_fails_only_its_call(session):
    nothing = [None] * 4
    bad = [b"", b"\xc1", *map(msgpack.packb, [7, [], nothing, [1, *nothing], [None, [1, 2, 3], None, None], [0] * 40])]
    session.send(*(Piece(CALL, number, head, b"", b"\x90") for number, head in enumerate(bad, 1)), call(99, "abs", -2))
    unknown = [INVALID_REQUEST, "the call has no work that this version knows", False]
    assert [session.take().failure for _ in bad] == [unknown] * len(bad)
    assert session.take().value == 2


def test_a_callback_can_make_a_call_and_its_loan_comes_back(session):
    function = msgpack.ExtType(21, msgpack.packb([loan := 1 << 62]))
    session.send(call(1, "operator:call", function, 5, extras=lent([(loan, 0)])))
    asked = session.take()
    assert (asked.kind, msgpack.unpackb(asked.head)[:2], msgpack.unpackb(asked.values)) == (CALLBACK, [loan, 1], [5])
    session.send(call(2, "abs", -2, extras=lent(within=asked.number)))
    assert session.take().value == 2
    session.send(Piece(REPLY, asked.number, values=msgpack.packb(["six"])))
    outcome = session.take()
    assert (outcome.number, outcome.value, msgpack.unpackb(outcome.extras)[0]) == (1, "six", [loan])


def test_a_coroutine_goes_on_as_a_task_while_later_calls_run(session):
    code = "import asyncio\nevent = asyncio.Event()\nasync def wait(): return await event.wait()"
    session.send(Piece(CALL, 1, msgpack.packb([[code, "", "", [], []], None, None, None]), b"", b"\x90"))
    assert session.take().failure is None
    session.send(call(2, "wait"), call(3, "abs", -3))
    assert [session.take()[:2] for _ in range(2)] == [(DETACHED, 2), (OUTCOME, 3)]
    session.send(call(4, "eval", "__import__('__main__').event.set()", {}))
    assert [(each.number, each.value) for each in (session.take(), session.take())] == [(4, None), (2, True)]


def test_a_cancel_stops_the_call_that_waits_for_a_callback(session):
    session.send(call(1, "operator:call", msgpack.ExtType(21, b"\x91\x07"), extras=lent([(7, 0)])))
    asked = session.take()
    session.stream.send(cancel=wire.Cancel(call_id=1))
    outcome = session.take()
    assert (outcome.number, outcome.failure[2], msgpack.unpackb(outcome.head)[0][3]) == (1, True, "KeyboardInterrupt")
    session.send(Piece(REPLY, asked.number, values=b"\x91\xc0"), call(2, "abs", -2))
    assert session.take().value == 2


@pytest.mark.parametrize("waits_for", ["a callback", "nothing of ours"])
def test_a_failure_that_goes_past_a_lost_server_is_not_blamed_on_the_code(session, waits_for):
    """To the worker, the end of the client's side looks like the server's death, but the test can read on."""
    code = """
import executioner
from executioner.worker.process import rehearsal
def fail(callback):
    callback()
    assert rehearsal.is_readable(executioner._runtime.link._socket, 60_000)
    raise BrokenPipeError
"""
    session.send(Piece(CALL, 1, msgpack.packb([[code, "", "", [], []], None, None, None]), b"", b"\x90"))
    assert session.take().failure is None
    session.send(call(2, "fail", msgpack.ExtType(21, b"\x91\x07"), extras=lent([(7, 0)])))
    asked = session.take()
    if waits_for != "a callback":
        session.send(Piece(REPLY, asked.number, values=b"\x91\xc0"))
    session.stream.end_our_side()
    kind, message, has_started = session.take().failure
    assert (kind, has_started) == (UNAVAILABLE if isinstance(session, RingChannel) else PYTHON, True), message


def test_a_failure_comes_after_what_its_call_printed(session):
    session.send(call(1, "exec", "print('before'); 1 / 0", {}))
    frames_ahead = msgpack.unpackb(session.take().extras)[3]
    printed = session.stream.printed + b"".join(next(session.stream.frames).printed.data for _ in range(frames_ahead))
    assert printed.split() == [b"before"]


def test_an_iterator_gives_several_steps_at_once_and_then_none(session):
    opening = msgpack.packb([None, [["range"], [], [], True], None, None, True])
    session.send(Piece(CALL, 1, opening, b"", b"\x91\x05"))
    iterator, items = msgpack.packb([session.take().value]), []
    steps = msgpack.packb([None, [["", 0, 10], [], [], False, False, 3], None, None])
    for number in range(2, 8):
        session.send(Piece(CALL, number, steps, b"", iterator))
        some = session.take().value
        assert len(some) <= 3
        items += some
    assert (items, some) == ([0, 1, 2, 3, 4], [])


@pytest.mark.linux
def test_recalled_calls_never_start(session, tmp_path):
    with gate(fifo := tmp_path / "gate") as opener:
        code = f"print('in', flush=True); open({str(fifo)!r}).readline()"
        session.send(call(1, "exec", code), call(2, "os:mkdir", str(tmp_path / "ran")))
        assert session.stream.line() == "in"
        session.stream.send(cancel=wire.Cancel(recall_through=2))
        assert session.stream.expect("recalled").recalled == wire.Recalled(taken=1, through=2)
        os.write(opener, b"\n")
        session.send(call(3, "abs", -3))
        assert [session.take()[:2] for _ in range(3)] == [(OUTCOME, 1), (RECALLED, 2), (OUTCOME, 3)]
    assert not (tmp_path / "ran").exists()


def test_a_run_makes_only_its_first_call(client, tmp_path):
    run = Channel(client)
    run.send(call(1, "abs", -1), call(2, "os:mkdir", str(tmp_path / "ran")))
    assert run.take().value == 1
    assert run.stream.expect("ended").ended.last_started_call == 1
    assert not (tmp_path / "ran").exists()


def test_a_death_between_a_calls_end_and_its_outcome_says_that_it_had_started(client):
    session = Channel(client, session=True)
    code = "import executioner.worker.loop.outcomes as o, os; o.Outcomes.send = lambda *_: os._exit(7)"
    session.send(call(1, "exec", code, {}))
    failure = session.end()
    assert (failure.death.exit_code, failure.execution, failure.call_id[-2:]) == (7, failure.EXECUTION_STARTED, "-1")


GARBAGE = {
    "text": (b"hello", "the client broke the protocol: a piece has no valid header"),
    "half a piece": (bytes(call(2, "abs", 1))[:-1], "the client broke the protocol: a frame ends in the middle"),
    "too long": (HEADER.pack(0xF5, CALL, 65535, 0, 0, 2), "the client broke the protocol: a piece claims 65535 bytes"),
    "the server's": (Piece(OPEN, 0), "the client broke the protocol: a message of kind 16 is not a client's"),
    "an old id": (call(1, "abs", 1), "call id 1 is not above 1"),
    "no extras": (call(2, "abs", 1, extras=b"\x01"), "a message has no valid extras"),
    "no loans": (call(2, "abs", 1, extras=lent(loans=[7])), "a message has no valid extras"),
    "no address": (call(2, "abs", 1, extras=lent(within=[1])), "a message has no valid extras"),
    "no length": (Piece(CHUNK, 256), "a chunk does not give the length"),
    "no list": (Piece(TIDY, 0, b"\x01"), "a head is not a list of length 1"),
    "no lane": (Piece(USE_RING, 0, msgpack.packb([False, 0, b""])), "a message of kind 5 came between calls"),
}


def test_garbage_ends_only_its_interpreter_and_says_why(client):
    session = Channel(client, session=True)
    for name, (garbage, words) in GARBAGE.items():
        broken = Channel(client, session=True)
        broken.send(call(1, "abs", -1))
        assert broken.take().value == 1
        broken.send(garbage)
        assert words in broken.end().message, name
    session.send(call(1, "abs", -1))
    assert session.take().value == 1


def test_garbage_ends_its_interpreter_though_the_code_catches_everything(session):
    code = "while True:\n    try: ask()\n    except BaseException: pass"
    session.send(call(1, "exec", code, {"ask": msgpack.ExtType(21, b"\x91\x07")}, extras=lent([(7, 0)])))
    session.send(Piece(REPLY, session.take().number, b"", b"\x01"))
    while not (frame := next(session.stream.frames)).HasField("ended"):
        pass
    assert "a message has no valid extras" in frame.ended.failure.message


def test_the_two_forms_cannot_be_mixed(client):
    session = Channel(client, session=True)
    session.stream.send(call=wire.Call(id=1, script=script("1")))
    assert "with packed, a frame after Open has pieces or a Cancel" in session.end().message
    (plain := client.stream(session=True)).expect("opened")
    plain.send(pieces=bytes(call(1, "abs", 1)))
    assert "pieces are for an interpreter that was opened with packed" in plain.expect("ended").ended.failure.message


def test_an_outcome_that_cannot_be_translated_is_no_success(client):
    code = "import executioner.worker.client.outbox as o\no.Outbox.pack_all = lambda *_: b'\\x92\\x01'\ny = 1"
    failure = client.run(script(code, "y")).failure
    assert (failure.kind, failure.execution) == (failure.KIND_WORKER_DIED, failure.EXECUTION_STARTED)
    assert "not its to send" in failure.message


def test_a_worker_imports_neither_protobuf_nor_grpc(session):
    work = "import datetime, logging, numpy\nlogging.warning('w')\nx = numpy.ones(9), {datetime.date.today()}\n1 / 0"
    loaded = "[name for name in __import__('sys').modules if name.startswith(('google.protobuf', 'grpc', 'msgpack'))]"
    session.send(call(1, "exec", work, {}), call(2, "numpy:ones", 3), call(3, "datetime:date", 1, 1, 1))
    session.send(call(4, "eval", loaded, {}))
    *_, names = [session.take() for _ in range(4)]
    assert {name.partition(".")[0] for name in names.value} == {"msgpack"}


@pytest.mark.parametrize(
    "opening", [{"packed": wire.PACKED_VERSION - 1}, {"packed": wire.PACKED_VERSION + 1}, {"lane": wire.Lane()}]
)
def test_a_jar_of_another_release_gets_one_clear_error(server, opening):
    with Client(server) as client:
        failure = client.stream(session=True, **opening).expect("ended").ended.failure
    assert failure.kind == failure.KIND_INVALID_REQUEST
    assert failure.message.endswith("upgrade the two together")
