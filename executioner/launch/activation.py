"""What `conda activate` does to the variables, without conda."""

import json
import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from executioner import system
from executioner.common.pythons import Python
from executioner.errors import UnavailableError

_MARK = "executioner-variables"
_SHOW = f"import json, os; print(); print('{_MARK}' + json.dumps(dict(os.environ)))"
_OF_THE_SHELL = ("_", "SHLVL", "PWD", "OLDPWD", "PROMPT", "LC_CTYPE")


def activated(python: Python, variables: Mapping[str, str]) -> dict[str, str]:
    """If its environment is conda's and not active yet. The PATH is ready already."""
    prefix, result = Path(python.prefix), dict(variables)
    if not python.is_conda or variables.get("CONDA_PREFIX") == python.prefix:
        return result
    result |= {"CONDA_PREFIX": python.prefix, "CONDA_DEFAULT_ENV": prefix.name}
    for file in (*sorted(prefix.glob("etc/conda/env_vars.d/*")), *prefix.glob("conda-meta/state")):
        try:
            found = json.loads(file.read_bytes())
        except (OSError, ValueError) as error:
            raise UnavailableError(f"the conda environment's {file} cannot be read: {error}") from None
        own = found.get("env_vars", {}) if file.name == "state" else found
        result |= {name: str(value) for name, value in own.items() if value != "***unset***"}
    scripts = sorted(prefix.glob(f"etc/conda/activate.d/*{system.processes.script_suffix}"))
    return _after(scripts, python, result) if scripts else result


def _after(scripts: list[Path], python: Python, variables: dict[str, str]) -> dict[str, str]:
    command = system.processes.after_scripts(list(map(os.fspath, scripts)), [python.executable, "-ISc", _SHOW])
    try:
        done = subprocess.run(command, env=variables, stdin=subprocess.DEVNULL, capture_output=True)
    except OSError as error:
        raise UnavailableError(f"there is no shell to run {scripts[0]}: {error}") from None
    _, found, shown = done.stdout.rpartition(_MARK.encode())
    if not found:
        said = (done.stdout + done.stderr).decode(errors="replace")[-2000:]
        raise UnavailableError(f"a script in {scripts[0].parent} ended the activation:\n{said}")
    return {name: value for name, value in json.loads(shown).items() if name not in _OF_THE_SHELL}
