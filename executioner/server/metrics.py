"""Prometheus metrics over HTTP. They need no token, and have nothing that a client chose."""

import asyncio
import contextlib
import functools
import itertools
from collections import Counter
from collections.abc import Iterable

from executioner import targets, wire
from executioner.errors import InvalidRequestError, UnavailableError
from executioner.supervisor.supervisor import Supervisor

# The bounds of the latency buckets, as powers of two of nanoseconds: from 16 µs to 275 s.
_BOUNDS = range(14, 39, 2)
_KINDS = [wire.kind_name(wire.Failure(kind=name)) for name in list(wire.Failure.Kind.keys())[1:]]
_REQUEST_SECONDS = 5
_MAX_CONNECTIONS = 32


async def start(address: str, supervisor: Supervisor) -> asyncio.Server:
    target = targets.Target()
    with contextlib.suppress(InvalidRequestError):
        target = targets.parse(address)
    if not target.host:
        raise InvalidRequestError(f"--metrics is {address!r}: expected HOST:PORT")
    answer = functools.partial(_answer, supervisor, asyncio.Semaphore(_MAX_CONNECTIONS))
    try:
        return await asyncio.start_server(answer, target.host, target.port, limit=16 << 10)
    except (OSError, UnicodeError) as error:
        raise UnavailableError(f"cannot serve metrics on {target}: {error}") from None


async def _answer(
    supervisor: Supervisor, places: asyncio.Semaphore, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    with contextlib.closing(writer), contextlib.suppress(OSError, EOFError, asyncio.LimitOverrunError):
        if places.locked():
            return
        async with places, asyncio.timeout(_REQUEST_SECONDS):
            is_known = (await reader.readuntil(b"\r\n\r\n")).startswith((b"GET /metrics ", b"GET /metrics?"))
            status, body = ("200 OK", await _page(supervisor)) if is_known else ("404 Not Found", "try /metrics\n")
            head = f"HTTP/1.1 {status}\r\nContent-Type: text/plain; version=0.0.4\r\nConnection: close\r\n"
            writer.write(f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode())
            await writer.drain()


async def _page(supervisor: Supervisor) -> str:
    status, ledger = await supervisor.status(), supervisor.ledger
    nanos, *counts = supervisor.durations() or [0] * 66
    below = list(itertools.accumulate(counts))
    outcomes = [("ok", below[-1]), *((kind, ledger.failures[kind]) for kind in _KINDS)]
    buckets = [*((2**power / 1e9, below[power]) for power in _BOUNDS), ("+Inf", below[-1])]
    latency = [
        *((f'_bucket{{le="{bound}"}}', count) for bound, count in buckets),
        ("_sum", nanos / 1e9),
        ("_count", below[-1]),
    ]
    workers = Counter((each.kind, "busy" if each.call_id else "idle") for each in status.workers)
    states = itertools.product(("run", "session", "pool member"), ("busy", "idle"))
    families: list[tuple[str, str, str, Iterable[tuple[str, float]] | float]] = [
        ("calls_total", "counter", "Calls that have ended.", [(f'{{outcome="{name}"}}', n) for name, n in outcomes]),
        ("call_seconds", "histogram", "The time of successful calls in their worker.", latency),
        ("queued_runs", "gauge", "Runs that wait for a worker.", status.queued_runs),
        ("run_slots", "gauge", "How many runs go in parallel.", status.run_slots),
        ("workers", "gauge", "Open interpreters.", [(f'{{kind="{k}",state="{s}"}}', workers[k, s]) for k, s in states]),
        (
            "lost_workers_total",
            "counter",
            "Workers that died, or were killed for a limit or a stop.",
            ledger.lost_workers,
        ),
        (
            "template_restarts_total",
            "counter",
            "Template processes after the first.",
            supervisor.spares.starter.restarts,
        ),
        ("shared_memory_bytes", "gauge", "Shared memory of all clients.", status.shared_memory_bytes),
        ("shared_memory_limit_bytes", "gauge", "The value of --shm-limit.", status.shared_memory_limit_bytes),
        ("clients", "gauge", "Attached clients.", status.clients),
        ("healthy", "gauge", "1 while workers can start.", int(status.healthy)),
    ]
    lines = []
    for name, kind, meaning, samples in families:
        lines += [f"# HELP executioner_{name} {meaning}", f"# TYPE executioner_{name} {kind}"]
        lines += [
            f"executioner_{name}{rest} {value}"
            for rest, value in (samples if isinstance(samples, Iterable) else [("", samples)])
        ]
    return "\n".join(lines) + "\n"
