"""Gets a command its client: under the chosen Python, on a server of their own or on the one that is named."""

import argparse
import contextlib
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, NoReturn

from executioner import system
from executioner.cli import connecting
from executioner.cli.parser import SHAPING
from executioner.common import settings
from executioner.errors import InvalidRequestError
from executioner.launch import embedded

if TYPE_CHECKING:
    from executioner.client import Client

Become = Callable[[list[str]], NoReturn] | None
# Tells the command, when it starts again under another Python, that it has arrived.
_ARRIVED = "EXECUTIONER_SWITCHED"
# Their tables cross by pyarrow, and pandas needs it for Parquet, but neither depends on it.
_NEEDS_PYARROW = re.compile(r"\s*(pandas|polars)(?![\w.-])", re.IGNORECASE)


class Launcher:
    def __init__(self, words: list[str], become: Become) -> None:
        self._words = words
        self._become = become

    def switch_python(self, options: argparse.Namespace, also_needed: Sequence[str] = ()) -> None:
        """Starts this command anew under `--python`, or in the environment for `--with`."""
        if (
            os.environ.pop(_ARRIVED, None)
            or options.connect is not None
            or not (options.python or options.requirements)
        ):
            return
        from executioner.launch import cache, existing, managed

        if options.python:
            if (python := existing.python_of(options.python)) == sys.executable:
                return
            existing.check_has_server(python)
        else:
            wanted = [*options.requirements, *also_needed]
            if any(map(_NEEDS_PYARROW.match, wanted)):
                wanted.append("pyarrow")
            needs = managed.Needs(list(dict.fromkeys(wanted)))
            python = managed.python_with(needs, cache.default(), lambda line: print(line, file=sys.stderr))
        system.processes.become([*embedded.command(python), *self._words], os.environ | {_ARRIVED: "1"})

    @contextlib.contextmanager
    def client(
        self, options: argparse.Namespace, flags: Sequence[str] = (), stdin: int | None = None
    ) -> Iterator[Callable[[], "Client"]]:
        """A server of our own starts now, with `flags` and `stdin`. The function given waits for it."""
        sandbox = connecting.is_on("--sandbox", options.sandbox)
        with contextlib.ExitStack() as stack:
            if options.connect is not None:
                if options.preload or options.withhold:
                    raise InvalidRequestError("--preload and --withhold are for a server's start, not for --connect")
                connecting.quieten()
                yield lambda: stack.enter_context(connecting.client(options, sandbox=sandbox))
                return
            ours = [  # With the variables' values, which the server would drop for `flags` of the same name.
                f"{each.flag}={value}"
                for each in settings.SETTINGS
                if each.name in SHAPING
                for value in getattr(options, each.name) or each.text_in(os.environ) or ()
            ]
            server = embedded.EmbeddedServer(
                [*ours, *flags, *["--sandbox"] * sandbox], stdin=stdin, become=self._become
            )
            stack.callback(server.close)
            connecting.quieten()
            with system.importing():
                from executioner.client.api import attach

            yield lambda: stack.enter_context(attach(server, options.requirements if options.python else ()))
