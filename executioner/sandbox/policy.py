"""What the sandbox allows, and whether this kernel can hold a worker to that."""

import os
import platform
import sys
from collections.abc import Iterable
from pathlib import Path

import executioner
from executioner import system
from executioner.data.launch import Sandbox
from executioner.errors import InvalidRequestError, UnavailableError
from executioner.settings import Settings
from executioner.system.contract import LINUX_ONLY

_SYSTEM = (
    "/usr", "/bin", "/sbin", "/lib", "/lib64", "/proc", "/sys",
    "/dev/random", "/dev/urandom", "/etc/ld.so.cache", "/etc/localtime", "/etc/timezone", "/etc/os-release",
    "/etc/passwd", "/etc/group", "/etc/nsswitch.conf", "/etc/mime.types", "/etc/fonts", "/etc/ssl/openssl.cnf",
    "/etc/python3", f"/etc/python3.{sys.version_info.minor}",
)  # fmt: skip
_FOR_NETWORK = (
    "/etc/hosts", "/etc/host.conf", "/etc/resolv.conf", "/etc/gai.conf", "/etc/services", "/etc/protocols",
    "/etc/ssl/certs", "/etc/pki/tls/certs", "/etc/pki/ca-trust",
)  # fmt: skip
_DEVICES = ("/dev/null", "/dev/zero", "/dev/full")


def of(settings: Settings, import_path: list[str], private: Iterable[str]) -> Sandbox | None:
    """`private` are paths that no worker may be able to read."""
    if not settings.sandbox:
        if settings.sandbox_read or settings.sandbox_write or settings.sandbox_network:
            raise InvalidRequestError("the sandbox is given rules, but is not on; add --sandbox")
        return None
    if why := why_not():
        raise UnavailableError(why)
    python = [sys.prefix, sys.base_prefix, os.path.dirname(executioner.__file__), *import_path]
    readable = [*python, *_SYSTEM, *(_FOR_NETWORK if settings.sandbox_network else ()), *settings.sandbox_read]
    for secret in filter(None, private):
        for path in (*readable, *settings.sandbox_write):
            if Path(secret).resolve().is_relative_to(Path(path).resolve()):
                raise InvalidRequestError(
                    f"confined workers could read {secret}, since they may read {path}; move it out of there "
                    "(TMPDIR says where the server's own files go), or allow a narrower path"
                )
    return Sandbox(list(dict.fromkeys(readable)), [*_DEVICES, *settings.sandbox_write], settings.sandbox_network)


def why_not() -> str:
    """Empty where there can be a sandbox."""
    if why := system.serving.lacks().get("sandbox"):
        return why
    from executioner.sandbox import landlock, seccomp

    if platform.machine() not in seccomp.MACHINES:
        return LINUX_ONLY["sandbox"]
    if (found := landlock.version()) < landlock.NEEDED_VERSION:
        has = f"has version {found}" if found else "has none, or it is turned off or blocked"
        return f"--sandbox needs Landlock version {landlock.NEEDED_VERSION} (Linux 6.12), and this kernel {has}"
    return ""
