"""asyncio's loop for Windows has no `add_reader`, and its other one can watch no pipes."""

import asyncio
from collections.abc import Callable
from typing import Any


class Loop(asyncio.ProactorEventLoop):
    """A read of no bytes ends when there are some, and takes none. It takes objects that have a `fileno`."""

    def __init__(self) -> None:
        self.port: Any = asyncio.IocpProactor()
        self._reads: dict[object, asyncio.Future[Any]] = {}
        super().__init__(self.port)

    def add_reader(self, source: Any, callback: Callable[..., object], *arguments: Any) -> None:  # type: ignore[override]
        def on_ready(_: object) -> None:
            if not read.cancelled():
                read.exception()  # The callback's own read meets it again.
            if self._reads.get(source) is read:
                try:
                    callback(*arguments)
                finally:
                    if self._reads.get(source) is read:
                        self.add_reader(source, callback, *arguments)

        self.remove_reader(source)
        try:
            read = self.port.recv(source, 0)
        except OSError:
            (read := self.create_future()).set_result(b"")
        self._reads[source] = read
        read.add_done_callback(on_ready)

    def remove_reader(self, source: Any) -> bool:
        if read := self._reads.pop(source, None):
            read.cancel()
        return read is not None
