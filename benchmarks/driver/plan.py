"""What is measured. The JVM reads a case's name as `work[-size]/contender`."""

from dataclasses import dataclass
from typing import Literal

VARIANTS = {
    "keyword": "with a keyword",
    "none": "with a `None`",
    "nested": "in a list in a dict",
    "async": "through `callAsync`",
    "timeout": "with a timeout",
    "listener": "with a `CallListener`",
    "recycling": "with recycling",
}
CONTENDERS = {
    "executioner": "Executioner",
    "lane-off": "Executioner, lane off",
    "asleep": "Executioner, no spinning",
    "sidecar": "Executioner, gRPC only",
    **{name: f"Executioner, {text}" for name, text in VARIANTS.items()},
    "empty": "Executioner, executioner.empty",
    "pool": "Executioner, pool of 2",
    "batched": "Executioner, batched",
    "forked": "Executioner, by a fork",
    "managed": "Executioner, cached environment",
    "atomic": "Executioner, atomic",
    "jupyter": "a Jupyter kernel",
    "jep": "Jep",
    "pemja": "Pemja",
    "python4j": "python4j",
    "appose": "Appose",
    "py4j": "Py4J",
    "fastapi": "FastAPI",
    "litserve": "LitServe",
    "loop": "a plain Python loop",
    "pyspark": "PySpark",
    "process": "new process",
    "grpc": "bare gRPC echo, one hop",
    "numpy": "bare numpy",
    "java": "plain Java",
}
OURS = {name for name, label in CONTENDERS.items() if label.startswith("Executioner")}

# Each kind of call, with the most that it may take, in units of Jep's time.
KINDS = {
    "callbacks": 10,
    "bytes-150000": 12,
    "warning": 4,
    "raises": 4,
    "steps": 15,
    "object": 8,
    "string-40000": 1.5,
    "array-32768": 3.5,
    "array-1048576": 2,
    "string-50": 5.7,
}
# Calls that no row above names, each with the row that it must be within twice the time of.
KIN = {
    "keyword": "bytes-150000",
    "refusals": "raises",
    "listened": "warning",
    "traced": "string-50",
    "logging-100": "warning",
}
OVER_HTTP = [work for work in KINDS if work not in ("callbacks", "steps", "object")]
_SWEPT = {
    "string": "A string in and out",
    "bytes": "A `byte[]` in",
    "doubles": "A list of doubles in and out",
    "array": "`x * 2` on a `float[]`",
}
_SIZES = (10, 1000, 10_000, 40_000, 150_000, 1 << 20, 10 << 20, 100 << 20)
_SIZED = {
    f"{work}-{size}": f"{text}, {size:,} bytes"
    for work, text in _SWEPT.items()
    for size in sorted({*_SIZES, *(int(each.partition("-")[2]) for each in KINDS if each.startswith(f"{work}-"))})
}
WORKSPACES = {
    "opening": "Opening a workspace, until a first cell's value",
    "cell": "A trivial cell, back to back",
    "pausedcell": "A trivial cell after a pause",
}
WORKS = {
    "nothing": "An empty operation: the cost of timing",
    "callbacks": "Ten callbacks in one call",
    "warning": "A call that logs a warning, which Java's logger filters out",
    "raises": "A call that raises",
    "steps": "100 steps of a generator",
    "ahead": "100 steps of a generator that is read ahead",
    "keyword": "A keyword with a `byte[]` of 150,000 bytes",
    "refusals": "A callback that throws, and Python lets that through",
    "listened": "A call that reports its progress to a `Listener`",
    "traced": "A string of 50 characters in and out, with a trace",
    "logging-100": "The warning through `map`, per item of 100",
    "method-100": "A method `add(3, 4)` of a `JavaObject`, per call of 100",
    "plain": "A plain call `add(3, 4)`",
    "rowstream": "Python reads a million records from a `Stream`",
    "rowlist": "The same records as a list",
    "numberstream": "Python reads a million numbers from a `LongStream`",
    "numberlist": "The same numbers as a list",
    "object": "Make an object, call a method, read an attribute, close it",
    **_SIZED,
    "text": "A string of 50 characters in and out",
    "variant": "The string call, with one feature more",
    "record": "A record of five mixed fields in, two out",
    "floats-128": "`x * 2` on 128 floats",
    "paced-2000": "`x * 2` on 128 floats, one call each 500 µs",
    "text-16": "The string call from 16 threads",
    "text-64": "The string call from 64 threads",
    "digits-16": "The digits model, one row a request, from 16 threads",
    "add": "`add(3, 4)`, back to back",
    "map-100000": "`add(3, 4)` through `starMap`, per item of 100,000",
    "add-2": "`add(3, 4)` from 2 threads",
    "add-32": "`add(3, 4)` from 32 threads",
    "heap-1": "`x * 2`, heap arrays, 1 MiB",
    "heap-64": "`x * 2`, heap arrays, 64 MiB",
    "heap-640": "`x * 2`, heap arrays, 640 MiB",
    "shared-64": "`x * 2`, shared input, 64 MiB",
    "shared-640": "`x * 2`, shared input, 640 MiB",
    "into-64": "`np.multiply(x, 2, out=y)`, both shared, 64 MiB",
    "pass-4": "Passing a shared input of 4 KiB",
    "pass-65536": "Passing a shared input of 64 MiB",
    "copy-64": "One copy of 64 MiB",
    "list": "A list of a million floats, there and back",
    "burn-1": "CPU-bound Python from 1 thread",
    "burn-2": "CPU-bound Python from 2 threads",
    "burn-32": "CPU-bound Python from 32 threads",
    "serve-64": "The embedding of a sentence by MiniLM, 64 callers",
    "forest-32": "Single rows on a scikit-learn forest, 32 callers",
    "run": "A trivial run with numpy, in a fresh interpreter",
    "start": "`start()` to the first result, in a cold JVM",
    "warm": "The same in a cached environment, and with that named",
    "command": "`executioner run -c pass`, and `python -c 'import numpy'`",
    "pandas": "A steady stream of distinct pandas snippets",
    "load-256": "Reading an NPY file of 256 MiB, from the page cache",
    "save-256": "Writing an NPY file of 256 MiB, to the page cache",
    "frames": "Spark, `mapInPandas` over 10 million rows",
    "tables": "Spark, `mapInArrow` over 10 million rows",
    "sql": "Spark, a function for SQL over 200,000 rows",
    "flink-1": "Flink, the string call on each element, in one task",
    "flink-2": "Flink, the same in two tasks",
    "servers-1": "A function that waits 10 ms, on one server",
    "servers-2": "The same on two servers",
    "servers-3": "The same on three servers",
    "another": "Another session that holds a model of 500 MB",
    "rebuild": "A pool of 8 with that model: a dead member is back",
    **WORKSPACES,
    "idle-8": "8 idle sessions",
    "idle-10": "10 idle sessions",
    "idle-100": "100 idle sessions",
    "long-10000000": "`map` over 10 million items",
}
_NEEDS_LARGE_HEAP = ("heap-640", "shared-640", "load-256", "save-256", *(f"{work}-{max(_SIZES)}" for work in _SWEPT))


