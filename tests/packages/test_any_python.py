"""The server's packages are its own, so any Python that has numpy serves as it is."""

import os
import subprocess
import sys
import tomllib

import pytest

import executioner.client
from executioner.errors import ConversionError
from executioner.launch import needs
from tests.jvm import jdk
from tests.packages.support import check, main_job, results, tool
from tests.support.server import EXECUTIONER, serve

pytestmark = [pytest.mark.timeout(600), pytest.mark.xdist_group("any python")]
VERSIONS = "[__import__('importlib').import_module(each).__version__ for each in ('google.protobuf', 'numpy')]"
# No pip, an msgpack that is too old for us, and a protobuf whose .pth file imports a part of it at every start.
OLD = ["numpy==1.23.2", "protobuf==3.20.3", "msgpack==1.0.4", "pandas==2.1.0", "pyarrow==14.0.1"]


def install(folder, *packages, python=sys.executable):
    check(tool("uv"), "venv", "--python", python, folder)
    check(tool("uv"), "pip", "install", "--python", folder, "--compile-bytecode", *packages)
    return folder


def listing(folder):
    files = (each for each in folder.rglob("*") if each.is_file() and each.suffix != ".pyc")
    return {(each, each.stat().st_mtime_ns) for each in files}


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    folder = install(tmp_path_factory.mktemp("old") / "my env", *OLD, python="3.11")
    before = listing(folder)
    yield folder
    changed = listing(folder) ^ before
    assert not changed


@pytest.fixture
def online(with_uv):
    del with_uv["EXECUTIONER_WHEELS"]
    return with_uv


def test_what_we_install_is_what_the_wheel_declares():
    declared = tomllib.loads((jdk.ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert sorted(declared) == sorted([needs.NUMPY, *needs.OF_THE_SERVER])


def test_one_program_has_the_oldest_protobuf_and_numpy_beside_the_newest(program, online, tmp_path):
    (tmp_path / "constraints.txt").write_text("protobuf<4")
    older = ["version=3.11", "needs=protobuf==3.20.3", "needs=numpy==1.24.4", VERSIONS]
    ours = "[each for each in ('grpc', 'google', 'msgpack') if __import__('importlib').util.find_spec(each)]"
    assert results(program.run(online | {"UV_CONSTRAINT": f"{tmp_path}/constraints.txt"}, ours, main="Start")) == ["[]"]
    first, second = results(program.run(online, *older, "needs=protobuf", VERSIONS, main="Start"))
    assert first == "['3.20.3', '1.24.4']"
    assert [int(each.partition(".")[0]) >= least for each, least in zip(eval(second), (6, 2), strict=True)] == [1, 1]


def test_java_uses_an_environment_without_changing_it(program, variables, old):
    """There is no uv here, and the environment has no pip."""
    variables["EXECUTIONER_PYTHON"] = str(old)
    assert main_job(program.run(variables)) == old
    offline = {name: value for name, value in variables.items() if name != "EXECUTIONER_WHEELS"}
    printed = program.run(offline, "offline", f"{VERSIONS}, __import__('msgpack').version", main="Start")
    assert results(printed) == ["(['3.20.3', '1.23.2'], (1, 0, 4))"]


def test_the_python_client_does_so_too_also_in_the_sandbox(old):
    with executioner.client.start(python=old, sandbox=True) as py:
        assert py.eval(VERSIONS) == ["3.20.3", "1.23.2"]
        with py.open_workspace() as workspace:
            cell = workspace.execute("import msgpack, sys; print(sys.prefix, msgpack.version)")
            assert cell.stdout == f"{old} (1, 0, 4)\n"


def test_what_the_oldest_numpy_and_pyarrow_do_differently(old, tmp_path):
    (tmp_path / "dice.py").write_text(
        "import numpy\nfree, fixed = numpy.random.default_rng(), numpy.random.default_rng(1)"
    )
    with executioner.client.start(python=old, import_path=[tmp_path], preload=["dice"]) as py:
        first, second = (py.eval("import dice; dice.free.random(), dice.fixed.random()") for _ in range(2))
        assert (first[0] == second[0], first[1] == second[1]) == (False, True)
        code = "import pandas; frame = pandas.DataFrame({'a': range(1000), 'b': 2})"
        assert py.run(executioner.client.Snippet(code, outputs=["frame"]))["frame"].shape == (1000, 2)
        with pytest.raises(ConversionError, match="its rows differ in length"):
            py.eval("import numpy, executioner.data.hints.arrays as a; a._array(numpy.generic, [[1], [2, 3]])")


def test_a_spawned_child_of_the_code_can_import_executioner(old, tmp_path):
    (tmp_path / "main.py").write_text(
        "import executioner, fractions, multiprocessing\n"
        "executioner.register_converter(fractions.Fraction, float)\n"
        "def size(): return executioner.pool_size()\n"
        "if __name__ == '__main__':\n"
        "    with multiprocessing.get_context('spawn').Pool(1) as pool: print(pool.apply(size))\n"
    )
    assert check(EXECUTIONER, "run", "--python", old, tmp_path / "main.py", env=jdk.environment()) == "1\n"


def test_a_command_without_pandas_reads_a_table_with_that_of_the_chosen_python(variables, wheels, old, tmp_path):
    command = install(
        tmp_path / "command", "--find-links", wheels.as_uri(), next(wheels.glob("jvm_executioner-*")).as_uri()
    )
    (tmp_path / "sales.csv").write_text("amount\n2\n3\n")
    words = ["-i", "sales=@sales.csv", "-c", "twice = sales * 2", "-o", "twice=twice.csv"]
    check(command / "bin/executioner", "run", "--python", old, *words, env=variables, cwd=tmp_path)
    assert (tmp_path / "twice.csv").read_text("utf-8-sig").split() == ["amount", "4", "6"]


def test_a_sidecar_runs_workers_under_a_python_of_another_version(online, tmp_path):
    newest = install(tmp_path / "newest", "numpy", python=tool("python3.14"))
    wanted = ["numpy", "absent; python_version < '3.14'"]
    with (
        serve("--python", str(newest), env=online) as server,
        executioner.client.connect(server.target, requirements=wanted) as py,
    ):
        assert py.eval("import sys; sys.prefix") == str(newest)
        packer = "import executioner.channel.heads as heads; heads.msgpack.Packer.__module__"
        assert py.eval(packer) == "msgpack._cmsgpack"


@pytest.mark.lengthy
def test_a_free_threaded_python_has_its_server_under_another(program, online, tmp_path):
    own = os.environ | {"MAMBA_ROOT_PREFIX": str(tmp_path / "root"), "HOME": str(tmp_path)}
    channel = ["--override-channels", "-c", "conda-forge"]
    check(tool("micromamba"), "create", "--yes", "-p", tmp_path / "free", *channel, "python-freethreading", env=own)
    free = install(tmp_path / "env", "numpy", python=tmp_path / "free/bin/python")
    code = "sys._is_gil_enabled()"
    assert results(program.run(online | {"EXECUTIONER_PYTHON": str(free)}, code, main="Start")) == ["False"]
    assert results(program.run(online | {"EXECUTIONER_BASE_PYTHON": f"{tmp_path}/free"}, code, main="Start")) == [
        "False"
    ]


def test_a_python_without_numpy_is_named(tmp_path):
    check(sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare")
    done = subprocess.run([EXECUTIONER, "run", "--python", tmp_path / "bare", "-c1"], capture_output=True, text=True)
    assert (done.returncode, f"{tmp_path}/bare/bin/python has no numpy" in done.stderr) == (3, True)
