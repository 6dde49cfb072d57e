"""Which operating system's facilities are used."""

import contextlib
import gc
import os
import sys
from collections.abc import Iterator

PORTABLE_VARIABLE = "EXECUTIONER_PORTABLE"
# Without them there is no memfd, epoll, fork, subreaper or /proc. The variable has Linux do as macOS must.
USES_LINUX = sys.platform == "linux" and os.environ.get(PORTABLE_VARIABLE, "").lower() not in ("1", "true", "yes")


@contextlib.contextmanager
def importing() -> Iterator[None]:
    """For a process's own start. Modules stay for good, so looking for garbage among them is lost time."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
