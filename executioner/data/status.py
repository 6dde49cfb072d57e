"""The page that a worker shares with the server. It stays readable after the worker's death.

It tells the server how far the worker came without a message for each step, and tells the worker's signal handler
which calls are cancelled. `faulthandler` writes the stack of a crash after those words.
"""

import mmap
import os
import signal
import struct
import time
from collections.abc import Collection

from executioner.data import segments

# Not SIGINT: libraries like to take that one, and a session would then be killed at its first timeout.
INTERRUPT = getattr(signal, "SIGRTMIN", signal.SIGUSR1 - 7) + 7

# A call is taken up, then started once its inputs have passed their checks, then finished. Nested ones are
# noted as finished with the outer one, and no one reads their row.
TAKEN_CALL, STARTED_CALL, FINISHED_CALL, STARTED_ROW, NESTED_ROW, HAS_READ_ONLY = range(6)
# The `procfs.Moment` at which a session's latest call began.
BEGAN_TICK, BEGAN_PID = 6, 7
# On the monotonic clock, when the running call began. Then the time of all successful calls, and how many of them
# there were for each bit length of their nanoseconds.
BEGAN_NANOS, TOTAL_NANOS, DURATIONS = 8, 9, 10
_DURATION_COUNT = 65
# Written by the server. After DRAINING a worker takes up no further call.
DRAINING, CANCELLED_COUNT, _CANCELLED = range(75, 78)
_WORDS = 256
_STACK_OFFSET = 8 * _WORDS
_SIZE = 32 << 10


class ServerView:
    """Reads and writes by descriptor, so nothing that a worker does to the page can fault the server."""

    def __init__(self) -> None:
        self.descriptor = segments.create_private(_SIZE)

    def word(self, index: int) -> int:
        return int.from_bytes(os.pread(self.descriptor, 8, 8 * index), "little")

    def durations(self) -> tuple[int, ...]:
        """`TOTAL_NANOS`, and the counts that follow it."""
        return struct.unpack(
            f"{1 + _DURATION_COUNT}Q", os.pread(self.descriptor, 8 * (1 + _DURATION_COUNT), 8 * TOTAL_NANOS)
        )

    def set_cancelled(self, calls: Collection[int]) -> None:
        listed = sorted(calls)[_CANCELLED - _WORDS :]
        os.pwrite(self.descriptor, struct.pack(f"{1 + len(listed)}Q", len(listed), *listed), 8 * CANCELLED_COUNT)

    def set_draining(self) -> None:
        os.pwrite(self.descriptor, struct.pack("Q", 1), 8 * DRAINING)

    def stack(self) -> str:
        return os.pread(self.descriptor, _SIZE, _STACK_OFFSET).partition(b"\0")[0].decode("utf-8", "replace")

    def close(self) -> None:
        os.close(self.descriptor)


class WorkerView:
    def __init__(self, descriptor: int) -> None:
        self.words = memoryview(mmap.mmap(descriptor, _STACK_OFFSET)).cast("Q")
        self.stack_descriptor = descriptor
        os.lseek(descriptor, _STACK_OFFSET, os.SEEK_SET)

    def count_success(self) -> None:
        nanos = max(0, time.monotonic_ns() - self.words[BEGAN_NANOS])
        self.words[TOTAL_NANOS] += nanos
        self.words[DURATIONS + nanos.bit_length()] += 1

    def is_cancelled(self, call: int) -> bool:
        count = self.words[CANCELLED_COUNT]
        return count != 0 and call in self.words[_CANCELLED : _CANCELLED + count]
