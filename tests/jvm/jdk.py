"""The JDK that JAVA_HOME names, else the one on the PATH: as a command, and inside this process."""

import functools
import os
import shutil
import sys
from pathlib import Path
from typing import Any

import jpype
import pytest

from tests.support.server import environment

ROOT = Path(__file__).resolve().parents[2]
JAR = ROOT / "build" / "executioner-client.jar"
# These JVMs do not live long enough for the optimising compiler to earn its time.
QUICK = "-XX:TieredStopAtLevel=1"
# The classes of the jar and of the compiler, ready to be mapped. `make test` makes it. A JVM that it does not fit,
# or that does not find it, loads them as usual.
ARCHIVE = [f"-XX:SharedArchiveFile={JAR.with_suffix('.jsa')}", "-Xlog:cds*=off"] * JAR.with_suffix(".jsa").exists()


def home() -> Path:
    return Path(os.environ.get("JAVA_HOME") or Path(shutil.which("java")).resolve().parents[1])


def find(version: int) -> Path:
    """A JDK of this version. CI installs those that the machine lacks, so only elsewhere is the test skipped."""
    of_runner = Path(os.environ.get(f"JAVA_HOME_{version}_X64") or home())
    for each in (home(), of_runner, *Path("/usr/lib/jvm").glob("*"), *ROOT.glob("build/tools/jdk-*/lib/jvm")):
        if (each / "bin/javac").exists() and f'JAVA_VERSION="{version}' in (each / "release").read_text():
            return each
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"there is no JDK {version}")


def launcher() -> list[str]:
    """The start of a `java` command whose classpath begins with the jar."""
    return [str(home() / "bin" / "java"), QUICK, *ARCHIVE]


def compiler() -> list[str]:
    """The start of a `javac` command."""
    return [str(home() / "bin" / "javac"), f"-J{QUICK}", "-J-XX:+UseSerialGC"]


def command(program: Path, *options: str, version: int | None = None) -> list[str]:
    """Runs a single-file program on the jar."""
    assert JAR.exists(), f"there is no {JAR}; run make build"
    is_other = version and find(version) != home()
    start = [str(find(version) / "bin" / "java"), QUICK] if is_other else launcher()
    return [*start, *options, "-cp", str(JAR), str(program)]


def variables(python: str = sys.executable, **more: str) -> dict[str, str]:
    """The environment of a program whose `Executioner.start()` is to use this Python."""
    return environment({"EXECUTIONER_PYTHON": python, **more})


@functools.cache
def java(name: str) -> Any:
    """A class of this process's JVM. That starts on first use, and for good: a process can have only one."""
    if not jpype.isJVMStarted():
        assert JAR.exists(), f"there is no {JAR}; run make build"
        library = next((home() / "lib" / "server").glob("libjvm.*"))
        jpype.startJVM(str(library), QUICK, "-Xmx1g", classpath=[str(JAR)], interrupt=False, convertStrings=False)
    return jpype.JClass(name)


def api(name: str) -> Any:
    return java(f"dev.executioner.{name}")


def builder(python: str = sys.executable) -> Any:
    return api("Executioner").builder().python(python)


def seconds(count: float) -> Any:
    return java("java.time.Duration").ofMillis(round(count * 1000))


def snippet(code: str, timeout: float = 60) -> Any:
    """Always with a timeout, since pytest's own cannot interrupt a thread that waits in Java."""
    return api("Snippet").of(code).timeout(seconds(timeout))
