"""What the sandbox allows, and whether this kernel can hold a worker to that."""

import os
import platform
import re
from collections.abc import Sequence
from pathlib import Path

import executioner
from executioner import system
from executioner.common.pythons import Python
from executioner.common.settings import Settings
from executioner.data.launch import Sandbox
from executioner.errors import InvalidRequestError, UnavailableError
from executioner.sandbox import proc
from executioner.system.contract import LINUX_ONLY

_SYSTEM = (
    "/usr", "/bin", "/sbin", "/lib", "/lib64", "/sys",
    "/dev/random", "/dev/urandom", "/etc/ld.so.cache", "/etc/localtime", "/etc/timezone", "/etc/os-release",
    "/etc/passwd", "/etc/group", "/etc/nsswitch.conf", "/etc/mime.types", "/etc/fonts", "/etc/ssl/openssl.cnf",
    "/etc/pki/tls/openssl.cnf", "/etc/crypto-policies", "/etc/python3",
)  # fmt: skip
_FOR_NETWORK = (
    "/etc/hosts", "/etc/host.conf", "/etc/resolv.conf", "/etc/gai.conf", "/etc/services", "/etc/protocols",
)  # fmt: skip
_DEVICES = ("/dev/null", "/dev/zero", "/dev/full")
# The first on which the warden can open a file for a worker.
_OLDEST_LINUX = (5, 9)
NO_MEANS = "the sandbox needs Landlock (Linux 5.13), or else user namespaces on Linux 5.9, and here it has neither"


def of(settings: Settings, python: Python, import_path: list[str], directory: str) -> Sandbox | None:
    """`directory` is the server's own."""
    if not settings.sandbox:
        if settings.sandbox_read or settings.sandbox_write or settings.sandbox_network:
            raise InvalidRequestError("the sandbox is given rules, but is not on; add --sandbox")
        return None
    if why := why_not():
        raise UnavailableError(why)
    if settings.debug:
        raise InvalidRequestError("a debugger cannot attach to a confined worker; leave out --debug or --sandbox")
    return _rules(settings, python, import_path, directory, settings.sandbox_write, settings.sandbox_network)


def for_workspace(
    settings: Settings, python: Python, import_path: list[str], directory: str, *, network: bool
) -> Sandbox:
    """Without --sandbox-write, where tenants would meet."""
    if network and settings.sandbox and not settings.sandbox_network:
        raise InvalidRequestError("this server allows no network; start it with --sandbox-network")
    return _rules(settings, python, import_path, directory, (), network)


def why_not() -> str:
    """Empty where there can be a sandbox. Without Landlock, only a worker finds out whether namespaces are allowed."""
    if why := system.serving.lacks().get("sandbox"):
        return why
    from executioner.sandbox import calls, landlock, seccomp

    if platform.machine() not in calls.ARCHITECTURES:
        return LINUX_ONLY["sandbox"]
    release = tuple(map(int, re.findall(r"\d+", platform.release())[:2]))
    if not (version := landlock.version()) and release < _OLDEST_LINUX:
        return NO_MEANS
    return seccomp.LISTENER_TAKEN if version < landlock.WITH_SCOPES and seccomp.is_listener_taken() else ""


def _rules(
    settings: Settings, python: Python, import_path: list[str], directory: str, writable: Sequence[str], network: bool
) -> Sandbox:
    ours = [executioner.__file__, *python.borrowed.values()]
    readable = [python.prefix, python.base_prefix, f"/etc/python{python.minor_version}", *import_path]
    readable += [each.removesuffix("/__init__.py") for each in ours]
    readable += [*_SYSTEM, *proc.ABOUT_THE_MACHINE, *(_FOR_NETWORK * network), *settings.sandbox_read]
    for secret in filter(None, [settings.token_file, settings.tls_key, directory]):
        for path in (*readable, *writable):
            if Path(secret).resolve().is_relative_to(Path(path).resolve()):
                raise InvalidRequestError(
                    f"confined workers could read {secret}, since they may read {path}; move it out of there "
                    "(TMPDIR says where the server's own files go), or allow a narrower path"
                )
    if network:
        from executioner.sandbox import certificates

        given = dict(each.split("=", 1) for each in settings.environment if "=" in each)
        readable += certificates.files(os.environ | given)
    proc.pin_machines_files()
    return Sandbox(list(dict.fromkeys(readable)), [*_DEVICES, *writable], network)
