"""How our processes get this package and its libraries, under a Python that has none of them installed.

A server has its libraries on `sys.path`, and none of the user's. A worker has the user's, and *borrows* each of its own
that is missing or too old there. Only our code sees a borrowed module, so the user's code can import another version.
"""

import functools
import os
import sys
from collections.abc import Mapping, Sequence
from importlib import util
from typing import Any

BOOT = os.path.join(os.path.dirname(os.path.abspath(__file__)), "boot")

_added_path: list[str] = []
borrowed: dict[str, str] = {}  # The file of each module.


def take_option(option: str) -> None:
    match option.split("=", 1):
        case ["--path", folder]:
            add_to_path([folder])
        case ["--borrow", value]:
            name, file = value.split("=", 1)
            borrowed[name] = file


def add_to_path(folders: Sequence[str]) -> None:
    """Also for the processes that `server_command` starts."""
    _added_path.extend(folders)
    sys.path.extend(folders)


def server_command(module: str, python: str = "", path: Sequence[str] = ()) -> list[str]:
    """For a process with the libraries of this one, or for another Python with those in `path`.

    With -E no PYTHON variable counts. With -S no installed package does, whose .pth file could import another protobuf.
    """
    flags = ["-E", "-X", "utf8", *["-S"] * bool(python or sys.flags.no_site), *["-B"] * sys.dont_write_bytecode]
    options = (f"--path={each}" for each in (path if python else _added_path))
    return [python or sys.executable, *flags, BOOT, *options, module]


def worker_arguments(module: str, to_borrow: Mapping[str, str]) -> list[str]:
    """For the user's Python."""
    return ["-P", BOOT, *(f"--borrow={name}={file}" for name, file in to_borrow.items()), module]


@functools.cache
def load(name: str) -> Any:
    """In place of an import, for a library that a worker needs."""
    if name not in borrowed:
        return __import__(name, globals())
    spec = util.spec_from_file_location(name, borrowed[name])
    assert spec
    assert spec.loader
    users = _take_out(name)
    try:
        sys.modules[name] = module = util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module
    finally:
        _take_out(name)
        sys.modules.update(users)


def _take_out(package: str) -> dict[str, Any]:
    return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] == package}
