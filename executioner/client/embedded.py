"""A server of this process's own. Imports neither gRPC nor numpy, so those can load while it starts."""

import contextlib
import json
import subprocess
import sys
from collections.abc import Callable, Iterator

from executioner.errors import InvalidRequestError, UnavailableError


@contextlib.contextmanager
def embedded_server(flags: list[str]) -> Iterator[Callable[[], str]]:
    """Start a server. The function given waits until it is ready and returns its target."""
    command = [sys.executable, "-P", "-m", "executioner", "serve", "--embedded", *flags]
    # Leaving the block closes its stdin, which is what ends it. Ctrl-C is for us alone, also while it starts.
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True) as server:

        def target() -> str:
            assert server.stdout is not None
            for line in server.stdout:
                if line.startswith(b'{"ready"'):
                    report = json.loads(line)
                    if report["ready"]:
                        return str(report["targets"][0])
                    bad_setting = report["kind"] == InvalidRequestError.kind
                    raise (InvalidRequestError if bad_setting else UnavailableError)(report["message"])
            raise UnavailableError(f"the server ended with status {server.wait()} before it was ready")

        yield target
