"""The plugins' settings and the kinds of project, each in a project that is as small as can be."""

import shutil
import subprocess
import sys

import pytest

import executioner
from tests.jvm import jdk
from tests.packages import mirror as mirrors
from tests.packages.support import check, results, tool

pytestmark = [pytest.mark.timeout(900), pytest.mark.xdist_group("plugin settings")]
SIX = "__import__('six').__version__"
PYTHON = "{}.{}".format(*sys.version_info)
POM = f"""<project><modelVersion>4.0.0</modelVersion>
<groupId>com.example</groupId><artifactId>shop</artifactId><version>1</version>{{more}}
<build><plugins><plugin>
  <groupId>dev.executioner</groupId><artifactId>executioner-maven-plugin</artifactId>
  <version>{executioner.__version__}</version>
  <configuration>{{settings}}</configuration>
  <executions><execution><goals><goal>generate</goal><goal>package</goal></goals></execution></executions>
</plugin></plugins></build></project>"""
MODULE = """<project><modelVersion>4.0.0</modelVersion><artifactId>{}</artifactId>
<parent><groupId>com.example</groupId><artifactId>shop</artifactId><version>1</version></parent></project>"""
UV_PROJECT = '[project]\nname = "shop"\nversion = "1"\ndependencies = ["six"]\n'
POETRY_PROJECT = '[tool.poetry]\npackage-mode = false\n[tool.poetry.dependencies]\npython = "^3.11"\nsix = "{}"\n'


@pytest.fixture(scope="module")
def building(tmp_path_factory):
    """The variables of a build. Its cache has the tools only once."""
    return jdk.environment({"EXECUTIONER_CACHE": str(tmp_path_factory.mktemp("cache"))})


@pytest.fixture
def root(tmp_path):
    (tmp_path / "my shop").mkdir()
    return tmp_path / "my shop"


def maven(root, variables, *arguments, settings="", more=""):
    (root / "pom.xml").write_text(POM.format(settings=settings, more=more))
    return check("mvn", "-B", *arguments, "process-resources", cwd=root, env=variables)


def run(program, variables, classes, *arguments):
    *java, classpath, main = program.command(main="Start")
    classpath = ":".join(map(str, [classpath, *classes]))
    done = subprocess.run([*java, classpath, main, *arguments], env=variables, capture_output=True, text=True)
    return results(done.stdout + done.stderr)


def test_bundled_wheels_need_no_network_and_may_have_another_protobuf_than_the_server(program, building, with_uv, root):
    (root / "requirements.txt").write_text("protobuf==3.20.3")
    settings = f"<python>{PYTHON}</python><bundle>wheels</bundle><platforms>linux-64</platforms>"
    maven(root, building, settings=settings)
    assert len(list(root.glob("target/classes/**/wheels/protobuf-*"))) == 2
    del with_uv["EXECUTIONER_WHEELS"]
    code = "__import__('google.protobuf').protobuf.__version__"
    assert run(program, with_uv | {"UV_OFFLINE": "1"}, [root / "target/classes"], "offline", code) == ["3.20.3"]


@pytest.mark.parametrize("name", ["executioner-1-six.lock", "executioner-2.lock"])
def test_a_lock_of_each_version_builds_and_runs_unchanged(program, building, root, name):
    """Release 0.2.0 wrote the first, and 0.3.0 the second."""
    (root / "requirements.txt").write_text("six>=1.16\n")
    sample = shutil.copy(jdk.ROOT / "tests/data" / name, root / "executioner.lock")
    before = sample.read_bytes()
    maven(root, building)
    assert run(program, building, [root / "target/classes"], SIX) == ["1.17.0"]
    assert sample.read_bytes() == before


def test_the_versions_of_a_uv_lock_are_the_ones_locked(program, building, root):
    (root / "pyproject.toml").write_text(UV_PROJECT)
    check(tool("uv"), "lock", "--upgrade-package=six==1.15.0", cwd=root)
    maven(root, building)
    assert run(program, building, [root / "target/classes"], SIX) == ["1.15.0"]


@pytest.mark.lengthy
def test_so_are_those_of_a_poetry_lock(program, building, root):
    for wanted in ("1.15.0", "^1.14"):
        (root / "pyproject.toml").write_text(POETRY_PROJECT.format(wanted))
        check(tool("uv"), "tool", "run", "poetry", "lock", cwd=root, env=building | {"POETRY_VIRTUALENVS_CREATE": "0"})
    maven(root, building)
    assert run(program, building, [root / "target/classes"], SIX) == ["1.15.0"]


