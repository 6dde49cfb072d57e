"""Where a project says that its packages come from. Nothing here depends on the machine."""

import hashlib
import re
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from executioner.errors import InvalidRequestError

_USER_AND_PASSWORD = re.compile(r"(?<=://)[^/\s]*@")
# A password or token that is only the name of a variable, or the user that all of git over ssh has.
_NO_SECRET = re.compile(r"(([^:@]*:)?\$\{\w+\}:?|git)@")
_PIPS_OPTION = re.compile(r"(?:^|\s)(-i|--index-url|--extra-index-url)[\s=]*[\"']?([^\s\"']+)")
_MARKERS_TOKEN = re.compile(r"'[^']*'|\"[^\"]*\"|[<>=!~]+|[()]|\b(not\s+in|in|and|or)\b")
_OPPOSITES = {"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">", "in": "not in", "not in": "in"}
_OPPOSITES |= {"and": "or", "or": ") and (", "(": "((", ")": "))"}


@dataclass(frozen=True)
class Index:
    name: str  # The variables with its credentials are named for it.
    url: str  # Empty for the machine's default index, which stands for PyPI.
    # More of its keys in uv's terms, such as `format`.
    settings: dict[str, Any] = field(default_factory=dict)

    @staticmethod
    def at(url: str, name: str = "", **settings: Any) -> "Index":
        name = name or f"index-{hashlib.sha256(plain(url).encode()).hexdigest()[:8]}"
        return Index(re.sub(r"[^A-Za-z0-9]", "-", name), url, settings)

    @property
    def is_flat(self) -> bool:
        """Whether it is one page or folder of files, as for `--find-links`."""
        return self.settings.get("format") == "flat"


MACHINES_DEFAULT = Index("machines-default", "")


class Choice(NamedTuple):
    """The index of a package, on the platforms for which the marker holds. An empty marker always does."""

    source: Index
    marker: str = ""


@dataclass
class Sources:
    # These are asked in this order, and a package comes from the first that has its name.
    first: list[Index] = field(default_factory=list)
    extras: list[Index] = field(default_factory=list)  # pip's. It gives them no order, so `Routing` does.
    default: Index | None = None
    last: list[Index] = field(default_factory=list)
    # By the canonical name of a package. No other index is asked for it.
    assigned: dict[str, list[Choice]] = field(default_factory=dict)
    # The same, from a uv.lock, for indexes that the project does not declare. PyPI is usually among them.
    recorded: dict[str, Index] = field(default_factory=dict)
    # Constraints of the form NAME @ URL, so that a source from git or a path also holds for an indirect dependency.
    addresses: list[str] = field(default_factory=list)
    strategy: str = ""  # uv's index-strategy, if the project has asked for one.

    def add(self, other: "Sources") -> None:
        """Where both have a say, this one's holds."""
        self.first += other.first
        self.extras += other.extras
        self.default = self.default or other.default
        self.last += other.last
        self.assigned = other.assigned | self.assigned
        self.recorded = other.recorded | self.recorded
        self.addresses += other.addresses
        self.strategy = self.strategy or other.strategy

    def indexes(self) -> list[Index]:
        """All that it names."""
        of_packages = [each.source for choices in self.assigned.values() for each in choices]
        found = [*of_packages, *self.first, *self.extras, self.default, *self.last, *self.recorded.values()]
        return [each for each in found if each and each.url]

    def unassigned(self) -> "Sources":
        """Without what holds for certain packages."""
        return replace(self, assigned={}, recorded={}, addresses=[])

    def has_several_indexes(self) -> bool:
        return bool(self.first or self.extras or self.last or self.assigned or self.recorded)


def of_requirements(text: str) -> Sources:
    """From the options of files in pip's format."""
    found = Sources()
    for line in re.sub(r"\\\r?\n", "", text).splitlines():
        options = re.sub(r"(^|\s)#.*", "", line) if line.lstrip().startswith("-") else ""
        for option, url in _PIPS_OPTION.findall(options):
            if option == "--extra-index-url":
                found.extras.append(Index.at(url))
            else:
                found.default = Index.at(url)
    return found


def canonical(requirement: str) -> str:
    """The name of its package."""
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", requirement.strip())[0]).lower()


def negated(marker: str) -> str:
    """Markers have no "not". So this inverts each comparison and swaps "and" with "or", keeping their precedence."""

    def opposite(found: re.Match[str]) -> str:
        token = " ".join(found[0].split())
        if token[0] not in "'\"" and token not in _OPPOSITES:
            raise InvalidRequestError(f"the marker {marker!r} of a source has {token}; write it with <, >= or ==")
        return _OPPOSITES.get(token, found[0])

    return f"(({_MARKERS_TOKEN.sub(opposite, marker)}))"


def without_secrets(text: str) -> str:
    """Takes the credentials out of each URL in it."""
    return _USER_AND_PASSWORD.sub(lambda found: found[0] if _NO_SECRET.fullmatch(found[0]) else "", text)


def plain(url: str) -> str:
    """The form in which two addresses of one index are equal."""
    bare = _USER_AND_PASSWORD.sub("", url).rstrip("/")
    return re.sub(r"^(http://[^/]*):80(?=/|$)|^(https://[^/]*):443(?=/|$)", r"\1\2", _with_lower_host(bare))


def _with_lower_host(url: str) -> str:
    return re.sub(r"^\w+://[^/$]*", lambda found: found[0].lower(), url)
