"""Poetry's forms of versions and markers, in pip's terms."""

import re
from collections.abc import Iterator
from typing import Any

Table = dict[str, Any]


def choices(given: str | Table | list[Table]) -> list[Table]:
    """A dependency is a version, a table, or a table for each of several platforms."""
    listed = given if isinstance(given, list) else [given]
    return [{"version": each} if isinstance(each, str) else each for each in listed]


def versions(choice: Table) -> str:
    return ",".join(map("".join, _range(choice.get("version", ""))))


def marker(choice: Table) -> str:
    parts = [f"python_full_version {sign} '{version}'" for sign, version in _range(choice.get("python", ""))]
    parts += [f"sys_platform == '{choice['platform']}'"] if "platform" in choice else []
    parts += [f"({choice['markers']})"] if "markers" in choice else []
    return " and ".join(parts)


def _range(text: str) -> Iterator[tuple[str, str]]:
    """pip cannot say "or", so such a range is left to the lock."""
    for sign, version in [] if "|" in text else re.findall(r"([<>=!~^]*)\s*(\d[^\s,]*)", text):
        numbers = [int(each) for each in re.findall(r"\d+", re.split(r"[^\d.]", version)[0])]
        if sign in ("^", "~"):
            nonzero = next((index for index, each in enumerate(numbers) if each), len(numbers) - 1)
            last = nonzero if sign == "^" else min(1, len(numbers) - 1)
            yield from ((">=", version), ("<", ".".join(map(str, [*numbers[:last], numbers[last] + 1]))))
        else:
            yield ("==" if sign in ("", "=") else sign), version
