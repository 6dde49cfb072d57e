"""Describes the Python that runs it, for comparing two. As a script it needs nothing but Python 3.8."""

from __future__ import annotations

import contextlib
import importlib
import json
import locale
import os
import platform
import re
import signal
import sys
from importlib import metadata
from typing import Any

_SECRET_NAME = re.compile(r"TOKEN|SECRET|PASS|_PWD|CREDENTIAL|KEY|AUTH|COOKIE|PRIVATE|DSN|WEBHOOK|_PAT$", re.I)
_SECRET_TEXT = re.compile(
    r"(?<=://)[^/\s]+(?=@)|(?:(?<=password=)|(?<=token=)|(?<=secret=)|(?<=key=)|(?<=sig=))[^&;\s]+", re.I
)
_BOOT = os.path.join("executioner", "boot")  # Only a worker has it, and it holds nothing of the user's.
# Different names for one job. Any other library is a copy only of one with its own name.
_RUNTIMES = {"OpenMP": r"lib[gi]?omp5?", "BLAS": r"lib(scipy_)?openblas.*|libmkl_rt|libblis"}


def take(modules: list[str]) -> dict[str, Any]:
    """Imports the modules, in order, after it has described all else."""
    found: dict[str, Any] = {
        "interpreter": {
            "executable": sys.executable,
            "version": platform.python_version(),
            "prefix": sys.prefix,
            "base_prefix": sys.base_prefix,
            "platform": f"{platform.system()} {platform.machine()}",
        },
        "sys_path": [each for each in sys.path if not each.endswith(_BOOT)],
        "packages": _packages(),
        "environment": {name: _masked(name, value) for name, value in sorted(os.environ.items())},
        "process": _process(),
    }
    found["imports"] = {name: _import(name) for name in modules}
    found["libraries"] = _libraries()
    found["duplicates"] = _duplicates(found["libraries"])
    return found


def as_json(modules: list[str]) -> str:
    return json.dumps(take(modules), indent=2)


def _packages() -> dict[str, str]:
    found: dict[str, str] = {}
    for each in metadata.distributions():
        with contextlib.suppress(Exception):  # What an interrupted installer left.
            found.setdefault(re.sub(r"[-_.]+", "-", each.metadata["Name"]).lower(), each.version)
    return dict(sorted(found.items()))


def _masked(name: str, value: str) -> str:
    return "***" if _SECRET_NAME.search(name) else _SECRET_TEXT.sub("***", value)


def _process() -> dict[str, Any]:
    inherited, mask = [], getattr(signal, "pthread_sigmask", None)
    for descriptor in map(int, os.listdir("/dev/fd") if os.path.isdir("/dev/fd") else ()):
        with contextlib.suppress(OSError):
            inherited += [descriptor] if descriptor > 2 and os.get_inheritable(descriptor) else []
    return {
        "locale": locale.setlocale(locale.LC_CTYPE),
        "encoding": locale.getpreferredencoding(False).lower(),
        "file_name_encoding": sys.getfilesystemencoding(),
        "blocked_signals": sorted(map(int, mask(vars(signal)["SIG_BLOCK"], ()))) if mask else [],
        "ignored_signals": [int(each) for each in signal.valid_signals() if signal.getsignal(each) == signal.SIG_IGN],
        "inheritable_descriptors": sorted(inherited),
    }


def _import(name: str) -> dict[str, Any]:
    before = set(_libraries())
    try:
        outcome = {"file": getattr(importlib.import_module(name), "__file__", None)}
    except (Exception, SystemExit) as error:
        outcome = {"error": f"{type(error).__name__}: {error}"}
    return {**outcome, "loaded": [each for each in _libraries() if each not in before]}


def _libraries() -> list[str]:
    """The shared libraries that are mapped now, without Python's extension modules. Only Linux tells."""
    try:
        with open("/proc/self/maps", errors="replace") as maps:
            paths = {line.split(None, 5)[-1].rstrip("\n") for line in maps}
    except OSError:
        return []
    return sorted(
        each for each in paths if re.search(r"/lib[^/]*\.so(\.|$)", each) and not re.search(r"\.(cpython-|abi3)", each)
    )


def _duplicates(libraries: list[str]) -> dict[str, list[str]]:
    copies: dict[str, list[str]] = {}
    for path in libraries:
        stem = re.sub(r"(-[0-9a-f]{8}|-[0-9][0-9.]*)*\.so.*", "", os.path.basename(path))  # Wheels add a hash.
        runtime = next((name for name, pattern in _RUNTIMES.items() if re.fullmatch(pattern, stem)), stem)
        copies.setdefault(runtime, []).append(path)
    return {name: paths for name, paths in sorted(copies.items()) if len(paths) > 1}


if __name__ == "__main__":
    del sys.path[0]
    with contextlib.suppress(Exception):  # As every worker has, before any --import.
        importlib.import_module("numpy")
    print("\n" + json.dumps(take(sys.argv[1:])))
