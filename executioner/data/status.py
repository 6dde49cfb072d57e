"""The page that a worker shares with the server. It stays readable after the worker's death.

It tells the server how far the worker came without a message for each step, and tells the worker's signal handler
which calls are cancelled. `faulthandler` writes the stack of a crash after those words.
"""

import mmap
import os
import signal
import struct
from collections.abc import Collection

from executioner.data import lifecycle, segments

# Not SIGINT: libraries like to take that one, and a session would then be killed at its first timeout.
INTERRUPT = getattr(signal, "SIGRTMIN", signal.SIGUSR1 - 7) + 7
# Has `faulthandler` write the stack, as at a crash, which works while native code runs.
DUMP_STACK = INTERRUPT + 1

# The latest call that has reached each state of `lifecycle`. Calls within callbacks have words of their own, since
# their ids are above those of the calls that still wait. No one reads their row.
TAKEN_CALL, STARTED_CALL, FINISHED_CALL, STARTED_ROW, TAKEN_NESTED, STARTED_NESTED, NESTED_ROW = range(7)
HAS_READ_ONLY = 7
# The latest process id before the running call began, and when it began on the monotonic clock. Then the time of all
# successful calls, and how many of them there were for each bit length of their nanoseconds.
BEGAN_PID, BEGAN_NANOS, TOTAL_NANOS, DURATIONS = range(8, 12)
_DURATION_COUNT = 65
# Written by the server. Only a call with an id up to WATCHED need look at the others: after DRAINING none starts,
# none up to RECALLED does, and neither do those in the list of cancelled ones.
WATCHED, DRAINING, RECALLED, CANCELLED_COUNT, _CANCELLED = range(80, 85)
_WORDS = 256
_STACK_OFFSET = 8 * _WORDS
_SIZE = 32 << 10
_CRASH = "Fatal Python error"


class ServerView:
    """Reads and writes by descriptor, so nothing that a worker does to the page can fault the server."""

    def __init__(self) -> None:
        self.descriptor = segments.create_private(_SIZE)
        self._watched = self._recalled = 0

    def word(self, index: int) -> int:
        return int.from_bytes(os.pread(self.descriptor, 8, 8 * index), "little")

    def marks(self) -> lifecycle.Marks:
        return lifecycle.Marks(*struct.unpack("3Q", os.pread(self.descriptor, 24, 8 * TAKEN_CALL)))

    def durations(self) -> tuple[int, ...]:
        """`TOTAL_NANOS`, and the counts that follow it."""
        return struct.unpack(
            f"{1 + _DURATION_COUNT}Q", os.pread(self.descriptor, 8 * (1 + _DURATION_COUNT), 8 * TOTAL_NANOS)
        )

    def set_cancelled(self, calls: Collection[int]) -> None:
        listed = sorted(calls)[_CANCELLED - _WORDS :]
        os.pwrite(self.descriptor, struct.pack(f"{1 + len(listed)}Q", len(listed), *listed), 8 * CANCELLED_COUNT)
        self._watch(max(listed, default=0))

    def set_draining(self) -> None:
        self._set(DRAINING, 1)
        self._watch((1 << 64) - 1)

    def recall(self, through: int) -> int:
        """Returns the latest call that is taken up. A worker notes that first, and then looks here."""
        self._recalled = max(self._recalled, through)
        self._set(RECALLED, self._recalled)
        self._watch(through)
        return self.word(TAKEN_CALL)

    def is_recalled_from_behind(self, call: int) -> bool:
        """Then it never starts, and the call before it answers for the worker."""
        return call <= self._recalled and self.marks().state_of(call) is lifecycle.State.BEHIND

    def stack(self) -> str:
        """That of a crash."""
        return "".join(self._dumps().partition(_CRASH)[1:])

    def dumped_stack(self) -> str:
        """What DUMP_STACK has written so far."""
        return self._dumps().partition(_CRASH)[0]

    def clear_stack(self) -> None:
        os.lseek(self.descriptor, _STACK_OFFSET, os.SEEK_SET)  # The worker's descriptor shares this position.
        os.pwrite(self.descriptor, bytes(_SIZE - _STACK_OFFSET), _STACK_OFFSET)

    def close(self) -> None:
        os.close(self.descriptor)

    def _dumps(self) -> str:
        return os.pread(self.descriptor, _SIZE, _STACK_OFFSET).partition(b"\0")[0].decode("utf-8", "replace")

    def _watch(self, call: int) -> None:
        self._watched = max(self._watched, call)
        self._set(WATCHED, self._watched)

    def _set(self, index: int, value: int) -> None:
        os.pwrite(self.descriptor, struct.pack("Q", value), 8 * index)


class WorkerView:
    def __init__(self, descriptor: int) -> None:
        self.words = memoryview(mmap.mmap(descriptor, _STACK_OFFSET)).cast("Q")
        self.stack_descriptor = descriptor
        os.lseek(descriptor, _STACK_OFFSET, os.SEEK_SET)

    def cancelled(self) -> list[int]:
        return self.words[_CANCELLED : _CANCELLED + self.words[CANCELLED_COUNT]].tolist()

    def is_cancelled(self, call: int) -> bool:
        count = self.words[CANCELLED_COUNT]
        return count != 0 and call in self.words[_CANCELLED : _CANCELLED + count]
