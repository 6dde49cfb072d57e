"""Job objects. A process cannot leave its job, and all that it starts is in that job too."""

import contextlib
import ctypes
import struct
import time
from collections.abc import Iterator

from executioner.system.contract import Began
from executioner.system.windows import api

# The exit code of what we kill: DBG_TERMINATE_PROCESS.
KILLED = 0x40010004
_ACCOUNTING, _PROCESS_IDS, _EXTENDED_LIMITS = 1, 3, 9
_KILL_ON_JOB_CLOSE = 0x2000
_TERMINATE, _READ_MEMORY, _QUERY = 0x1, 0x10, 0x1000
_MOST_PROCESSES = 4096
# A process's time of birth is only as fine as the system's tick.
TICK_NANOS = 16_000_000
_NANOS_BEFORE_1970 = 11_644_473_600 * 10**9


class Job:
    def __init__(self, handle: int = 0) -> None:
        self.handle = handle or api.handle("CreateJobObjectW", None, None)

    def add(self, process: int) -> None:
        api.call("AssignProcessToJobObject", self.handle, process)

    def kill(self) -> None:
        api.attempt("TerminateJobObject", self.handle, KILLED)

    def close(self) -> None:
        handle, self.handle = self.handle, -2  # Which is no job. With 0, a query would be about this process's own.
        api.close(handle)

    def counts(self) -> tuple[int, int]:
        """How many processes it has had in all, and how many it has."""
        accounts = (ctypes.c_uint32 * 12)()  # Four times of 64 bits and the page faults come first.
        self._query(_ACCOUNTING, accounts)
        return accounts[9], accounts[10]

    def memory(self) -> int:
        return sum(private_memory(process) for _, process in self._processes(_QUERY | _READ_MEMORY))

    def kill_started_since(self, began: Began, spared: int) -> None:
        """`began.mark` is the first of the `counts` before then."""
        since = _NANOS_BEFORE_1970 + time.time_ns() - time.perf_counter_ns() + began.nanos - TICK_NANOS
        births = {pid: _birth(process) for pid, process in self._processes(_QUERY) if pid != spared}
        newest = sorted(births, key=births.__getitem__, reverse=True)[: self.counts()[0] - began.mark]
        for pid, process in self._processes(_QUERY | _TERMINATE):
            if pid != spared and (pid not in births or (pid in newest and births[pid] >= since)):
                api.attempt("TerminateProcess", process, KILLED)

    def _processes(self, rights: int) -> Iterator[tuple[int, int]]:
        """Each one's id, and a handle that lasts until the next."""
        listed = ctypes.create_string_buffer(struct.calcsize(f"II{_MOST_PROCESSES}N"))
        self._query(_PROCESS_IDS, listed)
        for pid in struct.unpack_from(f"{struct.unpack_from('I', listed, 4)[0]}N", listed, 8):
            try:
                process = api.handle("OpenProcess", rights, False, pid)
            except OSError:  # It has ended.
                continue
            with contextlib.ExitStack() as stack:
                stack.callback(api.close, process)
                yield pid, process

    def _query(self, kind: int, answer: ctypes.Array[ctypes.c_char] | ctypes.Array[ctypes.c_uint32]) -> None:
        api.attempt("QueryInformationJobObject", self.handle, kind, answer, ctypes.sizeof(answer), None)


def end_all_with_this_process() -> None:
    """It has the only handle of that job, which Windows closes however the process ends."""
    # Two times of 64 bits, the flags and the other basic limits; then six counters, and four limits on memory.
    limits = struct.pack("qqINNINII6Q4N", 0, 0, _KILL_ON_JOB_CLOSE, *[0] * 16)
    job = Job()
    api.call("SetInformationJobObject", job.handle, _EXTENDED_LIMITS, limits, len(limits))
    job.add(api.THIS_PROCESS)


def private_memory(process: int) -> int:
    """Windows tells it since 2023. Before that there are two bounds: pages that are resident, and private ones."""
    layout = struct.Struct("II10NQ")  # PROCESS_MEMORY_COUNTERS_EX2
    counters = ctypes.create_string_buffer(layout.size)
    api.attempt("K32GetProcessMemoryInfo", process, counters, layout.size)
    _, _, _, resident, *_, committed, _, _, private_and_resident, _ = layout.unpack(counters)
    return int(private_and_resident or min(resident, committed))


def _birth(process: int) -> int:
    """In nanoseconds since 1601."""
    times = [ctypes.c_uint64() for _ in range(4)]
    api.attempt("GetProcessTimes", process, *map(ctypes.byref, times))
    return times[0].value * 100
