"""The flags by which a command reaches a running server."""

import argparse
import os
from typing import TYPE_CHECKING

from executioner import settings, targets
from executioner.errors import InvalidRequestError

if TYPE_CHECKING:
    from executioner.client.channel import Channel


def add_flag(parser: argparse.ArgumentParser, name: str, metavar: str, purpose: str) -> None:
    """One that is also a variable. Without a metavar it is a switch."""
    variable = "EXECUTIONER_" + name.upper().replace("-", "_")
    given, help = os.environ.get(variable) or None, f"{purpose} ({variable})"
    if metavar:
        parser.add_argument(f"--{name}", metavar=metavar, default=given, help=help)
    else:
        parser.add_argument(f"--{name}", action="store_const", const="true", default=given, help=help)


def add_flags(parser: argparse.ArgumentParser, about_target: str) -> None:
    add_flag(parser, "connect", "TARGET", about_target)
    add_flag(parser, "token-file", "FILE", "the server's token, unless it is in EXECUTIONER_TOKEN")
    add_flag(parser, "tls-ca", "FILE", "use TLS, and trust this authority")
    add_flag(parser, "tls-client-cert", "FILE", "the certificate for a server that demands one")
    add_flag(parser, "tls-client-key", "FILE", "its private key")
    add_flag(parser, "insecure-plaintext", "", "go without TLS beyond loopback")


def is_on(flag: str, text: str | None) -> bool:
    try:
        return settings.switch(text or "false")
    except ValueError as error:
        raise InvalidRequestError(f"the variable for {flag} is {text!r}: {error}") from None


def channel(options: argparse.Namespace, *, needs_token: bool = True) -> "Channel":
    """To `--connect`, else to where `serve` would listen in this environment."""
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
