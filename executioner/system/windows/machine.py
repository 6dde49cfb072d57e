"""Where Windows keeps things, and how a client starts processes there."""

import ctypes
import functools
import msvcrt
import os
import re
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import BinaryIO, NoReturn

from executioner.system import contract
from executioner.system.windows import api, jobs

_UNSTORABLE = re.compile(r'[\x00-\x1f<>:"\\|?*]|[. ]$|^(?=(con|prn|aux|nul|com\d|lpt\d) *(\.|$)).', re.IGNORECASE)
_EXCLUSIVELY_AT_ONCE = 3
_PAUSES = (0.05, 0.1, 0.2, 0.4, 0.8, 1.6, 3.2, 6.4)
_CONDA_FOLDERS = ("", "Library/mingw-w64/bin", "Library/usr/bin", "Library/bin", "Scripts", "bin")


class Machine(contract.Machine):
    def physical_memory(self) -> int:
        status = (ctypes.c_uint64 * 8)(64)  # MEMORYSTATUSEX, which begins with its size.
        api.call("GlobalMemoryStatusEx", status)
        return int(status[1])

    def cache_folder(self) -> Path:
        return _folder("LOCALAPPDATA", "~/AppData/Local")

    def temporary_cache(self) -> Path:
        import tempfile

        return Path(tempfile.gettempdir(), "executioner-cache")

    def pip_files(self) -> tuple[list[Path], list[Path]]:
        shared, user = (each / "pip/pip.ini" for each in _settings_folders())
        return [shared], [Path(os.path.expanduser("~/pip/pip.ini")), user]

    def uv_files(self) -> list[Path]:
        return [each / "uv/uv.toml" for each in _settings_folders()]

    def python_in(self, environment: Path) -> Path:
        return environment / ("python.exe" if (environment / "python.exe").exists() else "Scripts/python.exe")

    def command_folders(self, environment: str) -> list[str]:
        is_conda = Path(environment, "conda-meta").is_dir()
        return [str(Path(environment, each)) for each in (_CONDA_FOLDERS if is_conda else ["Scripts"])]

    def patiently(self, change: Callable[[], object]) -> None:
        """Virus scanners and indexers open each new file."""
        for pause in _PAUSES:
            try:
                change()
            except PermissionError:
                time.sleep(pause)
            else:
                return
        change()

    def storable(self, name: str) -> str:
        return _UNSTORABLE.sub(lambda found: chr(0xF000 + ord(found[0])), name)

    def lock(self, descriptor: int, *, wait: bool) -> bool:
        while True:
            try:
                msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
            except PermissionError:
                if not wait:
                    return False
                time.sleep(0.1)
            else:
                return True

    def hold(self, descriptor: int) -> None:
        _lock_beyond_the_end(descriptor, 0)

    def is_unheld(self, descriptor: int) -> bool:
        try:
            _lock_beyond_the_end(descriptor, _EXCLUSIVELY_AT_ONCE)
        except OSError:
            return False
        return True


class Processes(contract.Processes):
    script_suffix = ".bat"

    def start_apart(
        self, command: list[str], stdin: int, stdout: int, lent: Sequence[int], instead: Callable[[], NoReturn] | None
    ) -> Callable[[], object]:
        flags = subprocess.CREATE_NEW_PROCESS_GROUP
        return subprocess.Popen(command, stdin=stdin, stdout=stdout, creationflags=flags).wait

    def become(self, command: list[str], environment: Mapping[str, str]) -> NoReturn:
        """`os.execve` would end this process at once, and its exit code would be lost."""
        jobs.end_all_with_this_process()
        signal.signal(signal.SIGINT, lambda *_: None)  # The other gets it too.
        os._exit(subprocess.call(command, env=environment))

    def end_with_stdin(self) -> None:
        jobs.end_all_with_this_process()
        at_end_of_stdin(lambda: os._exit(1))

    def stdin_reader(self) -> Callable[[], bytes]:
        @functools.cache
        def stream() -> BinaryIO:
            return open(api.take_stdin(), "rb", buffering=0)

        return lambda: stream().read(1 << 18)

    def after_scripts(self, scripts: Sequence[str], command: Sequence[str]) -> str:
        steps = [*(f'call "{each}"' for each in scripts), subprocess.list2cmdline(command)]
        return f'cmd /d /s /c "{" & ".join(steps)}"'


def at_end_of_stdin(then: Callable[[], object]) -> None:
    def wait(descriptor: int) -> None:
        while os.read(descriptor, 4096):
            pass
        then()

    threading.Thread(target=wait, args=(api.take_stdin(),), daemon=True).start()


def _lock_beyond_the_end(descriptor: int, flags: int) -> None:
    """There it keeps no one from writing the file."""
    overlapped = (ctypes.c_uint64 * 4)(0, 0, 1 << 20)
    api.call("LockFileEx", msvcrt.get_osfhandle(descriptor), flags, 0, 1, 0, overlapped)


def _settings_folders() -> tuple[Path, Path]:
    return _folder("PROGRAMDATA", "C:/ProgramData"), _folder("APPDATA", "~/AppData/Roaming")


def _folder(variable: str, usual: str) -> Path:
    return Path(os.environ.get(variable) or os.path.expanduser(usual))
