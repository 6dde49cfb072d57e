"""Builds all that a release publishes from the committed sources, and checks it: `dist.py FOLDER [URL]`.

With the project's URL it signs with gpg's default key. Without one it is a rehearsal, with a key that is thrown away.
"""

import contextlib
import email
import hashlib
import io
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree
from xml.sax.saxutils import escape

ROOT = Path(__file__).resolve().parents[1]
PROFILES = "release,adapters,integrations,maven-plugin,gradle-plugin,signed"
_INHERITED = ("description", "url", "licenses/license/name", "developers/developer/name", "scm/connection", "scm/url")
_PYPI_MAX_BYTES = 100 << 20


def main(out: Path, url: str) -> None:
    shutil.rmtree(out, ignore_errors=True)
    source = _export(out / "source", url or "https://example.invalid/executioner")
    with contextlib.nullcontext() if url else _throwaway_key():
        target = f"-DaltDeploymentRepository=local::{(out / 'maven').as_uri()}"
        skips = ["-Dmaven.test.skip", "-Dmaven.install.skip"]
        _run("mvn", "-B", "-q", "-f", source / "java-client/pom.xml", "-P", PROFILES, target, *skips, "deploy")
        faults = list(maven_faults(out / "maven"))
    _run(sys.executable, "-m", "build", "--quiet", "--outdir", out / "python", source)
    _run(sys.executable, "-m", "twine", "check", "--strict", *(out / "python").iterdir())
    faults += python_faults(out / "python")
    versions = {each.parent.name for each in (out / "maven").rglob("*.pom")}
    versions |= {each.name.split("-")[1] for each in (out / "python").glob("*.whl")}
    if os.environ.get("GITHUB_REF_TYPE") == "tag":
        versions.add(os.environ["GITHUB_REF_NAME"].removeprefix("v"))
    if faults := faults + [f"the versions differ: {sorted(versions)}"] * (len(versions) != 1):
        sys.exit("\n".join(faults))
    print(f"{out} has {len(list(out.glob('maven/**/*.pom')))} Maven artifacts, a wheel and an sdist, and they pass.")
    if not url:
        print("This was a rehearsal. To make files that can be published, pass the project's URL.")


def maven_faults(repository: Path) -> Iterator[str]:
    """By the requirements of Maven Central."""
    poms = {each: ElementTree.parse(each).getroot() for each in repository.rglob("*.pom")}
    by_name = {_text(each, "artifactId"): each for each in poms.values()}
    if not poms:
        yield f"{repository} is empty"
    for file, pom in poms.items():
        parent = by_name.get(_text(pom, "parent/artifactId"), pom)
        missing = [each for each in _INHERITED if not (_text(pom, each) or _text(parent, each))]
        yield from (f"{file.name} has no {each}" for each in missing + ["name"] * (not _text(pom, "name")))
        if "-SNAPSHOT" in file.read_text() or _text(pom, "repositories/repository/url"):
            yield f"{file.name} refers to a snapshot, or to another repository"
        needs = [each for each in pom.iterfind(".//{*}dependency") if _text(each, "groupId") == "dev.executioner"]
        for each in {_text(each, "artifactId") for each in [*needs, *pom.iterfind("{*}parent")]} - set(by_name):
            yield f"{file.name} needs {each}, which is not there"
        ends = [".pom"] if _text(pom, "packaging") == "pom" else [".pom", ".jar", "-sources.jar", "-javadoc.jar"]
        for each in ends:
            yield from _file_faults(file.with_name(file.stem + each))


def python_faults(folder: Path) -> Iterator[str]:
    """Those of PyPI's rules that twine does not check."""
    if sorted(each.suffix for each in folder.iterdir()) != [".gz", ".whl"]:
        yield f"{folder} should have one wheel and one sdist"
    yield from (f"{each.name} is too large" for each in folder.iterdir() if each.stat().st_size > _PYPI_MAX_BYTES)
    for each in folder.glob("*.whl"):
        with zipfile.ZipFile(each) as wheel:
            about = email.message_from_bytes(wheel.read(next(n for n in wheel.namelist() if n.endswith("/METADATA"))))
        if "+" in about["Version"] or any("@" in need for need in about.get_all("Requires-Dist", [])):
            yield f"{each.name} has a local version, or a requirement by address"


def _file_faults(file: Path) -> Iterator[str]:
    if not file.exists():
        yield f"{file.name} is missing"
        return
    for kind in ("md5", "sha1"):
        stated = Path(f"{file}.{kind}")
        if not stated.exists() or stated.read_text().strip() != hashlib.new(kind, file.read_bytes()).hexdigest():
            yield f"{file.name} has no valid {kind}"
    if subprocess.run(["gpg", "--batch", "--verify", f"{file}.asc", file], capture_output=True).returncode:
        yield f"{file.name} has no valid signature"


def _export(folder: Path, url: str) -> Path:
    archive = subprocess.run(["git", "archive", "HEAD"], cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    pom, address = folder / "java-client/pom.xml", escape(url)
    # Else each module would add its own name to them.
    plain = 'child.scm.url.inherit.append.path="false" child.scm.connection.inherit.append.path="false"'
    where = (
        f"<url>{address}</url>\n  <scm {plain}><url>{address}</url><connection>scm:git:{address}.git</connection></scm>"
    )
    text = pom.read_text().replace("<!-- scripts/dist.py adds url and scm here. -->", where)
    pom.write_text(text.replace("<project ", '<project child.project.url.inherit.append.path="false" ', 1))
    return folder


@contextlib.contextmanager
def _throwaway_key() -> Iterator[None]:
    with tempfile.TemporaryDirectory() as os.environ["GNUPGHOME"]:
        _run("gpg", "--batch", "--quiet", "--passphrase=", "--quick-generate-key", "Rehearsal", "ed25519", "sign")
        try:
            yield
        finally:
            _run("gpgconf", "--kill", "gpg-agent")


def _text(element: ElementTree.Element, path: str) -> str:
    return element.findtext("/".join(f"{{*}}{each}" for each in path.split("/")), "").strip()


def _run(*command: str | Path) -> None:
    if subprocess.run(command).returncode:
        sys.exit(f"{command[0]} has failed")


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute(), "".join(sys.argv[2:3]))
