"""Gets a command its client: on a server of their own with the chosen Python, or on the one that is named."""

import argparse
import contextlib
import importlib.util
import os
import re
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, NoReturn

from executioner import supplied, system
from executioner.cli import connecting
from executioner.cli.parser import SHAPING
from executioner.common import settings
from executioner.common.pythons import Python
from executioner.errors import InvalidRequestError
from executioner.launch import embedded, supplying
from executioner.launch.needs import Needs, UnfitPythonError

if TYPE_CHECKING:
    from executioner.client import Client

Become = Callable[[list[str]], NoReturn] | None
# Gives the command, when it starts again under another Python, the folders of that one's packages.
_THEIR_PATH = "EXECUTIONER_SWITCHED"
# Their tables cross by pyarrow, and pandas needs it for Parquet, but neither depends on it.
_NEEDS_PYARROW = re.compile(r"\s*(pandas|polars)(?![\w.-])", re.IGNORECASE)


def with_companions(requirements: Sequence[str]) -> list[str]:
    return list(dict.fromkeys([*requirements, *["pyarrow"] * any(map(_NEEDS_PYARROW.match, requirements))]))


def tell(progress: str) -> None:
    print(progress, file=sys.stderr)


class Launcher:
    def __init__(self, words: list[str], become: Become) -> None:
        self._words = words
        self._become = become
        if their_path := os.environ.pop(_THEIR_PATH, ""):
            importlib.import_module("google.protobuf")  # Ours, before another can be found.
            sys.path += their_path.split(os.pathsep)
        self._has_switched = bool(their_path)

    def python(self, options: argparse.Namespace, also_needed: Sequence[str] = ()) -> Python | None:
        """That of `--python`, or of the environment for `--with`, which it makes if need be. None for this one."""
        if options.connect is not None:
            return None
        requirements = with_companions([*options.requirements, *also_needed]) if options.requirements else []
        return supplying.chosen(options.python or "", requirements, tell)

    def switch_to(self, python: Python | None, wanted: Sequence[str]) -> None:
        """Starts this command anew under that Python, if it has one of the `wanted` packages which this one lacks."""
        if self._has_switched or not python:
            return
        if any(python.has(each) and not importlib.util.find_spec(each) for each in wanted):
            with contextlib.suppress(UnfitPythonError):
                ours = supplying.Supply(Needs(), tell).path_for_server(python)
                command = [*supplied.server_command("executioner", python.executable, ours), *self._words]
                system.processes.become(command, os.environ | {_THEIR_PATH: os.pathsep.join(python.path)})

    @contextlib.contextmanager
    def client(
        self,
        options: argparse.Namespace,
        python: Python | None,
        flags: Sequence[str] = (),
        stdin: int | None = None,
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
            may_fork = threading.active_count() == 1
            server = embedded.EmbeddedServer(
                [*ours, *flags, *["--sandbox"] * sandbox],
                python,
                stdin=stdin,
                become=self._become if may_fork else None,
            )
            stack.callback(server.close)
            connecting.quieten()
            with system.importing():
                from executioner.client.api import attach

            yield lambda: stack.enter_context(attach(server, options.requirements if options.python else ()))
