"""The descriptor on which a seccomp filter hands system calls to the server. Each caller waits for its answer."""

import contextlib
import errno
import fcntl
import os
import select
import signal
import struct
from typing import NamedTuple

_RECEIVE, _SEND, _IS_VALID, _ADD_DESCRIPTOR, _SET_FLAGS = 0xC0502100, 0xC0182101, 0x40082102, 0x40182103, 0x40082104
_QUESTION, _ANSWER, _DESCRIPTOR = struct.Struct("QIIiIQ6Q"), struct.Struct("QqiI"), struct.Struct("QIIII")
_GO_ON = _WAKE_ON_THIS_CORE = 1
_AND_ANSWER = 2
_SERVERS_SIGNALS = (signal.SIGCHLD, signal.SIGINT, signal.SIGTERM)


class Question(NamedTuple):
    id: int
    thread: int
    call: int
    arguments: list[int]


class Listener:
    """Each answer raises OSError if its caller has been interrupted or killed meanwhile."""

    def __init__(self, descriptor: int, *, is_interruptible: bool) -> None:
        """`is_interruptible` says whether a signal can end a caller's wait after we have received its question."""
        self.descriptor = descriptor
        self._is_interruptible = is_interruptible
        self._poller = select.poll()
        self._poller.register(descriptor, select.POLLIN)
        with contextlib.suppress(OSError):  # From Linux 6.6. It shortens the caller's wait.
            fcntl.ioctl(descriptor, _SET_FLAGS, _WAKE_ON_THIS_CORE)

    def receive(self) -> Question | None:
        """Never blocks. Raises EOFError once no process has the filter."""
        events = sum(found for _, found in self._poller.poll(0))
        if events & select.POLLIN:
            fcntl.ioctl(self.descriptor, _RECEIVE, question := bytearray(_QUESTION.size))
            number, thread, _, call, _, _, *arguments = _QUESTION.unpack(question)
            return Question(number, thread, call, arguments)
        if events & select.POLLHUP:
            raise EOFError
        return None

    def is_waiting(self, question: Question) -> bool:
        try:
            fcntl.ioctl(self.descriptor, _IS_VALID, struct.pack("Q", question.id))
        except OSError:
            return False
        return True

    def let_go_on(self, question: Question) -> None:
        """The kernel makes the call, under the caller's other rules. It reads any path anew, which may have changed."""
        fcntl.ioctl(self.descriptor, _SEND, _ANSWER.pack(question.id, 0, 0, _GO_ON))

    def succeed(self, question: Question, result: int = 0) -> None:
        fcntl.ioctl(self.descriptor, _SEND, _ANSWER.pack(question.id, result, 0, 0))

    def fail(self, question: Question, code: int) -> None:
        fcntl.ioctl(self.descriptor, _SEND, _ANSWER.pack(question.id, 0, -code, 0))

    def hand_over(self, question: Question, file: int, flags: int) -> None:
        """The call returns a copy of `file`, which is closed here. `flags` are those that it gave to `open`."""
        try:
            if not (self._is_interruptible and self._add_and_answer(question, file, flags)):
                self.succeed(question, self._add(question, file, flags, 0))
        finally:
            os.close(file)

    def close(self) -> None:
        os.close(self.descriptor)
        self.descriptor = -1

    def _add_and_answer(self, question: Question, file: int, flags: int) -> bool:
        """In one step, or a caller that is interrupted in between would keep a descriptor. False before Linux 5.14."""
        # If a signal interrupted us here, the kernel would have the call return 0.
        blocked = signal.pthread_sigmask(signal.SIG_BLOCK, _SERVERS_SIGNALS)
        try:
            self._add(question, file, flags, _AND_ANSWER)
        except OSError as error:
            if error.errno != errno.EINVAL:
                raise
            return False
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
        return True

    def _add(self, question: Question, file: int, flags: int, how: int) -> int:
        request = bytearray(_DESCRIPTOR.pack(question.id, how, file, 0, flags & os.O_CLOEXEC))
        return int(fcntl.ioctl(self.descriptor, _ADD_DESCRIPTOR, request))
