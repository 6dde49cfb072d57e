"""The versions of Python that a project allows."""

import re
from pathlib import Path

from executioner.errors import InvalidRequestError

# The likeliest to have wheels for everything comes first.
_MINORS = (13, 12, 14, 11, 15, 16, 17)
USUAL = f"3.{_MINORS[0]}"


def declared(pyproject: Path) -> list[str]:
    """By that file and the .python-version beside it. Empty if they leave it open."""
    from executioner.launch.pyproject_sources import table

    pin = pyproject.with_name(".python-version")
    if pinned := re.search(rb"^[^#\n]*?3\.(\d+)", pin.read_bytes().replace(b"\0", b"") if pin.exists() else b"", re.M):
        wanted = f"3.{pinned[1].decode()}"
        fitting = [wanted] if int(pinned[1]) >= min(_MINORS) else []
    else:
        whole = table(pyproject)
        of_poetry = whole.get("tool", {}).get("poetry", {}).get("dependencies", {}).get("python", "")
        wanted = str(whole.get("project", {}).get("requires-python") or of_poetry)
        if not wanted or "|" in wanted:
            return []
        fitting = [f"3.{minor}" for minor in _MINORS if all(_fits(minor, each) for each in wanted.split(","))]
    if not fitting:
        raise InvalidRequestError(f"the project is for Python {wanted}, and 3.11 or newer is needed")
    return fitting


def allows(accepted: list[str], version: str) -> bool:
    return not accepted or any(f"{version}.".startswith(f"{each}.") for each in accepted)


def _fits(minor: int, clause: str) -> bool:
    """With Poetry's operators too."""
    if not (parts := re.fullmatch(r"\s*([<>=!~^]*)\s*3\.(\d{1,2})(\.\S+)?\s*", clause)):
        return True
    named, patch = int(parts[2]), parts[3] or ""
    match parts[1]:
        case ">=" | ">" | "^":
            return minor >= named
        case "<":
            return minor < named or (minor == named and bool(re.match(r"\.[1-9]", patch)))
        case "<=":
            return minor <= named
        case "~=":
            return minor == named if patch else minor >= named
        case "!=":
            return minor != named or patch != ".*"
    return minor == named
