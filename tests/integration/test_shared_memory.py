"""Handles, segments and tickets, over the raw protocol."""

import os
from pathlib import Path

import numpy as np
import pytest

from executioner.common import wire
from tests.support.processes import IS_LINUX, KILL, wait_until
from tests.support.protocol import Client, gate, handle, script, text, values_of
from tests.support.server import serve
from tests.support.snippets import for_this_system

SHARED = wire.Open.RESULTS_SHARED
MIB = 1 << 20


def assert_refused(client, tmp_path, value, loans, reason):
    work = script("open(mark, 'w')", x=value, mark=text(tmp_path / "ran"))
    failure = client.stream().start(work, loans=loans).expect("outcome").outcome.failure
    assert (failure.kind, failure.execution) == (failure.KIND_INVALID_REQUEST, failure.EXECUTION_NOT_STARTED)
    assert failure.message.startswith("x: ")
    assert reason in failure.message
    assert not (tmp_path / "ran").exists()


def array_at(memory, array):
    return np.ndarray(array.shape, array.dtype, memory, array.shared.offset)


@pytest.mark.parametrize(
    ("dtype", "shape", "length", "offset", "reason"),
    [
        ("uint8", [4], 4, -1, "offset -1 is negative"),
        ("float32", [2, 3], 20, 0, "length 20 disagrees"),
        ("uint8", [1 << 32, 1 << 32], 0, 0, "overflows"),
        ("object", [1], 8, 0, "unknown dtype 'object'"),
        ("float64", [1], 8, 4, "not aligned"),
        ("uint8", [4097], 4097, 0, "outside a segment of 4096 bytes"),
        ("uint8", [8], 8, 4089, "outside a segment of 4096 bytes"),
    ],
)
def test_a_bad_handle_is_refused_before_user_code_runs(client, tmp_path, dtype, shape, length, offset, reason):
    segment, _ = client.segment(4096)
    assert_refused(client, tmp_path, handle(segment, dtype, shape, length, offset), [segment], reason)


def test_a_released_segment_is_refused(client, tmp_path):
    segment, _ = client.segment(8)
    client.free(segment)
    assert_refused(client, tmp_path, handle(segment, "uint8", [8], 8), [segment], "was released")
    assert not IS_LINUX or client.descriptor(segment) is None


@pytest.mark.linux
def test_an_idle_session_lets_go_of_a_released_segment(client):
    segment, _ = client.segment(MIB)
    inode = os.fstat(client.descriptor(segment)).st_ino
    work = script("import os; pid = os.getpid(); del x", "pid", x=handle(segment, "uint8", [MIB], MIB))
    pid = values_of(client.stream(session=True).start(work, loans=[segment]).expect("outcome").outcome)["pid"]
    maps = Path(f"/proc/{pid}/maps")
    assert f" {inode} " in maps.read_text()
    client.free(segment)
    wait_until(lambda: f" {inode} " not in maps.read_text(), "the segment is unmapped")


def test_a_missing_segment_is_refused(client, tmp_path):
    assert_refused(client, tmp_path, handle(1 << 40, "uint8", [8], 8), [1 << 40], "does not exist")


def test_a_segment_that_is_not_on_loan_is_refused(client, tmp_path):
    segment, _ = client.segment(8)
    assert_refused(client, tmp_path, handle(segment, "uint8", [8], 8), [], "not among this frame's loans")


def test_another_clients_segment_cannot_be_used_fetched_or_freed(server, client, tmp_path):
    with Client(server) as owner:
        segment, memory = owner.segment(3)
        memory[:] = b"abc"
        assert_refused(client, tmp_path, handle(segment, "uint8", [3], 3), [segment], "another client's")
        assert not IS_LINUX or client.descriptor(segment) is None
        client.free(segment)
        work = script("y = bytes(x)", "y", x=handle(segment, "uint8", [3], 3))
        assert values_of(owner.stream().start(work, loans=[segment]).expect("outcome").outcome) == {"y": b"abc"}


@pytest.mark.linux
def test_a_ticket_works_once(client):
    tickets = [bytes(32), client.welcome.ticket, client.welcome.ticket]
    assert [client.present(ticket)[1] for ticket in tickets] == [False, True, False]


@pytest.mark.linux
def test_a_segment_cannot_change_its_size(client):
    descriptor = client.descriptor(client.create(4096).segment)
    for size in (0, 8192):
        with pytest.raises(PermissionError):
            os.ftruncate(descriptor, size)


def test_the_budget_refuses_with_both_sizes_and_comes_back():
    with serve("--client-share", "1", "--shm-limit", "1M") as server, Client(server) as client:
        first = client.create(MIB - 10).segment
        failure = client.create(11).failure
        assert (failure.limit.value, failure.limit.setting) == (MIB, "--shm-limit")
        assert "needs 11 bytes of shared memory while 10 are free" in failure.message
        assert client.create(0).failure.kind == failure.KIND_INVALID_REQUEST
        client.free(first)
        assert len(client.segment(MIB)[1]) == MIB


