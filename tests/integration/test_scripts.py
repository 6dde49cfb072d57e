"""A snippet behaves as a script does, whatever it does to its interpreter."""

import bz2
import gzip
import os
import zipfile

import pytest

from tests.support.protocol import as_report, gate, script, text, values_of
from tests.support.snippets import check, for_this_system


def gives(y, **more):
    return {"outputs": {"y": y}, **more}


def fails(kind, **error):
    return {"error": {"kind": kind, **error}}


CASES = {
    "a spawned pool returns the snippet's own class": (
        """
        import multiprocessing
        class Box:
            size = 3
        def make(_):
            return Box()
        if __name__ == "__main__":
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                y = pool.map_async(make, [0]).get(20)[0].size
        """,
        gives(3),
    ),
    "an executor that is never shut down ends": (
        "from concurrent.futures import ProcessPoolExecutor\nif __name__ == '__main__':\n"
        "    pool = ProcessPoolExecutor(1)\n    y = pool.submit(abs, -2).result()",
        gives(2, stderr=""),
    ),
    "a dataclass with postponed annotations crosses as its fields": (
        """
        from __future__ import annotations
        import dataclasses, typing
        @dataclasses.dataclass
        class Point:
            count: typing.ClassVar[int] = 0
            x: int
        y = Point(4)
        """,
        gives({"x": 4}),
    ),
    "the module has a script's attributes": (
        "'Doc.'\ny = [__doc__, __spec__, __package__, __cached__]",
        gives(["Doc.", None, None, None]),
    ),
    "a deprecation warning is shown with its line": (
        "import warnings\nwarnings.warn('old', DeprecationWarning)\ny = 1",
        gives(1, stderr_contains="snippet.py:2: DeprecationWarning: old\n  warnings.warn("),
    ),
    "logging starts unconfigured": (
        "import logging\nlogging.basicConfig(level='INFO', format='<%(message)s>')\nlogging.info('hi')\ny = 1",
        gives(1, stderr="<hi>\n"),
    ),
    "a forked child runs to the end and does not answer": (
        "import os\nif os.fork():\n    y = os.wait()[1]\nelse:\n    y = 'child'\n    print(y, end='')",
        gives(0, stdout="child"),
    ),
    "a forked child exits with a message": (
        "import os, sys\nif not os.fork():\n    sys.exit('bye')\ny = os.waitstatus_to_exitcode(os.wait()[1])",
        gives(1, stderr="bye\n"),
    ),
    "a forked child's traceback has only its own frames": (
        "import os\nif not os.fork():\n    raise KeyError(1)\ny = os.waitstatus_to_exitcode(os.wait()[1])",
        gives(1, stderr_contains='Traceback (most recent call last):\n  File "snippet.py", line 3'),
    ),
    "a finalizer finds globals that were set after its object": (
        "class Noisy:\n    def __del__(self):\n        print(word)\nnoisy = Noisy()\nword = 'bye'\ny = 1",
        gives(1, stdout="bye\n", stderr=""),
    ),
    "a finalizer runs although another module holds the globals": (
        "import sys\nclass Noisy:\n    def __del__(self):\n        print('bye')\nnoisy = Noisy()\n"
        "sys.kept = Noisy\ny = 1",
        gives(1, stdout="bye\n", stderr=""),
    ),
    "a timer left running does not fire into the result": (
        """
        import signal
        def ring(*_):
            raise TimeoutError
        signal.signal(signal.SIGALRM, ring)
        class Late(dict):
            def items(self):
                return [("left", signal.getitimer(signal.ITIMER_REAL)[0])]
        y = Late()
        signal.alarm(100)
        """,
        gives({"left": 0.0}),
    ),
    "a low recursion limit does not refuse a nested result": (
        "import sys\nsys.setrecursionlimit(30)\ny = [[[[[[[[[[[[1]]]]]]]]]]]]",
        gives([[[[[[[[[[[[1]]]]]]]]]]]]),
    ),
    "closed streams do not spoil the result": ("import sys\nsys.stdout.close()\nsys.stderr = None\ny = 1", gives(1)),
    "a second stream on stdout is flushed": (
        "import sys\nsys.kept = open(1, 'w', closefd=False)\nsys.kept.write('kept')\ny = 1",
        gives(1, stdout="kept"),
    ),
    "bytes that are not UTF-8 are marked": ("import os\ny = os.write(1, b'a\\xffb')", gives(3, stdout="a\ufffdb")),
    "a daemon thread stuck in a write does not hold the result": (
        """
        import os, threading
        reading, writing = os.pipe()
        threading.Thread(target=open(writing, "wb").write, args=(bytes(1 << 20),), daemon=True).start()
        y = len(os.read(reading, 1))
        """,
        gives(1),
    ),
    "enums cross as their values": (
        "import enum\nclass A(str, enum.Enum):\n    a = 'x'\nclass B(enum.IntFlag):\n    b = 4\ny = [A.a, B.b]",
        gives(["x", 4]),
    ),
    "a range beyond any length is over the limit": ("y = range(10 ** 30)", fails("limit_exceeded")),
    "a container that cannot be read is named": (
        "import dataclasses\n@dataclasses.dataclass\nclass A:\n    x: int = dataclasses.field(init=False)\n"
        "y = [0, A()]",
        fails("conversion", message_contains="y[1]: this A cannot be read: AttributeError"),
    ),
    "a refused value is named by its place": (
        "y = {'ok': [1, object()]}",
        fails("conversion", message_contains='y["ok"][1]: a value of type object'),
    ),
    "a broadcast view crosses whole": (
        "import numpy as np\ny = np.broadcast_to(np.int8([1, 2]), (2, 2))",
        gives({"dtype": "int8", "shape": [2, 2], "data": [[1, 2], [1, 2]]}),
    ),
    "big-endian text and times keep their values": (
        "import numpy as np\ny = [np.array(['ab'], '>U2'), np.array([1], '>M8[s]')]",
        gives(
            [
                {"dtype": "U2", "shape": [1], "data": ["ab"]},
                {"dtype": "datetime64[s]", "shape": [1], "data": ["1970-01-01T00:00:01"]},
            ]
        ),
    ),
    "a record within a record is refused": (
        "import numpy as np\ny = np.zeros(2, [('a', [('b', 'i4')])])",
        fails("conversion", message_contains="must be flat"),
    ),
    "a frozen exception is reported as itself": (
        "import dataclasses\n@dataclasses.dataclass(frozen=True)\nclass Bad(Exception):\n    row: int\nraise Bad(7)",
        fails("python", type="Bad", message="7", line=5),
    ),
    "a cause with no truth value does not kill the worker": (
        "class Odd(Exception):\n    def __bool__(self):\n        raise KeyError\nraise ValueError('v') from Odd()",
        fails("python", type="ValueError", message="v", line=4),
    ),
    "a surrogate in a message is escaped": ("raise OSError('\\udc80')", fails("python", message="\\udc80")),
    "StopIteration is an ordinary error": ("raise StopIteration(3)", fails("python", type="StopIteration", line=1)),
    "KeyboardInterrupt is an ordinary error": ("raise KeyboardInterrupt", fails("python", type="KeyboardInterrupt")),
    "a crash names its line": (
        "import ctypes, resource\nresource.setrlimit(resource.RLIMIT_CORE, (0, 0))\nctypes.string_at(0)",
        fails("worker_died", signal="SIGSEGV", line=3, traceback_contains="ctypes.string_at(0)"),
    ),
    "a crash is reported while a forked child holds the pipes": (
        "import os, signal\nif not os.fork():\n    signal.pause()\nos._exit(9)",
        fails("worker_died", exit_code=9, execution="started"),
    ),
    "exec is a death": (
        "import os\nos.execv('/bin/sh', ['sh', '-c', 'echo hi; exit 5'])",
        {"stdout": "hi\n", **fails("worker_died", exit_code=5)},
    ),
}


