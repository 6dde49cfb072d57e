"""Puts this process in the sandbox. As a program, it does so and then becomes a worker."""

import os
import resource
import site
import socket
import struct
import sys
from collections.abc import Mapping

from executioner import supplied
from executioner.data import scratch
from executioner.data.launch import Launch, Sandbox
from executioner.sandbox import kernel, landlock, namespaces, policy, seccomp, variables
from executioner.system.linux import procfs
from executioner.system.linux.inside import volunteer_for_the_oom_killer
from executioner.system.posix.child import Descriptors

_LAUNCH = "EXECUTIONER_CONFINED"
# Each is a path, or a list of them.
_SEARCH_PATHS = ("PYTHONPATH", "SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
# All that a workspace keeps of the server's environment. Without them its Python may not start, or trust no server.
_NEEDED = ("HOME", "TMPDIR", "PWD", "GIT_CONFIG_NOSYSTEM", "PYTHONUSERBASE", "LD_LIBRARY_PATH", *_SEARCH_PATHS)
_SPARE_THREADS = 2048


def confine(sandbox: Sandbox, directory: str, segment_socket: int) -> None:
    """The server gets the warden's descriptor on the socket, with the version of Landlock."""
    if len(os.listdir("/proc/self/task")) > 1:
        raise RuntimeError("a preloaded module starts a thread after each fork, which the sandbox would not bind")
    os.makedirs(directory, exist_ok=True)
    _settle_variables()
    version = landlock.version()
    hides_processes = "/proc" not in map(os.path.abspath, sandbox.readable)
    if (sandbox.is_workspace or not version) and namespaces.are_allowed():
        namespaces.enter(sandbox.readable, sandbox.writable, directory)
    elif not version:
        raise SystemExit(policy.NO_MEANS)
    kernel.forbid_new_privileges()
    if version:  # The rule for this process's own files serves where there is no warden.
        landlock.restrict([*sandbox.readable, "/proc/self"], [directory, *sandbox.writable])
    kernel.drop_privileges()
    work = os.path.join(directory, scratch.NAME)
    scratch.enter(work, os.path.join(directory, scratch.HOME) if sandbox.is_workspace else work)
    if sandbox.is_workspace:  # The server looks only now and then, and these bound what can happen meanwhile.
        _limit(resource.RLIMIT_FSIZE, sandbox.disk_limit)
        _limit(resource.RLIMIT_NPROC, procfs.all_threads() + sandbox.process_limit + _SPARE_THREADS)
        _limit(resource.RLIMIT_CORE, 0)
    with socket.socket(fileno=os.dup(segment_socket)) as server:
        listener = seccomp.restrict(
            network=sandbox.network,
            is_limited=sandbox.is_workspace,
            hides_processes=hides_processes,
            landlock_version=version,
        )
        # Nothing may be opened or imported until this is sent: it would wait for the warden.
        rights = [] if listener is None else [(socket.SOL_SOCKET, socket.SCM_RIGHTS, struct.pack("i", listener))]
        server.sendmsg([bytes([version])], rights)
    if listener is not None:
        os.close(listener)


def around(launch: Launch, arguments: list[str], environment: Mapping[str, str]) -> tuple[list[str], Mapping[str, str]]:
    """For a new process. It is confined ahead of its imports, whose threads the sandbox would not bind."""
    ours = {_LAUNCH: launch.dumps()} | (variables.TO_COME if environment == variables.TO_COME else {})
    return [sys.executable, *supplied.worker_arguments(__name__, launch.borrowed), *arguments], os.environ | ours


def _settle_variables() -> None:
    """So that a new Python still finds the same packages and certificates, from another home and another folder."""
    os.environ.update(PYTHONUSERBASE=site.getuserbase(), GIT_CONFIG_NOSYSTEM="1")
    for name in _SEARCH_PATHS:
        if paths := os.environ.get(name):
            os.environ[name] = os.pathsep.join(map(os.path.abspath, paths.split(os.pathsep)))
    for name in ("CACHE", "CONFIG", "DATA", "STATE"):
        os.environ.pop(f"XDG_{name}_HOME", None)


def _limit(which: int, most: int) -> None:
    hard = resource.getrlimit(which)[1]
    resource.setrlimit(which, (most if hard == resource.RLIM_INFINITY else min(most, hard),) * 2)


def _main(arguments: list[str]) -> None:
    launch, ends = Launch.loads(os.environ.pop(_LAUNCH)), Descriptors(*map(int, arguments[1:]))
    assert launch.sandbox
    # They are set only by the exec below. One such as LD_PRELOAD must not take effect before the sandbox does.
    own = variables.receive(ends.channel)
    if not launch.sandbox.is_workspace:  # What is merely inherited must not undo what `confine` sets.
        own = {name: value for name, value in own.items() if os.environ.get(name) != value}
    volunteer_for_the_oom_killer()
    confine(launch.sandbox, launch.directory, ends.segments)
    kept = {name: value for name, value in os.environ.items() if name in _NEEDED or not launch.sandbox.is_workspace}
    words, hidden = launch.in_secret()
    os.execve(sys.executable, [sys.executable, *words, *arguments], kept | own | hidden)


if __name__ == "__main__":
    _main(sys.argv[1:])
