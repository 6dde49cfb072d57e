"""The commands that make an environment and install into it: uv's where there is one, else venv's and pip's."""

import configparser
import contextlib
import os
import shutil
import sys
import tomllib
from pathlib import Path

# Each would have packages found in, or put into, some other place than the new environment.
_DROPPED = ("PYTHONHOME", "PYTHONPATH", "VIRTUAL_ENV", "PIP_TARGET", "PIP_PREFIX", "PIP_ROOT", "PIP_PYTHON")
_PIP_TO_UV = {
    "index-url": "UV_INDEX_URL",
    "extra-index-url": "UV_EXTRA_INDEX_URL",
    "find-links": "UV_FIND_LINKS",
    "trusted-host": "UV_INSECURE_HOST",
    "cert": "SSL_CERT_FILE",
    "proxy": "ALL_PROXY",
}
_UV_INDEX_VARIABLES = {"UV_INDEX", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_CONFIG_FILE"}


class Installer:
    def __init__(self, python: str) -> None:
        """`python` is the one to install for."""
        self._python = python
        self._uv = shutil.which("uv")
        self._options: list[str] = []
        self.variables = {name: value for name, value in os.environ.items() if name not in _DROPPED}
        self.variables |= {"PIP_USER": "0", "PIP_NO_INPUT": "1", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
        if self._uv and not _uv_has_an_index():
            self._take_over_pips_index()

    def create(self, folder: Path) -> list[str]:
        if self._uv:
            return [self._uv, "venv", "--no-project", "--python", sys.executable, str(folder)]
        return [sys.executable, "-I", "-m", "venv", str(folder)]

    def install(self, arguments: list[str]) -> list[str]:
        if self._uv:
            options = ["--python", self._python, "--compile-bytecode", *self._options]
            return [self._uv, "pip", "install", *options, *arguments]
        return [self._python, "-I", "-u", "-m", "pip", "install", "--progress-bar=off", *arguments]

    def _take_over_pips_index(self) -> None:
        """uv reads none of pip's settings. In variables, a password is in no command line."""
        settings = _pips_settings()
        for name, variable in _PIP_TO_UV.items():
            if value := settings.get(name):
                separator = "," if name == "find-links" else " "
                self.variables.setdefault(variable, value if name == "cert" else separator.join(value.split()))
        if settings.get("no-index", "").lower() in ("1", "true", "yes", "on"):
            self._options.append("--no-index")


def _config_folders() -> list[Path]:
    """The most binding last."""
    user = Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"))
    return [Path("/etc/xdg"), Path("/etc"), user]


def _uv_has_an_index() -> bool:
    for folder in (*(each / "uv" for each in _config_folders()), Path.cwd(), *Path.cwd().parents):
        with contextlib.suppress(OSError, ValueError):
            settings = tomllib.loads((folder / "uv.toml").read_text())
            if any("index" in name for name in (*settings, *settings.get("pip", ()))):
                return True
    return any(map(os.environ.get, _UV_INDEX_VARIABLES))


def _pips_settings() -> dict[str, str]:
    older = [os.path.expanduser(f"~/{each}/pip.conf") for each in (".pip", "Library/Application Support/pip")]
    shared, system, user = (each / "pip/pip.conf" for each in _config_folders())
    named = os.environ.get("PIP_CONFIG_FILE", "")
    parser = configparser.RawConfigParser()
    with contextlib.suppress(configparser.Error, UnicodeError):
        parser.read([] if named == os.devnull else [shared, system.parent.with_suffix(".conf"), *older, user, named])
    found = [item for section in ("global", "install") if section in parser for item in parser[section].items()]
    found += [(name.removeprefix("PIP_").lower(), value) for name, value in os.environ.items() if name[:4] == "PIP_"]
    return {name.replace("_", "-"): value for name, value in found if value}
