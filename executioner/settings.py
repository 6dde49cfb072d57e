"""The server's settings. Each is declared once; its flag, its variable and its help come from that."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from executioner import host
from executioner.errors import InvalidRequestError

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
    if not text.strip().isdecimal() or int(text) < 1:
        raise ValueError("expected a whole number of at least 1")
    return int(text)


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


def _about(parse: Callable[[str], Any], metavar: str, help: str, *, repeated: bool = False) -> dict[str, Any]:
    return {"parse": parse, "metavar": metavar, "help": help, "repeated": repeated}


@dataclass(frozen=True)
class Settings:
    bind: tuple[str, ...] = field(
        default=(),
        metadata=_about(
            str, "TARGET", "listen on unix:///PATH (default: a socket in a folder of this user's own)", repeated=True
        ),
    )
    workers: int = field(
        default_factory=lambda: max(2, host.cores()),
        metadata=_about(count, "N", "how many runs go in parallel (default: the number of cores, at least 2)"),
    )
    preload: tuple[str, ...] = field(
        default=(), metadata=_about(str, "MODULE", "import this module once, ahead of every worker", repeated=True)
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
    session_limit: int = field(
        default=512, metadata=_about(count, "N", "open sessions, with the members of pools (default: 512)")
    )
    grace: float = field(
        default=5.0,
        metadata=_about(seconds, "SECONDS", "how long an interrupted or closed session has to stop (default: 5)"),
    )


SETTINGS = tuple(Setting(each.name, **each.metadata) for each in fields(Settings))


def resolve(flags: Mapping[str, Any], environment: Mapping[str, str]) -> Settings:
    """Settings from the text of flags, else of variables (where commas separate repeated values), else defaults."""
    values: dict[str, Any] = {}
    for setting in SETTINGS:
        origin, given = setting.flag, flags.get(setting.name)
        if given is None and (text := environment.get(setting.variable)):
            origin = setting.variable
            given = [part.strip() for part in text.split(",") if part.strip()] if setting.repeated else text
        if given is None:
            continue
        try:
            values[setting.name] = tuple(map(setting.parse, given)) if setting.repeated else setting.parse(given)
        except ValueError as error:
            raise InvalidRequestError(f"{origin} is {given!r}: {error}") from None
    return Settings(**values)
