"""On a machine without Python, `start()` fetches one. Conda packages come the same way."""

import os
import re
from pathlib import Path

import pytest

import executioner.client
from tests.packages import mirror as mirrors
from tests.packages.support import check, results, tool
from tests.support.processes import descendants, wait_until_gone

# One mirror serves them all.
pytestmark = [pytest.mark.timeout(600), pytest.mark.xdist_group("conda")]
VERSION = "version=3.12"
WHICH = "sys.version_info[:2], sys.base_prefix"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    mirrors.fill(folder := tmp_path_factory.mktemp("mirror"), "python=3.12", "pip", "libstdcxx", "jq")
    return folder


@pytest.fixture
def mirror(files):
    with mirrors.serving(files) as mirror:
        yield mirror


@pytest.fixture
def bare(variables, mirror, tmp_path):
    """No Python, no installer and no shell tools on the PATH."""
    (tmp_path / "home").mkdir()
    (tmp_path / "bin/python3").unlink()
    del variables["EXECUTIONER_WHEELS"]
    return variables | {
        "PATH": str(tmp_path / "bin"),
        "EXECUTIONER_CONDA_MIRROR": f"{mirror.address}/conda-forge",
    }


def kept(variables):
    return [each for each in Path(variables["EXECUTIONER_CACHE"]).glob("[ep][ny]*/*") if each.is_dir()]


def test_a_python_is_fetched_once_though_the_first_try_was_killed(program, bare, mirror):
    mirror.faults["/python-3"] = "stalled"
    with program.start(bare, VERSION, WHICH, main="Start") as killed:
        assert mirror.has_stalled.wait(120)
        installers = descendants(killed.pid)
        killed.kill()
    mirror.faults.clear()
    mirror.is_over.set()
    wait_until_gone(installers)
    assert not kept(bare)

    printed = program.run(bare, VERSION, WHICH, main="Start")
    (found,) = results(printed)
    assert found.startswith(f"((3, 12), '{bare['EXECUTIONER_CACHE']}/pythons/")
    assert f"Fetching Python 3.12 from {mirror.address}" in printed
    mirror.asked.clear()
    assert results(program.run(bare, VERSION, "offline", WHICH, main="Start")) == [found]
    assert not mirror.asked


@pytest.mark.parametrize(
    ("file", "fault", "said"),
    [
        ("/micromamba-", "missing", "Name a mirror of conda-forge"),
        ("/micromamba-", "cut", "micromamba-"),
        ("/micromamba-", "altered", "was cut short or altered, and is not used"),
        ("/python-3", "missing", "ended with status 1. Check"),
        ("/python-3", "altered", "ended with status 1. Check"),
    ],
)
def test_a_bad_download_leaves_nothing_and_says_what_to_do(program, bare, mirror, file, fault, said):
    mirror.faults[file] = fault
    assert said in program.run(bare, VERSION, WHICH, main="Start").partition("UnavailableException")[2]
    assert any(file in each for each in mirror.asked)
    assert not kept(bare)
    assert not list(Path(bare["EXECUTIONER_CACHE"]).glob("partial/*"))


def test_an_installer_that_cannot_start_does_not_blame_the_network(program, bare, tmp_path):
    (tmp_path / "bin/micromamba").write_text("#!/bin/sh\nexit 53\n")
    (tmp_path / "bin/micromamba").chmod(0o755)
    printed = program.run(bare, VERSION, WHICH, main="Start")
    assert ("micromamba ended with status 53 and printed nothing" in printed, "network" in printed) == (True, False)


def test_the_version_of_a_pyproject_is_fetched_if_the_machine_has_another(program, bare, tmp_path):
    (tmp_path / "bin/python3").symlink_to(tool("python3.14"))
    (tmp_path / "bin/uv").symlink_to(tool("uv"))
    (file := tmp_path / "pyproject.toml").write_text("[project]\nrequires-python = '>=3.12,<3.13'")
    assert results(program.run(bare, f"file={file}", "sys.version_info[:2]", main="Start")) == ["(3, 12)"]


def test_offline_forbids_it(program, bare, mirror):
    assert "offline() forbids" in program.run(bare, "offline", WHICH, main="Start")
    assert not mirror.asked


