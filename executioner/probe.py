"""What the server must know of the Python that workers run under. As a script, it prints that for another process."""

import sys

MARK = "executioner-python "


def facts():  # type: ignore[no-untyped-def]  # An old Python must get as far as telling its version.
    import os
    from importlib import machinery

    # Without what a worker will not have: the folder of the running script, and those that PYTHONPATH names.
    named = "" if sys.flags.ignore_environment else os.environ.get("PYTHONPATH", "")
    dropped = [os.path.abspath(each) for each in named.split(os.pathsep) if named]
    path = map(os.path.abspath, sys.path[0 if getattr(sys.flags, "safe_path", False) else 1 :])
    return {
        "executable": sys.executable,
        "real_executable": getattr(sys, "_base_executable", sys.executable),
        "prefix": sys.prefix,
        "base_prefix": sys.base_prefix,
        "build": sys.version,
        "abi": machinery.EXTENSION_SUFFIXES[0],
        "path": [each for each in path if each not in dropped or each.startswith(sys.prefix)],
    }


if __name__ == "__main__":
    print("\n" + MARK + ascii(facts()))  # type: ignore[no-untyped-call]
