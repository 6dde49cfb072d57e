"""Delivers the outputs that `-o` names, to the terminal or to files."""

import contextlib
import json
import os
import secrets
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from executioner.cli import json_forms, npy
from executioner.errors import ConversionError, InvalidRequestError

Destinations = list[tuple[str, Path | None]]


def plan(requests: list[str]) -> Destinations:
    """Checked before the run, so that no long computation ends in a file that cannot be written."""
    destinations: Destinations = []
    for request in requests:
        name, equals, file = request.partition("=")
        if not name.isidentifier():
            raise InvalidRequestError(f"-o {request[:80]!r} is not a variable's name, or a name, then =, then a file")
        path = Path(file) if equals else None
        if path:
            _check(name, path, [other for _, other in destinations if other])
        destinations.append((name, path))
    return destinations


def _check(name: str, path: Path, others: list[Path]) -> None:
    real = Path(os.path.realpath(path))
    if path.suffix.lower() not in (".json", ".npy", ".npz"):
        problem = "its name must end in .json, .npy or .npz"
    elif os.path.isdir(real):
        problem = "it is a folder"
    elif not os.path.isdir(real.parent) or not os.access(real.parent, os.W_OK):
        problem = f"{real.parent} is not a folder that can be written to"
    elif str(real) in map(os.path.realpath, others):
        problem = "another output goes there too"
    else:
        return
    raise InvalidRequestError(f"cannot write the output {name} to {path}: {problem}")


def deliver(destinations: Destinations, values: dict[str, Any], *, as_json: bool) -> dict[str, Any]:
    """Write the files, all of them or none, and return what is left to print."""
    show = json_forms.to_json if as_json else repr
    shown = {name: _rendered(name, values[name], show) for name, path in destinations if path is None}
    finished: list[tuple[Path, Path]] = []
    try:
        for name, path in destinations:
            if path:
                real = Path(os.path.realpath(path))
                partial = real.with_name(f".executioner-{secrets.token_hex(6)}.partial")
                with partial.open("xb") as file:
                    finished.append((partial, real))
                    _write(name, values[name], path, file)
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
        raise ConversionError(f"{name}: it cannot be written as text ({reason}); a .npy file takes an array") from None


def _json_file(value: Any) -> bytes:
    return json.dumps(json_forms.to_json(value), ensure_ascii=False, allow_nan=False).encode() + b"\n"


def _write(name: str, value: Any, path: Path, file: BinaryIO) -> None:
    if path.suffix.lower() == ".json":
        file.write(_rendered(name, value, _json_file))
    elif path.suffix.lower() == ".npy":
        np.save(file, _storable(name, value, path), allow_pickle=False)
    elif isinstance(value, dict) and all(isinstance(key, str) and "\0" not in key for key in value):
        npy.write_archive(file, {key: _storable(f"{name}[{key!r}]", each, path) for key, each in value.items()})
    else:
        raise ConversionError(f"{name}: only a dict of arrays by name fits {path}")


def _storable(name: str, value: Any, path: Path) -> NDArray[Any]:
    array = np.asarray(value) if isinstance(value, int | float | complex) else value
    if not isinstance(array, np.ndarray) or array.dtype.hasobject:
        raise ConversionError(f"{name}: only an array fits {path}, and this is a {type(value).__name__}; use .json")
    if any(
        each.name == "bfloat16" for each in (array.dtype, *(array.dtype[field] for field in array.dtype.names or ()))
    ):
        raise ConversionError(f"{name}: .npy has no bfloat16; convert it to float32, which holds every value")
    return array
