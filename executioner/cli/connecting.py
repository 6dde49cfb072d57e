"""How a command reaches a running server."""

import argparse
import os
from pathlib import Path
from typing import TYPE_CHECKING

from executioner.cli.parser import parsed
from executioner.common import settings, targets
from executioner.errors import InvalidRequestError

if TYPE_CHECKING:
    from executioner.client import Client
    from executioner.client.channel import Channel


def quieten() -> None:
    os.environ.setdefault("GRPC_VERBOSITY", "ERROR")  # Else it prints what our own errors say too.


def is_on(flag: str, text: str | None) -> bool:
    try:
        return settings.switch(text or "false")
    except ValueError as error:
        raise InvalidRequestError(f"the variable for {flag} is {text!r}: {error}") from None


def channel(options: argparse.Namespace, *, needs_token: bool = True) -> "Channel":
    """To `--connect`, else to where `serve` would listen in this environment."""
    quieten()
    from executioner.client.channel import Channel, Credentials

    # A Unix socket first, since it needs no certificate.
    bound = min(
        (each.strip() for each in os.environ.get("EXECUTIONER_BIND", "").split(",")),
        key=lambda each: not each.startswith("unix:"),
    )
    credentials = Credentials(
        targets.token(options.token_file) if needs_token else "",
        options.tls_ca,
        options.tls_client_cert,
        options.tls_client_key,
        is_on("--insecure-plaintext", options.insecure_plaintext),
    )
    return Channel(options.connect if options.connect is not None else bound or str(targets.default()), credentials)


def client(options: argparse.Namespace, *, sandbox: bool) -> "Client":
    """A command's `--timeout`, if it has one, also ends the wait for a server that is silent."""
    from executioner.client import Client
    from executioner.client.connection import Connection

    timeout = parsed("--timeout", getattr(options, "timeout", None), settings.seconds)
    import_path = [Path(each) for each in options.import_path or ()]
    return Client(Connection(channel(options), options.requirements, import_path, sandbox=sandbox, timeout=timeout))
