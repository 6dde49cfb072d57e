"""The checks of `make dist` name what a registry would refuse."""

import runpy
import zipfile

from tests.jvm.jdk import ROOT

DIST = runpy.run_path(str(ROOT / "scripts/dist.py"))
POM = """<project xmlns="http://maven.apache.org/POM/4.0.0"><artifactId>a</artifactId><name>A</name>
<dependencies><dependency><groupId>dev.executioner</groupId><artifactId>b</artifactId><version>1-SNAPSHOT</version>
</dependency></dependencies></project>"""


def test_what_central_would_refuse(tmp_path, monkeypatch):
    monkeypatch.setenv("GNUPGHOME", str(tmp_path))
    (tmp_path / "a-1.pom").write_text(POM)
    (tmp_path / "a-1.pom.md5").write_text("0" * 32)
    faults = "\n".join(DIST["maven_faults"](tmp_path))
    for each in ("no scm/url", "a snapshot", "needs b", "no valid md5", "no valid signature", "javadoc.jar is missing"):
        assert each in faults
    assert "has no name" not in faults


def test_what_pypi_would_refuse(tmp_path):
    with zipfile.ZipFile(tmp_path / "a-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("a-1.dist-info/METADATA", "Version: 1+local\n")
    one, two = DIST["python_faults"](tmp_path)
    assert ("one sdist" in one, "local version" in two) == (True, True)
