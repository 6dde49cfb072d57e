"""A worker makes another of itself. `adoption` is the server's side.

The copy must not be the original's child: it would count against that one's memory, and no one would hear of its exit.
So it is forked from a process in the middle. That ends once the template expects the copy, which then falls to it.
"""

from __future__ import annotations

import contextlib
import ctypes
import mmap
import os
import sys
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING

from executioner.system import contract
from executioner.system.linux import reaper, threads
from executioner.system.linux.holdings import Holdings, files
from executioner.system.posix.child import Descriptors

if TYPE_CHECKING:
    from executioner.system.linux.inside import Inside

# Starts the message from the copy, whose id the kernel adds. Each thing that it has left behind follows, and ends in
# this byte too. Any other message is the reason why there is no copy.
BORN = b"\0"
_MOST_NAMED, _LONGEST_NAME = 20, 300


class Forking(contract.Forking):
    def __init__(self, inside: Inside) -> None:
        self._inside = inside

    def threads(self) -> list[str]:
        return threads.unsafe_threads()

    def holdings(self, plan: contract.ForkPlan, spared: Collection[int], earlier: contract.Holdings | None) -> Holdings:
        assert earlier is None or isinstance(earlier, Holdings)
        return Holdings(plan, [*spared, *self._inside.own_descriptors], self._inside.output_names, earlier)

    def refuse(self, descriptors: list[int], why: str) -> None:
        _say(descriptors[-1], why)
        _close(descriptors)

    def fork(
        self, descriptors: list[int], holdings: contract.Holdings, prepare: Callable[[], None]
    ) -> contract.Ends | None:
        assert isinstance(holdings, Holdings)
        left_behind = holdings.left_behind()
        reaper.set_subreaper(False)
        try:
            if not (middle := threads.quiet_fork()):
                return self._branch_off(descriptors, holdings, prepare, left_behind)
            with contextlib.suppress(ChildProcessError):
                os.waitpid(middle, 0)
        except OSError as error:
            _say(descriptors[-1], str(error))
        finally:
            reaper.set_subreaper(True)
        _close(descriptors)
        return None

    def make_private(self, address: int, size: int, *, writable: bool) -> None:
        files.copy_in_place(address, size, mmap.PROT_READ | mmap.PROT_WRITE * writable, mmap.MAP_PRIVATE)

    def reseed_sqlite(self) -> None:
        if module := sys.modules.get("_sqlite3"):
            with contextlib.suppress(OSError, AttributeError):  # A static build may not export the function.
                ctypes.CDLL(getattr(module, "__file__", None)).sqlite3_randomness(0, None)

    def _branch_off(
        self, descriptors: list[int], holdings: Holdings, prepare: Callable[[], None], left_behind: list[str]
    ) -> contract.Ends:
        """Returns only in the copy."""
        *ends, handover = descriptors
        try:
            prepare()
            holdings.separate()
            if threads.quiet_fork():
                os.read(handover, 1)
                os._exit(0)
            os.setsid()
            self._inside.close_own_descriptors()
            aside = holdings.set_aside_output()
            taken = self._inside.take_over(Descriptors(*ends))
            holdings.finish(self._inside.keep_output(), aside)
            names = (each.encode("utf-8", "replace")[:_LONGEST_NAME] for each in left_behind[:_MOST_NAMED])
            os.write(handover, BORN + b"".join(each + BORN for each in names))
            os.close(handover)
            return taken
        except BaseException as error:
            _say(handover, str(error) or type(error).__name__)
            os._exit(contract.INTERNAL_ERROR)


def _say(handover: int, why: str) -> None:
    with contextlib.suppress(OSError):
        os.write(handover, why[:2000].encode("utf-8", "replace"))


def _close(descriptors: list[int]) -> None:
    for each in descriptors:
        with contextlib.suppress(OSError):
            os.close(each)