@pytest.mark.parametrize("promise", CASES)
def test_it_holds_that(client, promise):
    code, expected = CASES[promise]
    code = for_this_system(code)
    check({"outputs": ["y"], "expect": expected}, as_report(client.run(script(code, "y"))))


def plain(path):
    return path.read_bytes()


def gunzipped(path):
    return gzip.decompress(path.read_bytes())


def unzipped(path):
    with zipfile.ZipFile(path) as archive:
        return archive.read("member")


WRITERS = {
    "plain": ("f = open(path, 'w', newline=''); f.write('a,b\\r\\n')", plain),
    "csv": ("import csv; f = csv.writer(open(path, 'w', newline='')); f.writerow('ab')", plain),
    "gzip": ("import gzip; f = gzip.open(path, 'wt', newline=''); f.write('a,b\\r\\n')", gunzipped),
    "bz2": (
        "import bz2; f = bz2.open(path, 'wt', newline=''); f.write('a,b\\r\\n')",
        lambda path: bz2.decompress(plain(path)),
    ),
    "zip": ("import zipfile; f = zipfile.ZipFile(path, 'w'); f.writestr('member', 'a,b\\r\\n')", unzipped),
}
HOLDERS = {
    "a global": "",
    "a cycle": "ring = [f]; ring.append(ring); del f",
    "another module": "import json; json.kept = f; del f",
    "a failed function": "def fail(f):\n    raise KeyError\nfail(globals().pop('f'))",
}


