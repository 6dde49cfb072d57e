"""Explains a worker's death from what is left of it."""

import signal
from collections.abc import Collection

from executioner import wire
from executioner.data import status
from executioner.supervisor import stacks
from executioner.supervisor.worker import Worker


def describe(worker: Worker, users_files: Collection[str]) -> wire.Failure:
    code = worker.process.exit_code.result()
    death = wire.Death(signal=_signal_name(-code)) if code < 0 else wire.Death(exit_code=code)
    death.stack, death.line = stacks.as_tracebacks(worker.status.stack(), worker.directory, users_files)
    if worker.fault:
        message = f"the worker was killed because {worker.fault}"
    elif code < 0:
        message = f"the worker was killed by {death.signal}"
    else:
        message = f"the worker exited with code {code} before it answered"
    if death.line:
        message += f" at line {death.line} of the snippet"
    if code == -signal.SIGSEGV and worker.status.word(status.HAS_READ_ONLY):
        message += "; if native code wrote to a read-only shared array, pass that array as writable()"
    elif code == -signal.SIGKILL and not worker.fault:
        message += "; the kernel sends that when memory runs out"
    return wire.Failure(kind=wire.Failure.KIND_WORKER_DIED, message=message, death=death)


def _signal_name(number: int) -> str:
    try:
        return signal.Signals(number).name
    except ValueError:
        return f"SIG{number}"
