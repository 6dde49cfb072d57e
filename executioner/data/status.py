"""The page that a worker shares with the server. It stays readable after the worker's death.

It tells the server how far the worker came without a message for each step, and tells the worker's signal handler
which calls are cancelled. `faulthandler` writes the stack of a crash after those words.
"""

import os
import re
import struct
from collections.abc import Collection

from executioner import system
from executioner.data import lifecycle
from executioner.system import ordering
from executioner.system.contract import Began

# On this signal a worker looks at the list of cancelled calls.
INTERRUPT = system.inside.interrupt_signal

# The latest call that has reached each state of `lifecycle`. Calls within callbacks have words of their own, since
# their ids are above those of the calls that still wait. No one reads their row.
TAKEN_CALL, STARTED_CALL, FINISHED_CALL, STARTED_ROW, TAKEN_NESTED, STARTED_NESTED, NESTED_ROW = range(7)
HAS_READ_ONLY = 7
# The `Began` of the running call. Then the time of all successful calls, and how many of them there were for each bit
# length of their nanoseconds.
BEGAN_MARK, BEGAN_NANOS, TOTAL_NANOS, DURATIONS = range(8, 12)
_DURATION_COUNT = 65
# Written by the server. Only a call with an id up to WATCHED need look at the others: after DRAINING none starts,
# none up to RECALLED does, and neither do those in the list of cancelled ones.
WATCHED, DRAINING, RECALLED, CANCELLED_COUNT, _CANCELLED = range(80, 85)
_WORDS = 256
_STACK_OFFSET = 8 * _WORDS
_SIZE = 32 << 10
_CRASH = re.compile("(?=Fatal Python error|Windows fatal exception)")


class ServerView:
    def __init__(self, runtime_directory: str) -> None:
        self.page = system.memory.create_page(_SIZE, runtime_directory)
        self._fence = ordering.fence()
        self._watched = self._recalled = 0

    def word(self, index: int) -> int:
        return int.from_bytes(self.page.read(8, 8 * index), "little")

    def marks(self) -> lifecycle.Marks:
        return lifecycle.Marks(*struct.unpack("3Q", self.page.read(24, 8 * TAKEN_CALL)))

    def began(self) -> Began:
        return Began(self.word(BEGAN_MARK), self.word(BEGAN_NANOS))

    def durations(self) -> tuple[int, ...]:
        """`TOTAL_NANOS`, and the counts that follow it."""
        return struct.unpack(f"{1 + _DURATION_COUNT}Q", self.page.read(8 * (1 + _DURATION_COUNT), 8 * TOTAL_NANOS))

    def set_cancelled(self, calls: Collection[int]) -> None:
        listed = sorted(calls)[_CANCELLED - _WORDS :]
        self.page.write(struct.pack(f"{1 + len(listed)}Q", len(listed), *listed), 8 * CANCELLED_COUNT)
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
        """That of the latest fault. On Windows there are also dumps of those that a program has handled."""
        return "".join(_CRASH.split(self._dumps())[1:][-1:])

    def dumped_stack(self) -> str:
        """What `Child.dump_stack` has written so far."""
        return _CRASH.split(self._dumps())[0]

    def clear_stack(self) -> None:
        os.lseek(self.page.descriptor, _STACK_OFFSET, os.SEEK_SET)  # The worker's descriptor shares this position.
        self.page.write(bytes(_SIZE - _STACK_OFFSET), _STACK_OFFSET)

    def close(self) -> None:
        self.page.close()

    def _dumps(self) -> str:
        return self.page.read(_SIZE - _STACK_OFFSET, _STACK_OFFSET).partition(b"\0")[0].decode("utf-8", "replace")

    def _watch(self, call: int) -> None:
        self._watched = max(self._watched, call)
        with self._fence:
            self._set(WATCHED, self._watched)

    def _set(self, index: int, value: int) -> None:
        self.page.write(struct.pack("Q", value), 8 * index)


class WorkerView:
    def __init__(self, descriptor: int) -> None:
        self.words = memoryview(system.memory.map_page(descriptor, _STACK_OFFSET)).cast("Q")
        self.stack_descriptor = descriptor
        os.lseek(descriptor, _STACK_OFFSET, os.SEEK_SET)

    def cancelled(self) -> list[int]:
        return self.words[_CANCELLED : _CANCELLED + self.words[CANCELLED_COUNT]].tolist()

    def is_cancelled(self, call: int) -> bool:
        count = self.words[CANCELLED_COUNT]
        return count != 0 and call in self.words[_CANCELLED : _CANCELLED + count]
