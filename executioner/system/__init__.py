"""All that differs between operating systems. `contract` says what each must offer. Nothing else asks which it is."""

import contextlib
import gc
import os
import sys
from collections.abc import Iterator

from executioner.system.contract import PORTABLE_VARIABLE, System


def _choose() -> System:
    if sys.platform == "win32":
        from executioner.system import windows

        return windows.system()
    elif sys.platform == "linux":  # noqa: RET505 (mypy follows only whole branches)
        from executioner.system import linux

        if os.environ.get(PORTABLE_VARIABLE, "").lower() not in ("1", "true", "yes"):
            return linux.system()
        from executioner.system import macos

        return macos.system()._replace(machine=linux.Machine())
    else:
        from executioner.system import macos

        return macos.system()


machine, processes, sockets, memory, serving, inside = _choose()


@contextlib.contextmanager
def importing() -> Iterator[None]:
    """For a process's own start. Modules stay for good, so looking for garbage among them is lost time."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