@dataclass(frozen=True)
class Case:
    work: str
    contender: str
    how: Literal["backToBack", "paused", "probe", "spark", "turns", "script"] = "backToBack"
    warm_up: float = 0.7
    seconds: float = 1.0
    threads: int = 1
    items: int = 1
    once: bool = False
    """In a full run, only the first round has it: it is slow, or no ratio of times depends on it."""

    @property
    def name(self) -> str:
        return f"{self.work}/{self.contender}"

    @property
    def heap_gib(self) -> int:
        return 4 if self.work in _NEEDS_LARGE_HEAP else 1


def _context(work: str, *contenders: str) -> list[Case]:
    return [Case(work, contender, once=True) for contender in contenders]


def _beside_peers(work: str, ours: str, threads: int = 1) -> list[Case]:
    return [Case(work, each, warm_up=6 if each == ours else 3, threads=threads) for each in (ours, *_PEERS)]


_PEERS = ("jep", "pemja", "py4j")
TIMER = Case("nothing", "java", warm_up=0.3, seconds=0.2, once=True)

# Short operations warm up for longer, since there the JIT compiler decides the result.
_CALLS = [
    TIMER,
    *(each for work in ("text", "record", "floats-128") for each in _beside_peers(work, "executioner")),
    *(Case("variant", each, warm_up=5) for each in VARIANTS),
    Case("text", "asleep", warm_up=5),
    *(Case("paced-2000", each, "probe") for each in ("executioner", *_PEERS)),
    *_beside_peers("text-16", "pool", threads=16),
    *_beside_peers("digits-16", "pool", threads=16),
    Case("text", "sidecar", warm_up=8),
    Case("text-64", "sidecar", warm_up=8, threads=64),
    Case("add", "executioner", warm_up=5),
    Case("add", "jep", warm_up=3),
    Case("map-100000", "executioner", warm_up=4, items=100_000),
    Case("add", "py4j", warm_up=4),
    Case("add", "appose", warm_up=3),
    Case("add", "lane-off", warm_up=10),
    Case("add", "grpc", warm_up=10),
    *_context("add", "pemja", "python4j", "process"),
    *(Case(f"add-{threads}", "pool", warm_up=3, threads=threads) for threads in (2, 32)),
    *(Case("heap-1", each, warm_up=6) for each in ("executioner", "jep")),
    *(Case("heap-1", each) for each in ("pemja", "py4j")),
    *_context("heap-1", "python4j", "appose", "process"),
    Case("heap-1", "numpy", "probe", once=True),
    *(Case("heap-64", each, warm_up=2) for each in ("executioner", "jep", "pemja")),
    *_context("heap-64", "python4j", "appose", "process"),  # Py4J would need minutes.
    Case("heap-64", "numpy", "probe", once=True),
    Case("heap-640", "executioner", warm_up=10, seconds=3, once=True),
    *(Case("shared-64", each) for each in ("executioner", "jep")),
    *_context("shared-64", "empty"),
    Case("shared-640", "executioner", warm_up=3, seconds=2, once=True),
    Case("into-64", "executioner", "probe"),  # Measures into-64/numpy too.
    *_context("into-64", "jep", "python4j", "appose"),
    *(Case(work, "executioner", warm_up=8, once=True) for work in ("pass-4", "pass-65536")),
    *_context("copy-64", "java"),
    *(Case("list", each, warm_up=2) for each in ("executioner", "jep")),
    *_context("list", "pemja"),
    Case("burn-1", "executioner", warm_up=2, seconds=3),
    *(Case("burn-2", each, warm_up=2, seconds=3, threads=2) for each in ("pool", "jep")),
    Case("burn-32", "pool", warm_up=2, seconds=3, threads=32),
    *(Case("forest-32", each, warm_up=1.5, threads=32, once=True) for each in ("batched", "executioner")),
    Case("run", "executioner", "paused", warm_up=6),
    Case("run", "process", "paused", warm_up=0.1),
    *(Case(work, "executioner", "probe") for work in ("load-256", "save-256")),  # With numpy's, in turns.
    *(Case(work, each, "spark", once=True) for work in ("frames", "tables") for each in ("executioner", "pyspark")),
    Case("start", "executioner", "probe"),
    Case("warm", "managed", "turns", once=True),  # Measures warm/executioner too.
    Case("command", "executioner", "turns"),  # And command/process.
    Case("pandas", "executioner", warm_up=1),
    Case("pandas", "process", warm_up=0.1),
    *(Case(work, "executioner", "probe", once=True) for work in ("idle-8", "idle-10", "idle-100", "long-10000000")),
]
_SYSTEMS = [
    *(Case(f"flink-{tasks}", each, "probe") for tasks in (1, 2) for each in ("executioner", "pemja")),
    *(Case("sql", each, "spark", once=True) for each in ("executioner", "pyspark")),
    *(Case(f"servers-{count}", "executioner", "probe", once=True) for count in (1, 2, 3)),
    *(Case(work, each, "probe", once=True) for work in ("another", "rebuild") for each in ("forked", "executioner")),
]
_KINDS = [
    *(
        Case(work, each, warm_up=3 if each == "jep" else 6)
        for work in KINDS
        for each in ("executioner", "jep", *["fastapi"] * (work in OVER_HTTP))
    ),
    *(Case(work, "executioner", warm_up=6, items=100 if work == "logging-100" else 1) for work in ("ahead", *KIN)),
    Case("method-100", "executioner", warm_up=6, items=100),
    *(Case(work, "executioner", warm_up=6) for work in ("plain", "numberstream", "numberlist")),
    *(Case(work, "executioner", warm_up=6, seconds=4) for work in ("rowstream", "rowlist")),
    *(Case(work, "executioner", warm_up=3, once=True) for work in _SIZED if work not in KINDS),
]

# Each page of results comes from one run of its cases.
_SERVING = [
    *(Case("serve-64", each, warm_up=5, seconds=8, threads=64) for each in ("batched", "fastapi", "litserve")),
    Case("serve-64", "loop", "script"),
]
_WORKSPACES = [
    Case(work, each, "script" if each == "jupyter" else "probe")
    for work in WORKSPACES
    for each in ("executioner", "atomic", "jupyter")
]
PAGES = {"results": _CALLS, "kinds": _KINDS, "serving": _SERVING, "systems": _SYSTEMS, "workspaces": _WORKSPACES}
