"""The commands that make an environment and install into it: uv's where there is one, else venv's and pip's."""

import os
import re
import shutil
import subprocess
import sys
from collections import deque
from collections.abc import Callable
from pathlib import Path

from executioner import system
from executioner.errors import UnavailableError
from executioner.launch import cache, installer_settings

# Each would have packages found in, or put into, some other place than the new environment.
_DROPPED = ("PYTHONHOME", "PYTHONPATH", "VIRTUAL_ENV", "PIP_TARGET", "PIP_PREFIX", "PIP_ROOT", "PIP_PYTHON")
# In variables, a password is in no command line.
_PIP_TO_UV = {
    "index-url": "UV_INDEX_URL",
    "extra-index-url": "UV_EXTRA_INDEX_URL",
    "find-links": "UV_FIND_LINKS",
    "trusted-host": "UV_INSECURE_HOST",
    "constraint": "UV_CONSTRAINT",
    "client-cert": "SSL_CLIENT_CERT",
}
_INDEX_LINE = re.compile(r"^\s*(-i|--index-url)", re.MULTILINE)
Progress = Callable[[str], None]


class Installer:
    def __init__(self, folder: Path, files_text: str, uv: str = "") -> None:
        """`folder` is the environment's, and `files_text` is that of the requirements files."""
        self._folder = folder
        self._uv = uv or shutil.which("uv")
        self._options: list[str] = []
        self.variables = {name: value for name, value in os.environ.items() if name not in _DROPPED}
        self.variables |= {"PIP_USER": "0", "PIP_NO_INPUT": "1", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
        if not cache.is_writable(system.machine.cache_folder()):
            self.variables = {"UV_NO_CACHE": "1", "PIP_NO_CACHE_DIR": "1"} | self.variables
        if not self._uv:
            return
        own = installer_settings.of_uv()
        authorities = []
        if not own & {"index", "default-index", "index-url", "extra-index-url", "no-index"}:
            settings = installer_settings.of_pip()
            if _INDEX_LINE.search(files_text):  # For pip that line replaces these, and for uv they would replace it.
                settings |= {"index-url": "", "extra-index-url": ""}
            self._take_over(settings, own)
            authorities = [settings.get("cert", ""), os.environ.get("REQUESTS_CA_BUNDLE", "")]
        self._trust(authorities, with_the_systems=not own & {"native-tls", "system-certs"})

    def use_only(self, wheels: Path) -> None:
        self._options += ["--no-index", f"--find-links={wheels.absolute().as_uri()}"]

    def create(self) -> list[str]:
        if self._uv:
            return [self._uv, "venv", "--no-project", "--python", sys.executable, str(self._folder)]
        return [sys.executable, "-I", "-m", "venv", str(self._folder)]

    def install(self, arguments: list[str]) -> list[str]:
        arguments = [*dict.fromkeys(self._options), *arguments]
        python = str(system.machine.python_in(self._folder))
        if self._uv:
            return [self._uv, "pip", "install", "--python", python, "--compile-bytecode", *arguments]
        return [python, "-I", "-u", "-m", "pip", "install", "--progress-bar=off", *arguments]

    def resolve(self, arguments: list[str]) -> list[str]:
        assert self._uv
        return [self._uv, "pip", "compile", *self._options, *arguments]

    def _take_over(self, settings: dict[str, str], own: set[str]) -> None:
        """uv reads none of pip's settings."""
        for name, variable in _PIP_TO_UV.items():
            if value := settings.get(name):
                separator = "," if name == "find-links" else " "
                self.variables.setdefault(variable, separator.join(value.split()))
        if "index-strategy" not in own:  # pip takes the best version of all indexes, and uv that of the first.
            self.variables["UV_INDEX_STRATEGY"] = "unsafe-best-match"
        if _is_on(settings.get("pre", "")) and "prerelease" not in own:
            self.variables["UV_PRERELEASE"] = "allow"
        if _is_on(settings.get("no-index", "")):
            self._options.append("--no-index")
        for name in ("only-binary", "no-binary"):
            self._options += [f"--{name}={each}" for each in settings.get(name, "").replace(",", " ").split()]
        if proxy := settings.get("proxy"):
            self.variables |= dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"), proxy)

    def _trust(self, pips: list[str], with_the_systems: bool) -> None:
        """pip trusts the system's authorities and those that it is given. uv trusts one file, or else its own list."""
        if (systems := system.machine.authorities() if with_the_systems else []) is None:
            systems = []
            self.variables["UV_SYSTEM_CERTS"] = "1"
        named = os.environ.get("SSL_CERT_FILE")
        places = [Path(each).expanduser() for each in dict.fromkeys([*pips, *([named] if named else systems)]) if each]
        files = [file for each in places for file in (each.iterdir() if each.is_dir() else [each]) if file.is_file()]
        if files:
            bundle = self._folder.with_suffix(".pem")
            bundle.write_bytes(b"\n".join(map(Path.read_bytes, files)))
            self.variables["SSL_CERT_FILE"] = str(bundle)


def run(
    command: list[str], variables: dict[str, str], progress: Progress, failure: str = "", lock: int | None = None
) -> int:
    """With `failure`, it must succeed. It holds the lock too, so if it outlives us it spoils no later attempt."""
    last: deque[str] = deque(maxlen=60)
    with subprocess.Popen(
        command,
        env=variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        pass_fds=[lock] if lock is not None and system.processes.lends_descriptors else [],
        errors="replace",
    ) as process:
        try:
            for line in filter(None, map(str.rstrip, process.stdout or ())):
                last.append(line)
                progress(line)
        except BaseException:
            process.kill()
            raise
    if process.returncode and failure:
        raise UnavailableError("\n".join([f"{failure}. The installer said:", *last]))
    return process.returncode


def _is_on(text: str) -> bool:
    return text.lower() in ("1", "true", "t", "yes", "y", "on")
