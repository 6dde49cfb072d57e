"""What an operator sees: status, metrics, the log and reflection."""

import json
import os
import shutil
import subprocess

import pytest

from executioner.common import wire
from tests.support.cli import executioner
from tests.support.processes import IS_LINUX, IS_WINDOWS, wait_until
from tests.support.protocol import Client, script
from tests.support.server import serve


def test_status_shows_what_runs_for_how_long_and_its_memory():
    with serve("--workers", "1") as server, Client(server) as client:
        client.segment(1 << 20)
        client.stream(session=True).start(script("held = b'x' * (50 << 20)")).expect("outcome")
        busy = client.stream().start(
            wire.Script(code="import time; print(); time.sleep(100)", name="\x1b[2J\ntrain.py")
        )
        busy.line()
        client.queued()
        status = json.loads(executioner("status", "--json", "--connect", server.target).stdout)
        session, run = sorted(status["workers"], key=lambda each: each["kind"], reverse=True)
        counts = [status[name] for name in ("healthy", "clients", "queued_runs", "shared_memory_bytes")]
        assert counts == [True, 1, 1, 1 << 20]
        lacking = (False, []) if IS_LINUX else (True, ["forking", "sandbox"])
        assert (bool(status["why_spawned"]), sorted(status["unavailable"])) == lacking
        assert (session["kind"], session["calls"], session["call_id"]) == ("session", 1, "")
        own = 0 if IS_LINUX else run["memory_bytes"] - (5 << 20)  # A worker that is no fork has a numpy of its own.
        assert run["memory_bytes"] - own < 50 << 20 < session["memory_bytes"] - own < 80 << 20
        assert (run["pid"], run["call_id"]) == (busy.pid, run["id"] + "-1")
        assert 0 < run["running_seconds"] <= run["age_seconds"]

        shown = executioner("status", env={"EXECUTIONER_BIND": server.target}).stdout.decode()
        assert all(part in shown for part in ("healthy", "1 waiting", run["call_id"] + " for", r"\x1b[2J\ntrain.py"))
    assert [executioner(command, "--connect", server.target).returncode for command in ("status", "health")] == [3, 3]


def test_metrics_count_calls_by_outcome_and_by_time():
    with serve("--metrics", "127.0.0.1:0") as server, Client(server) as client:
        for code in ("pass", "import time; time.sleep(0.3)", "1 / 0", "import os; os.abort()"):
            client.run(script(code))
        client.run(script("import time; time.sleep(100)"), timeout=5 if IS_WINDOWS else 0.5)
        client.stream(session=True).start(script("")).expect("outcome")
        client.segment(4096)
        wait_until(lambda: server.metrics()["workers", "run", "idle"] == 0, "the runs have gone")
        metrics = server.metrics()
    outcomes = {key[1]: count for key, count in metrics.items() if key[0] == "calls_total" and count}
    assert outcomes == {"ok": 3, "python": 1, "worker_died": 1, "deadline_exceeded": 1}
    assert metrics["call_seconds_bucket", "0.268435456"] < metrics["call_seconds_bucket", "+Inf"] == 3
    assert metrics["call_seconds_sum",] >= 0.3
    assert [
        metrics[key] for key in (("workers", "session", "idle"), ("lost_workers_total",), ("shared_memory_bytes",))
    ] == [1, 2, 4096]


def test_the_log_has_each_failure_under_its_call_id_and_no_code_or_value():
    name = 'x.py", "level": "forged"}\n{"event": "forged'
    with serve("--log-level", "debug") as server, Client(server) as client:
        work = wire.Script(
            code="hidden_code = 'hidden value'\nprint(hidden_code)\nraise KeyError(hidden_code)", name=name
        )
        failure = client.run(work).failure
        entries = [json.loads(line) for line in server.log().splitlines()]
    (entry,) = (each for each in entries if each.get("call_id") == failure.call_id)
    assert [entry[field] for field in ("level", "outcome", "type", "line", "snippet")] == [
        "info",
        "python",
        "KeyError",
        3,
        name,
    ]
    assert "hidden" not in json.dumps(entries)


@pytest.mark.skipif(not shutil.which("grpcurl") and not os.environ.get("CI"), reason="there is no grpcurl")
def test_grpcurl_needs_no_files(server):
    def grpcurl(*words, data=()):
        return subprocess.check_output(["grpcurl", "-plaintext", *data, server.target, *words], text=True, timeout=60)

    assert grpcurl("list").split() == [wire.SERVICE, "grpc.health.v1.Health"]
    assert "RunRequest" in grpcurl("describe", f"{wire.SERVICE}.Run")
    assert json.loads(grpcurl("grpc.health.v1.Health/Check")) == {"status": "SERVING"}
    request = ("-d", '{"script": {"code": "y = 6 * 7", "outputs": [{"name": "y"}]}}')
    assert json.loads(grpcurl(f"{wire.SERVICE}/Run", data=request))["outputs"][0]["value"] == {"integer": "42"}
