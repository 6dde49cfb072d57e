"""Reads, shows and compares fingerprints."""

import json
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from executioner import fingerprint
from executioner.errors import InvalidRequestError, UnavailableError

Side = tuple[str, dict[str, Any]]


def load(files: list[str]) -> list[Side]:
    if len(files) > 2:
        raise InvalidRequestError(f"--diff compares two fingerprints, not {len(files)}")
    return [(file, _load(file)) for file in files]


def of_the_terminal(modules: list[str]) -> dict[str, Any]:
    if not (python := shutil.which("python3") or shutil.which("python")):
        raise UnavailableError("there is no python3 on the PATH to compare with")
    done = subprocess.run([python, fingerprint.__file__, *modules], capture_output=True, text=True, errors="replace")
    for line in reversed(done.stdout.splitlines()):  # A module may print too.
        if line.startswith('{"interpreter"'):
            found = dict(json.loads(line))
            for name in ("_", "OLDPWD", "PWD", "SHLVL"):  # The shell's bookkeeping.
                found["environment"].pop(name, None)
            return found
    raise UnavailableError(f"{python} ended with status {done.returncode}:\n{done.stderr}")


def lines(found: dict[str, Any]) -> Iterator[str]:
    for section, content in found.items():
        if content:
            yield f"{section}:"
            for place, value in _leaves(content, ()):
                yield f"  {'.'.join(place)}: {_shown(value)}" if place else f"  {_shown(value)}"
    yield ""


def show_differences(first: Side, second: Side, *, as_json: bool) -> int:
    """Returns 1 if there are any, as `diff` does."""
    differences = list(_differences(first[1], second[1], ()))
    if as_json:
        entries = [{"place": place, "first": old, "second": new} for place, old, new in differences]
        print(json.dumps({"first": first[0], "second": second[0], "differences": entries}))
    elif differences:
        print(f"- {first[0]}\n+ {second[0]}\n")
        for place, old, new in differences:
            if isinstance(old, list) and isinstance(new, list) and sorted(map(str, old)) != sorted(map(str, new)):
                old, new = [each for each in old if each not in new], [each for each in new if each not in old]
            for sign, side in (("-", old), ("+", new)):
                for inner, value in _leaves(side, place) if side is not None else ():
                    print(f"{sign} {'.'.join(inner)}: {_shown(value)}")
    else:
        print("no differences")
    return int(bool(differences))


def _load(file: str) -> dict[str, Any]:
    try:
        content = json.loads(Path(file).read_bytes())
        found = content.get("fingerprint", content)
        if "interpreter" not in found:
            raise ValueError("it has no interpreter")
        return dict(found)
    except (OSError, ValueError, AttributeError, TypeError, RecursionError) as error:
        raise InvalidRequestError(f"{file} is no fingerprint ({error}); save one with `doctor --json`") from None


def _leaves(content: Any, place: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    if isinstance(content, dict):
        for name, each in content.items():
            yield from _leaves(each, (*place, _shown(name)))
    elif isinstance(content, list) and all(isinstance(each, str) for each in content):
        yield from ((place, each) for each in content)
    else:
        yield place, content


def _differences(old: Any, new: Any, place: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any, Any]]:
    if isinstance(old, dict) and isinstance(new, dict):
        for name in {**old, **new}:
            yield from _differences(old.get(name), new.get(name), (*place, _shown(name)))
    elif old != new:
        yield place, old, new


def _shown(value: Any) -> str:
    return value if isinstance(value, str) and value.isprintable() else json.dumps(value)
