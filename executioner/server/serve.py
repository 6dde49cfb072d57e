"""The server process, from its start to its end."""

import asyncio
import contextlib
import json
import os
import resource
import shutil
import signal
import urllib.parse

from executioner import wire
from executioner.server import sockets
from executioner.server.segment_socket import Tickets
from executioner.settings import Settings
from executioner.supervisor.supervisor import Supervisor


def serve(settings: Settings, *, embedded: bool) -> None:
    """Serve until SIGTERM or SIGINT. An embedded server has a socket of its own, and also ends when stdin does."""
    if embedded:
        # Ctrl-C goes to the owner's whole process group, but the owner may want to use us while it shuts down.
        with contextlib.suppress(PermissionError):
            os.setsid()
    _raise_descriptor_limit()
    directory = sockets.make_runtime_directory()
    try:
        targets = [f"unix://{directory}/server.sock"] if embedded else settings.bind or [sockets.default_target()]
        paths = list(dict.fromkeys(map(sockets.path_of, targets)))
        asyncio.run(_serve(settings, directory, paths, embedded))
    finally:
        shutil.rmtree(directory, ignore_errors=True)


async def _serve(settings: Settings, directory: str, paths: list[str], embedded: bool) -> None:
    stop, stop_now = _stop_signals(embedded)
    supervisor = Supervisor(settings, directory, os.environ)
    async with contextlib.AsyncExitStack() as stack:
        stack.push_async_callback(supervisor.close)
        # Only now, so that the template imports numpy meanwhile, and workers do not inherit this variable.
        os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"
        import grpc

        from executioner.server import health
        from executioner.server.service import Service

        tickets = Tickets()
        service = Service(supervisor, tickets)
        options = [("grpc.max_receive_message_length", settings.message_limit + wire.MESSAGE_SLACK)]
        # By default gRPC drops calls, at random and without a word, once a thousand wait for the event loop.
        options += [(f"grpc.server.max_pending_requests{limit}", 1 << 30) for limit in ("", "_hard_limit")]
        # The limits' own errors come first. This is for a client that opens streams and says nothing on them.
        streams = 2 * (settings.queue_limit + settings.session_limit + settings.workers) + 10_000
        options.append(("grpc.max_concurrent_streams", min(streams, 1 << 30)))
        server = grpc.aio.server(handlers=[service.handler(), health.handler(supervisor)], options=options)
        for path in paths:
            claim = sockets.claimed(path, lambda path: server.add_insecure_port("unix:" + urllib.parse.quote(path)))
            stack.callback(asyncio.create_task(tickets.accept(stack.enter_context(claim))).cancel)
        ready = asyncio.ensure_future(supervisor.spares.wait_until_ready())
        await asyncio.wait([ready, stop], return_when=asyncio.FIRST_COMPLETED)
        if not ready.done():
            ready.cancel()
            return
        ready.result()
        await server.start()
        announcement = {"ready": True, "targets": [f"unix://{path}" for path in paths], "pid": os.getpid()}
        print(json.dumps(announcement), flush=True)
        await stop
        draining = asyncio.ensure_future(supervisor.drain())
        await asyncio.wait([draining, stop_now], timeout=settings.drain, return_when=asyncio.FIRST_COMPLETED)
        draining.cancel()
        await supervisor.close()  # First, so that calls in flight are told why they end.
        service.stop()
        await server.stop(grace=1)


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
