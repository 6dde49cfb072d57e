"""A server of this process's own. It reads its flags from stdin, and ends when stdin does."""

import contextlib
import json
import os
from collections.abc import Callable, Sequence
from typing import NoReturn

from executioner import supplied, system
from executioner.common.pythons import Python
from executioner.errors import InvalidRequestError, UnavailableError

WORDS = ["serve", "--embedded"]


class EmbeddedServer:
    def __init__(
        self,
        flags: Sequence[str],
        python: Python | None = None,
        *,
        stdin: int | None = None,
        become: Callable[[list[str]], NoReturn] | None = None,
    ) -> None:
        """Its workers run under `python`, or else under this one, and read `stdin`.

        With `become`, for a process without threads, it may be a fork that calls that.
        """
        their_input, lifeline = os.pipe()
        report, their_output = os.pipe()
        self._lifeline, self._report = open(lifeline, "wb"), open(report, "rb")  # noqa: SIM115
        shared = [] if stdin is None else [os.dup(stdin)]

        def in_fork() -> NoReturn:
            assert become
            self._lifeline.close()
            self._report.close()
            become(WORDS)

        command = [*supplied.server_command("executioner"), *WORDS]
        try:
            self._wait = system.processes.start_apart(
                command, their_input, their_output, shared, in_fork if become else None
            )
        finally:
            for descriptor in (their_input, their_output, *shared):
                os.close(descriptor)
        with contextlib.suppress(OSError):
            start = {"flags": list(flags), "stdin": shared[0] if shared else None, "python": python and vars(python)}
            self._lifeline.write(json.dumps(start).encode() + b"\n")
            self._lifeline.flush()

    def target(self) -> str:
        """Waits until it is ready."""
        for line in self._report:
            if line.startswith(b'{"ready"'):
                report = json.loads(line)
                if report["ready"]:
                    return str(report["targets"][0])
                bad_setting = report["kind"] == InvalidRequestError.kind
                raise (InvalidRequestError if bad_setting else UnavailableError)(report["message"])
        raise UnavailableError("the server ended before it was ready")

    def close(self) -> None:
        if not self._report.closed:
            with contextlib.suppress(OSError):
                self._lifeline.close()
            with self._report, contextlib.suppress(ChildProcessError):
                self._wait()
