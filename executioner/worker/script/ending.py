"""Ends as a script ends, without the 20 ms that tearing down the interpreter would take."""

import atexit
import gc
import sys
import threading as live_threading
import traceback
import weakref
from types import FunctionType, ModuleType
from typing import Any

from executioner import system
from executioner.worker.script import files, jvm
from executioner.worker.script.namespace import Namespace

_fflush = system.inside.flush_c_output
_RECURSION_LIMIT = sys.getrecursionlimit()


def flush_output() -> None:
    streams: tuple[Any, ...] = (sys.stdout, sys.stderr)
    if streams[0] is not sys.__stdout__ or streams[1] is not sys.__stderr__:
        streams += (sys.__stdout__, sys.__stderr__)
    for stream in streams:
        try:  # noqa: SIM105 (this runs after every call, and suppress() is slower)
            stream.flush()
        except Exception:
            pass
    _fflush(None)


def end_script() -> None:
    """Wait for threads and run exit handlers. What follows is our own work, which the script must not upset."""
    try:
        live_threading._shutdown()  # type: ignore[attr-defined]
    except BaseException:
        traceback.print_exc()
    atexit._run_exitfuncs()
    # Libraries may use a pool of threads, or only import its module, while we read the outputs.
    vars(live_threading)["_SHUTTING_DOWN"] = False
    if pools := sys.modules.get("concurrent.futures.thread"):
        vars(pools)["_shutdown"] = False
    system.inside.stop_timers()
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))


def clear(namespace: Namespace) -> None:
    """Drop the globals, so that finalizers run and everything written to a file is in that file."""
    live_threading.excepthook = lambda _: None  # A daemon thread may trip over a global that is gone.
    # Held meanwhile: a collection finalizes in no useful order, and may close a file before the gzip stream above it.
    held = files.find()
    files.flush(held)
    # As at Python's own exit, the globals are collected as a whole, so that each `__del__` still finds all of them.
    survivor = weakref.ref(_Anchor(namespace.detach()))
    gc.collect()
    if anchor := survivor():
        _take_apart(anchor.variables)
    flush_output()
    files.finish(files.find())
    held.clear()
    jvm.shut_down()


class _Anchor:
    """Lives exactly as long as a dict of globals, to which there can be no weak reference."""

    def __init__(self, variables: dict[str, Any]) -> None:
        self.variables = variables
        variables["__anchor__"] = self


def _take_apart(variables: dict[str, Any]) -> None:
    """For globals that another module or a daemon thread still holds."""
    # Data goes first and the latest first, so that a `__del__` still finds the modules and functions that it uses.
    for name in reversed(list(variables)):
        is_code = issubclass(type(variables.get(name)), ModuleType | FunctionType | type)
        if not is_code and name not in ("__builtins__", "__name__"):
            variables.pop(name, None)
    gc.collect()
    variables.clear()
    gc.collect()
