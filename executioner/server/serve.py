"""The server process, from its start to its end."""

import asyncio
import contextlib
import json
import os
import resource
import signal
from pathlib import Path

from executioner import targets
from executioner.data import scratch
from executioner.data.launch import Sandbox
from executioner.sandbox import policy
from executioner.server import access, logs, metrics, sockets
from executioner.settings import Settings
from executioner.supervisor.ledger import log
from executioner.supervisor.supervisor import Supervisor


def serve(settings: Settings, *, embedded: bool) -> None:
    """Serve until SIGTERM or SIGINT. An embedded server has a socket of its own, and also ends when stdin does."""
    if embedded:
        # Ctrl-C goes to the owner's whole process group, but the owner may want to use us while it shuts down.
        with contextlib.suppress(PermissionError):
            os.setsid()
    logs.start(settings.log_level)
    _raise_descriptor_limit()
    directory = sockets.make_runtime_directory()
    try:
        entry = access.Access([targets.Target(f"{directory}/server.sock")]) if embedded else access.of(settings)
        if not (embedded or settings.bind):
            sockets.make_private(Path(entry.targets[0].path).parent)
        sandbox = policy.of(settings, [settings.token_file, settings.tls_key, directory])
        asyncio.run(_serve(settings, directory, entry, sandbox, embedded))
    finally:
        scratch.remove(directory)


async def _serve(
    settings: Settings, directory: str, entry: access.Access, sandbox: Sandbox | None, embedded: bool
) -> None:
    stop, stop_now = _stop_signals(embedded)
    supervisor = Supervisor(settings, directory, os.environ, sandbox)
    async with contextlib.AsyncExitStack() as stack:
        stack.push_async_callback(supervisor.close)
        # Only now, so that the template imports numpy meanwhile, and workers do not inherit this variable.
        os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"
        os.environ.setdefault("GRPC_VERBOSITY", "ERROR")  # Its own lines are not JSON.
        from executioner.server.listening import Listening

        listening = Listening(supervisor, entry, stack)
        announcement = {"ready": True, "targets": [str(each) for each in listening.targets], "pid": os.getpid()}
        if settings.metrics:
            exporter = await metrics.start(settings.metrics, supervisor)
            stack.callback(exporter.close)
            announcement["metrics_port"] = exporter.sockets[0].getsockname()[1]
        ready = asyncio.ensure_future(supervisor.spares.wait_until_ready())
        await asyncio.wait([ready, stop], return_when=asyncio.FIRST_COMPLETED)
        if not ready.done():
            ready.cancel()
            return
        ready.result()
        await listening.server.start()
        log.info(
            "the server is ready", extra={"fields": {"targets": announcement["targets"], "sandbox": bool(sandbox)}}
        )
        print(json.dumps(announcement), flush=True)
        await stop
        log.info("the server is stopping")
        draining = asyncio.ensure_future(supervisor.drain())
        await asyncio.wait([draining, stop_now], timeout=settings.drain, return_when=asyncio.FIRST_COMPLETED)
        draining.cancel()
        await supervisor.close()  # First, so that calls in flight are told why they end.
        listening.service.stop()
        await listening.server.stop(grace=1)


def _stop_signals(embedded: bool) -> tuple[asyncio.Future[None], asyncio.Future[None]]:
    """When to stop, and when not to wait for running calls any longer. Only a first SIGTERM lets them end."""
    loop = asyncio.get_running_loop()
    stop, stop_now = loop.create_future(), loop.create_future()

    def request_stop(may_drain: bool) -> None:
        for each in (stop,) if may_drain and not stop.done() else (stop, stop_now):
            if not each.done():
                each.set_result(None)

    def watch_stdin() -> None:
        if not os.read(0, 4096):
            loop.remove_reader(0)
            request_stop(False)

    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, request_stop, number == signal.SIGTERM)
    if embedded:
        # The kernel closes the owner's end however the owner dies. PR_SET_PDEATHSIG would fire with a mere thread.
        loop.add_reader(0, watch_stdin)
    return stop, stop_now


def _raise_descriptor_limit() -> None:
    """Each segment costs a descriptor here, and one in each worker that maps it."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for wanted in (65536, 10240):  # macOS refuses the first.
        with contextlib.suppress(ValueError, OSError):
            allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, allowed), hard))
            return
