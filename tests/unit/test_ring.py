"""A worker's side of the rings, against a model of a client."""

import contextlib
import itertools
import mmap
import random
import subprocess
import sys
import threading
from collections import deque

import pytest

from executioner.channel import ring
from executioner.channel.pieces import CALL, CHUNK, MAX_CONTENT, GarbageError
from executioner.system import ordering
from tests.support.processes import PATIENCE
from tests.support.rings import CLIENT_NAP, HEADER, RING, Rings


def some_piece(rng):
    size = rng.choice([0, 47, 48, 49, rng.randrange(300), rng.randrange(MAX_CONTENT), MAX_CONTENT])
    data, (head, extras) = rng.randbytes(size), sorted(rng.choice([0, rng.randint(0, size)]) for _ in range(2))
    return rng.choice([CALL, CHUNK]), rng.getrandbits(64), data[:head], data[head:extras], data[extras:]


def taken_from(worker):
    piece = worker.take()
    return piece and (*piece[:4], bytes(piece[4]))


@pytest.fixture
def sides():
    memory, bells = mmap.mmap(-1, ring.SIZE), []
    return ring.Ring(memory, lambda: bells.append(1), may_spin=False), Rings(memory), bells


@pytest.mark.parametrize("seed", range(3))
def test_a_worker_gets_each_piece_once_and_neither_side_sleeps_through_its_turn(sides, seed):
    (worker, client, bells), rng = sides, random.Random(seed)
    on_the_way, piece = deque(), some_piece(rng)
    is_napping = wants_room = False
    naps = times_full = 0
    for turn in range(3000):
        assert not (is_napping and not client.has_rung and (on_the_way or (wants_room and not bells)))
        if rng.random() < (0.8 if turn // 100 % 2 else 0.2):
            if wants_room and not bells:
                continue
            bells.clear()
            if wants_room := not client.put(piece):
                times_full += 1
            else:
                on_the_way.append(piece)
                piece = some_piece(rng)
        elif is_napping:
            is_napping = not client.has_rung
        elif rng.random() < 0.3:
            client.has_rung, is_napping = False, worker.nap()
            assert is_napping == (not on_the_way)
            naps += is_napping
            if on_the_way:  # As in `Link`, the worker next takes that.
                assert taken_from(worker) == on_the_way.popleft()
        else:
            assert taken_from(worker) == (on_the_way.popleft() if on_the_way else None)
    assert min(naps, times_full, client.written // RING) > 3


def test_a_client_gets_each_piece_once_and_a_bell_only_in_its_nap(sides):
    (worker, client, bells), rng = sides, random.Random(0)
    for _ in range(300):
        if is_napping := rng.random() < 0.5:
            client.words[CLIENT_NAP] = client.read + 1
        for piece in (sent := [some_piece(rng) for _ in range(rng.randint(1, 4))]):
            worker.send(*piece)
        assert (list(iter(client.take, None)), len(bells)) == (sent, is_napping)
        bells.clear()
    assert client.read > 10 * RING


def test_a_full_ring_holds_the_worker_back_and_loses_nothing(sides, monkeypatch):
    (worker, client, _), rng = sides, random.Random(0)
    came, sent = [], [some_piece(rng) for _ in range(300)]
    monkeypatch.setattr(ring, "sleep", lambda _: came.append(client.take()))
    for piece in sent:
        worker.send(*piece)
    assert len(came) > 200
    assert [*came, *iter(client.take, None)] == sent


def test_a_chunk_is_not_overwritten_until_the_next_piece_is_asked_for(sides):
    worker, client, _ = sides
    client.put((CHUNK, 1, b"", b"", b"\1" * 1000))
    chunk = worker.take()[4]
    while client.put((CALL, 2, b"", b"", b"\2" * 48)):
        pass
    assert chunk == b"\1" * 1000


@pytest.mark.parametrize("header", [b"stray text", HEADER.pack(0xF5, CALL, 65535, 65535, 65535, 1)])
def test_what_is_no_piece_is_refused(sides, header):
    worker, client, _ = sides
    client.memory[: len(header)] = header
    with pytest.raises(GarbageError, match="overwritten"):
        worker.take()


def test_a_worker_spins_once_for_a_piece_however_often_its_nap_ends(monkeypatch):
    memory, yields = mmap.mmap(-1, ring.SIZE), []
    worker, client = ring.Ring(memory, lambda: None, may_spin=True), Rings(memory)
    monkeypatch.setattr(ring, "perf_counter_ns", itertools.count(0, 1000).__next__)
    monkeypatch.setattr(ring.system.inside, "give_way", lambda: yields.append(1))
    worker.on_woken()
    for number in (1, 2):
        client.put((CALL, number, b"", b"", b""))
        assert worker.take()
        assert not worker.spin(0)
        assert yields
        yields.clear()
        assert not worker.spin(0)
        assert not yields


ECHO = """
import mmap, os, sys
from executioner.channel import ring

with open(sys.argv[1], "r+b") as file:
    worker = ring.Ring(mmap.mmap(file.fileno(), 0), lambda: os.write(1, b"1"), may_spin=True)
while True:
    if piece := worker.take():
        worker.send(*piece)
    elif not worker.spin(sys.maxsize) and worker.nap():
        if not os.read(0, 64):
            break
        worker.on_woken()
"""


def test_two_processes_that_sleep_whenever_they_can_miss_no_bell(tmp_path):
    (path := tmp_path / "lane").write_bytes(bytes(ring.SIZE))
    with path.open("r+b") as file:
        client, rng = Rings(mmap.mmap(file.fileno(), 0)), random.Random(0)
    to_send, on_the_way = deque(some_piece(rng) for _ in range(1000)), deque()
    command = [sys.executable, "-c", ECHO, path]
    with subprocess.Popen(command, 0, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as echo:
        (watchdog := threading.Timer(4 * PATIENCE, echo.kill)).start()
        with contextlib.ExitStack() as stack:
            stack.callback(watchdog.cancel)
            stack.callback(echo.kill)
            while to_send or on_the_way:
                burst = rng.choice([1, 1, 20])
                while to_send and len(on_the_way) < burst and client.put(to_send[0]):
                    on_the_way.append(to_send.popleft())
                    if client.has_rung:
                        client.has_rung = not echo.stdin.write(b"1")
                with ordering.fence():
                    client.words[CLIENT_NAP] = client.read + 1
                if piece := client.take():
                    assert piece == on_the_way.popleft()
                elif on_the_way:
                    assert echo.stdout.read(64), "a side slept through its turn"
