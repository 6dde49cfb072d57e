"""Explains a worker's death from what is left of it."""

import re
import signal
from collections.abc import Collection
from pathlib import Path

from executioner import wire
from executioner.data import scratch, status
from executioner.supervisor.worker import Worker

_FRAME = re.compile(r'  File "(.*)", line (\d+) in (.*)')
_OUR_FILES = (str(Path(wire.__file__).parent) + "/", "<frozen runpy>")
_MAX_SOURCE_BYTES = 16 << 20


def describe(worker: Worker, users_files: Collection[str]) -> wire.Failure:
    code = worker.process.exit_code.result()
    death = wire.Death(signal=_signal_name(-code)) if code < 0 else wire.Death(exit_code=code)
    death.stack, death.line = _stack(worker, users_files)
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


def _stack(worker: Worker, users_files: Collection[str]) -> tuple[str, int]:
    """The threads that faulthandler listed, the crashed one first, as tracebacks; and the innermost snippet line."""
    threads = [block for block in worker.status.stack().split("\n\n") if _FRAME.search(block)]
    threads.sort(key=lambda block: not block.startswith("Current thread"))
    text, snippet_line = "", 0
    for block in threads:
        frames = []
        for escaped, line, function in _FRAME.findall(block):
            path = re.sub(r"\\(x..|u....|U........)", lambda match: _unescape(match[1]), escaped)
            if path.startswith(_OUR_FILES):
                continue
            is_snippet = path in users_files or _is_inside(path, worker.directory)
            snippet_line = snippet_line or (int(line[:9]) if is_snippet else 0)
            source = _source_line(path, int(line[:9])) if is_snippet else ""
            frames.append(f'  File "{path}", line {line}, in {function}\n' + (f"    {source}\n" if source else ""))
        if frames:
            title = "Python stack" if block.startswith("Current thread") else "Another thread"
            text += f"{title} (most recent call last):\n{''.join(reversed(frames))}"
    return wire.printable(scratch.tidy(text, worker.directory)), snippet_line


def _is_inside(path: str, directory: str) -> bool:
    """The worker chose this path, and must not have us read it a file that it cannot."""
    try:
        return path.startswith(directory) and Path(path).resolve().is_relative_to(Path(directory).resolve())
    except (OSError, RuntimeError, ValueError):
        return False


def _unescape(escape: str) -> str:
    try:
        return chr(int(escape[1:], 16))
    except (ValueError, OverflowError):
        return "\\" + escape


def _source_line(path: str, line: int) -> str:
    try:
        file = Path(path)
        if not file.is_file() or file.stat().st_size > _MAX_SOURCE_BYTES:
            return ""
        return file.read_bytes().split(b"\n")[line - 1].decode("utf-8", "replace").strip()[:400]
    except (OSError, IndexError, ValueError):
        return ""
