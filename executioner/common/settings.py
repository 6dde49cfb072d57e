"""The server's settings. Each is declared once; its flag, variable, help and manual entry come from that."""

import contextlib
import math
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from executioner import host
from executioner.errors import InvalidRequestError

# Protobuf stops parsing at 100 nested messages, and each level of a value takes two.
MAX_DEPTH = 44
_UNITS = {"": 1, "K": 1 << 10, "M": 1 << 20, "G": 1 << 30, "T": 1 << 40}


def size(text: str) -> int:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?(?:([KMGT])I?)?B?", text.strip().upper())
    count = float(match[1]) * _UNITS[match[2] or ""] if match else 0
    if not 1 <= count < 1 << 62:
        raise ValueError("expected a size such as 65536, 512M or 2G")
    return int(count)


def message_size(text: str) -> int:
    if not 1 << 20 <= size(text) <= 1 << 30:
        raise ValueError("expected a size from 1M to 1G")
    return size(text)


def count(text: str) -> int:
    if not text.strip().isdecimal() or not 1 <= int(text) <= 10**9:
        raise ValueError("expected a whole number of at least 1, and at most 1000000000")
    return int(text)


def port(text: str) -> int:
    if not text.strip().isdecimal() or not 1 <= int(text) <= 65535:
        raise ValueError("expected a port from 1 to 65535")
    return int(text)


def depth(text: str) -> int:
    if count(text) > MAX_DEPTH:
        raise ValueError(f"expected at most {MAX_DEPTH}, beyond which protobuf reads no message")
    return count(text)


