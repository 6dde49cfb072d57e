"""Where a POSIX system keeps things, and how a client starts processes there."""

import contextlib
import fcntl
import functools
import os
import pwd
import signal
import stat
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NoReturn

from executioner.system import contract


class Machine(contract.Machine):
    default_path = "/usr/local/bin:/usr/bin:/bin"

    def physical_memory(self) -> int:
        return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")

    def home(self) -> str:
        try:
            return pwd.getpwuid(os.getuid()).pw_dir
        except KeyError:
            return ""

    def cache_folder(self) -> Path:
        return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))

    def temporary_cache(self) -> Path:
        import tempfile

        (folder := Path(tempfile.gettempdir(), f"executioner-cache-{os.getuid()}")).mkdir(mode=0o700, exist_ok=True)
        if (found := folder.lstat()).st_uid != os.getuid() or found.st_mode & 0o077:
            raise PermissionError(f"{folder} is open to another user; name a cache with EXECUTIONER_CACHE")
        return folder

    def pip_files(self) -> tuple[list[Path], list[Path]]:
        shared = [*(each / "pip/pip.conf" for each in _shared_folders()), Path("/etc/pip.conf")]
        return shared, [Path(os.path.expanduser("~/.pip/pip.conf")), _user_folder() / "pip/pip.conf"]

    def uv_files(self) -> list[Path]:
        return [folder / "uv/uv.toml" for folder in (*_shared_folders(), Path("/etc"), _user_folder())]

    def python_in(self, environment: Path) -> Path:
        return environment / "bin/python"

    def command_folders(self, environment: str) -> list[str]:
        return [os.path.join(environment, "bin")]

    def lock(self, descriptor: int, *, wait: bool) -> bool:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            return False
        return True

    def hold(self, descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_SH)

    def is_unheld(self, descriptor: int) -> bool:
        return self.lock(descriptor, wait=False)


class Processes(contract.Processes):
    lends_descriptors = True
    script_suffix = ".sh"

    def start_apart(
        self, command: list[str], stdin: int, stdout: int, lent: Sequence[int], instead: Callable[[], NoReturn] | None
    ) -> Callable[[], object]:
        import subprocess

        return subprocess.Popen(command, stdin=stdin, stdout=stdout, pass_fds=lent, start_new_session=True).wait

    def become(self, command: list[str], environment: Mapping[str, str]) -> NoReturn:
        os.execve(command[0], command, environment)

    def end_with_stdin(self) -> None:
        def wait() -> None:
            while os.read(0, 4096):
                pass
            os.killpg(0, signal.SIGKILL)

        with contextlib.suppress(PermissionError):
            os.setsid()
        threading.Thread(target=wait, daemon=True).start()

    def stdin_reader(self) -> Callable[[], bytes] | None:
        with contextlib.suppress(OSError):
            if os.tcgetpgrp(0) == os.getpgrp() if os.isatty(0) else not stat.S_ISCHR(os.fstat(0).st_mode):
                return functools.partial(os.read, 0, 1 << 18)
        return None

    def after_scripts(self, scripts: Sequence[str], command: Sequence[str]) -> Sequence[str]:
        import shlex
        import shutil

        steps = [*(shlex.join([".", each]) for each in scripts), shlex.join(["exec", *command])]
        return [shutil.which("bash") or "/bin/sh", "-c", "\n".join(steps)]


def _shared_folders() -> list[Path]:
    return list(map(Path, (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(os.pathsep)))


def _user_folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"))
