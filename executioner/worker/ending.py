"""Ends as a script ends, without the 20 ms that tearing down the interpreter would take."""

import atexit
import contextlib
import ctypes
import gc
import io
import os
import stat
import sys
import threading
import traceback
from types import FunctionType, ModuleType
from typing import Any

_fflush = ctypes.CDLL(None).fflush
_FILE_TYPE: Any = io.IOBase.__base__  # Has no metaclass, so testing every object against it is quick.


def flush_output() -> None:
    for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
        try:  # noqa: SIM105 (this runs after every call, and suppress() is slower)
            stream.flush()  # type: ignore[union-attr]
        except Exception:
            pass
    _fflush(None)


def wait_and_run_exit_handlers() -> None:
    try:
        threading._shutdown()  # type: ignore[attr-defined]
    except BaseException:
        traceback.print_exc()
    atexit._run_exitfuncs()


def clear(variables: dict[str, Any]) -> None:
    """Drop the globals, so that finalizers run and everything written to a file is in that file."""
    threading.excepthook = lambda _: None  # A daemon thread may trip over a global that is gone.
    # A collection finalizes a cycle in no useful order, and may close a file before the buffer above it.
    for file in _open_files():
        with contextlib.suppress(Exception):
            file.flush()
    # Data goes first and the latest first, so that a `__del__` still finds the modules and functions that it uses.
    for name in reversed(list(variables)):
        is_code = issubclass(type(variables.get(name)), ModuleType | FunctionType | type)
        if not is_code and name not in ("__builtins__", "__name__"):
            variables.pop(name, None)
    gc.collect()
    variables.clear()
    gc.collect()
    flush_output()
    for file in _open_files():  # Held by another module, or by a daemon thread.
        with contextlib.suppress(Exception):
            file.close()


def _open_files() -> list[Any]:
    """The regular files that user code has open for writing, each wrapper before what it wraps."""
    files = []
    for each in gc.get_objects():  # Without the template's, which are frozen.
        if issubclass(type(each), _FILE_TYPE):
            with contextlib.suppress(Exception):
                if each.writable() and each.fileno() > 2 and stat.S_ISREG(os.fstat(each.fileno()).st_mode):
                    files.append(each)
    layers: dict[type, int] = {io.TextIOWrapper: 0, io.BufferedWriter: 2, io.BufferedRandom: 2, io.FileIO: 3}
    return sorted(files, key=lambda file: layers.get(type(file), 1))
