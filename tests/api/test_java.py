"""Each module's dump is compiled, and japicmp compares the module's classes with it."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.api.dumps import assert_is_dumped, released
from tests.jvm import jdk

MODULES = ["arrays", "client", "nd4j", "datavec", "arrow", "spark", "observability", "spring", "kafka", "flink"]


def classes(module):
    return next(jdk.ROOT.glob(f"java-client/*/{module}")) / "target/classes"


def libraries(module):
    """The client's own libraries are not among them, so a dump that names one does not compile."""
    if module in ("arrays", "client"):
        return str(classes("arrays")) if module == "client" else ""
    return classes(module).with_name("classpath").read_text()


def types(dump):
    _, *parts = re.split(r"^// (\S+)\n", dump, flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def breaks(module, dump, folder):
    """What japicmp says if the module breaks a program that was written against the dump; else nothing."""
    for name, source in types(dump).items():
        (file := folder / "sources" / f"{name.replace('.', '/')}.java").parent.mkdir(parents=True, exist_ok=True)
        file.write_text(source)
    javac = [jdk.home() / "bin/javac", "--release", "17", "-proc:none", "-cp", libraries(module), "-d", folder / "old"]
    subprocess.run([*javac, *folder.rglob("*.java")], cwd=folder, check=True)
    old = shutil.make_archive(folder / "old", "zip", folder / "old")
    new = shutil.make_archive(folder / "new", "zip", classes(module))
    japicmp = ["-cp", jdk.ROOT / "build/tools/japicmp/*", "japicmp.JApiCmp"]
    paths = [word for side in ("old", "new") for word in (f"--{side}-classpath", libraries(module) or new)]
    flags = ["--only-incompatible", "--error-on-binary-incompatibility", "--error-on-source-incompatibility"]
    flags += ["--exclude", "*.internal", "--no-annotations"]
    command = [jdk.home() / "bin/java", jdk.QUICK, *japicmp, "--old", old, "--new", new, *paths, *flags]
    done = subprocess.run(command, capture_output=True, text=True)
    return done.stdout + done.stderr if done.returncode else ""


@pytest.mark.parametrize("module", MODULES)
def test_a_module_keeps_its_promises(module, tmp_path):
    name = f"java/{module}.txt"
    assert breaks(module, released(name), tmp_path) == ""
    classpath = os.pathsep.join(filter(None, [str(classes(module)), libraries(module)]))
    command = [
        jdk.home() / "bin/java",
        jdk.QUICK,
        Path(__file__).with_name("JavaSurface.java"),
        classes(module),
        classpath,
    ]
    dump = subprocess.check_output(command, text=True)
    assert_is_dumped(name, dump)


@pytest.mark.parametrize(
    ("now", "earlier", "verdict"),
    [
        ("public abstract int ready();", "public abstract int ready(); int free();", "METHOD_REMOVED"),
        ("public abstract int ready();", "public abstract long ready();", "METHOD_RETURN_TYPE_CHANGED"),
    ],
)
def test_a_break_is_noticed(tmp_path, now, earlier, verdict):
    assert verdict in breaks("client", released("java/client.txt").replace(now, earlier), tmp_path)
