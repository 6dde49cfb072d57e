"""A real `executioner serve`, for the length of a block."""

import contextlib
import json
import os
import signal
import subprocess
import sysconfig
import tempfile
import urllib.request
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from executioner import system
from tests.support.processes import IS_WINDOWS, PATIENCE, lines_of

EXECUTIONER = str(Path(sysconfig.get_path("scripts"), "executioner"))


@dataclass(frozen=True)
class Server:
    process: subprocess.Popen[bytes]
    folder: Path
    announced: dict = field(default_factory=dict)

    @property
    def tcp(self) -> str:
        return self.announced["targets"][-1]

    def metrics(self) -> dict[tuple[str, ...], float]:
        """By the name without its prefix, and the labels' values."""
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://127.0.0.1:{self.announced['metrics_port']}/metrics") as page:
            samples = [
                each for family in text_string_to_metric_families(page.read().decode()) for each in family.samples
            ]
        return {(each.name.removeprefix("executioner_"), *each.labels.values()): each.value for each in samples}

    @property
    def pid(self) -> int:
        return self.announced["pid"]

    @property
    def socket(self) -> Path:
        return self.folder / "run" / "server.sock"

    @property
    def target(self) -> str:
        return f"unix://{self.socket}"

    @property
    def address(self) -> str:
        """Of its socket, as gRPC spells it."""
        return system.sockets.find(str(self.socket))[0]

    @property
    def temp(self) -> Path:
        """Its TMPDIR."""
        return self.folder / "tmp"

    def log(self) -> str:
        return (self.folder / "log").read_text(errors="replace")


def environment(changes: Mapping[str, str] | None = None) -> dict[str, str]:
    """Ours, without the settings that a developer may have exported."""
    kept = (name for name in os.environ if not name.startswith("EXECUTIONER_") or name == "EXECUTIONER_PORTABLE")
    return {name: os.environ[name] for name in kept} | {**(changes or {})}


@contextlib.contextmanager
def serve(*flags: str, env: Mapping[str, str] | None = None, launcher: Sequence[str] = ()) -> Iterator[Server]:
    """Start a server with these flags and wait until it is ready. Fails at the end if it logged a traceback."""
    # Not under pytest's own folder, whose path can be too long for a socket.
    with tempfile.TemporaryDirectory(
        prefix="ex-", dir=None if IS_WINDOWS else "/tmp", ignore_cleanup_errors=IS_WINDOWS
    ) as name:
        folder = Path(name)
        (folder / "tmp").mkdir()
        command = [*launcher, EXECUTIONER, "serve", "--bind", f"unix://{folder}/run/server.sock", *flags]
        variables = environment({"TMPDIR": f"{folder}/tmp", **(env or {})})
        with (folder / "log").open("wb") as log:
            process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=log, env=variables
            )
        server = Server(process, folder)
        with process:
            try:
                line = next(lines_of(process.stdout.fileno()), None)
                assert line, f"the server ended before it was ready:\n{server.log()}"
                server.announced.update(announced := json.loads(line))
                assert (announced["ready"], announced["targets"][0]) == (True, server.target)
                assert IS_WINDOWS or announced["pid"] == process.pid  # There the command starts another process.
                yield server
            finally:
                # On POSIX, SIGTERM would wait for what a test left running. On Windows it kills.
                process.send_signal(signal.SIGTERM if IS_WINDOWS else signal.SIGINT)
                try:
                    process.wait(PATIENCE)
                finally:
                    process.kill()
        assert "Traceback" not in server.log(), server.log()
