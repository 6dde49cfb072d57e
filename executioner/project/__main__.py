"""Carries out one goal."""

import os
import sys
from pathlib import Path
from typing import Any

from executioner import generate, supplied, system
from executioner.common import pythons
from executioner.errors import InvalidRequestError
from executioner.generate import java, modules
from executioner.launch import activation, installers, serving
from executioner.launch.installers import Progress
from executioner.project import bundles, locks
from executioner.project.request import SOURCES, TESTS, Request

_NO_TESTS = 5


def answer(fields: dict[str, Any], progress: Progress) -> str:
    request = Request(**fields)
    try:
        match request.goal:
            case "lock":
                locks.update(request, progress)
            case "check":
                locks.current(request)
            case "generate":
                _generate(request, progress)
            case "package":
                bundles.pack(request, progress)
            case "test":
                _test(request, progress)
    except bundles.NeedsCondaError:
        return "conda"
    return ""


def _generate(request: Request, progress: Progress) -> None:
    root, out = Path(request.root, SOURCES), Path(request.out)
    found = [modules.name_of(each, root) for each in sorted(root.rglob("*.py"))]
    public = [name for name in found if all(each.isidentifier() and each[0] != "_" for each in name.split("."))]
    texts = generate.sources(
        root,
        request.modules or public,
        request.package,
        lambda line: progress(f"Warning: {line}"),
        libraries=request.libraries,
        with_async=request.with_async,
    )
    written = generate.write(texts, request.package, out)
    for each in set(out.rglob("*.java")).difference(written):
        if java.MARK.encode() in each.read_bytes():
            each.unlink()


def _test(request: Request, progress: Progress) -> None:
    path = os.pathsep.join([*system.machine.command_folders(sys.prefix), os.environ.get("PATH", "")])
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONHOME"}
    code = os.pathsep.join([str(Path(request.root, SOURCES)), supplied.BOOT])
    variables |= {"PATH": path, "PYTHONPATH": code, "PYTHONUTF8": "1"}
    command = [sys.executable, "-B", "-u", "-m", "pytest", "-p", "no:cacheprovider", f"--junitxml={request.out}", TESTS]
    os.chdir(request.root)
    if installers.run(command, activation.activated(pythons.own(), variables), progress) not in (0, _NO_TESTS):
        raise InvalidRequestError(f"the Python tests have failed; see above, or {request.out}")


if __name__ == "__main__":
    serving.main(answer)
