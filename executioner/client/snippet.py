"""What is run, and what comes of it."""

import io
import os
import tokenize
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Any, Self

from executioner.errors import InvalidRequestError


@dataclass(frozen=True)
class ArraySpec:
    """What an array must be. In the shape -1 stands for any size, and without one any rank will do."""

    dtype: str
    shape: Sequence[int] | None = None


@dataclass(frozen=True)
class Snippet:
    """Python code with its inputs and outputs.

    Inputs may be any value that crosses, a `SharedArray`, or a callable, which becomes a callback. `specs` declares
    inputs and outputs by name. `timeout` is in seconds, and `memory_limit` in bytes. `name` is the file name in
    tracebacks. `stdin` gives a run the next bytes of its standard input, and none at the end. `on_output` gets bytes
    as they are printed, and whether to stderr; `on_progress` gets the arguments of `executioner.progress`.
    """

    code: str
    _: KW_ONLY
    inputs: Mapping[str, Any] = field(default_factory=dict)
    outputs: Sequence[str] = ()
    specs: Mapping[str, ArraySpec] = field(default_factory=dict)
    timeout: float | None = None
    memory_limit: int | None = None
    name: str = "snippet.py"
    file: Path | None = None
    arguments: Sequence[str] = ()
    environment: Mapping[str, str] = field(default_factory=dict)
    classpath: Sequence[str | os.PathLike[str]] = ()
    jvm_options: Sequence[str] = ()
    stdin: Callable[[], bytes] | None = None
    on_output: Callable[[bytes, bool], object] | None = None
    on_progress: Callable[[float, float | None, str], object] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.code, str):
            raise TypeError(f"code is text, not a {type(self.code).__name__}; for a file use Snippet.from_file")
        check_lists(
            outputs=self.outputs, arguments=self.arguments, classpath=self.classpath, jvm_options=self.jvm_options
        )

    @classmethod
    def from_file(cls, file: str | os.PathLike[str], **fields: Any) -> Self:
        """The code in a file. Where the server sees the same file, modules beside it can be imported."""
        path = Path(os.path.abspath(file))
        try:
            return cls(source_text(path.read_bytes(), str(file)), **{"name": path.name, "file": path, **fields})
        except OSError as error:
            raise InvalidRequestError(f"cannot read the script {file}: {error.strerror}") from None


@dataclass(frozen=True)
class Result:
    """A snippet's outputs, which `result[name]` also gives, and what it printed."""

    outputs: Mapping[str, Any]
    stdout: str
    stderr: str

    def __getitem__(self, name: str) -> Any:
        return self.outputs[name]


def check_lists(**given: object) -> None:
    """A string is a sequence too, and each of its letters would be taken for an item."""
    for name, value in given.items():
        if isinstance(value, str | bytes | os.PathLike):
            raise TypeError(f"{name} takes a list, not one string")


def source_text(data: bytes, origin: str) -> str:
    try:
        if data.startswith((b"\xff\xfe", b"\xfe\xff")):
            return data.decode("utf-16")
        return data.decode(tokenize.detect_encoding(io.BytesIO(data).readline)[0])
    except (SyntaxError, UnicodeError, LookupError) as error:
        raise InvalidRequestError(
            f"{origin} cannot be decoded ({error}); save it as UTF-8, or name its encoding in a `# coding:` line"
        ) from None