@pytest.mark.linux
def test_both_sides_see_each_others_writes_while_the_snippet_runs(client, tmp_path):
    segment, memory = client.segment(3)
    memory[:] = b"a?c"
    code = "b[0] += 2; b[2] -= 2; print('ready'); open(path, 'rb', 0).read(1); y = bytes(b)"
    work = script(code, "y", b=handle(segment, "uint8", [3], 3, access="WRITABLE"), path=text(tmp_path / "gate"))
    with gate(tmp_path / "gate") as go:
        stream = client.stream().start(work, loans=[segment])
        assert (stream.line(), memory[:]) == ("ready", b"c?a")
        memory[1] = ord("b")
        os.write(go, b"x")
        frame = stream.expect("outcome")
    assert values_of(frame.outcome) == {"y": b"cba"}
    assert frame.returned == [segment]


def test_native_code_cannot_write_to_a_read_only_input(client):
    segment, memory = client.segment(3)
    code = (
        "import ctypes, resource\nresource.setrlimit(resource.RLIMIT_CORE, (0, 0))\nctypes.memset(x.ctypes.data, 1, 3)"
    )
    stream = client.stream().start(script(for_this_system(code), x=handle(segment, "uint8", [3], 3)), loans=[segment])
    failure = stream.expect("ended").ended.failure
    assert failure.death.signal == "SIGSEGV"
    assert "writable()" in failure.message
    assert memory[:] == bytes(3)


@pytest.mark.parametrize("ending", ["", "import os; os._exit(1)", "import time; time.sleep(600)"])
def test_a_segment_outlives_a_worker_that_used_it(client, ending):
    segment, memory = client.segment(MIB)
    memory[:] = content = bytes(range(256)) * 4096
    x = handle(segment, "uint8", [MIB], MIB, access="WRITABLE")
    stream = client.stream().start(script(f"print(x.sum())\n{ending}", x=x), loans=[segment])
    assert int(stream.line()) == sum(content)
    if "sleep" in ending:
        os.kill(stream.pid, KILL)
    if not ending:
        stream.expect("outcome")
    assert stream.expect("ended").ended.HasField("failure") == bool(ending)
    again = client.stream().start(script("y = x.sum()", "y", x=x), loans=[segment])
    assert values_of(again.expect("outcome").outcome) == {"y": sum(content)}
    assert memory[:] == content


def test_a_large_result_asks_for_a_segment(client):
    work = script("import numpy as np\ny = np.arange(1 << 18, dtype='>i8').reshape(512, 512).T", "y")
    stream = client.stream(results=SHARED).start(work)
    need = stream.expect("need_segment").need_segment
    assert need.size == 2 * MIB
    segment, memory = client.segment(need.size)
    stream.send(reply=wire.Reply(id=need.id), loans=[segment], spares={segment: need.size})
    frame = stream.expect("outcome")
    array = frame.outcome.outputs[0].value.array
    assert (array.dtype, array.shared.segment, frame.returned) == ("int64", segment, [segment])
    assert np.array_equal(array_at(memory, array), np.arange(1 << 18).reshape(512, 512).T)


def test_a_refused_segment_fails_the_call_with_the_limit(client):
    stream = client.stream(results=SHARED).start(script("import numpy as np\ny = np.ones(1 << 18)", "y"))
    refusal = wire.Failure(kind="KIND_LIMIT_EXCEEDED", message="full", limit={"value": 5, "setting": "--shm-limit"})
    for _ in ("before a collection", "after it"):
        stream.send(reply=wire.Reply(id=stream.expect("need_segment").need_segment.id, failure=refusal))
    failure = stream.expect("outcome").outcome.failure
    assert (failure.message, failure.limit, failure.execution) == ("y: full", refusal.limit, failure.EXECUTION_STARTED)


def run_with_spares(client, code, count):
    """The segment that y came in, and y. No frame but the outcome may come, so the spares must have been enough."""
    spares = dict(client.segment(MIB) for _ in range(count))
    stream = client.stream(results=SHARED)
    stream.start(script(code, "y"), loans=list(spares), spares=dict.fromkeys(spares, MIB))
    array = stream.expect("outcome").outcome.outputs[0].value.array
    return list(spares).index(array.shared.segment), array_at(spares[array.shared.segment], array)


def test_a_spare_saves_the_question(client):
    index, y = run_with_spares(client, "import numpy as np\ny = np.arange(1 << 17)[::-1]", 1)
    assert (index, y.tolist()) == (0, list(reversed(range(1 << 17))))


@pytest.mark.parametrize(
    ("more", "is_copied"),
    [("", False), ("def f(): return y", False), ("import sys; sys.f = lambda: y", False), ("executioner.y = y", True)],
)
def test_a_result_made_by_empty_is_copied_only_if_python_can_still_reach_it(client, more, is_copied):
    code = f"import executioner\ny = executioner.empty((512, 512), 'float32')\ny[:] = 7\n{more}"
    index, y = run_with_spares(client, code, 2)
    assert index == is_copied
    assert (y.shape, y.dtype, set(y.flat)) == ((512, 512), np.float32, {7})


def test_empty_works_where_no_memory_is_shared(client):
    work = script("import executioner\ny = executioner.empty(14_000, 'int32')\ny[:] = 2", "y")
    assert values_of(client.run(work))["y"].tolist() == [2] * 14_000
