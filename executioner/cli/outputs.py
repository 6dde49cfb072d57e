"""Delivers the outputs that `-o` names, to the terminal or to files."""

import contextlib
import functools
import os
import secrets
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from executioner.cli import formats, json_forms
from executioner.data import dtypes, foreign, handles
from executioner.errors import ConversionError, InvalidRequestError

Destinations = list[tuple[str, Path | None]]


def plan(requests: list[str]) -> Destinations:
    """Checked before the run, so that no long computation ends in a file that cannot be written."""
    destinations: Destinations = []
    for request in requests:
        name, equals, file = request.partition("=")
        if not name.isidentifier():
            raise InvalidRequestError(f"-o {request[:80]!r} is not a variable's name, or a name, then =, then a file")
        path = Path(os.path.expanduser(file.removeprefix("@"))) if equals else None
        if path:
            _check(name, path, [other for _, other in destinations if other])
        destinations.append((name, path))
    return destinations


def _check(name: str, path: Path, others: list[Path]) -> None:
    real = Path(os.path.realpath(path))
    try:
        formats.check(path)
    except ValueError as error:
        raise InvalidRequestError(f"cannot write the output {name} to {path}: {error}") from None
    if os.path.isdir(real):
        problem = "it is a folder"
    elif not os.path.isdir(real.parent) or not os.access(real.parent, os.W_OK):
        problem = f"{real.parent} is not a folder that can be written to"
    elif str(real) in map(os.path.realpath, others):
        problem = "another output goes there too"
    else:
        return
    raise InvalidRequestError(f"cannot write the output {name} to {path}: {problem}")


def deliver(destinations: Destinations, values: Mapping[str, Any], *, as_json: bool, raw_cells: bool) -> dict[str, Any]:
    """Write the files, all of them or none, and return what is left to print."""
    show = json_forms.to_json if as_json else _for_a_person
    shown = {name: _rendered(name, values[name], show) for name, path in destinations if path is None}
    finished: list[tuple[Path, Path]] = []
    try:
        for name, path in destinations:
            if path:
                real = Path(os.path.realpath(path))
                partial = real.with_name(f".executioner-{secrets.token_hex(6)}.partial")
                with partial.open("xb") as file:
                    finished.append((partial, real))
                    write = functools.partial(formats.write, name, path=path, file=file, raw_cells=raw_cells)
                    _rendered(name, values[name], write)
                    file.flush()
                    os.fsync(file.fileno())
                with contextlib.suppress(FileNotFoundError):
                    shutil.copymode(real, partial)
        for partial, real in finished:
            partial.replace(real)
    except OSError as error:
        raise InvalidRequestError(f"cannot write the outputs: {error}") from None
    finally:
        for partial, _ in finished:
            partial.unlink(missing_ok=True)
    return shown


def _rendered(name: str, value: Any, render: Callable[[Any], Any]) -> Any:
    try:
        return render(value)
    except (ValueError, SystemError, MemoryError, OverflowError) as error:  # An array's bytes need not spell anything.
        reason = str(error) or "it needs too much memory"
        advice = "" if foreign.is_table(value) else "; a .npy file takes an array"
        raise ConversionError(f"{name}: it cannot be written as text ({reason}){advice}") from None


def _for_a_person(value: Any) -> str:
    if isinstance(value, np.ndarray):
        elements = np.array2string(value, separator=", ")
        return f"{handles.describe(dtypes.name_of(value.dtype), value.shape)}\n{elements}"
    if foreign.is_table(value):
        return f"a table of {len(value)} rows\n{value}"
    return repr(value)
