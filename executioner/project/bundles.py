"""What goes into the jar: the code, the lock, and perhaps the wheels and the interpreter of each platform."""

import hashlib
import json
import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from executioner import system
from executioner.errors import UnavailableError
from executioner.launch import cache, installers, locked
from executioner.launch.access import Access
from executioner.launch.installers import Progress
from executioner.launch.sources import Sources, without_secrets
from executioner.project import locks
from executioner.project.request import GLIBC, MACOS, SOURCES, Request

_MARKERS = ("sys_platform", "platform_system", "os_name", "platform_machine")
_SYSTEMS = {
    "linux-64": ("linux", "Linux", "posix", "x86_64"),
    "linux-aarch64": ("linux", "Linux", "posix", "aarch64"),
    "osx-64": ("darwin", "Darwin", "posix", "x86_64"),
    "osx-arm64": ("darwin", "Darwin", "posix", "arm64"),
    "win-64": ("win32", "Windows", "nt", "AMD64"),
}


class NeedsCondaError(Exception):
    """The plugin is to ask again, with micromamba."""


def pack(request: Request, progress: Progress) -> None:
    lock = locks.current(request).partition(locked.TESTS_LINE)[0]
    declared = locks.declared(request)
    about: dict[str, Any] = {"requirements": list(map(without_secrets, declared.requirements)), "interpreters": []}
    folders: list[tuple[Path, str]] = []
    for each in request.platforms if request.bundle != "code" else ():
        if request.bundle == "interpreter":
            folders.append((_interpreter(request, each, lock, progress), "conda"))
            about["interpreters"].append(each)
        folders.append((wheels := _wheels(request, each, lock, declared.sources, progress), "wheels"))
        about[f"wheels {each}"] = sorted(os.listdir(wheels))
    out, sources = Path(request.out), Path(request.root, SOURCES)
    shutil.rmtree(out, ignore_errors=True)
    for folder, name in folders:
        shutil.copytree(folder, out / name, dirs_exist_ok=True)
    if any(sources.rglob("*.py")):
        shutil.copytree(sources, out / "python", ignore=shutil.ignore_patterns(".*", "__pycache__"))
        about["source"] = Path(os.path.relpath(sources, out) if out.anchor == sources.anchor else "python").as_posix()
    out.mkdir(parents=True, exist_ok=True)
    (out / locks.NAME).write_bytes(lock.encode())
    (out / "project.json").write_bytes(json.dumps(about, indent=1).encode())
    (out.parent / "projects").write_bytes(f"{out.name}\n".encode())


def _wheels(request: Request, platform: str, lock: str, sources: Sources, progress: Progress) -> Path:
    """pip goes by the markers of the machine that it runs on, so we apply them for it."""
    from packaging.requirements import Requirement

    markers = dict(zip(_MARKERS, _SYSTEMS[platform], strict=True))
    groups = []
    # The two parts may have one package in two versions, which pip takes only one at a time.
    for index, entries in (*locked.groups(locked.of_user(lock)), *locked.groups(locked.of_server(lock))):
        wanted = []
        for each in entries:
            pin, *hashes = each.strip().split(" \\\n")
            if not (marker := Requirement(pin).marker) or marker.evaluate(markers):
                wanted.append(" ".join([pin.partition(" ;")[0], *hashes]))
        groups += [locked.Group(index, wanted)] * bool(wanted)

    def fetch(folder: Path) -> None:
        progress(f"Fetching the wheels for {platform}")
        installer = request.installer()
        installer.drop_constraints()
        access = Access(installer.pip_settings, sources.indexes())
        # The lock was made by uv, so what it has from the machine's indexes is on those that uv knows.
        machines = list(map(access.url_for_pip, request.routing(Sources()).machines))
        usual = {"PIP_INDEX_URL": machines[-1], "PIP_EXTRA_INDEX_URL": " ".join(machines)} if machines else {}
        for index, wanted in groups:
            command = [sys.executable, "-I", "-u", "-m", "pip", "download", "--progress-bar=off", "--no-deps"]
            command += ["--only-binary=:all:", *(f"--platform={each}" for each in _tags(platform)), f"--dest={folder}"]
            command.append(f"--requirement={request.write('wheels.txt', [*locked.options(lock), *wanted])}")
            variables = installer.variables | (access.variables_for_pip(index) if index else usual)
            installers.run(command, variables, progress, f"not all packages have a wheel for {platform}")

    return _kept(
        request, [platform, *locked.values(lock, "python"), *(pin for _, pins in groups for pin in pins)], fetch
    )


def _tags(platform: str) -> list[str]:
    name, _, _, machine = _SYSTEMS[platform]
    if name == "linux":
        return [*(f"manylinux_2_{each}_{machine}" for each in range(GLIBC, 4, -1)), f"manylinux2014_{machine}"]
    return [f"macosx_{MACOS}_0_{machine}" if name == "darwin" else "win_amd64"]


def _interpreter(request: Request, platform: str, lock: str, progress: Progress) -> Path:
    pins = [*locked.values(lock, platform), *(each for each in request.installers if each.startswith(f"{platform}/"))]

    def fetch(folder: Path) -> None:
        if not request.conda:
            raise NeedsCondaError
        progress(f"Fetching Python for {platform}")
        addresses = [each if "://" in each else f"{request.channel}/{each}" for each in pins]
        listed = request.write("conda.txt", ["@EXPLICIT", *addresses])
        failure = f"Python could not be fetched for {platform}"
        installers.run(*request.micromamba(platform, "--download-only", "--file", listed), progress, failure)
        for each in pins:
            subfolder, name = each.partition("#")[0].split("/")[-2:]
            (folder / subfolder).mkdir(exist_ok=True)
            next(file for file in request.downloads(platform).rglob(name) if file.is_file()).rename(
                folder / subfolder / name
            )

    return _kept(request, pins, fetch)


def _kept(request: Request, parts: list[str], fetch: Callable[[Path], None]) -> Path:
    folder = Path(request.cache, "bundles", hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16])
    if not folder.exists():
        if request.offline:
            raise UnavailableError("what is to be bundled has not been fetched yet, and the build is offline")
        (partial := Path(request.scratch, folder.name)).mkdir()
        fetch(partial)
        folder.parent.mkdir(exist_ok=True)
        try:
            system.machine.patiently(lambda: folder.exists() or partial.rename(folder))
        except OSError:
            if not folder.exists():  # Else another build was quicker.
                raise
    cache.mark_used(folder)
    return folder
