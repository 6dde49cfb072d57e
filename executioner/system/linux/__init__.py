"""Linux: forked workers, sealed memory, lanes, and subreapers."""

import socket

from executioner.system import contract
from executioner.system.linux import inside, memory, serving
from executioner.system.linux.machine import Machine, Processes
from executioner.system.posix import sockets

__all__ = ["Machine", "system"]


class Sockets(sockets.Sockets):
    def abstract_listener(self, name: str) -> socket.socket:
        return sockets.listener("\0" + name)


def system() -> contract.System:
    return contract.System(Machine(), Processes(), Sockets(), memory.Memory(), serving.Serving(), inside.Inside())
