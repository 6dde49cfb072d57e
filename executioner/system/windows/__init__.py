"""Windows: spawned workers in job objects, events in place of signals, and files that go with their last handle."""

from executioner.system import contract
from executioner.system.windows import inside, machine, memory, serving, sockets


def system() -> contract.System:
    return contract.System(
        machine.Machine(), machine.Processes(), sockets.Sockets(), memory.Memory(), serving.Serving(), inside.Inside()
    )
