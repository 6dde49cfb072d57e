"""Makes the two ends of a lane. The server keeps neither, and sees nothing of what passes."""

from executioner import system
from executioner.common import wire
from executioner.data import ring
from executioner.supervisor.segments import Segments


def offer(owner: Segments, request: wire.Open) -> tuple[wire.Lane, wire.Lane] | None:
    """The client's ends and the worker's, or None if the system has nothing to make them of."""
    size = ring.SIZE if request.rings and ring.IS_POSSIBLE else 0
    if not (ends := system.memory.create_lane(size)):
        return None
    near, far = (wire.Lane(socket=owner.offer(end[0]), rings=owner.offer(end[1]) if size else 0) for end in ends)
    return near, far


def withdraw(owner: Segments, ends: tuple[wire.Lane, wire.Lane]) -> None:
    for end in ends:
        owner.withdraw(end.socket)
        owner.withdraw(end.rings)
