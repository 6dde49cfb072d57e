"""The lock: a requirements file with hashes, whose lines that start with `#:` pin Python and the conda packages.

A package from an index of the project is followed by that index's name, and a line `#: index` has its address. The
lock names no other index, so each machine installs the rest through its own mirror. It never has credentials.
"""

import hashlib
import json
import platform
import re
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from executioner.errors import InvalidRequestError, UnavailableError
from executioner.launch import installers, locked, pyprojects, sources
from executioner.launch.installers import Progress
from executioner.launch.needs import NUMPY, OF_THE_SERVER
from executioner.launch.routing import Resolved, Routing
from executioner.launch.sources import Index, canonical, without_secrets
from executioner.project.request import Request

NAME = "executioner.lock"
# The checksum of a lock of version 1 also covers what the server needed then.
_SERVERS_IN_VERSION_1 = (
    "grpcio>=1.60", "msgpack>=1.0.5", "numpy>=1.26", "packaging>=22", "prometheus_client>=0.17", "protobuf>=4.25",
    "threadpoolctl>=3.1",
)  # fmt: skip
_HOW = "mvn executioner:lock, or gradle pythonLock"
_OPTION = re.compile(r"^\s*((?:-i|-f|--(?:extra-)?index-url|--find-links)[ =]*\S+://\S+|--trusted-host[ =]*\S+)", re.M)
_INDEX_OPTIONS = ("-i", "--index-url", "--extra-index-url")


def declared(request: Request) -> pyprojects.Declared:
    whole = pyprojects.Declared(list(request.listed), ["pytest"])
    for file in map(Path, request.files):
        if file.name == pyprojects.NAME:
            whole.add(pyprojects.read(file))
    whole.sources.add(sources.of_requirements(request.files_text if _pip_files(request) else ""))
    return whole


def current(request: Request) -> str:
    text = _read(request)
    version = locked.values(text, "python")
    inputs = _inputs(request, _SERVERS_IN_VERSION_1 if locked.is_version_1(text) else ())
    if locked.values(text, "inputs") != [inputs] or (request.python and version != [request.python]):
        raise InvalidRequestError(f"{NAME} is older than the project's requirements; run {_HOW}")
    return text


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
    constraints += wanted.sources.addresses
    preferred = [*wanted.preferences, *(Resolved(each, "").pin for each in locked.entries(locked.of_user(old)))]
    routing = request.routing(wanted.sources)
    routing.put_indexes_in_order()
    needed = [*wanted.requirements, NUMPY]
    main = _resolve(request, routing, _pip_files(request), needed, constraints, preferred, progress)
    constraints += [each.pin for each in main]
    names = {canonical(each.entry) for each in main}
    for_tests = _resolve(request, routing, [], wanted.for_tests, constraints, preferred, progress)
    for_tests = [each for each in for_tests if canonical(each.entry) not in names]
    general = request.routing(wanted.sources.unassigned())
    general.put_indexes_in_order()
    general.installer.drop_constraints()
    preferred = [Resolved(each, "").pin for each in locked.entries(locked.of_server(old))]
    servers = _resolve(request, general, [], list(OF_THE_SERVER), [], preferred, progress)
    parts = [
        [(each.entry, through.declared_at(each.url, canonical(each.entry))) for each in part]
        for part, through in ((main, routing), (servers, general), (for_tests, routing))
    ]
    head += _index_lines([index for part in parts for _, index in part if index])
    head += [each for each in _options(request) if not each.startswith(_INDEX_OPTIONS)]
    first, second, third = ([locked.with_index(*each) for each in part] for part in parts)
    lines = [*(f"{each}\n" for each in head), *first, locked.SERVER_LINE, *second, locked.TESTS_LINE, *third]
    text = without_secrets("".join(lines))
    (partial := Path(request.root, f".{NAME}.partial")).write_bytes(text.encode())
    progress(f"Wrote {partial.replace(Path(request.root, NAME))}")


def _read(request: Request) -> str:
    file = Path(request.root, NAME)
    return file.read_text("utf-8-sig") if file.exists() else ""


def _pip_files(request: Request) -> list[str]:
    return [each for each in request.files if Path(each).name != pyprojects.NAME]


def _options(request: Request) -> list[str]:
    return _OPTION.findall(request.files_text)


