"""What the product needs of an operating system. A method that is not abstract says what holds without the facility."""

from typing import NamedTuple

from executioner.system.contract.host import Machine, MemoryGroup, Processes, Sockets
from executioner.system.contract.server import Began, Child, Death, Pipe, Serving, Starter, Usage, WorkerCommand
from executioner.system.contract.sharing import Block, Mapped, Memory, Page
from executioner.system.contract.worker import (
    Ends,
    Forking,
    ForkPlan,
    Holdings,
    Inside,
    Offspring,
    OutputPoll,
    Poll,
    Program,
)

__all__ = [
    "Began", "Block", "Child", "Death", "Ends", "ForkPlan", "Forking", "Holdings", "Inside", "Machine", "Mapped",
    "Memory", "MemoryGroup", "Offspring", "OutputPoll", "Page", "Pipe", "Poll", "Processes", "Program", "Serving",
    "Sockets", "Starter", "Usage", "WorkerCommand",
]  # fmt: skip

# Has Linux do as macOS must.
PORTABLE_VARIABLE = "EXECUTIONER_PORTABLE"
INTERNAL_ERROR = 70
SEGMENT_SUFFIX = ".shm"
LINUX_ONLY = {
    "sandbox": "--sandbox needs Linux on x86-64 or ARM64",
}


class System(NamedTuple):
    machine: Machine
    processes: Processes
    sockets: Sockets
    memory: Memory
    serving: Serving
    inside: Inside
