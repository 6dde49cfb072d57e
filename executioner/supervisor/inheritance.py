"""What a worker inherits, so that it is the same under a shell, a JVM, a notebook or no environment at all."""

import fnmatch
import os
import re
from collections.abc import Mapping

from executioner import system
from executioner.common import targets
from executioner.common.pythons import Python
from executioner.common.settings import Settings
from executioner.system.contract import PORTABLE_VARIABLE

# These describe the launcher: its Python, its locale, its terminal, its notebook, its shell, or this server.
_LAUNCHERS_OWN = re.compile(
    r"PYTHON(HOME|PATH|STARTUP|EXECUTABLE|PLATLIBDIR|INSPECT|SAFEPATH|UNBUFFERED|IOENCODING|UTF8|COERCECLOCALE)"
    r"|__PYVENV_LAUNCHER__|VIRTUAL_ENV(_PROMPT)?"
    r"|LANG|LANGUAGE|LC_.*"
    r"|TERM|COLORTERM|CLICOLOR(_FORCE)?|FORCE_COLOR|(GIT_)?PAGER|COLUMNS|LINES"
    r"|JPY_.*|PYDEVD_.*"
    r"|_|SHLVL|PWD|OLDPWD"
    r"|EXECUTIONER_(?!LANDLOCK_VERSION$).*"
)
# All that a confined worker inherits unasked: search paths, and how libraries are to compute. Not the proxies, whose
# addresses can hold passwords.
_HARMLESS = re.compile(
    r"PATH|HOME|TMPDIR|TZ|TZDIR|LD_LIBRARY_PATH|LD_PRELOAD|JAVA_HOME"
    r"|PYTHON(USERBASE|NOUSERSITE|HASHSEED|DONTWRITEBYTECODE)"
    r"|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE"
    r"|(OMP|OPENBLAS|MKL|NUMEXPR)_NUM_THREADS|VECLIB_MAXIMUM_THREADS|CUDA_VISIBLE_DEVICES"
    r"|EXECUTIONER_LANDLOCK_VERSION"
)
_LIBRARY_PATHS = ("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "DYLD_FALLBACK_LIBRARY_PATH", "LD_PRELOAD")
_JVM_FILES = [f"lib{name}.{suffix}" for name in ("jvm", "java", "jli") for suffix in ("so", "dylib")]


def environment(settings: Settings, python: Python, launcher: Mapping[str, str]) -> dict[str, str]:
    kept = {
        name: value
        for name, value in launcher.items()
        if not _LAUNCHERS_OWN.fullmatch(name)
        and (not settings.sandbox or _HARMLESS.fullmatch(name))
        and not (name == "MPLBACKEND" and "inline" in value)
        and not any(fnmatch.fnmatchcase(name, pattern) for pattern in settings.withhold)
    }
    for name in kept.keys() & _LIBRARY_PATHS:
        if own := [each for each in kept.pop(name).split(os.pathsep) if not _is_from_a_jvm(each)]:
            kept[name] = os.pathsep.join(own)
    machine = system.machine
    ours = {"LANG": machine.locale, "PYTHONUTF8": "1", "PATH": _path(python, kept.get("PATH") or machine.default_path)}
    ours |= {"HOME": kept.get("HOME") or machine.home(), PORTABLE_VARIABLE: launcher.get(PORTABLE_VARIABLE, "")}
    kept |= {name: value for name, value in ours.items() if value}
    if python.is_conda:
        from executioner.launch import activation

        kept = activation.activated(python, kept)
    for name, equals, value in (each.partition("=") for each in settings.environment):
        if (equals or name in launcher) and name != targets.TOKEN_VARIABLE:
            kept[name] = value if equals else launcher[name]
    return kept


def import_path(settings: Settings, python: Python, inherited: Mapping[str, str]) -> list[str]:
    """A worker's `sys.path`, as far as the server can tell. `inherited` is what `environment` has returned."""
    named = inherited.get("PYTHONPATH")
    return [*settings.import_path, *map(os.path.abspath, named.split(os.pathsep) if named else ()), *python.path]


def places_in(python: Python, inherited: Mapping[str, str]) -> dict[str, str]:
    """Those that say where a conda environment keeps something, as GDAL_DATA does. Its others may be secrets."""
    within = re.compile(rf"{re.escape(python.prefix)}(/[^{os.pathsep}]*)?")
    return {name: value for name, value in inherited.items() if python.is_conda and within.fullmatch(value)}


def _is_from_a_jvm(entry: str) -> bool:
    """`java` puts its `lib/server`, its `lib` and its `../lib` ahead of the user's library path."""
    folder = entry.removesuffix("/../lib") + "/lib" if entry.endswith("/../lib") else entry
    return entry.endswith("libjsig.so") or any(os.path.exists(os.path.join(folder, name)) for name in _JVM_FILES)


def _path(python: Python, given: str) -> str:
    """As if its environment were activated."""
    if python.prefix == python.base_prefix and not python.is_conda:
        return given
    own = system.machine.command_folders(python.prefix)
    return os.pathsep.join([*own, *(each for each in given.split(os.pathsep) if each not in own)])