@pytest.mark.parametrize("way", ["variable", "property"])
def test_condas_own_mirror_is_reached_through_the_proxy(program, bare, mirror, tmp_path, way):
    mirror.faults["/python-3"] = "missing"
    (tmp_path / "home/.condarc").write_text("channel_alias: http://name:secret@mirror.invalid/\r\n")
    dropped = ("EXECUTIONER_CONDA", "CONDA", "MAMBA", "HTTP_PROXY", "NO_PROXY")
    variables = {name: value for name, value in bare.items() if not name.upper().startswith(dropped)}
    options = f"-Duser.home={tmp_path}/home"
    if way == "variable":
        variables["http_proxy"] = mirror.address
    else:
        options += f" -Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort={mirror.server_port}"
    variables |= {"HOME": str(tmp_path / "home"), "JAVA_TOOL_OPTIONS": options}
    assert "secret" not in program.run(variables, VERSION, WHICH, main="Start")
    assert os.listdir(tmp_path / "home") == [".condarc"]
    for file in ("micromamba-", "python-3"):
        assert any(f"mirror.invalid/conda-forge/linux-64/{file}" in each for each in mirror.asked)


@pytest.mark.lengthy
def test_a_conda_package_is_a_requirement_beside_those_of_pip(program, bare, tmp_path):
    (tmp_path / "bin/uv").symlink_to(tool("uv"))
    code = "__import__('six').__name__, __import__('subprocess').getoutput('jq -n 1+2')"
    assert results(program.run(bare, VERSION, "conda=jq", "needs=six", code, main="Start")) == ["('six', '3')"]


def test_a_named_conda_environment_is_activated(program, variables, mirror, tmp_path, monkeypatch):
    monkeypatch.setenv("EXECUTIONER_CACHE", variables["EXECUTIONER_CACHE"])
    prefix = tmp_path / "my envs/science"
    channel = ["--override-channels", "-c", f"{mirror.address}/conda-forge"]
    own = os.environ | {"MAMBA_ROOT_PREFIX": str(tmp_path / "root"), "HOME": str(tmp_path)}
    check(tool("micromamba"), "create", "--yes", "-p", prefix, *channel, "python", "libstdcxx", env=own)
    check(tool("uv"), "pip", "install", "--python", prefix / "bin/python", "numpy")
    del variables["EXECUTIONER_WHEELS"]
    (prefix / "etc/conda/activate.d").mkdir(parents=True, exist_ok=True)
    (prefix / "etc/conda/activate.d/a b.sh").write_text('echo noise\nexport DATA="$CONDA_PREFIX/$SET"\n')
    (prefix / "conda-meta/state").write_text('{"env_vars": {"SET": "share"}}')
    variables["CONDA_ENVS_PATH"] = str(prefix.parent)
    assert results(program.run(variables, "named=science", "os.environ['DATA']", main="Start")) == [f"{prefix}/share"]
    assert re.search(
        "no conda environment named art, only .*science", program.run(variables, "named=art", "1", main="Start")
    )
    with executioner.client.start(python=prefix) as py, py.open_workspace() as workspace:
        cell = workspace.execute("import os; print(os.environ['DATA'], 'SET' in os.environ)")
    assert cell.stdout == f"{prefix}/share False\n"


def test_a_name_that_several_conda_environments_have_picks_none_by_chance(program, variables, tmp_path):
    """Empty folders stand in for the environments, so the error shows which one was chosen."""
    first, second, named = (tmp_path / each / "science" for each in ("first", "second", "conda/envs"))
    for each in (first, second, named):
        (each / "conda-meta").mkdir(parents=True)
    (tmp_path / ".conda").mkdir()

    def start(*listed, **more):
        (tmp_path / ".conda/environments.txt").write_text("".join(f"{each}\n" for each in listed))
        own = {"HOME": str(tmp_path), "CONDA_ENVS_PATH": "", "MAMBA_ROOT_PREFIX": ""}
        return program.run(variables | own | more, "named=science", "1", main="Start")

    assert f"several conda environments are named science: [{first}, {second}]" in start(first, second)
    assert f"{first}/bin/python" in start(first, first)
    assert f"{named}/bin/python" in start(first, named, second)
    assert f"{second}/bin/python" in start(first, named, CONDA_ENVS_PATH=str(second.parent))
