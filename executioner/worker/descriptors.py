"""Keeps a worker's own descriptors out of the way of its snippets."""

import fcntl
import os

# Scripts take low numbers for theirs to use, as in `os.dup2(log, 3)`.
_FIRST = 200


def moved_up(descriptor: int) -> int:
    try:
        return fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, _FIRST)
    finally:
        os.close(descriptor)
