"""Stops what a session's call has started, once that call has been cancelled. What earlier calls started goes on."""

import contextlib
import ctypes
import functools
import importlib
import os
import queue
import sys
import threading
import traceback
from collections.abc import Callable
from types import ModuleType
from typing import Any

import executioner
from executioner import procfs, ps, reaper
from executioner.data import status
from executioner.system import USES_LINUX

# A call that is shorter than this has started neither a process nor a thread.
QUICK_NANOS = 30_000
_OUR_FILES = os.path.dirname(executioner.__file__) + os.sep
# What starts a process without the hooks of a fork.
_STARTERS = {
    "os": ("posix_spawn", "posix_spawnp", "system"),
    "subprocess": ("_fork_exec",),
    "_posixsubprocess": ("fork_exec",),
}
_STARTING_MODULES = [] if USES_LINUX else [importlib.import_module(name) for name in _STARTERS]


class Leftovers:
    def __init__(self, page: status.WorkerView, is_snippet: Callable[[str], bool]) -> None:
        self._words = page.words
        self._is_snippet = is_snippet
        if not USES_LINUX:
            os.register_at_fork(before=self._note_start)
            for module in _STARTING_MODULES:
                for name in _STARTERS[module.__name__]:
                    self._watch(module, name)

    def note_end_of_call(self) -> None:
        """For the next call. It is in the status page, since the server does the killing if that does not end."""
        if USES_LINUX:
            self._words[status.BEGAN_PID] = procfs.last_pid()
        elif self._words[status.BEGAN_PID]:  # It stays 0 until this worker has started a process.
            self._words[status.BEGAN_PID] = ps.UNKNOWN

    def _watch(self, module: ModuleType, name: str) -> None:
        """Without /proc the latest process id is dear, so only a call that starts a process asks for it."""
        start: Any = getattr(module, name, None)

        def noting(*arguments: Any, **keywords: Any) -> Any:
            self._note_start()
            return start(*arguments, **keywords)

        if start:
            setattr(module, name, functools.wraps(start)(noting))
            noting.__module__, noting.__qualname__ = module.__name__, name  # Where pickle finds it.

    def _note_start(self) -> None:
        if self._words[status.BEGAN_PID] in (0, ps.UNKNOWN):
            self._words[status.BEGAN_PID] = ps.last_pid()

    def stop(self) -> None:
        moment = procfs.moment_at(self._words[status.BEGAN_NANOS], self._words[status.BEGAN_PID])
        self._end_threads(moment)
        waited_for = procfs.children(os.getpid())  # By a Popen or the like, which must find their status.
        killed = reaper.kill_started_since(os.getpid(), moment)
        for pid in killed.difference(waited_for) if USES_LINUX else ():  # Elsewhere we adopt no orphans.
            with contextlib.suppress(ChildProcessError):
                os.waitpid(pid, os.WNOHANG)

    def _end_threads(self, moment: procfs.Moment) -> None:
        """Only those in a snippet's code. An idle one may be a library's pool, and one in ours gets a CallbackError."""
        for thread in threading.enumerate():
            if thread is threading.current_thread() or not (thread.ident and moment.precedes(thread.native_id or 0)):
                continue
            _cancel_queued_work(thread)
            top = sys._current_frames().get(thread.ident)
            paths = [frame.f_code.co_filename for frame, _ in traceback.walk_stack(top)] if top else []
            if any(map(self._is_snippet, paths)) and not any(path.startswith(_OUR_FILES) for path in paths):
                ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread.ident), ctypes.py_object(SystemExit))


def _cancel_queued_work(thread: threading.Thread) -> None:
    """A ThreadPoolExecutor's thread would survive its SystemExit, and go on to the next task."""
    waiting = getattr(sys.modules.get("concurrent.futures.thread"), "_threads_queues", {}).get(thread)
    with contextlib.suppress(queue.Empty):
        while waiting is not None:
            if (task := waiting.get_nowait()) is None:  # The word to shut down.
                waiting.put(None)
                return
            if task.future.cancel():
                task.future.set_running_or_notify_cancel()
