"""Opens files for reading on behalf of confined code, so that under /proc it gets its own processes and no others.

With Landlock, the kernel refuses the files of processes, and the warden only adds the caller's own. Without Landlock,
the private view has all of /proc. The warden then opens every file itself, since the caller could swap a path that it
had merely checked.
"""

import asyncio
import contextlib
import errno
import os
import stat

from executioner.sandbox import kernel, proc
from executioner.sandbox.caller import AT_FDCWD, Caller, error, path_of, reach
from executioner.sandbox.listener import Listener, Question

# The last two have links to /proc/self.
_WAYS_INTO_PROC = (b"/proc/", b"/dev/fd/", b"/etc/mtab")
_MAKE_NEW = os.O_CREAT | os.O_EXCL


class Opens:
    def __init__(self, listener: Listener, *, has_landlock: bool) -> None:
        self._listener = listener
        self._has_landlock = has_landlock
        self._loop = asyncio.get_running_loop()
        self._pipes: dict[int, Question] = {}  # Named pipes whose readers wait for a writer, by our descriptor.

    def answer(self, question: Question, caller: Caller, name: str) -> None:
        """Raises the caller's error."""
        folder, address, flags, mode = [AT_FDCWD, *question.arguments[:3]] if name == "open" else question.arguments[:4]
        folder, flags = kernel.as_int(folder), kernel.as_int(flags)
        if flags & _MAKE_NEW == _MAKE_NEW:
            file = None
        elif self._has_landlock:
            file = _open_if_own(caller, folder, address, flags)
        else:
            file = _open_any(caller, folder, caller.path_at(address), flags, mode)
        if file is None:
            self._listener.let_go_on(question)
        elif not flags & os.O_NONBLOCK and _is_named_pipe(file):
            self._await_writer(question, file, flags)
        else:
            self._hand_over(question, file, flags)

    def close(self) -> None:
        for pipe in list(self._pipes):
            self._forget(pipe)
            os.close(pipe)

    def _hand_over(self, question: Question, file: int, flags: int) -> None:
        os.set_blocking(file, not flags & os.O_NONBLOCK)
        self._listener.hand_over(question, file, flags)

    def _await_writer(self, question: Question, pipe: int, flags: int) -> None:
        def on_written() -> None:
            self._forget(pipe)
            try:
                self._hand_over(question, pipe, flags)
            except OSError as failure:
                with contextlib.suppress(OSError):
                    self._listener.fail(question, failure.errno or errno.EPERM)

        for abandoned in [each for each, asked in self._pipes.items() if not self._listener.is_waiting(asked)]:
            self._forget(abandoned)
            os.close(abandoned)
        self._pipes[pipe] = question
        self._loop.add_reader(pipe, on_written)

    def _forget(self, pipe: int) -> None:
        self._loop.remove_reader(pipe)
        del self._pipes[pipe]


def _open_if_own(caller: Caller, folder: int, address: int, flags: int) -> int | None:
    """None leaves the call to Landlock. Nearly all end so, and must do so quickly."""
    try:
        path = caller.path_at(address)
        if not _may_be_of_a_process(caller, folder, path):
            return None
        with kernel.without_privileges(), caller.find(folder, path, follow=not flags & os.O_NOFOLLOW) as found:
            is_of_a_process = os.fstat(found).st_dev == proc.device() and proc.process_of(path_of(found))
            return _open(caller, found, flags) if is_of_a_process else None
    except ProcessLookupError:
        raise
    except (OSError, OverflowError):
        return None


def _may_be_of_a_process(caller: Caller, folder: int, path: bytes) -> bool:
    if path.startswith(b"/"):
        return path.startswith(_WAYS_INTO_PROC) and os.fsdecode(path) not in proc.ABOUT_THE_MACHINE
    return os.stat(caller.descriptor(folder)).st_dev == proc.device()


def _open_any(caller: Caller, folder: int, path: bytes, flags: int, mode: int) -> int:
    with kernel.without_privileges():
        try:
            with caller.find(folder, path, follow=not flags & os.O_NOFOLLOW) as found:
                return _open(caller, found, flags)
        except FileNotFoundError:
            if not flags & os.O_CREAT:
                raise
        parent, name = os.path.split(path)
        with caller.find(folder, parent) as found:
            return os.open(name, flags | os.O_EXCL, mode & 0o777, dir_fd=found)


def _open(caller: Caller, found: int, flags: int) -> int:
    if (facts := os.fstat(found)).st_dev == proc.device() and not stat.S_ISDIR(facts.st_mode):
        _check_in_proc(caller, path_of(found))
    # Without blocking, or a named pipe would hold up the server.
    return os.open(reach(found), flags & ~(os.O_NOFOLLOW | os.O_CREAT) | os.O_NONBLOCK | os.O_NOCTTY)


def _check_in_proc(caller: Caller, path: str) -> None:
    if not (pid := proc.process_of(path)):
        if not any(f"{path}/".startswith(f"{each}/") for each in proc.ABOUT_THE_MACHINE):
            raise error(errno.EACCES)
    elif not caller.owns(pid):
        # psutil reads every process's `stat` to find its own children. It skips one that has gone, but not a refusal.
        raise error(errno.ESRCH if path.endswith("/stat") else errno.EACCES)


def _is_named_pipe(file: int) -> bool:
    return stat.S_ISFIFO(os.fstat(file).st_mode) and not path_of(file).startswith("pipe:")
