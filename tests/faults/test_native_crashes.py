"""Real faults in C, called through ctypes from a real JVM."""

import subprocess
from pathlib import Path

import jpype
import pytest

from tests.jvm.jdk import api, builder, snippet

SETUP = """import ctypes, threading, numpy as np
library = ctypes.CDLL(path)
def gather(x, index):
    indexes, out = np.array([index]), np.zeros(1, np.float32)
    library.gather(x.ctypes, indexes.ctypes, ctypes.c_int64(1), out.ctypes)
    return float(out[0])
def recurse(x, depth):
    return library.recurse(ctypes.c_int64(depth))
"""


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    path = tmp_path_factory.mktemp("native") / "crashes.so"
    subprocess.run(["cc", "-O0", "-shared", "-fPIC", "-o", path, Path(__file__).with_name("crashes.c")], check=True)
    return str(path)


@pytest.mark.parametrize("is_shared", [True, False], ids=["lane", "grpc"])
@pytest.mark.parametrize(("name", "good", "result", "line"), [("gather", 2, 21.0, 5), ("recurse", 100, 100, 8)])
def test_a_native_fault_names_its_line_and_the_pool_goes_on(library, is_shared, name, good, result, line):
    with builder().sharedMemory(is_shared).start() as py:
        x = py.allocate(api("array.DType").FLOAT32, 100_000)
        x.buffer().asFloatBuffer().put(2, 21.0)
        function = py.openPool(snippet(SETUP).input("path", library), 1).function(name)
        with pytest.raises(api("error.WorkerDiedException")) as died:
            function.call(x, jpype.JLong(1 << 44))
        assert (str(died.value.signal().get()), died.value.line()) == ("SIGSEGV", line)
        assert function.call(x, jpype.JLong(good)).asDouble() == result
