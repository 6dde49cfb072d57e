"""The server process, from its start to its end. It starts the template before it imports anything slow."""

import contextlib
import os
import resource
import signal
from pathlib import Path

from executioner import reaper, targets
from executioner.data import scratch
from executioner.sandbox import policy
from executioner.server import access, sockets
from executioner.settings import Settings
from executioner.supervisor import inheritance
from executioner.supervisor.origin import Origin
from executioner.system import USES_LINUX, importing


def serve(settings: Settings, *, embedded: bool, stdin: int | None = None) -> None:
    """Serve until SIGTERM or SIGINT. An embedded server has a socket of its own, and also ends when stdin does."""
    if embedded:
        # Ctrl-C goes to the owner's whole process group, but the owner may want to use us while it shuts down.
        with contextlib.suppress(PermissionError):
            os.setsid()
    signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGTERM, signal.SIGINT))  # Until the loop handles them.
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # If the launcher ignored it, no child's exit would be heard.
    inheritance.withhold_descriptors()
    _raise_descriptor_limit()
    reaper.adopt_orphans()
    directory = sockets.make_runtime_directory()
    try:
        entry = access.Access([targets.Target(f"{directory}/server.sock")]) if embedded else access.of(settings)
        if not (embedded or settings.bind):
            sockets.make_private(Path(entry.targets[0].path).parent)
        private = [settings.token_file, settings.tls_key, directory]
        sandbox = policy.of(settings, inheritance.import_path(settings, os.environ), private)
        origin = Origin(settings, directory, inheritance.environment(settings, os.environ), sandbox, stdin)
        os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"
        os.environ.setdefault("GRPC_VERBOSITY", "ERROR")  # Its own lines are not JSON.
        if not USES_LINUX:
            os.environ["GRPC_POLL_STRATEGY"] = "poll"
        with importing():
            from executioner.server import running

        running.run(settings, entry, origin, embedded)
    finally:
        scratch.remove(directory)


def _raise_descriptor_limit() -> None:
    """Each segment costs a descriptor here, and one in each worker that maps it."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for wanted in (65536, 10240):  # macOS refuses the first.
        with contextlib.suppress(ValueError, OSError):
            allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, allowed), hard))
            return
