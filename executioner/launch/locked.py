"""Reads a project's lock: its packages, and the indexes that they are to be fetched from.

After its head come the user's packages, then the server's, then those for the user's tests. A lock of version 1 has
the server's among the user's.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from executioner.launch.needs import OF_THE_SERVER
from executioner.launch.sources import Index, canonical

SERVER_LINE = "#: for the server\n"
TESTS_LINE = "#: for tests\n"
# With what they depend on.
_SERVERS_IN_VERSION_1 = {*map(canonical, OF_THE_SERVER), "typing-extensions"}
_ENTRY = re.compile(r"^(\w(?:.*\\\n)*.*\n)(?: +# from (\S+)\n)?", re.MULTILINE)
_INDEX = re.compile(r"^#: index (\S+) (\S+)( flat)?$", re.MULTILINE)


class Group(NamedTuple):
    source: Index | None  # None for the machine's own indexes.
    entries: list[str]  # Each is a requirement with its hashes.


def values(lock: str, word: str) -> list[str]:
    return re.findall(rf"^#: {word} (.*)$", _plain(lock), re.MULTILINE)


def is_version_1(lock: str) -> bool:
    return SERVER_LINE not in _plain(lock)


def of_user(lock: str) -> str:
    """All but the server's part."""
    before, _, rest = _plain(lock).partition(SERVER_LINE)
    return before + "".join(rest.partition(TESTS_LINE)[1:])


def of_server(lock: str, requirements: Sequence[str] = OF_THE_SERVER) -> str:
    """The head, and the server's packages. If `requirements` are only some of those, they must need no others."""
    text = _plain(lock).partition(TESTS_LINE)[0]
    found = list(_ENTRY.finditer(text.rpartition(SERVER_LINE)[2]))
    if set(requirements) != set(OF_THE_SERVER):
        found = [each for each in found if canonical(each[0]) in set(map(canonical, requirements))]
    elif is_version_1(lock):
        found = [each for each in found if canonical(each[0]) in _SERVERS_IN_VERSION_1]
    head = [f"{each}\n" for each in text.splitlines() if each.startswith(("-", "#: index "))]
    return "".join([*head, *(each[0] for each in found)])


def index_line(index: Index) -> str:
    return f"#: index {index.name} {index.url}{' flat' * index.is_flat}"


def with_index(entry: str, index: Index | None) -> str:
    return f"{entry}    # from {index.name}\n" if index else entry


def options(lock: str) -> list[str]:
    """The lines that are pip's options."""
    return [each for each in lock.splitlines() if each.startswith("-")]


def entries(lock: str) -> list[str]:
    return [each for group in groups(lock) for each in group.entries]


def groups(lock: str) -> list[Group]:
    """One for each index that has some of the packages."""
    text = _plain(lock)
    indexes = {name: Index(name, url, {"format": "flat"} if flat else {}) for name, url, flat in _INDEX.findall(text)}
    found: dict[str, Group] = {}
    for entry, name in _ENTRY.findall(text):
        found.setdefault(name, Group(indexes.get(name), [])).entries.append(entry)
    return list(found.values())


def _plain(lock: str) -> str:
    """git may have changed the ends of its lines."""
    return "".join(f"{each}\n" for each in lock.splitlines())
