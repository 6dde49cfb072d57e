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
from executioner.launch import cache, installer_settings, pips
from executioner.launch.needs import UnfitPythonError
from executioner.launch.sources import without_secrets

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
_UVS_CONSTRAINTS = ("UV_CONSTRAINT", "UV_OVERRIDE")
_INDEX_LINE = re.compile(r"^\s*(-i|--index-url)", re.MULTILINE)
_NO_INDEX_LINE = re.compile(r"^\s*--no-index\b", re.MULTILINE)
_UVS_DEFAULT = {"default-index", "index-url", "no-index"}
# Earlier ones send no credentials to an explicit index, or go on to the next index when one refuses them.
_SAFE_UV = (0, 9)
Progress = Callable[[str], None]


class Installer:
    def __init__(self, folder: Path, files_text: str, uv: str = "", base: str = sys.executable) -> None:
        """`folder` is the environment's, `base` its Python, and `files_text` that of the requirements files."""
        self.uv, self._pip = uv or shutil.which("uv"), pips.find([base, sys.executable])
        if not (self.uv or self._pip):  # As on Debian, without python3-venv.
            raise UnfitPythonError(f"{sys.executable} has no pip, and there is no uv on the PATH")
        self._base = base
        self.python = str(system.machine.python_in(folder))
        self.variables = {name: value for name, value in os.environ.items() if name not in _DROPPED}
        self.variables |= {"PIP_USER": "0", "PIP_NO_INPUT": "1", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
        self.variables |= {"PIP_REQUIRE_VIRTUALENV": "0", "PIP_ROOT_USER_ACTION": "ignore"}  # For `--target`.
        if not cache.is_writable(system.machine.cache_folder()):
            self.variables = {"UV_NO_CACHE": "1", "PIP_NO_CACHE_DIR": "1"} | self.variables
        self._folder = folder
        self._options: list[str] = []
        self.pip_settings = installer_settings.of_pip(self._pip)
        self._uvs, self._pips = installer_settings.of_uv(), dict(self.pip_settings)
        if _INDEX_LINE.search(files_text):  # For pip that line replaces these, and for uv they would replace it.
            self._pips |= {"index-url": "", "extra-index-url": ""}
        self.has_wheels = False
        self.pips_extras = self._pips.get("extra-index-url", "").split()
        self.has_indexes_for_uv = bool(self._uvs & {"index", "default-index", "index-url", "extra-index-url"})
        self.asks_no_index = bool(_NO_INDEX_LINE.search(files_text)) or (
            "no-index" in self._uvs or (_is_on(self._pips.get("no-index", "")) and not self.has_indexes_for_uv)
        )
        if self.uv:
            self._take_over()

    def use_only(self, wheels: Path) -> None:
        self._options += ["--no-index", f"--find-links={wheels.absolute().as_uri()}"]
        self.has_wheels = self.asks_no_index = True

    def drop_constraints(self) -> None:
        """The machine's are meant for the user's packages."""
        self._pips["constraint"] = ""
        self.variables = {name: value for name, value in self.variables.items() if name not in _UVS_CONSTRAINTS}
        self.variables["PIP_CONSTRAINT"] = os.devnull

    def create(self) -> list[str]:
        if self.uv:
            return [self.uv, "venv", "--no-project", "--python", self._base, str(self._folder)]
        return [self._base, "-I", "-m", "venv", "--without-pip", str(self._folder)]

    def install(self, arguments: list[str]) -> list[str]:
        """uv refuses an option that is given twice."""
        arguments = [*dict.fromkeys(self._options), *(each for each in arguments if each not in self._options)]
        if self.uv:
            return [self.uv, "pip", "install", "--python", self.python, "--compile-bytecode", *arguments]
        assert self._pip
        return [*self._pip.command(), "--python", self.python, "install", "--progress-bar=off", *arguments]

    def resolve(self, arguments: list[str]) -> list[str]:
        assert self.uv
        return [self.uv, "pip", "compile", "--no-header", "--no-annotate", "--quiet", *self._options, *arguments]

    def insist_on_uv(self, scratch: Path, progress: Progress, lock: int | None) -> None:
        """Fetches one into `scratch` unless the machine has one that is new enough. The environment must exist."""
        if self.uv:
            said = subprocess.run([self.uv, "--version"], stdin=subprocess.DEVNULL, capture_output=True).stdout
            if tuple(map(int, re.findall(rb"\d+", said)[:2])) >= _SAFE_UV:
                return
        wanted = "uv>={}.{}".format(*_SAFE_UV)
        progress("Fetching uv, to keep the packages of several indexes apart")
        failure = (
            "packages may come from several indexes here, and pip could take a public package for a private one of the "
            f"same name. So {wanted} is needed, but it could not be fetched; put it on the PATH"
        )
        command = self.install(["--no-deps", "--only-binary=:all:", f"--target={scratch / 'uv'}", wanted])
        run(command, self.variables, progress, failure, lock)
        had_one = bool(self.uv)
        self.uv = shutil.which("uv", path=os.pathsep.join(str(scratch / "uv" / each) for each in ("bin", "Scripts")))
        if not self.uv:
            raise UnavailableError(failure)
        if not had_one:
            self._take_over()

    def _take_over(self) -> None:
        """uv reads none of pip's settings. If it has a default index of its own, it needs only pip's extra ones."""
        own, settings = self._uvs, self._pips
        if own & _UVS_DEFAULT:
            settings = {name: settings.get(name, "") for name in ("extra-index-url", "trusted-host")}
        elif self.has_indexes_for_uv:
            settings = settings | {"no-index": ""}
        for name, variable in _PIP_TO_UV.items():
            if value := settings.get(name):
                separator = "," if name == "find-links" else " "
                self.variables.setdefault(variable, separator.join(value.split()))
        if _is_on(settings.get("pre", "")) and "prerelease" not in own:
            self.variables["UV_PRERELEASE"] = "allow"
        if _is_on(settings.get("no-index", "")):
            self._options.append("--no-index")
        for name in ("only-binary", "no-binary"):
            self._options += [f"--{name}={each}" for each in settings.get(name, "").replace(",", " ").split()]
        if proxy := settings.get("proxy"):
            self.variables |= dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"), proxy)
        is_pips_index_used = bool(self.pips_extras) or not own & _UVS_DEFAULT
        authorities = [self._pips.get("cert", ""), os.environ.get("REQUESTS_CA_BUNDLE", "")] * is_pips_index_used
        self._trust(authorities, with_the_systems=not own & {"native-tls", "system-certs"})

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
            for line in filter(None, (without_secrets(each.rstrip()) for each in process.stdout or ())):
                last.append(line)
                progress(line)
        except BaseException:
            process.kill()
            raise
    if process.returncode and failure:
        raise UnavailableError("\n".join([f"{failure}. The installer said:", *last, ending(process.returncode)]))
    return process.returncode


def ending(status: int) -> str:
    """Windows ends a program that cannot start with a code that is looked up in hexadecimal."""
    return f"It ended with status {status if status < 256 else hex(status)}."


def _is_on(text: str) -> bool:
    return text.lower() in ("1", "true", "t", "yes", "y", "on")
