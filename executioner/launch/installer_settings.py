"""What the user has told pip and uv.

pip is asked, and its files are read only where there is no pip to ask. uv tells only its indexes (see `routing`),
and may have settings without being installed. So its files are always read.
"""

import configparser
import contextlib
import os
import re
import tomllib
from pathlib import Path
from typing import Any

from executioner import system
from executioner.errors import UnavailableError
from executioner.launch.pips import Pip
from executioner.launch.sources import Index


def of_pip(pip: Pip | None) -> dict[str, str]:
    """Those that `pip install` would go by."""
    in_files = pip.settings() if pip else _in_pips_files()
    return in_files | {name: value for name, value in _variables("PIP_").items() if value}


def of_uv() -> set[str]:
    """The names of those that `uv pip` would find."""
    names = {name for name, value in _variables("UV_").items() if value}
    for table in _uvs_tables():
        # An explicit index serves only the packages that a project assigns to it.
        table["index"] = [each for each in table.get("index", ()) if not each.get("explicit")]
        table["default-index"] = [each for each in table["index"] if each.get("default")]
        found = (*table.items(), *table.get("pip", {}).items())
        names |= {name for name, value in found if value or (value is False and name != "no-index")}
    return names


def indexes_of_uv() -> list[Index]:
    """Those that may have a name, and with it variables for their credentials."""
    listed = [each for table in _uvs_tables() for each in table.get("index", ()) if "url" in each]
    return [*indexes_in_uvs_variables(), *(Index.at(each["url"], each.get("name", "")) for each in listed)]


def indexes_in_uvs_variables() -> list[Index]:
    given = f"{os.environ.get('UV_INDEX', '')} {os.environ.get('UV_DEFAULT_INDEX', '')}"
    return [Index.at(url, name) for name, url in re.findall(r"(?:([\w.-]+)=)?(\S+)", given)]


def _in_pips_files() -> dict[str, str]:
    named = os.environ.get("PIP_CONFIG_FILE", "")
    shared, users = system.machine.pip_files()
    sections: dict[str, dict[str, str]] = {"global": {}, "install": {}}
    for file in [] if named == os.devnull else shared + ([Path(named)] if os.path.exists(named) else users):
        try:
            (parser := configparser.RawConfigParser()).read(file)
        except (configparser.Error, UnicodeError) as error:
            # To go on would be to ask the public index for private names. The error's text may quote a password.
            raise UnavailableError(f"pip's settings in {file} cannot be read: {type(error).__name__}") from None
        for section in sections.keys() & parser.sections():
            sections[section] |= {_plain(name): value for name, value in parser[section].items()}
    return {name: value for section in sections.values() for name, value in section.items() if value}


def _uvs_tables() -> list[dict[str, Any]]:
    variables = _variables("UV_")
    if named := variables.get("config-file"):
        return [_table(Path(named))]
    if variables.get("no-config", "").lower() in ("1", "true", "yes", "on"):
        return []
    near = (
        _table(folder / "uv.toml") or _table(folder / "pyproject.toml").get("tool", {}).get("uv")
        for folder in (Path.cwd(), *Path.cwd().parents)
    )
    return [*map(_table, system.machine.uv_files()), next(filter(None, near), {})]


def _variables(prefix: str) -> dict[str, str]:
    return {_plain(name.removeprefix(prefix)): value for name, value in os.environ.items() if name.startswith(prefix)}


def _plain(name: str) -> str:
    return name.lower().replace("_", "-").removeprefix("--")


def _table(file: Path) -> dict[str, Any]:
    with contextlib.suppress(OSError, ValueError):  # uv reports a file that it cannot parse.
        return tomllib.loads(file.read_text())
    return {}
