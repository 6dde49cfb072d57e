"""Neither grpcio nor asyncio listens on a Unix socket here. So a path names a private file with a port and a secret."""

import contextlib
import os
import re
import secrets
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from executioner.errors import InvalidRequestError, UnavailableError
from executioner.system import contract
from executioner.system.windows import api
from executioner.system.windows.machine import Machine

_LOCAL_PATH = re.compile(r"/?([A-Za-z]:[/\\].*)")
_ADDRESS = re.compile(r"(127\.0\.0\.1:\d+) ([0-9a-f]*)\n")
_RUNTIME_PATTERN = "executioner-run-" + "[0-9a-f]" * 16


class Sockets(contract.Sockets):
    needs_secret = True

    def path_in(self, text: str) -> str:
        return os.path.normpath(found[1]) if (found := _LOCAL_PATH.fullmatch(text)) else ""

    def default_path(self) -> str:
        return str(Machine().cache_folder() / "executioner-server" / "server.sock")

    def make_runtime_directory(self) -> str:
        """Nothing is left to clear up after a server that is killed, so the next one does. A live one has a marker."""
        parent = Path(os.path.realpath(tempfile.gettempdir()))  # Without short names, such as RUNNER~1.
        for each in parent.glob(_RUNTIME_PATTERN):
            if not each.with_suffix(".live").exists():
                shutil.rmtree(each, ignore_errors=True)
        directory = str(parent / f"executioner-run-{secrets.token_hex(8)}")
        api.create_fleeting(directory + ".live")
        api.call("CreateDirectoryW", directory, api.private())
        return directory

    def make_private(self, folder: Path) -> None:
        """The user's local application data is so already."""
        folder.mkdir(parents=True, exist_ok=True)

    def group_id(self, name: str) -> int:
        raise UnavailableError("--socket-group needs Linux or macOS; bind to 127.0.0.1, and share a --token-file")

    @contextlib.contextmanager
    def claimed(self, path: str, group: int | None, secret: str, bind_grpc: Callable[[str], int]) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            try:
                os.makedirs(os.path.dirname(path), exist_ok=True)
                stack.callback(os.close, descriptor := api.create_fleeting(path))
                os.write(descriptor, f"127.0.0.1:{bind_grpc('127.0.0.1:0')} {secret}\n".encode())
            except FileExistsError:
                raise UnavailableError(
                    f"another server is listening on {path}, or another file is there; stop it, or pass another --bind"
                ) from None
            except (OSError, RuntimeError) as error:
                raise UnavailableError(f"cannot listen on {path}: {error}") from None
            yield None

    def find(self, path: str) -> tuple[str, str]:
        try:
            with open(api.open_existing(path), encoding="latin-1") as file:
                found = _ADDRESS.fullmatch(file.read(256))
        except OSError as error:
            raise UnavailableError(f"no server answers at unix://{path}: {error.strerror}") from None
        if not found:
            raise InvalidRequestError(f"{path} is not the address of a server")
        return found[1], found[2]
