"""Makes the two ends of a lane. The server keeps neither, and sees nothing of what passes."""

import contextlib
import os
import socket

from executioner import wire
from executioner.data import mailbox, segments
from executioner.supervisor.segments import Segments


def offer(owner: Segments) -> tuple[wire.Lane, wire.Lane] | None:
    """The client's ends and the worker's, or None if the system has nothing to make them of."""
    if not segments.SEALABLE:
        return None
    with contextlib.suppress(OSError), contextlib.ExitStack() as undo:
        memories = [segments.create(mailbox.SIZE)]
        undo.callback(os.close, memories[0])
        memories.append(os.dup(memories[0]))
        undo.callback(os.close, memories[1])
        sockets = socket.socketpair()
        sockets[0].setblocking(False)  # For a client that cannot ask for that itself.
        undo.pop_all()
        near, far = (
            wire.Lane(socket=owner.offer(end.detach()), mailbox=owner.offer(memory))
            for end, memory in zip(sockets, memories, strict=True)
        )
        return near, far
    return None


def withdraw(owner: Segments, ends: tuple[wire.Lane, wire.Lane]) -> None:
    for end in ends:
        owner.withdraw(end.socket)
        owner.withdraw(end.mailbox)
