"""What the server tells the template, and the template a worker, when it starts them."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import NamedTuple, Self


class Sandbox(NamedTuple):
    """What a confined worker may use, besides its own folder."""

    readable: Sequence[str]
    writable: Sequence[str]
    network: bool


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
    ignores_sigterm: bool = False

    def dumps(self) -> str:
        return json.dumps(asdict(self))

    def arguments(self) -> list[str]:
        """For Python."""
        return ["-P", "-m", "executioner.worker.process", self.dumps()]

    @classmethod
    def loads(cls, text: str) -> Self:
        fields = json.loads(text)
        return cls(**fields | {"sandbox": fields["sandbox"] and Sandbox(*fields["sandbox"])})
