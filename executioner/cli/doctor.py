"""`executioner doctor`: real runs along the whole path, each failure with its fix."""

import argparse
import json
import re
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from executioner.cli import fingerprints, report
from executioner.cli.launcher import Launcher
from executioner.errors import DeadlineExceededError, ExecutionerError, WorkerDiedError

if TYPE_CHECKING:
    from executioner.client import Client

_PATIENCE = 120
_LACKS_A_MODULE = re.compile("ModuleNotFoundError|has no numpy")
_OWN_FIX = (
    "Check that the temporary folder (TMPDIR) is writable, and that `python -m pip check` passes for this Python."
)
_REMOTE_FIX = "Start `executioner serve` there, and check the target, the token and the TLS files on both sides."
_WORKER_FIX = "Look at the server's log. Try it without preloads, and with a higher --memory-limit."
_LOADER_FIX = (
    "Install the package into that interpreter, or use --with PACKAGE. If it imports in your terminal, "
    "`executioner doctor --diff --import MODULE` shows what differs."
)


class Check(NamedTuple):
    name: str
    status: str  # ok, absent, warning or failed
    detail: str
    fix: str = ""


def doctor(options: argparse.Namespace, launcher: Launcher) -> int:
    if options.diff is not None:
        return _diff(options, launcher)
    found: dict[str, Any] = {}
    with launcher.client(options, launcher.python(options)) as client:
        try:
            py = client()
        except ExecutionerError as error:
            fix = _REMOTE_FIX if options.connect else _LOADER_FIX if _LACKS_A_MODULE.search(str(error)) else _OWN_FIX
            checks, code = [Check("server", "failed", str(error), fix)], report.EXIT_CODES[error.kind]
        else:
            checks = [Check("server", "ok", options.connect or "started"), *_checks(py, options.modules, found)]
            code = int(any(each.status == "failed" for each in checks))
    if options.json:
        print(json.dumps({"ok": not code, "checks": [each._asdict() for each in checks], "fingerprint": found or None}))
        return code
    print(*fingerprints.lines(found), sep="\n")
    for each in checks:
        print(f"{each.status:<8} {each.name}: {each.detail}" + (f"\n         fix: {each.fix}" if each.fix else ""))
    return code


def _diff(options: argparse.Namespace, launcher: Launcher) -> int:
    sides = fingerprints.load(options.diff)
    if len(sides) < 2:
        sides = sides or [("terminal", fingerprints.of_the_terminal(options.modules))]
        with launcher.client(options, launcher.python(options)) as client:
            sides.append(("worker", client().fingerprint(*(options.modules or sides[0][1].get("imports", ())))))
    return fingerprints.show_differences(sides[0], sides[1], as_json=options.json)


def _checks(py: "Client", modules: list[str], found: dict[str, Any]) -> Iterator[Check]:
    steps: dict[str, Callable[[Client], str]] = {"run": _run, "session": _session, "crash": _crash, "timeout": _timeout}
    for name, step in steps.items():
        try:
            yield Check(name, "ok", step(py))
        except (ExecutionerError, AssertionError) as error:
            yield Check(name, "failed", str(error), _WORKER_FIX)
    if py.shares_memory():
        yield Check("shared memory", "ok", "arrays cross without a copy")
    else:
        fix = "Run client and server on one host: in one pod, or with the socket's whole folder on a volume."
        yield Check("shared memory", "warning", "arrays are streamed", fix)
    for name, why in sorted(py.unavailable().items()):
        yield Check(name, "warning" if name == "memory limits" else "absent", why)
    try:
        found |= py.fingerprint(*modules)
    except ExecutionerError as error:
        yield Check("imports", "failed", f"{error}\n{getattr(error, 'python_stack', '')}".strip(), _LOADER_FIX)
    for name, outcome in found.get("imports", {}).items():
        if "error" in outcome:
            detail = f"{outcome['error']} (under {found['interpreter']['executable']})"
            yield Check(f"import {name}", "failed", detail, _LOADER_FIX)
        else:
            yield Check(f"import {name}", "ok", outcome["file"] or "built in")
    for name, paths in found.get("duplicates", {}).items():
        fix = "Often harmless. After a crash or a hang, get their packages from one source, or reorder the imports."
        yield Check("libraries", "warning", f"{len(paths)} copies of {name} are loaded: {', '.join(paths)}", fix)


def _expect(actual: object, expected: object) -> None:
    if actual != expected:
        raise AssertionError(f"expected {expected}, and got {actual}")


def _run(py: "Client") -> str:
    from executioner.client import Snippet

    with py.allocate("float32", 100_000) as shared:
        shared.array[:] = 21
        doubled = py.eval(Snippet("x += 1\nx * 2", inputs={"x": shared.writable()}, timeout=_PATIENCE))
        _expect((shared.array[-1], doubled[-1]), (22, 44))
    return "an array went to numpy and back"


def _session(py: "Client") -> str:
    with py.open_session("def add(a, b): return a + b") as session:
        _expect(session.function("add", timeout=_PATIENCE)(3, 4), 7)
    return "a function was kept and called"


def _crash(py: "Client") -> str:
    try:
        py.run("import os\nos._exit(9)")
    except WorkerDiedError as error:
        _expect(error.exit_code, 9)
        return "a worker's death was reported"
    raise AssertionError("a worker's death went unnoticed")


def _timeout(py: "Client") -> str:
    from executioner.client import Snippet

    try:
        py.run(Snippet(f"import time\ntime.sleep({_PATIENCE})", timeout=0.2))
    except DeadlineExceededError:
        return "a late run was stopped"
    raise AssertionError("a run outlived its deadline")
