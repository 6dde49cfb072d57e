"""The server process, from its start to its end. It starts the template before it imports anything slow."""

import os
from pathlib import Path

from executioner import system
from executioner.common import targets
from executioner.common.pythons import Python
from executioner.common.settings import Settings
from executioner.data import scratch
from executioner.launch import cache
from executioner.server import access
from executioner.supervisor.origin import Origin


def serve(settings: Settings, python: Python, *, embedded: bool, stdin: int | None = None) -> None:
    """Serve until SIGTERM or SIGINT, with workers under `python`.

    An embedded server has a socket of its own, and also ends when stdin does.
    """
    system.serving.begin(embedded=embedded)
    directory = system.sockets.make_runtime_directory()
    try:
        own = targets.Target(os.path.join(directory, "server.sock"))
        entry = access.Access([own]) if embedded else access.of(settings)
        if not (embedded or settings.bind):
            system.sockets.make_private(Path(entry.targets[0].path).parent)
        origin = Origin(settings, python, directory, stdin)
        cache.hold([python.prefix, python.base_prefix, *settings.import_path])
        os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"
        os.environ.setdefault("GRPC_VERBOSITY", "ERROR")  # Its own lines are not JSON.
        with system.importing():
            from executioner.server import running

        running.run(settings, entry, origin, embedded)
    finally:
        scratch.remove(directory)
