"""The wheel, the git URL and the Maven artifacts."""

import shutil
import sys
import zipfile

import pytest

import executioner
from tests.jvm import jdk
from tests.packages.support import CONSUMER, check, main_job, tool

pytestmark = pytest.mark.timeout(600)
VERSION = executioner.__version__


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installation_does_the_main_job_away_from_the_checkout(program, wheels, tmp_path, source):
    check(sys.executable, "-m", "venv", "--without-pip", own := tmp_path / "env")
    what = next(wheels.glob("jvm_executioner-*.whl")) if source == "wheel" else f"git+{jdk.ROOT.as_uri()}"
    check(
        sys.executable,
        "-m",
        "pip",
        "--python",
        own / "bin/python",
        "install",
        "--no-compile",
        "--find-links",
        wheels,
        what,
    )
    nothing_fetched = {"EXECUTIONER_OFFLINE": "1", "EXECUTIONER_CACHE": str(tmp_path / "cache")}
    assert main_job(program.run(jdk.variables(str(own), **nothing_fetched))) == own
    run = (own / "bin/executioner", "run", "-c", "import executioner as e; print(e.__file__)")
    assert check(*run, cwd=tmp_path, env=jdk.environment()).startswith(str(own))


def test_maven_gets_two_jars_and_nothing_else_with_their_sources_and_javadoc(program):
    names = sorted(each.name for each in (program.project / "target/dependency").iterdir())
    assert names == [f"executioner-{name}-{VERSION}.jar" for name in ("arrays", "client")]
    for kind, suffix in (("sources", "java"), ("javadoc", "html")):
        copy = ["org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies", f"-Dclassifier={kind}"]
        check("mvn", "-B", "-q", f"-Dexecutioner={VERSION}", *copy, f"-DoutputDirectory={kind}", cwd=program.project)
        for name, type in (("arrays", "array/NdArray"), ("client", "Executioner")):
            with zipfile.ZipFile(program.project / kind / f"executioner-{name}-{VERSION}-{kind}.jar") as jar:
                assert f"dev/executioner/{type}.{suffix}" in jar.namelist()


def test_the_jars_are_modules_with_names(program):
    listed = check(jdk.home() / "bin/java", "--module-path", program.project / "target/dependency", "--list-modules")
    assert [line.partition("@")[0] for line in listed.splitlines() if "file:" in line] == [
        "dev.executioner",
        "dev.executioner.array",
    ]


def test_a_gradle_project_does_the_main_job(tmp_path):
    project = shutil.copytree(CONSUMER, tmp_path / "my project")
    variables = jdk.variables(GRADLE_USER_HOME=str(tmp_path / "gradle"), JAVA_HOME=str(jdk.find(17)))
    printed = check(
        tool("gradle"), "--no-daemon", "--offline", "-q", f"-Pexecutioner={VERSION}", "run", cwd=project, env=variables
    )
    assert str(main_job(printed)) == sys.prefix
