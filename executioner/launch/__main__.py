"""Makes an environment for the Java client, or tells it how to mend one."""

import os
import shutil
import sys
from importlib import util
from pathlib import Path
from typing import Any

from executioner.launch import existing, managed, serving
from executioner.launch.installers import Progress

_UNFIT = 78


def answer(request: dict[str, Any], progress: Progress) -> str:
    cache = Path(request["cache"])
    if "needs" not in request:
        return existing.remedy(sys.executable, cache)
    needs = managed.Needs(**request["needs"])
    if request["may_decline"] and not (needs.conda or shutil.which("uv") or util.find_spec("ensurepip")):
        os._exit(_UNFIT)  # As Debian's is, without python3-venv.
    return managed.python_with(needs, cache, progress)


if __name__ == "__main__":
    serving.main(answer)
