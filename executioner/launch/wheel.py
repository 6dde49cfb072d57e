"""Packs this very package as a wheel, wherever it runs from: an installation, a checkout, or the zip in the jar."""

import base64
import contextlib
import hashlib
import importlib.resources
import os
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import executioner

_NAME = f"jvm_executioner-{executioner.__version__}"


def build(cache: Path) -> Path:
    """Its folder is named for its content."""
    package: Any = importlib.resources.files(executioner)
    files = dict(sorted(_files(package, "executioner/")))
    header = f"Metadata-Version: 2.1\nName: jvm-executioner\nVersion: {executioner.__version__}\n"
    for name, text in {
        "METADATA": header + "".join(f"{line}\n" for line in _dependencies(package)),
        "WHEEL": "Wheel-Version: 1.0\nGenerator: executioner\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "entry_points.txt": "[console_scripts]\nexecutioner = executioner.cli.main:command\n",
    }.items():
        files[f"{_NAME}.dist-info/{name}"] = text.encode()
    record = "".join(f"{name},sha256={_digest(content)},{len(content)}\n" for name, content in files.items())
    files[f"{_NAME}.dist-info/RECORD"] = f"{record}{_NAME}.dist-info/RECORD,,\n".encode()
    wheel = cache / "wheels" / hashlib.sha256(record.encode()).hexdigest()[:16] / f"{_NAME}-py3-none-any.whl"
    if not wheel.exists():
        wheel.parent.mkdir(parents=True, exist_ok=True)
        partial = wheel.with_suffix(f".{os.urandom(6).hex()}")
        with zipfile.ZipFile(partial, "w") as archive:
            for name, content in files.items():
                archive.writestr(name, content)
        partial.replace(wheel)
    with contextlib.suppress(OSError):
        os.utime(wheel.parent)  # The cache is pruned by that.
    return wheel


def requirements() -> list[str]:
    lines = _dependencies(importlib.resources.files(executioner))
    return [each.partition(": ")[2] for each in lines if each.startswith("Requires-Dist") and "extra ==" not in each]


def _files(folder: Any, prefix: str) -> Iterator[tuple[str, bytes]]:
    for each in folder.iterdir():
        if each.is_dir():
            yield from _files(each, f"{prefix}{each.name}/")
        elif each.name.endswith((".py", ".pyi", ".typed")):
            yield prefix + each.name, each.read_bytes()


def _dependencies(package: Any) -> list[str]:
    import tomllib
    from importlib import metadata

    source = package.parent / "pyproject.toml"
    project = tomllib.loads(source.read_bytes().decode()).get("project", {}) if source.is_file() else {}
    if project.get("name") != "jvm-executioner":
        installed = metadata.metadata("jvm-executioner")
        fields = ("Requires-Python", "Requires-Dist", "Provides-Extra")
        return [f"{field}: {value}" for field in fields for value in installed.get_all(field, [])]
    lines = [f"Requires-Python: {project['requires-python']}"]
    lines += [f"Requires-Dist: {each}" for each in project["dependencies"]]
    for extra, needed in project["optional-dependencies"].items():
        lines.append(f"Provides-Extra: {extra}")
        for name, _, marker in (each.partition(";") for each in needed):
            lines.append(f"Requires-Dist: {name}; {marker and f'({marker}) and '}extra == '{extra}'")
    return lines


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