def share(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 < float(text) <= 1:
            return float(text)
    raise ValueError("expected a fraction above 0 and up to 1")


def switch(text: str) -> bool:
    if text.lower() not in ("1", "true", "yes", "0", "false", "no"):
        raise ValueError("expected true or false")
    return text.lower() in ("1", "true", "yes")


def log_level(text: str) -> str:
    if text.lower() not in ("debug", "info", "warning", "error"):
        raise ValueError("expected debug, info, warning or error")
    return text.upper()


def existing_path(text: str) -> str:
    if not os.path.exists(text):
        raise ValueError(f"{text} does not exist")
    return os.path.realpath(text)


def assignment(text: str) -> str:
    if not text.partition("=")[0] or "\0" in text:
        raise ValueError("expected NAME or NAME=VALUE, without NUL")
    return text


def seconds(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not 0 < value < 1e9:
        raise ValueError("expected a number of seconds above 0")
    return value


@dataclass(frozen=True)
class Setting:
    name: str
    parse: Callable[[str], Any]
    metavar: str
    help: str
    repeated: bool

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    @property
    def variable(self) -> str:
        return "EXECUTIONER_" + self.name.upper()

    def text_in(self, environment: Mapping[str, str]) -> str | list[str] | None:
        """What its variable says. Commas separate repeated values."""
        if not (text := environment.get(self.variable)):
            return None
        return [part.strip() for part in text.split(",") if part.strip()] if self.repeated else text

    @property
    def is_limit(self) -> bool:
        return self.name.endswith(("_limit", "_timeout", "_share"))


def _about(parse: Callable[[str], Any], metavar: str, help: str, *, repeated: bool = False) -> dict[str, Any]:
    return {"parse": parse, "metavar": metavar, "help": help, "repeated": repeated}


def _one_for_each(memory: int, *, most: int) -> int:
    return min(most, max(8, host.memory() // memory))


@dataclass(frozen=True)
class Settings:
    bind: tuple[str, ...] = field(
        default=(),
        metadata=_about(
            str,
            "TARGET",
            "listen on unix:///PATH or HOST:PORT (default: a socket in a folder of this user's own)",
            repeated=True,
        ),
    )
    socket_group: str = field(default="", metadata=_about(str, "GROUP", "also let this group open the Unix sockets"))
    token_file: str = field(
        default="", metadata=_about(str, "FILE", "the token that clients must have (or set EXECUTIONER_TOKEN)")
    )
    tls_cert: str = field(default="", metadata=_about(str, "FILE", "the certificate chain for TCP, in PEM"))
    tls_key: str = field(default="", metadata=_about(str, "FILE", "its private key, in PEM"))
    tls_client_ca: str = field(
        default="", metadata=_about(str, "FILE", "demand client certificates that this authority has signed")
    )
    insecure_plaintext: bool = field(
        default=False,
        metadata=_about(switch, "", "serve beyond loopback without TLS, where the token can be overheard"),
    )
    sandbox: bool = field(
        default=False, metadata=_about(switch, "", "keep workers from other files and processes, and from the network")
    )
    sandbox_read: tuple[str, ...] = field(
        default=(), metadata=_about(existing_path, "PATH", "let confined workers read this", repeated=True)
    )
    sandbox_write: tuple[str, ...] = field(
        default=(), metadata=_about(existing_path, "PATH", "let confined workers read and write this", repeated=True)
    )
    sandbox_network: bool = field(default=False, metadata=_about(switch, "", "let confined workers use TCP and UDP"))
    debug: int = field(
        default=0, metadata=_about(port, "PORT", "have breakpoint() wait for a debugger on this port of loopback")
    )
    metrics: str = field(default="", metadata=_about(str, "HOST:PORT", "serve Prometheus metrics here, at /metrics"))
    log_level: str = field(
        default="INFO", metadata=_about(log_level, "LEVEL", "debug, info, warning or error (default: info)")
    )
    workers: int = field(
        default_factory=lambda: max(2, host.cores()),
        metadata=_about(count, "N", "how many runs go in parallel (default: the number of cores, at least 2)"),
    )
    python: str = field(
        default="",
        metadata=_about(str, "PATH", "run workers under this Python, venv or conda environment (default: this one)"),
    )
    preload: tuple[str, ...] = field(
        default=(), metadata=_about(str, "MODULE", "import this module once, ahead of every worker", repeated=True)
    )
    import_path: tuple[str, ...] = field(
        default=(), metadata=_about(existing_path, "FOLDER", "let workers import the code in this", repeated=True)
    )
    environment: tuple[str, ...] = field(
        default=(),
        metadata=_about(
            assignment, "NAME[=VALUE]", "give workers this variable, whatever would be withheld", repeated=True
        ),
    )
    withhold: tuple[str, ...] = field(
        default=(),
        metadata=_about(str, "PATTERN", "keep variables from workers; * stands for any text", repeated=True),
    )
    memory_limit: int = field(
        default_factory=lambda: host.memory() // 5 * 4,
        metadata=_about(size, "SIZE", "the memory of a worker and its children (default: 80% of the memory)"),
    )
    shm_limit: int = field(
        default_factory=lambda: host.memory() // 2,
        metadata=_about(size, "SIZE", "shared memory for all clients together (default: half of the memory)"),
    )
    message_limit: int = field(
        default=256 << 20,
        metadata=_about(message_size, "SIZE", "the values of one call or result, without its arrays (default: 256M)"),
    )
    output_limit: int = field(
        default=8 << 20, metadata=_about(size, "SIZE", "what a call keeps of stdout, and of stderr (default: 8M)")
    )
    code_limit: int = field(
        default=16 << 20, metadata=_about(size, "SIZE", "the source text of one snippet (default: 16M)")
    )
    depth_limit: int = field(
        default=40, metadata=_about(depth, "N", f"how deep containers nest, up to {MAX_DEPTH} (default: 40)")
    )
    handle_limit: int = field(
        default=1_000_000, metadata=_about(count, "N", "objects that one session keeps by handle (default: 1000000)")
    )
    session_limit: int = field(
        default_factory=lambda: _one_for_each(8 << 20, most=1024),
        metadata=_about(
            count, "N", "open sessions, with pool members (default: one for each 8M of memory, up to 1024)"
        ),
    )
    client_limit: int = field(default=1024, metadata=_about(count, "N", "attached clients (default: 1024)"))
    queue_limit: int = field(
        default_factory=lambda: _one_for_each(512 << 10, most=20_000),
        metadata=_about(count, "N", "runs that wait for a worker (default: one for each 512K of memory, up to 20000)"),
    )
    call_queue_limit: int = field(
        default=1_000_000, metadata=_about(count, "N", "calls that wait for one session or pool (default: 1000000)")
    )
    queue_timeout: float = field(
        default=86400.0, metadata=_about(seconds, "SECONDS", "how long a run or a call may wait (default: a day)")
    )
    client_share: float = field(
        default=0.75,
        metadata=_about(
            share, "FRACTION", "how much of the shared memory, sessions and queue one client may hold (default: 0.75)"
        ),
    )
    drain: float = field(
        default=20.0, metadata=_about(seconds, "SECONDS", "how long running calls get after SIGTERM (default: 20)")
    )
    ignore_sigterm: bool = field(
        default=False,
        metadata=_about(switch, "", "go on after SIGTERM, workers too; for a server that ends with its JVM"),
    )
    heartbeat: float = field(
        default=20.0,
        metadata=_about(seconds, "SECONDS", "how often a stream shows a proxy that it lives (default: 20)"),
    )
    grace: float = field(
        default=5.0,
        metadata=_about(seconds, "SECONDS", "how long an interrupted or closed session has to stop (default: 5)"),
    )


SETTINGS = tuple(Setting(each.name, **each.metadata) for each in fields(Settings))


def resolve(flags: Mapping[str, Any], environment: Mapping[str, str]) -> Settings:
    """Settings from the text of flags, else of variables, else defaults."""
    values: dict[str, Any] = {}
    for setting in SETTINGS:
        origin, given = setting.flag, flags.get(setting.name)
        if given is None:
            origin, given = setting.variable, setting.text_in(environment)
        if given is None:
            continue
        parsed = [_parsed(setting, origin, each) for each in ([given] if isinstance(given, str) else given)]
        values[setting.name] = tuple(parsed) if setting.repeated else parsed[0]
    return Settings(**values)


def _parsed(setting: Setting, origin: str, text: str) -> Any:
    try:
        return setting.parse(text)
    except ValueError as error:
        shown = "bad" if setting.parse is assignment else repr(text)  # It may hold a secret.
        raise InvalidRequestError(f"{origin} is {shown}: {error}") from None
