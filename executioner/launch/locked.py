"""The packages of a project's lock, and the indexes that they are to be fetched from."""

import re
from typing import NamedTuple

from executioner.launch.access import Access
from executioner.launch.sources import Index

_ENTRY = re.compile(r"^(\w(?:.*\\\n)*.*\n)(?: +# from (\S+)\n)?", re.MULTILINE)
_INDEX = re.compile(r"^#: index (\S+) (\S+)( flat)?$", re.MULTILINE)


class Group(NamedTuple):
    source: Index | None  # None for the machine's own indexes.
    entries: list[str]  # Each is a requirement with its hashes.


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
    text = "".join(f"{each}\n" for each in lock.splitlines())  # git may have changed the ends of lines.
    indexes = {name: Index(name, url, {"format": "flat"} if flat else {}) for name, url, flat in _INDEX.findall(text)}
    found: dict[str, Group] = {}
    for entry, name in _ENTRY.findall(text):
        found.setdefault(name, Group(indexes.get(name), [])).entries.append(entry)
    return list(found.values())


def for_pip(index: Index, access: Access) -> dict[str, str]:
    """The variables that make it the only one. An empty variable would not hide what pip.conf says."""
    url = access.url_for_pip(index)
    if index.is_flat:
        return {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": url}
    return {"PIP_INDEX_URL": url, "PIP_EXTRA_INDEX_URL": url}
