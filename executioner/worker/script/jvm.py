"""A JVM of the worker's own, started through JPype, so that a snippet can import Java classes."""

import _thread
import atexit
import glob
import os
import shutil
import sys
import threading
from collections.abc import Callable, Sequence
from typing import Any

from executioner import system
from executioner.errors import InvalidRequestError, UnavailableError


class Jvm:
    def __init__(self, directory: str, is_cancelled: Callable[[], bool]) -> None:
        """`is_cancelled` tells whether the main thread is in the code of a call that is to stop."""
        self._directory = directory
        self._is_cancelled = is_cancelled
        self._classpath: list[str] = []
        self._options: list[str] = []
        self._main: Any = None
        self._lock = threading.Lock()

    def provide(self, classpath: Sequence[str], options: Sequence[str]) -> None:
        entries = [entry for each in classpath for entry in _expanded(each) if entry not in self._classpath]
        jpype = _jpype()
        if not jpype.isJVMStarted():
            self._start(jpype, entries, list(options))
        elif options and list(options) != self._options:
            raise InvalidRequestError("this interpreter's JVM is running, so it is too late for other options")
        else:
            for entry in entries:
                jpype.addClassPath(entry)
        self._classpath += entries

    def forget_interrupt(self) -> None:
        """One that came while the main thread was in Python would hit the next call."""
        if self._main is not None:
            with self._lock:
                self._main.interrupted()

    def _start(self, jpype: Any, classpath: list[str], options: list[str]) -> None:
        # A killed worker would leave its performance data in /tmp, and a crash its report in the working folder.
        ours = ["-Xrs", "-XX:-UsePerfData", f"-XX:ErrorFile={self._directory.replace('%', '%%')}/hs_err.log"]
        library, wait = _library(jpype), system.inside.host_jvm()
        try:
            jpype.startJVM(library, *ours, *options, classpath=classpath, convertStrings=True, interrupt=False)
        except (OSError, RuntimeError) as error:
            kind = InvalidRequestError if options else UnavailableError
            raise kind(f"the JVM in {library} did not start with the options {options}: {error}") from None
        atexit.unregister(jpype._core._JTerminate)  # Exit handlers run before the outputs are read. See `shut_down`.
        self._options = options
        self._main = jpype.JClass("java.lang.Thread").currentThread()
        _thread.start_new_thread(self._pass_on_interrupts, (wait,))  # gevent would make a Thread a greenlet.

    def _pass_on_interrupts(self, wait: Callable[[], object]) -> None:
        """Python runs no signal handler while the main thread is in Java."""
        while wait():
            with self._lock:
                if self._is_cancelled():
                    self._main.interrupt()


def shut_down() -> None:
    """As a Java program ends: its threads are waited for, and its shutdown hooks run."""
    if (jpype := sys.modules.get("jpype")) and jpype.isJVMStarted():
        jpype._core._JTerminate()


def _jpype() -> Any:
    try:
        import jpype.imports
    except ImportError as error:
        raise InvalidRequestError(
            f"a classpath needs JPype, which {sys.executable} cannot import ({error}); "
            "add jpype1 to the requirements, or install it there"
        ) from None
    return jpype


def _expanded(entry: str) -> list[str]:
    """As for `java`, `folder/*` stands for the jars in that folder."""
    folder, name = os.path.split(entry := os.path.abspath(entry))
    found = sorted(glob.glob(os.path.join(glob.escape(folder), "*.[jJ][aA][rR]"))) if name == "*" else [entry]
    try:
        for each in found or [entry]:
            os.stat(each)
            if os.path.isdir(each):
                os.scandir(each).close()
            elif os.path.isfile(each):  # To open a named pipe would block.
                open(each, "rb").close()
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", error)
        raise InvalidRequestError(f"the worker cannot read {entry} on the classpath: {reason}") from None
    return found


def _library(jpype: Any) -> str:
    java = None if os.environ.get("JAVA_HOME") else shutil.which("java")
    home = os.path.dirname(os.path.dirname(os.path.realpath(java))) if java else ""
    if home and (found := glob.glob(os.path.join(glob.escape(home), "[lb]i[bn]", "server", "*jvm.[ds]*"))):
        return min(found, key=len)
    try:
        return str(jpype.getDefaultJVMPath())
    except (OSError, ValueError) as error:
        raise UnavailableError(f"a classpath needs Java where the server runs; set JAVA_HOME there ({error})") from None
