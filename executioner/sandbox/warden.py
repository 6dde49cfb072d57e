"""Decides, in the server, the system calls of confined workers that no rule of the kernel's can.

A signal may go only to the worker's own processes. `changes` and `opens` deal with the calls that name files.
"""

import asyncio
import contextlib
import errno
import os
from collections.abc import Collection, Sequence

from executioner.sandbox import calls, kernel, landlock
from executioner.sandbox.caller import Caller, error
from executioner.sandbox.changes import Changes, Move
from executioner.sandbox.listener import Listener, Question
from executioner.sandbox.opens import Opens
from executioner.system.linux import procfs

_NAMES = {
    calls.number(name): name
    for name in (*calls.AIMED_AT_PROCESSES, *calls.AIMED_AT_FILES, *calls.OWNERS, *calls.OPENS, *calls.MOVES, "fcntl")
}


class Warden:
    def __init__(self, listener: int, workers: Collection[int], writable: Sequence[str], landlock_version: int) -> None:
        """`workers` are the processes that have this filter, as that changes."""
        self._listener = Listener(listener, is_interruptible=landlock_version < landlock.WITH_MOVES)
        self._workers = workers
        self._changes = Changes(writable)
        self._opens = Opens(self._listener, has_landlock=landlock_version > 0)
        self._unanswered_move: tuple[int, Move | None] | None = None  # With its thread.
        self._loop = asyncio.get_running_loop()
        self._loop.add_reader(listener, self._on_readable)

    def close(self) -> None:
        if self._listener.descriptor >= 0:
            self._opens.close()
            self._loop.remove_reader(self._listener.descriptor)
            self._listener.close()

    def _on_readable(self) -> None:
        try:
            with contextlib.suppress(OSError):  # The caller may have been interrupted, or killed.
                if question := self._listener.receive():
                    try:
                        self._answer(question)
                    except OSError as failure:
                        self._listener.fail(question, failure.errno or errno.EPERM)
                    except (OverflowError, ValueError):
                        self._listener.fail(question, errno.EINVAL)
        except EOFError:
            self.close()

    def _answer(self, question: Question) -> None:
        """Raises the caller's error."""
        name, arguments, caller = _NAMES[question.call], question.arguments, Caller(question.thread, self._workers)
        if name in calls.OPENS:
            self._opens.answer(question, caller, name)
        elif name in calls.MOVES:
            self._move(question, caller, name)
        elif name in calls.AIMED_AT_FILES:
            self._changes.change(caller, name, arguments)
            self._listener.succeed(question)
        elif name in calls.OWNERS:
            user, group = map(kernel.as_int, arguments[calls.OWNERS[name] :][:2])
            _require(user in (-1, os.getuid()) and group in (-1, os.getgid()))
            self._listener.succeed(question)
        else:
            _check_target(caller, kernel.as_int(arguments[2 if name == "fcntl" else 0]))
            self._listener.let_go_on(question)

    def _move(self, question: Question, caller: Caller, name: str) -> None:
        """A signal can interrupt the caller after its file has moved. It then asks again, and must not be refused."""
        move = Move.read(caller, name, question.arguments)
        try:
            is_moved = move and self._changes.move(caller, move)
        except (FileNotFoundError, FileExistsError):
            if not (is_moved := self._unanswered_move == (caller.thread, move)):
                raise
            self._unanswered_move = None
        if not is_moved:
            self._listener.let_go_on(question)
            return
        try:
            self._listener.succeed(question)
        except OSError:
            self._unanswered_move = caller.thread, move


def _check_target(caller: Caller, target: int) -> None:
    """A negative one is a group."""
    worker = caller.worker()
    _require(worker != 0 and target != -1)
    if target < 0:
        is_own = -target in {each.group for each in map(procfs.process, procfs.with_descendants([worker])) if each}
    else:
        is_own = target == 0 or caller.owns(target)
    if not is_own:
        os.kill(target, 0)  # Says so if there is no such process.
    _require(is_own)


def _require(is_allowed: bool) -> None:
    if not is_allowed:
        raise error(errno.EPERM)
