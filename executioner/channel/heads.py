"""What the heads and extras of messages hold. Each is a MessagePack list of these fields, in this order.

Where a field has the name of one in the protocol's `.proto` files, the comment there describes it.
"""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

from executioner import supplied
from executioner.channel.pieces import GarbageError
from executioner.errors import ExecutionerError, LimitExceededError

msgpack = supplied.load("msgpack")

# Threads can share only the packer that is written in C, since no other thread runs while it packs. Its buffer never
# shrinks, so what may be large goes through `msgpack.packb`.
pack_small: Callable[[Any], bytes] = (
    msgpack.packb if msgpack.Packer.__module__ == "msgpack.fallback" else msgpack.Packer().pack
)
pack: Callable[[Any], bytes] = msgpack.packb
unpack: Callable[[bytes], Any] = msgpack.unpackb
# What reading a head that is not as described here raises.
MALFORMED = (ValueError, TypeError, LookupError, OverflowError)

# The kinds of failure, by their numbers.
KINDS = (
    "", "python", "conversion", "invalid_request", "unavailable", "unauthenticated", "overloaded", "worker_died",
    "session_lost", "limit_exceeded", "deadline_exceeded", "cancelled",
)  # fmt: skip
PYTHON, CONVERSION = KINDS.index("python"), KINDS.index("conversion")


class Operation(IntEnum):
    IDENTITY = 1
    GET_VARIABLE = 2
    SET_VARIABLE = 3
    LIST_VARIABLES = 4
    GET_ATTRIBUTE = 5
    SET_ATTRIBUTE = 6
    GET_ITEM = 7
    SET_ITEM = 8
    IMPORT_MODULE = 9
    NEXT = 10
    CLOSE = 11
    HAS_METHODS = 12
    CHECK_ARITY = 13
    GET_BATCHING = 14


# How arrays that are not tiny come back.
IN_CHUNKS, SHARED, INLINE = range(3)


class Spec(NamedTuple):
    dtype: str
    shape: Sequence[int] | None  # None for any shape.


Named = Sequence[tuple[str, Spec | None]]


class Script(NamedTuple):
    code: str
    name: str = ""
    path: str = ""
    inputs: Named = ()
    outputs: Named = ()
    evaluate: bool = False
    check_only: bool = False
    environment: Mapping[str, str] = {}
    arguments: Sequence[str] = ()
    classpath: Sequence[str] = ()
    jvm_options: Sequence[str] = ()
    has_stdin: bool = False
    cell: bool = False
    stays_forkable: bool = False


# An `object_id` that no object has.
FIRST_VALUE = 1


class Callee(NamedTuple):
    global_name: str = ""
    object_id: int = 0
    operation: int = 0
    attributes: Sequence[str] = ()
    follow_hints: bool = False


class Invoke(NamedTuple):
    callee: Callee
    keywords: Named = ()
    argument_specs: Sequence[Spec | None] = ()
    iterate: bool = False
    awaits: bool = False
    steps: int = 0


class Batch(NamedTuple):
    callee: Callee
    keywords: Named = ()
    argument_specs: Sequence[Spec | None] = ()
    width: int = 0  # How many arguments each row has.
    start: int = 0
    slice_microseconds: int = 0
    stack: bool = False


class Call(NamedTuple):
    """The head of a CALL. One of the first three fields is set."""

    script: Script | None = None
    invoke: Invoke | None = None
    batch: Batch | None = None
    result_spec: Spec | None = None
    keep_result: bool = False
    discard_result: bool = False
    report_progress: bool = False
    shows_output: bool = False
    follows_output: bool = False  # Its outcome is to come after what it has printed, as a failure always does.
    under_pdb: bool = False
    keep_what_cannot_cross: bool = False


class Failure(NamedTuple):
    kind: int
    message: str
    started: bool = False
    type: str = ""
    line: int = 0
    traceback: str = ""
    client_exception: int = 0
    limit: tuple[str, int, str] | None = None  # Its name, its value and its setting.


class Outcome(NamedTuple):
    """The head of an OUTCOME. That of a plain success is left empty."""

    failure: Failure | None = None
    stack: str = ""  # Where the code was when it was told to stop.
    outputs: Sequence[str] = ()
    written: Sequence[tuple[int, int]] = ()  # The transfer of a writable input, and that of its final content.
    sources: Mapping[str, bytes] = {}
    displays: Sequence[tuple[Mapping[str, bytes], bool, bool]] = ()  # Its forms, `is_value` and `is_figure`.
    row_failures: Sequence[tuple[int, Failure]] = ()


