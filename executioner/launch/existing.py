"""Environments that the user keeps, and that are never changed for them."""

import os
import shutil
import subprocess
from pathlib import Path

from executioner import system
from executioner.errors import InvalidRequestError, UnavailableError


def python_of(name: str) -> str:
    """`name` is a Python, the folder of an environment or of a project with a .venv, or a command on the PATH."""
    places = (
        [system.machine.python_in(each) for each in (Path(name), Path(name, ".venv"))]
        if os.path.isdir(name)
        else [name]
    )
    found = next(filter(None, (shutil.which(str(each)) for each in places)), None)
    if not found:
        raise InvalidRequestError(f"{name} is neither a Python nor the folder of an environment")
    return os.path.abspath(found)


def check_has_server(python: str) -> None:
    probe = (
        "import importlib.util as u, sys; sys.exit(sys.version_info < (3, 11) or 2 * (not u.find_spec('executioner')))"
    )
    done = subprocess.run([python, "-E", "-c", f"import sys; del sys.path[0]; {probe}"], stdin=subprocess.DEVNULL)
    if done.returncode == 2:
        from executioner.launch import cache

        raise UnavailableError(remedy(python, cache.default()))
    if done.returncode:
        raise UnavailableError(f"{python} is not a working Python 3.11 or newer")


def remedy(python: str, cache: Path) -> str:
    from executioner.launch import wheel

    probe = "import os, sys, sysconfig as s; marker = s.get_path('stdlib') + '/EXTERNALLY-MANAGED'"
    probe += "; print(sys.prefix == sys.base_prefix and os.path.exists(marker))"
    if subprocess.run([python, "-I", "-c", probe], capture_output=True).stdout.strip() == b"True":
        return (
            f"{python} lacks the server, and belongs to the system, which lets pip install nothing. Name a venv, or "
            "let one be made from it: with basePython(path) in Java, or --with PACKAGE in place of --python"
        )
    server, quote = str(wheel.build(cache)), system.processes.quote
    has_pip = subprocess.run([python, "-I", "-c", "import pip"], capture_output=True).returncode == 0
    if has_pip:
        command = quote([python, "-m", "pip", "install", server])
    elif shutil.which("uv"):
        command = quote(["uv", "pip", "install", "--python", python, server])
    else:
        command = f"{quote([python, '-m', 'ensurepip'])} && {quote([python, '-m', 'pip', 'install', server])}"
    advice = f"{python} lacks the server, jvm-executioner, or a package that it needs. Install it with:\n  {command}"
    probe = "import importlib.util as u, sysconfig as s"
    probe += "; print(bool(s.get_config_var('Py_GIL_DISABLED') and not u.find_spec('grpc')))"
    if subprocess.run([python, "-I", "-c", probe], capture_output=True).stdout.strip() == b"True":
        advice += "\nBut it is a free-threaded Python. grpcio has no wheel for it, and takes long to build."
    return advice
