"""Finds a pip, which can install for any Python, and asks it for its settings."""

import json
import subprocess
from collections.abc import Iterable
from typing import NamedTuple

from executioner.errors import UnavailableError

_FIND = """
import glob, importlib.util, json, os, sysconfig
bundled = os.path.join(sysconfig.get_path("stdlib"), "ensurepip", "_bundled")
folders = [bundled, sysconfig.get_config_var("WHEEL_PKG_DIR")]
wheels = [wheel for each in folders if each for wheel in glob.glob(os.path.join(glob.escape(each), "pip-*.whl"))]
print("\\n" + json.dumps("" if importlib.util.find_spec("pip") else max(wheels, default=None)))
"""
# `pip config list` will not do: since 25.2 it lists the values of all files, and not which of them holds.
_SETTINGS = """
import contextlib, json, sys
sys.path[:0] = filter(None, [sys.argv[1]])
from pip._internal.configuration import Configuration, ConfigurationError
(settings := Configuration(isolated=False)).load()
found = {}
for section in ("global", "install"):
    for name in sys.argv[2:]:
        with contextlib.suppress(ConfigurationError):
            found[name] = settings.get_value(f"{section}.{name}") or found.get(name, "")
print("\\n" + json.dumps(found))
"""
_NAMES = (
    "index-url", "extra-index-url", "find-links", "no-index", "constraint", "pre", "only-binary", "no-binary", "cert",
    "client-cert", "trusted-host", "proxy",
)  # fmt: skip


class Pip(NamedTuple):
    python: str
    wheel: str  # The one that comes with that Python. Empty if pip is installed there.

    def command(self) -> list[str]:
        return [self.python, "-IB", *([f"{self.wheel}/pip"] if self.wheel else ["-m", "pip"])]

    def settings(self) -> dict[str, str]:
        """From its files."""
        done = _run(self.python, _SETTINGS, self.wheel, *_NAMES)
        if done.returncode:
            # To go on would be to ask the public index for private names. pip's own words may quote a password.
            shown = " ".join(self.command())
            raise UnavailableError(f"pip's settings cannot be read; `{shown} config list` says which file is wrong")
        return dict(json.loads(done.stdout.splitlines()[-1]))


def find(pythons: Iterable[str]) -> Pip | None:
    for python in dict.fromkeys(pythons):
        done = _run(python, _FIND)
        if not done.returncode and (wheel := json.loads(done.stdout.splitlines()[-1])) is not None:
            return Pip(python, wheel)
    return None


def _run(python: str, code: str, *arguments: str) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run([python, "-IB", "-c", code, *arguments], stdin=subprocess.DEVNULL, capture_output=True)
