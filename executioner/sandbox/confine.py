"""Puts this process in the sandbox. As a program, it does so and then becomes the command in its arguments."""

import json
import os
import site
import struct
import sys
from collections.abc import Mapping

from executioner.data.launch import Launch, Sandbox
from executioner.sandbox import kernel, landlock, seccomp
from executioner.system.linux.inside import volunteer_for_the_oom_killer

# Has the command's own variables, in JSON. One such as LD_PRELOAD must not take effect before the sandbox does.
VARIABLES = "EXECUTIONER_CONFINED_VARIABLES"
_PR_SET_NO_NEW_PRIVS = 38
_CAPABILITIES_VERSION = 0x20080522


def confine(sandbox: Sandbox, directory: str) -> None:
    if len(os.listdir("/proc/self/task")) > 1:
        raise RuntimeError("a preloaded module starts a thread after each fork, which the sandbox would not bind")
    os.makedirs(scratch := os.path.join(directory, "scratch"))
    # So that a new Python still finds the same packages, from another home and another folder.
    os.environ["PYTHONUSERBASE"] = site.getuserbase()
    if folders := os.environ.get("PYTHONPATH"):
        os.environ["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, folders.split(os.pathsep)))
    for name in ("CACHE", "CONFIG", "DATA", "STATE"):
        os.environ.pop(f"XDG_{name}_HOME", None)
    os.chdir(scratch)
    os.environ.update(HOME=scratch, TMPDIR=scratch, PWD=scratch, GIT_CONFIG_NOSYSTEM="1")
    if tempfile := sys.modules.get("tempfile"):
        vars(tempfile)["tempdir"] = None
    kernel.call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    landlock.restrict(sandbox.readable, [directory, *sandbox.writable])
    kernel.call("capset", struct.pack("Ii", _CAPABILITIES_VERSION, 0), bytes(24))  # Those of a server run as root.
    seccomp.restrict(network=sandbox.network)


def around(launch: Launch, command: list[str], environment: Mapping[str, str]) -> tuple[list[str], Mapping[str, str]]:
    """For a new process. It is confined ahead of its imports, whose threads the sandbox would not bind."""
    changes = {name: value for name, value in environment.items() if os.environ.get(name) != value}
    variables = os.environ | {VARIABLES: json.dumps(changes)}
    return [sys.executable, "-P", "-m", __name__, launch.dumps(), *command], variables


if __name__ == "__main__":
    launch = Launch.loads(sys.argv[1])
    assert launch.sandbox
    volunteer_for_the_oom_killer()
    confine(launch.sandbox, launch.directory)
    variables = json.loads(os.environ.pop(VARIABLES))
    os.execve(sys.argv[2], sys.argv[2:], os.environ | variables)