def _index_lines(indexes: list[Index]) -> list[str]:
    lines = sorted(set(map(locked.index_line, indexes)))
    if len(lines) > len({each.name for each in indexes}):
        raise InvalidRequestError(f"two indexes have one name; rename one of them: {without_secrets(str(lines))}")
    return lines


def _inputs(request: Request, also: Sequence[str] = ()) -> str:
    """The same whatever the comments and the ends of lines. A constraint's file counts by its text."""
    lines = (re.sub(r"(^|\s)#.*", "", each).strip() for each in request.files_text.splitlines())
    pinned = [each for each in lines if re.fullmatch(r"[\w.-]+(\[.*\])?\s*[<>=!~]=?\s*\d[^\"']*", each)]
    wanted = declared(request)
    parts = [
        wanted.requirements,
        wanted.for_tests,
        wanted.constraints,
        wanted.preferences,
        _options(request),
        pinned if _pip_files(request) else [],
        request.conda_requirements,
        request.platforms,
        also,
    ]
    described: list[object] = [sorted(map(without_secrets, each)) for each in parts]
    # Without sources nothing is added, so the locks of versions that knew none stay current.
    named = replace(wanted.sources, assigned=request.routing(wanted.sources).assigned, recorded={})
    if named != sources.Sources(default=sources.of_requirements(request.files_text).default):
        described.append(without_secrets(json.dumps(vars(named), default=vars, sort_keys=True)))
    return hashlib.sha256(json.dumps(described).encode()).hexdigest()[:16]


def _resolve(
    request: Request,
    routing: Routing,
    files: list[str],
    needed: list[str],
    constraints: list[str],
    preferred: list[str],
    progress: Progress,
) -> list[Resolved]:
    links = request.write("links.txt", [each for each in _options(request) if not each.startswith(_INDEX_OPTIONS)])
    usual = ["--generate-hashes", "--python-version", ".".join(platform.python_version_tuple()[:2]), links]
    usual += ["--constraint", Path(request.write("constraints.txt", constraints)).as_uri()]
    arguments = [*usual, "--output-file", request.write("resolved.txt", preferred)]
    arguments += [*files, request.write("needed.txt", needed)]
    failure = "the requirements could not be locked"
    merged = routing.resolve(arguments, needed, progress, failure)
    found = [part for each in merged for part in routing.split_by_index(each, usual, progress, failure)]
    unfit = [each.pin for each in found if "--hash" not in each.entry or "file:" in each.entry or each.pin[0] in "./"]
    if unfit:
        raise InvalidRequestError(
            f"{without_secrets(unfit[0])} cannot be pinned by a hash that holds on other machines; "
            "put its code in src/main/python, or its wheel on an index"
        )
    return found


def _conda_pins(request: Request, system: str, version: str, old: str, of_python: dict[str, set[str]]) -> list[str]:
    specs = [f"python={version}", "pip", *["libstdcxx"] * system.startswith("linux"), *request.conda_requirements]
    kept = [
        "{}={}={}".format(*re.sub(r".*/|\.(conda|tar\.bz2)#.*", "", each).rsplit("-", 2))
        for each in locked.values(old, system)
    ]
    is_unchanged = (locked.values(old, "python"), locked.values(old, "conda")) == (
        [version],
        list(request.conda_requirements),
    )
    solved = _solve(request, system, [*specs, *kept] if is_unchanged else specs)
    for each in solved:
        if each["name"] != "pip" and any(need.split()[0] == "python" for need in each["depends"]):
            of_python.setdefault(each["name"], set()).add(each["version"])
    paths = (re.sub(r".*/conda-forge/", "", each["url"].removeprefix(f"{request.channel}/")) for each in solved)
    return [f"{without_secrets(path)}#{each['sha256']}" for path, each in zip(paths, solved, strict=True)]


def _solve(request: Request, system: str, specs: list[str]) -> list[dict[str, Any]]:
    command, variables = request.micromamba(
        system, "--dry-run", "--json", "--override-channels", "-c", request.channel, *specs
    )
    done = subprocess.run(
        command, env=variables, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", errors="replace"
    )
    if done.returncode:
        said = without_secrets((done.stdout + done.stderr)[-3000:]) + installers.ending(done.returncode)
        raise UnavailableError(f"the conda packages could not be locked for {system}. The installer said:\n{said}")
    return list(json.loads(done.stdout)["actions"]["LINK"])
