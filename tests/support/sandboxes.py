"""Servers that do as they must on hosts with other kernels and runtimes."""

import contextlib
import sys

from executioner.client import connect
from tests.support.server import serve


def behind(filter_code):
    """A launcher that installs a seccomp filter, as a container's runtime does, and then runs its arguments."""
    code = "import os, sys; from executioner.sandbox import kernel, seccomp; kernel.forbid_new_privileges()\n"
    return [sys.executable, "-c", f"{code}{filter_code}\nos.execv(sys.argv[1], sys.argv[1:])"]


NO_NAMESPACES = behind("seccomp.install(seccomp.refusing(['unshare']), 0)")
# The listener lasts while a descriptor of it is open. The server inherits this one.
OTHER_LISTENER = behind("os.set_inheritable(seccomp.install([], 8), True)")
HOSTS = {
    "this kernel": ("", ()),
    "no namespaces": ("", NO_NAMESPACES),
    "as 5.13": ("1", ()),
    "as 5.13, no namespaces": ("1", NO_NAMESPACES),
    "no Landlock": ("0", ()),
}


@contextlib.contextmanager
def client_of(*flags, landlock="", launcher=(), **variables):
    variables["EXECUTIONER_LANDLOCK_VERSION"] = landlock
    with serve(*flags, env=variables, launcher=launcher) as server, connect(server.target) as py:
        yield py
