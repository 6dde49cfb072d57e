"""The lock: a requirements file with hashes, whose lines that start with `#:` pin Python and the conda packages.

It names no index that the project does not name itself, so each machine installs it through its own mirror.
"""

import hashlib
import json
import platform
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

from executioner.errors import InvalidRequestError, UnavailableError
from executioner.launch import installers, pyprojects, wheel
from executioner.launch.installers import Progress
from executioner.project.request import Request

NAME = "executioner.lock"
TESTS_LINE = "#: for tests\n"
_HOW = "mvn executioner:lock, or gradle pythonLock"
_OPTION = re.compile(r"^\s*((?:-i|-f|--(?:extra-)?index-url|--find-links)[ =]*\S+://\S+|--trusted-host[ =]*\S+)", re.M)
_PASSWORD = re.compile(r"(?<=://)[^/@$\s]*@")
_ENTRY = re.compile(r"^\w(?:.*\\\n)*.*\n", re.MULTILINE)


def declared(request: Request) -> pyprojects.Declared:
    whole = pyprojects.Declared(list(request.listed), ["pytest"], options=_OPTION.findall(request.files_text))
    for file in map(Path, request.files):
        if file.name == pyprojects.NAME:
            for name, more in vars(pyprojects.read(file)).items():
                getattr(whole, name).extend(more)
    whole.options = [_PASSWORD.sub("", each) for each in whole.options]
    return whole


def current(request: Request) -> str:
    text = _read(request)
    version = values(text, "python")
    if values(text, "inputs") != [_inputs(request)] or (request.python and version != [request.python]):
        raise InvalidRequestError(f"{NAME} is older than the project's requirements; run {_HOW}")
    return text


def values(lock: str, word: str) -> list[str]:
    return re.findall(rf"^#: {word} (.*)$", lock, re.MULTILINE)


def entries(lock: str) -> list[str]:
    """Each is a requirement with its hashes."""
    return _ENTRY.findall(lock)


def update(request: Request, progress: Progress) -> None:
    """Keeps the versions that still fit, unless it is to upgrade."""
    if request.offline:
        raise UnavailableError(f"{NAME} cannot be made offline")
    wanted, old = declared(request), "" if request.upgrade else _read(request)
    version = request.python or "{}.{}".format(*sys.version_info)
    head = [
        f"# Made by {_HOW}. Commit it, and do not edit it.",
        f"#: inputs {_inputs(request)}",
        f"#: python {version}",
    ]
    head += [f"#: conda {each}" for each in request.conda_requirements]
    of_conda: dict[str, set[str]] = {}
    for each in request.platforms:
        progress(f"Locking Python {version} for {each}")
        pins = _conda_pins(request, each, version, old, of_conda)
        head += [f"#: {each} {pin}" for pin in pins]
    progress("Locking the packages")
    # pip would replace a package of conda's, if it wanted another version.
    constraints = [*wanted.constraints, *(f"{name}=={min(each)}" for name, each in of_conda.items() if len(each) == 1)]
    preferred = [*wanted.preferences, *map(_pin, entries(old))]
    files = [each for each in request.files if Path(each).name != pyprojects.NAME]
    needed = [*wanted.options, *wanted.requirements, *wheel.requirements()]
    main = _resolve(request, [*files, request.write("project.txt", needed)], constraints, preferred, progress)
    more = [request.write("tests.txt", [*wanted.options, *wanted.for_tests])]
    names = set(map(pyprojects.canonical, main))
    for_tests = _resolve(request, more, [*constraints, *map(_pin, main)], preferred, progress)
    for_tests = [each for each in for_tests if pyprojects.canonical(each) not in names]
    text = "".join([*(f"{each}\n" for each in (*head, *wanted.options)), *main, TESTS_LINE, *for_tests])
    (partial := Path(request.root, f".{NAME}.partial")).write_bytes(text.encode())
    progress(f"Wrote {partial.replace(Path(request.root, NAME))}")


def _read(request: Request) -> str:
    file = Path(request.root, NAME)
    return file.read_text("utf-8-sig") if file.exists() else ""


def _inputs(request: Request) -> str:
    """The same whatever the comments and the ends of lines. A constraint's file counts by its text."""
    lines = (re.sub(r"(^|\s)#.*", "", each).strip() for each in request.files_text.splitlines())
    pinned = [each for each in lines if re.fullmatch(r"[\w.-]+(\[.*\])?\s*[<>=!~]=?\s*\d[^\"']*", each)]
    of_files = [] if all(Path(each).name == pyprojects.NAME for each in request.files) else pinned
    parts = [
        *vars(declared(request)).values(),
        of_files,
        request.conda_requirements,
        request.platforms,
        wheel.requirements(),
    ]
    return hashlib.sha256(json.dumps(list(map(sorted, parts))).encode()).hexdigest()[:16]


def _pin(entry: str) -> str:
    return entry.partition(" \\\n")[0].strip()


def _resolve(
    request: Request, files: list[str], constraints: list[str], preferred: list[str], progress: Progress
) -> list[str]:
    installer, out = request.installer(), request.write("resolved.txt", preferred)
    arguments = [
        "--universal",
        "--generate-hashes",
        "--no-header",
        "--no-annotate",
        "--quiet",
        "--python",
        sys.executable,
    ]
    arguments += ["--python-version", ".".join(platform.python_version_tuple()[:2]), "--output-file", out]
    arguments += ["--constraint", Path(request.write("constraints.txt", constraints)).as_uri(), *files]
    installers.run(installer.resolve(arguments), installer.variables, progress, "the requirements could not be locked")
    text = Path(out).read_text("utf-8")
    found = entries(text)
    unfit = re.findall(r"^(?:-e |\.|/).*", text, re.M) + [
        _pin(each) for each in found if "--hash" not in each or "file:" in each
    ]
    if unfit:
        raise InvalidRequestError(
            f"{_PASSWORD.sub('', unfit[0])} cannot be pinned by a hash that holds on other machines; "
            "put its code in src/main/python, or its wheel on an index"
        )
    return found


def _conda_pins(request: Request, system: str, version: str, old: str, of_python: dict[str, set[str]]) -> list[str]:
    specs = [f"python={version}", "pip", *["libstdcxx"] * system.startswith("linux"), *request.conda_requirements]
    kept = [
        "{}={}={}".format(*re.sub(r".*/|\.(conda|tar\.bz2)#.*", "", each).rsplit("-", 2))
        for each in values(old, system)
    ]
    is_unchanged = (values(old, "python"), values(old, "conda")) == ([version], list(request.conda_requirements))
    solved = _solve(request, system, [*specs, *kept] if is_unchanged else specs)
    for each in solved:
        if each["name"] != "pip" and any(need.split()[0] == "python" for need in each["depends"]):
            of_python.setdefault(each["name"], set()).add(each["version"])
    paths = (re.sub(r".*/conda-forge/", "", each["url"].removeprefix(f"{request.channel}/")) for each in solved)
    return [f"{_PASSWORD.sub('', path)}#{each['sha256']}" for path, each in zip(paths, solved, strict=True)]


def _solve(request: Request, system: str, specs: list[str]) -> list[dict[str, Any]]:
    command, variables = request.micromamba(
        system, "--dry-run", "--json", "--override-channels", "-c", request.channel, *specs
    )
    done = subprocess.run(
        command, env=variables, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", errors="replace"
    )
    if done.returncode:
        said = _PASSWORD.sub("", (done.stdout + done.stderr)[-3000:])
        raise UnavailableError(f"the conda packages could not be locked for {system}. The installer said:\n{said}")
    return list(json.loads(done.stdout)["actions"]["LINK"])