class Lent(NamedTuple):
    """The extras of a client's message."""

    loans: Sequence[tuple[int, int]] = ()  # A number, with the size of a spare or else with 0.
    places: Sequence[tuple[int, int]] = ()  # Where arrays are: a segment and an offset, or 0 and a transfer.
    transfers: Sequence[int] = ()
    released_objects: Sequence[int] = ()
    within: int = 0
    trace: Mapping[str, str] = {}


class Returned(NamedTuple):
    """The extras of a worker's message."""

    loans: Sequence[int] = ()
    places: Sequence[tuple[int, int]] = ()
    transfers: Sequence[int] = ()
    printed: int = 0  # How many `Printed` frames of the server's come before this message.
    microseconds: int = 0
    memory_bytes: int = 0


class Open(NamedTuple):
    session: bool = False
    results: int = IN_CHUNKS
    environment: Mapping[str, str] = {}
    pool_size: int = 0
    pool_index: int = 0
    threads: int = 0
    import_path: Sequence[str] = ()
    log_level: int = 0
    report_memory: bool = False
    report_time: bool = False
    concurrency: int = 0
    pins_sources: bool = False
    sources: Mapping[str, bytes] = {}
    is_origin: bool = False
    packs_frames: bool = False  # Whether the client takes a frame as plain columns.
    tells_failures: bool = False  # Whether the server's log wants to hear of each.
    ring: int = 0  # The ids under which the segment socket has the lane's memory and its bell.
    bell: int = 0
    output_ends: Sequence[int] = ()  # Likewise for the reading ends of the worker's own output, where it needs them.


class Fork(NamedTuple):
    for_pool: bool = False  # The copy is to be a member of a pool.
    for_checkpoint: bool = False  # It is to be a workspace's checkpoint, which only waits.
    for_rollback: bool = False  # The original is a checkpoint, and the copy takes the place of one that has ended.
    environment: Mapping[str, str] = {}  # That of the copy's Open.
    ends: Sequence[int] = ()  # The ids for which the segment socket gives the copy's connections to the server.
    folder: str = ""  # Where the copy keeps its snippets.
    scratch: str = ""  # Where the scratch folder is to be copied to, if anywhere.

    @property
    def is_in_workspace(self) -> bool:
        return self.for_checkpoint or self.for_rollback


def fields_in(head: bytes, count: int) -> list[Any]:
    """For a message that has no call to fail."""
    with contextlib.suppress(*MALFORMED):
        if type(fields := unpack(head)) is list and len(fields) == count:
            return fields
    raise GarbageError(f"a head is not a list of length {count}")


def call_in(head: bytes) -> Call:
    script, invoke, batch, result_spec, *flags = unpack(head)
    if script:
        script[3:5] = map(_named, script[3:5])
        script = Script(*script)
    return Call(
        script, invoke and Invoke(*_callable(invoke)), batch and Batch(*_callable(batch)), _spec(result_spec), *flags
    )


def outcome_in(head: bytes) -> Outcome:
    failure, *rest = unpack(head) if head else [None]
    outcome = Outcome(failure and Failure(*failure), *rest)
    return outcome._replace(row_failures=[(row, Failure(*each)) for row, each in outcome.row_failures])


def returned_in(extras: bytes) -> Returned:
    return Returned(*unpack(extras)) if extras else Returned()


def failure_of(error: ExecutionerError, *, started: bool = False) -> Failure:
    limit = (error.limit, error.value, error.setting) if isinstance(error, LimitExceededError) else None
    return Failure(KINDS.index(error.kind), printable(str(error)), started, limit=limit)


def printable(text: str) -> str:
    """`text` with its lone surrogates escaped, since UTF-8 has no form for them."""
    return text if text.isascii() else text.encode("utf-8", "backslashreplace").decode()


def _callable(fields: list[Any]) -> list[Any]:
    callee, keywords, specs, *rest = fields
    return [Callee(*callee), keywords and _named(keywords), specs and [*map(_spec, specs)], *rest]


def _named(pairs: list[Any]) -> Named:
    return [(name, _spec(spec)) for name, spec in pairs]


def _spec(fields: list[Any] | None) -> Spec | None:
    return Spec(*fields) if fields else None
