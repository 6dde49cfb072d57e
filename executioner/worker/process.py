"""A worker as a process: how it comes to be, and what it looks like before any user code runs."""

import faulthandler
import io
import json
import os
import sys
import traceback
from collections.abc import Mapping
from typing import NoReturn

from executioner import reaper
from executioner.data import status
from executioner.data.launch import Descriptors, Launch, Sandbox
from executioner.sandbox import confine
from executioner.worker import ending, imports, preloads, threads, unpatched
from executioner.worker.descriptors import moved_up
from executioner.worker.interpreter import Interpreter

INTERNAL_ERROR = 70


def prepare(launch: Launch) -> None:
    """Everything that can be done once, in the template, for all workers."""
    for stream, errors in ((sys.stdout, "surrogateescape"), (sys.stderr, "backslashreplace")):
        assert isinstance(stream, io.TextIOWrapper)
        # By lines, so that a listener follows along and a crash loses no finished line.
        stream.reconfigure(encoding="utf-8", errors=errors, line_buffering=True, write_through=False)
    ending.unbuffer_c_output()
    if sys.version_info >= (3, 14) and sys.platform == "linux":
        _fork_by_default()
    unpatched.keep_originals()
    imports.put_first(launch.import_path)
    if launch.preload:
        preloads.load(launch.preload)
    threads.find_pools()
    sys.stdout.flush()
    sys.stderr.flush()


def spawn(descriptors: Descriptors, launch: Launch, environment: Mapping[str, str]) -> int:
    """Start a worker as a new Python process, for when a fork will not do."""
    for descriptor in descriptors:
        os.set_inheritable(descriptor, True)
    command = [sys.executable, "-P", "-m", __name__, launch.dumps(), *map(str, descriptors)]
    if launch.sandbox:  # Ahead of the imports, whose threads it would not bind.
        command = [sys.executable, "-P", "-m", confine.__name__, launch.dumps(), *command]
        changes = {name: value for name, value in environment.items() if os.environ.get(name) != value}
        environment = os.environ | {confine.VARIABLES: json.dumps(changes)}
    redirect = [(os.POSIX_SPAWN_DUP2, descriptors.stdout, 1), (os.POSIX_SPAWN_DUP2, descriptors.stderr, 2)]
    return os.posix_spawn(sys.executable, command, environment, file_actions=redirect)


def live(descriptors: Descriptors, launch: Launch, sandbox: Sandbox | None) -> NoReturn:
    """`sandbox` is the one that this process has yet to enter."""
    try:
        reaper.adopt_orphans()
        os.dup2(descriptors.stdout, 1)
        os.dup2(descriptors.stderr, 2)
        os.close(descriptors.stdout)
        os.close(descriptors.stderr)
        channel, segments, page, lifeline = map(moved_up, descriptors[2:])
        reaper.die_with(lifeline)  # The template sees to that too, but it may have died before the server.
        reaper.volunteer_for_the_oom_killer()
        if sandbox:
            confine.confine(sandbox, launch.directory)
        view = status.WorkerView(page)
        faulthandler.enable(view.stack_descriptor, all_threads=True)
        _renew()
        Interpreter(channel, segments, view, launch).serve()
        os._exit(0)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(INTERNAL_ERROR)


def _fork_by_default() -> None:
    """As before Python 3.14. A forkserver's child runs one file anew: it has no inputs, and no earlier snippets."""
    import multiprocessing

    # Unlike `set_start_method`, this leaves the choice open to the snippet.
    multiprocessing.context._default_context._default_context = multiprocessing.get_context("fork")  # type: ignore[attr-defined]


def _renew() -> None:
    """`random` reseeds itself after a fork. These do not, so all workers would share numbers, a key or an epoll."""
    if legacy := sys.modules.get("numpy.random"):
        legacy.seed()
    if torch := sys.modules.get("torch"):
        torch.default_generator.seed()
    if processes := sys.modules.get("multiprocessing.process"):
        processes.current_process().authkey = os.urandom(32)
    if hub := sys.modules.get("gevent.hub"):
        hub.reinit()


if __name__ == "__main__":
    os.setsid()  # Not by posix_spawn, which cannot do it in conda's builds of Python.
    prepare(Launch.loads(sys.argv[1]))
    live(Descriptors(*map(int, sys.argv[2:])), Launch.loads(sys.argv[1]), None)