@pytest.mark.lengthy
def test_a_conda_package_is_locked_and_installed(program, building, root):
    (root / "requirements.txt").write_text("six")
    maven(root, building, settings="<python>3.12</python><conda>jq</conda><platforms>linux-64</platforms>")
    assert "\n#: linux-64 linux-64/jq-" in (root / "executioner.lock").read_text()
    code = "sys.version_info[:2], __import__('six').__name__, os.popen('\"$CONDA_PREFIX\"/bin/jq -n 1+2').read()"
    assert run(program, building, [root / "target/classes"], code) == [r"((3, 12), 'six', '3\n')"]


def test_only_the_modules_that_have_python_become_projects(program, building, root):
    for name in ("plain", "model"):
        (root / name).mkdir()
        (root / name / "pom.xml").write_text(MODULE.format(name))
    (root / "pyproject.toml").write_text("[tool.ruff]")
    (root / "model/requirements.txt").write_text("six==1.16.0")
    parent = "<packaging>pom</packaging><modules><module>plain</module><module>model</module></modules>"
    assert maven(root, building, "-Dexecutioner.skip", more=parent).count("Skipped\n") == 6
    assert not list(root.rglob("executioner.lock"))
    maven(root, building, more=parent)
    assert [each.parent for each in root.glob("**/executioner.lock") if "target" not in each.parts] == [root / "model"]
    assert run(program, building, [root / "plain/target/classes", root / "model/target/classes"], SIX) == ["1.16.0"]


def test_installers_go_through_the_proxy_in_mavens_settings(building, root, tmp_path):
    """The index has a name that only the proxy knows, and the proxy has no packages."""
    (root / "requirements.txt").write_text("six")
    maven(root, building)
    (root / "executioner.lock").unlink()
    (root / "requirements.txt").write_text("--index-url http://index.invalid/simple\nsix")
    with mirrors.serving(tmp_path) as proxy:
        login = "<username>me</username><password>hunter2 @/</password>"
        address = f"<host>127.0.0.1</host><port>{proxy.server_port}</port><nonProxyHosts>*.example</nonProxyHosts>"
        (tmp_path / "proxy.xml").write_text(f"<settings><proxies><proxy>{address}{login}</proxy></proxies></settings>")
        command = ["mvn", "-B", "--global-settings", tmp_path / "proxy.xml", "process-resources"]
        done = subprocess.run(command, cwd=root, env=building, capture_output=True, text=True)
    assert (done.returncode, "hunter2" in done.stdout) == (1, False)
    assert any(each.startswith("http://index.invalid/simple/") for each in proxy.asked)
    assert proxy.logins == {"me:hunter2 @/"}


@pytest.mark.lengthy
def test_gradle_locks_and_makes_an_environment_ahead(program, building, root, tmp_path):
    shutil.copy(jdk.ROOT / "examples/iris/settings.gradle", root)
    plugin = f"plugins {{ id 'dev.executioner' version '{executioner.__version__}' }}\n"
    (root / "build.gradle").write_text(plugin + "executioner { python = '3.12'; platforms = ['linux-64'] }")
    variables = building | {"GRADLE_USER_HOME": str(tmp_path / "gradle"), "JAVA_HOME": str(jdk.find(17))}

    def gradle(*tasks):
        return check(tool("gradle"), "--no-daemon", "--configuration-cache", *tasks, cwd=root, env=variables)

    assert "pythonPackage SKIPPED" in gradle("classes")
    for wanted, options, is_locked in [("six==1.15.0", [], True), ("six", [], True), ("six", ["--upgrade"], False)]:
        (root / "requirements.txt").write_text(wanted)
        gradle("pythonLock", *options)
        assert ("\nsix==1.15.0 " in (root / "executioner.lock").read_text()) == is_locked
    gradle("pythonEnvironment", "--cache", made := tmp_path / "made")
    bare = jdk.environment({"EXECUTIONER_CACHE": str(made), "PATH": "/nowhere"})
    code = "__import__('six').__file__"
    (found,) = run(program, bare, [root / "build/generated/resources/executioner"], "offline", code)
    assert found.startswith(f"{made}/environments/")
