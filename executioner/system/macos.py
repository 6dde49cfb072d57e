"""macOS. EXECUTIONER_PORTABLE has Linux run this too, with /proc in place of the two calls into libproc.

Its system libraries do not survive a fork, so each worker is a new process. It has no seals and no subreapers.
"""

import contextlib
import ctypes
import functools
import importlib
import mmap
import os
import signal
import sys
import tempfile
import time
from pathlib import Path
from types import ModuleType
from typing import Any

from executioner.system import contract
from executioner.system.posix import child, inside, machine, memory, ps, reaper, serving, sockets
from executioner.system.posix.inside import libc

_MAP_FIXED = 0x10
_ZEROS = bytes(1 << 20)
# What starts a process without the hooks of a fork.
_STARTERS = {
    "os": ("posix_spawn", "posix_spawnp", "system"),
    "subprocess": ("_fork_exec",),
    "_posixsubprocess": ("fork_exec",),
}
_STARTING_MODULES = [importlib.import_module(name) for name in _STARTERS]

if sys.platform == "darwin":

    def _children(pid: int) -> list[int]:
        found = (ctypes.c_int * 4096)()
        size = libc.proc_listpids(6, pid, found, ctypes.sizeof(found))  # PROC_PPID_ONLY. It returns bytes.
        return [each for each in found[: max(0, size) // 4] if each]

    def _footprint(pid: int) -> int:
        """What Activity Monitor calls memory: dirty pages, compressed or not, without those of mapped files."""
        usage = (ctypes.c_uint64 * 12)()  # rusage_info_v0: a UUID and ten numbers, the eighth ri_phys_footprint.
        return 0 if libc.proc_pid_rusage(pid, 0, usage) else int(usage[9])

else:
    from executioner.system.linux.procfs import anonymous_memory as _footprint
    from executioner.system.linux.procfs import children as _children


class _Machine(machine.Machine):
    locale = "en_US.UTF-8"

    def pip_files(self) -> tuple[list[Path], list[Path]]:
        legacy, user = super().pip_files()[1]
        apples = Path(os.path.expanduser("~/Library/Application Support/pip"))
        users = [legacy, apples / "pip.conf" if apples.is_dir() else user]
        return [Path("/Library/Application Support/pip/pip.conf")], users


class _File(memory.Descriptor):
    def __init__(self, descriptor: int, path: str) -> None:
        super().__init__(descriptor)
        self._path = path

    def close(self) -> None:
        super().close()
        with contextlib.suppress(FileNotFoundError):
            os.remove(self._path)


class _Memory(memory.Memory):
    """A segment is a file. Its client takes the name away, and a worker keeps no descriptor, so none can shrink it."""

    def folder(self, runtime_directory: str) -> str:
        return runtime_directory

    def create(self, size: int, path: str) -> contract.Block:
        file = _File(os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600), path)
        try:
            while size:
                size -= os.write(file.descriptor, memoryview(_ZEROS)[:size])
        except OSError:
            file.close()
            raise
        return file

    def create_page(self, size: int, runtime_directory: str) -> contract.Page:
        with tempfile.TemporaryFile(dir=runtime_directory) as file:
            file.truncate(size)
            return memory.Page(os.dup(file.fileno()))

    def map(self, key: Any, *, writable: bool = True, populate: bool = False) -> mmap.mmap:
        """`mmap.mmap` would keep a descriptor. So it only reserves the addresses, and the file is mapped over them."""
        import numpy as np

        try:
            size, protection = os.fstat(key).st_size, memory.protection(writable)
            mapping = mmap.mmap(-1, size, mmap.MAP_PRIVATE, protection)
            address = np.frombuffer(mapping, np.uint8).ctypes.data
            kinds = (ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.c_int64)
            call = ctypes.CFUNCTYPE(ctypes.c_void_p, *kinds, use_errno=True)(("mmap", libc))
            if call(address, size, protection, mmap.MAP_SHARED | _MAP_FIXED, key, 0) != address:
                raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
            return mapping
        finally:
            os.close(key)


class _Child(child.Child):
    def kill(self) -> None:
        if not self.exit_code.done() and self._began().mark:  # Its children may have left its group.
            child.send_signal(self.pid, self.exit_code, signal.SIGSTOP)  # Or it would go on to report their deaths.
            _kill_started_since(self.pid, contract.Began(0, 0))
        super().kill()

    def output_ends(self) -> list[contract.Block]:
        return [memory.Descriptor(os.dup(each.fileno())) for each in (self.stdout, self.stderr)]

    def kill_offspring(self) -> None:
        _kill_started_since(self.pid, self._began())

    def usage(self) -> contract.Usage:
        return contract.Usage(False, sum(map(_footprint, _family(self.pid))))


class _Reaper(reaper.Reaper):
    def kill_family(self, pid: int) -> None:
        for each in _family(pid):
            reaper.kill_group(each)


class _Serving(serving.Serving):
    _selector = "PollSelector"
    _child = _Child
    _reaper = _Reaper()

    def begin(self, *, embedded: bool) -> None:
        super().begin(embedded=embedded)
        os.environ["GRPC_POLL_STRATEGY"] = "poll"

    def lacks(self) -> dict[str, str]:
        return contract.LINUX_ONLY


class _Offspring(contract.Offspring):
    """The latest process id is dear, so only a call that starts a process asks for it. Until then the mark is 0."""

    def __init__(self, words: memoryview) -> None:
        super().__init__(words)
        os.register_at_fork(before=self._note_start)
        for module in _STARTING_MODULES:
            for name in _STARTERS[module.__name__]:
                self._watch(module, name)

    def note_end_of_call(self) -> None:
        super().note_end_of_call()
        if self._words[0]:
            self._words[0] = ps.UNKNOWN

    def kill_processes(self) -> None:
        _kill_started_since(os.getpid(), contract.Began(*self._words))

    def _watch(self, module: ModuleType, name: str) -> None:
        start: Any = getattr(module, name, None)

        def noting(*arguments: Any, **keywords: Any) -> Any:
            self._note_start()
            return start(*arguments, **keywords)

        if start:
            setattr(module, name, functools.wraps(start)(noting))
            noting.__module__, noting.__qualname__ = module.__name__, name  # Where pickle finds it.

    def _note_start(self) -> None:
        if self._words[0] in (0, ps.UNKNOWN):
            self._words[0] = ps.last_pid()


class _Inside(inside.Inside):
    _reaper = _Reaper()

    def watch_output(self, channel: int, output_ends: list[Any]) -> contract.OutputPoll:
        descriptors = [channel, *map(self.moved_up, output_ends)]
        return lambda milliseconds, _: self.poll(descriptors)(milliseconds)  # Threads cannot share a poller.

    def offspring(self, words: memoryview) -> contract.Offspring:
        return _Offspring(words)

    def private_memory(self) -> int:
        return _footprint(os.getpid())

    def _why_not_fork(self, control: int) -> str:
        return "only on Linux do system libraries survive a fork"


def _family(pid: int) -> list[int]:
    family = [pid]
    for each in family:
        family += _children(each)
    return family


def _kill_started_since(pid: int, began: contract.Began) -> None:
    reaper.kill_until_none(lambda: ps.started_by(pid, (time.perf_counter_ns() - began.nanos) / 1e9, began.mark))


def system() -> contract.System:
    return contract.System(_Machine(), machine.Processes(), sockets.Sockets(), _Memory(), _Serving(), _Inside())
