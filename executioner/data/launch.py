"""What the server tells the template, and the template a worker, when it starts them."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import NamedTuple, Self

from executioner import supplied

_VARIABLE = "EXECUTIONER_LAUNCH"


class Sandbox(NamedTuple):
    """What a confined worker may use, besides its own folder."""

    readable: Sequence[str]
    writable: Sequence[str]
    network: bool
    # Only a workspace has these.
    disk_limit: int = 0
    process_limit: int = 0

    @property
    def is_workspace(self) -> bool:
        return self.disk_limit > 0


@dataclass(frozen=True)
class Launch:
    directory: str  # The template's holds those of all workers.
    preload: Sequence[str]
    import_path: Sequence[str]
    message_limit: int
    code_limit: int
    depth_limit: int
    handle_limit: int
    sandbox: Sandbox | None
    borrowed: Mapping[str, str]
    ignores_sigterm: bool = False
    debug_port: int = 0
    has_stdin: bool = False

    def dumps(self) -> str:
        return json.dumps(asdict(self))

    def arguments(self) -> list[str]:
        """For Python."""
        return [*supplied.worker_arguments("executioner.worker", self.borrowed), self.dumps()]

    def in_secret(self) -> tuple[list[str], dict[str, str]]:
        """The same with a variable, since anyone can see a process's arguments."""
        return [*self.arguments()[:-1], _VARIABLE], {_VARIABLE: self.dumps()}

    @classmethod
    def loads(cls, text: str) -> Self:
        fields = json.loads(os.environ.pop(text) if text == _VARIABLE else text)
        return cls(**fields | {"sandbox": fields["sandbox"] and Sandbox(*fields["sandbox"])})
