"""Makes the two ends of a lane. The server keeps neither, and sees nothing of what passes."""

import contextlib
import os
import socket

from executioner import wire
from executioner.data import ring, segments
from executioner.supervisor.segments import Segments


def offer(owner: Segments, request: wire.Open) -> tuple[wire.Lane, wire.Lane] | None:
    """The client's ends and the worker's, or None if the system has nothing to make them of."""
    if not segments.SEALABLE:
        return None
    size = ring.MAILBOX_SIZE if not request.packed else ring.SIZE if request.rings and ring.IS_POSSIBLE else 0
    with contextlib.suppress(OSError), contextlib.ExitStack() as undo:
        memories: list[int] = []
        for _ in range(2 if size else 0):
            memories.append(os.dup(memories[0]) if memories else segments.create(size))
            undo.callback(os.close, memories[-1])
        sockets = socket.socketpair()
        sockets[0].setblocking(False)  # For a client that cannot ask for that itself.
        undo.pop_all()
        near, far = (wire.Lane(socket=owner.offer(end.detach())) for end in sockets)
        for end, memory in zip((near, far), memories, strict=False):
            end.mailbox = owner.offer(memory)
        return near, far
    return None


def withdraw(owner: Segments, ends: tuple[wire.Lane, wire.Lane]) -> None:
    for end in ends:
        owner.withdraw(end.socket)
        owner.withdraw(end.mailbox)