@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.parametrize("writer", WRITERS)
def test_an_unclosed_file_is_on_disk_when_the_run_returns(client, tmp_path, writer, holder):
    code, read = WRITERS[writer]
    response = client.run(script(f"{code}\n{HOLDERS[holder]}", path=text(tmp_path / "file")))
    assert response.failure.python.type == ("KeyError" if holder == "a failed function" else "")
    assert response.stderr == ""
    assert read(tmp_path / "file") == b"a,b\r\n"


@pytest.mark.linux
def test_what_was_written_to_an_unclosed_pipe_arrives(client, tmp_path):
    with gate(tmp_path / "pipe") as pipe:
        os.set_blocking(pipe, False)
        values_of(client.run(script("def f(): pass\np = open(path, 'w'); p.write('x')", path=text(tmp_path / "pipe"))))
        assert os.read(pipe, 9) == b"x"


def test_a_run_sees_nothing_that_an_earlier_one_changed(client):
    look = script(
        "import json, os, signal, threading\n"
        "y = [os.getcwd(), os.getenv('LEFT'), repr(signal.getsignal(signal.SIGTERM)), json.dumps(1),"
        " threading.active_count(), 'mess' in globals()]",
        "y",
    )
    before = values_of(client.run(look))["y"]
    mess = """
        import json, os, signal, threading
        mess = os.chdir("/")
        os.environ["LEFT"] = "over"
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        json.dumps = None
        printing = threading.Event()
        def chatter():
            while True:
                print("noise")
                printing.set()
        threading.Thread(target=chatter, daemon=True).start()
        printing.wait()
    """
    assert "noise" in client.run(script(mess)).stdout
    after = client.run(look)
    assert values_of(after)["y"] == before == [before[0], None, "<Handlers.SIG_DFL: 0>", "1", 1, False]
    assert (after.stdout, after.stderr) == ("", "")


def test_a_converter_can_use_a_pool_of_threads_though_the_script_has_ended(client):
    code = """
        import concurrent.futures, executioner, fractions
        def convert(value):
            with concurrent.futures.ThreadPoolExecutor() as pool:
                return pool.submit(float, value).result()
        executioner.register_converter(fractions.Fraction, convert)
        y = fractions.Fraction(1, 2)
    """
    for first in ("", "import concurrent.futures.thread"):
        assert values_of(client.run(script(f"        {first}{code}", "y"))) == {"y": 0.5}
