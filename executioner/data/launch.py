"""What the server tells the template, and the template a worker, when it starts them."""

import json
from dataclasses import asdict, dataclass
from typing import NamedTuple, Self


@dataclass(frozen=True)
class Launch:
    directory: str  # The template's holds those of all workers.
    preload: tuple[str, ...]
    message_limit: int
    code_limit: int
    depth_limit: int
    handle_limit: int

    def dumps(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def loads(cls, text: str) -> Self:
        fields = json.loads(text)
        return cls(**fields | {"preload": tuple(fields["preload"])})


class Descriptors(NamedTuple):
    """A worker's ends of its connections to the server."""

    stdout: int
    stderr: int
    channel: int
    segments: int
    status: int
    lifeline: int
