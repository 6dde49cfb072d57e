"""What Python 3.14 has changed for `__main__`. tests/packages/test_versions.py runs these under it."""

import subprocess
import sys

import pytest

import executioner.client
from executioner.client import Snippet

SCALE = "def scale(x): return x * factor\n"
POOLS = {
    "Pool": "import multiprocessing\n"
    "with multiprocessing.Pool(1) as pool:\n    y = pool.map_async(scale, [1, 2]).get(20)",
    "ProcessPoolExecutor": "from concurrent.futures import ProcessPoolExecutor\n"
    "with ProcessPoolExecutor(1) as pool:\n    y = list(pool.map(scale, [1, 2], timeout=20))",
}
ANNOTATED = """
import inspect, sys, typing
count: int = 1
if count:
    name: "str"
main = sys.modules[__name__]
print("__annotations__" in globals(), typing.get_type_hints(main), inspect.get_annotations(main), main.__annotations__)
"""


@pytest.fixture
def py(server):
    with executioner.client.connect(server.target) as client:
        yield client


@pytest.mark.parametrize("pool", POOLS.values(), ids=POOLS)
@pytest.mark.linux
def test_a_process_pool_has_the_inputs_and_the_earlier_snippets(py, pool):
    assert py.run(Snippet(SCALE + pool, inputs={"factor": 3}, outputs=["y"]))["y"] == [3, 6]
    with py.open_session(Snippet(SCALE, inputs={"factor": 4})) as session:
        assert session.run(Snippet(pool, outputs=["y"]))["y"] == [4, 8]


@pytest.mark.parametrize("method", [pytest.param("forkserver", marks=pytest.mark.linux), "spawn"])
def test_a_snippet_can_choose_another_start_method(py, method):
    code = f"""
        import multiprocessing
        def started_by(): return multiprocessing.get_start_method()
        if __name__ == "__main__":
            multiprocessing.set_start_method("{method}")
            with multiprocessing.Pool(1) as pool:
                y = pool.apply_async(started_by).get(20)
    """
    assert py.run(Snippet(code, outputs=["y"]))["y"] == method


def test_workers_do_not_share_the_key_of_their_process_pools(py):
    code = "import multiprocessing\nbytes(multiprocessing.current_process().authkey)"
    assert py.eval(code) != py.eval(code)


@pytest.mark.parametrize("first", ["", "from __future__ import annotations"])
def test_annotations_at_the_top_level_are_as_under_python(py, tmp_path, first):
    (file := tmp_path / "main.py").write_text(first + ANNOTATED)
    expected = subprocess.run([sys.executable, file], capture_output=True, text=True, check=True).stdout
    assert "{'count': <class 'int'>, 'name': <class 'str'>}" in expected
    assert py.run(first + ANNOTATED).stdout == expected


def test_a_later_snippet_finds_its_own_annotations(py):
    with py.open_session(ANNOTATED) as session:
        assert session.eval("later: float\ntyping.get_type_hints(main)['later'].__name__") == "float"
