"""The packed form and records, as a client in a third language would use them: with a plain MessagePack library."""

import os

import msgpack
import numpy as np
import pytest

from executioner.common import wire
from tests.support.protocol import Client, gate


def record(number, name, *arguments, values=None):
    head = wire.Request(call=wire.Call(invoke=wire.Invoke(callee=wire.Callee(global_name=name))))
    return {"id": number, "head": head.SerializeToString(), "values": values or msgpack.packb(arguments)}


def answers(stream, count):
    found = []
    while len(found) < count:
        found += stream.expect(None).records
    return found


@pytest.fixture
def session(server):
    with Client(server) as client:
        stream = client.stream(session=True, packed=wire.PACKED_VERSION)
        stream.expect("opened")
        yield stream


def test_records_are_answered_in_order(session):
    session.send(records=[record(number, "operator:mul", "ab", number) for number in range(1, 41)])
    came = [(each.id, msgpack.unpackb(each.values)) for each in answers(session, 40)]
    assert came == [(number, "ab" * number) for number in range(1, 41)]


def test_an_array_has_the_documented_layout(session):
    message = wire.Array(dtype="int16", shape=[2, 2]).SerializeToString()
    header = (bytes([len(message)]) + message).ljust(16, b"\0")
    session.send(records=[record(1, "operator:neg", msgpack.ExtType(2, header + np.int16([1, 2, 3, 4]).tobytes()))])
    assert msgpack.unpackb(answers(session, 1)[0].values) == (2, header + np.int16([-1, -2, -3, -4]).tobytes())


@pytest.mark.parametrize(
    ("values", "words"),
    [
        (b"\x92\x01", "malformed"),
        (b"\x01", "there is no list"),
        (b"\x91\xa1\xff", "malformed"),
        (msgpack.packb([[msgpack.ExtType(99, b"\x90")]]), "arguments[0][0]: the packed values are malformed"),
        (msgpack.packb([msgpack.ExtType(2, b"\x09\x0a\x04int8\x12\x01\x05".ljust(16, b"\0"))]), "arguments[0]"),
        (msgpack.packb([msgpack.ExtType(5, msgpack.packb([1, 1.0]))]), "the same as an earlier one"),
        (b"\x91" * 60 + b"\x01", "nesting limit"),
    ],
)
def test_bad_values_fail_only_their_call(session, values, words):
    session.send(records=[record(1, "id", values=values), record(2, "abs", -2)])
    failure = session.expect("outcome").outcome.failure
    assert words in failure.message
    assert failure.execution == failure.EXECUTION_NOT_STARTED
    assert msgpack.unpackb(answers(session, 1)[0].values) == 2


@pytest.mark.linux
def test_recalled_calls_never_start(session, tmp_path):
    with gate(fifo := tmp_path / "gate") as opener:
        code = f"print('in', flush=True); open({str(fifo)!r}).readline()"
        session.send(records=[record(1, "exec", code), record(2, "os:mkdir", str(tmp_path / "ran"))])
        assert session.line() == "in"
        session.send(cancel=wire.Cancel(recall_through=2))
        assert session.expect("recalled").recalled == wire.Recalled(taken=1, through=2)
        os.write(opener, b"\n")
        session.send(records=[record(3, "abs", -3)])
        recalled = [wire.Response.FromString(each.head).outcome.recalled for each in answers(session, 3)]
    assert recalled == [False, True, False]
    assert not (tmp_path / "ran").exists()


def test_a_run_takes_no_records(server):
    with Client(server) as client:
        stream = client.stream(packed=wire.PACKED_VERSION)
        stream.expect("opened")
        stream.send(records=[record(1, "abs", 1)])
        assert "records are for a session" in stream.expect("ended").ended.failure.message


@pytest.mark.parametrize("opening", [{"packed": 1}, {"packed": wire.PACKED_VERSION + 1}, {"lane": wire.Lane()}])
def test_a_jar_of_another_release_gets_one_clear_error(server, opening):
    with Client(server) as client:
        failure = client.stream(session=True, **opening).expect("ended").ended.failure
        assert (failure.kind, failure.message.endswith("upgrade the two together")) == (
            failure.KIND_INVALID_REQUEST,
            True,
        )
