"""Slots, deadlines, and what becomes of a worker's processes."""

import os
import signal

import pytest

from executioner.common import wire
from tests.support.processes import IS_LINUX, IS_WINDOWS, NATIVE_SLEEP, SLEEPER, is_running, wait_until_gone
from tests.support.protocol import Client, gate, script, text, values_of

# On macOS an orphan is found only while it is in the worker's process group.
FAMILY = f"""
import os, subprocess, sys
plain = subprocess.Popen({SLEEPER})
alone = subprocess.Popen({SLEEPER}, start_new_session=True)
code = "import subprocess; print(subprocess.Popen(%r, stdout=subprocess.DEVNULL).pid)" % {SLEEPER}
orphan = subprocess.run([sys.executable, "-Sc", code], stdout=-1, start_new_session={IS_LINUX or IS_WINDOWS})
print(os.getpid(), plain.pid, alone.pid, int(orphan.stdout))
"""
STUCK = FAMILY + NATIVE_SLEEP


@pytest.mark.linux
def test_runs_go_in_parallel_up_to_the_workers_and_no_further(client, tmp_path):
    wait = script("print('in'); open(path, 'rb', 0).read(1)", path=text(tmp_path / "gate"))
    mark = script("open(path, 'w')", path=text(tmp_path / "ran"))
    with gate(tmp_path / "gate") as go:
        busy = [client.stream().start(wait) for _ in range(2)]
        assert [stream.line() for stream in busy] == ["in", "in"]
        queued = client.queued()
        failure = client.run(mark, timeout=0.5).failure
        assert (failure.kind, failure.execution) == (failure.KIND_DEADLINE_EXCEEDED, failure.EXECUTION_NOT_STARTED)
        os.write(go, b"xx")
        assert [values_of(stream.expect("outcome").outcome) for stream in busy] == [{}, {}]
    assert values_of(queued.start(script("y = 3", "y")).expect("outcome").outcome) == {"y": 3}
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(("deadline", "kind"), [(True, "deadline_exceeded"), (False, "cancelled")])
def test_a_stopped_run_has_lost_all_its_processes_when_it_ends(client, deadline, kind):
    stream = client.stream().start(script(STUCK))
    family = [int(pid) for pid in stream.line().split()]
    assert [is_running(pid) for pid in family] == [True] * 4
    stream.send(cancel=wire.Cancel(call_id=1, deadline=deadline))
    failure = stream.expect("ended").ended.failure
    assert (wire.kind_name(failure), failure.execution) == (kind, failure.EXECUTION_STARTED)
    assert [is_running(pid) for pid in family] == [False] * 4


def test_a_timeout_kills_children_that_left_the_group(client):
    # A deadline that comes before the children shows nothing, so it is given longer until they were there.
    attempts = (client.run(script(STUCK), timeout=0.25 * 2**each) for each in range(8))
    response = next(each for each in attempts if each.stdout.endswith("\n"))
    assert wire.kind_name(response.failure) == "deadline_exceeded"
    assert [is_running(int(pid)) for pid in response.stdout.split()] == [False] * 4


def test_a_run_that_succeeds_leaves_no_process(client):
    response = client.run(script(FAMILY))
    assert (values_of(response), len(response.stdout.split())) == ({}, 4)
    wait_until_gone(map(int, response.stdout.split()))


def test_a_client_that_goes_away_takes_its_run_along(server):
    with Client(server) as client:
        family = client.stream().start(script(STUCK)).line().split()
    wait_until_gone(map(int, family))


def test_a_killed_worker_spares_the_children_of_another(client):
    other = client.stream().start(script(STUCK))
    family = [int(pid) for pid in other.line().split()]
    assert client.run(script(FAMILY + "os._exit(3)")).failure.death.exit_code == 3
    assert [is_running(pid) for pid in family] == [True] * 4


@pytest.mark.linux
def test_the_server_outlives_its_template(client):
    template = values_of(client.run(script("import os; y = os.getppid()", "y")))["y"]
    os.kill(template, signal.SIGKILL)
    wait_until_gone([template])
    assert [values_of(client.run(script("y = 1", "y"))) for _ in range(3)] == [{"y": 1}] * 3
