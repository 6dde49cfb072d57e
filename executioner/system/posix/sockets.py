"""Unix sockets that only the server's own user, or one group, can open."""

import contextlib
import fcntl
import grp
import os
import socket
import stat
import sys
import tempfile
import urllib.parse
from collections.abc import Callable, Iterator
from pathlib import Path

from executioner.errors import InvalidRequestError, UnavailableError
from executioner.system import contract
from executioner.system.contract import SEGMENT_SUFFIX

_MAX_PATH_BYTES = (107 if sys.platform == "linux" else 103) - len(SEGMENT_SUFFIX)


class Sockets(contract.Sockets):
    def path_in(self, text: str) -> str:
        return text if text.startswith("/") else ""

    def default_path(self) -> str:
        runtime = os.environ.get("XDG_RUNTIME_DIR", "")
        folder = Path(runtime, "executioner") if os.path.isdir(runtime) else Path(f"/tmp/executioner-{os.getuid()}")
        return f"{folder}/server.sock"

    def make_runtime_directory(self) -> str:
        short_enough = len(os.fsencode(tempfile.gettempdir())) < _MAX_PATH_BYTES - 40
        return tempfile.mkdtemp(prefix="executioner-", dir=None if short_enough else "/tmp")

    def make_private(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, exist_ok=True)
        found = folder.lstat()
        if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
            raise UnavailableError(f"{folder} is not a folder private to this user; remove it, or pass --bind")

    def group_id(self, name: str) -> int:
        try:
            return int(name) if name.isdecimal() and len(name) < 10 else grp.getgrnam(name).gr_gid
        except KeyError:
            raise InvalidRequestError(f"--socket-group is {name!r}, but there is no such group") from None

    @contextlib.contextmanager
    def claimed(
        self, path: str, group: int | None, secret: str, bind_grpc: Callable[[str], int]
    ) -> Iterator[socket.socket]:
        if (length := len(os.fsencode(path))) > _MAX_PATH_BYTES:
            raise InvalidRequestError(f"the socket path {path} has {length} bytes, and at most {_MAX_PATH_BYTES} work")
        with contextlib.ExitStack() as stack:
            # A socket gets its mode from the umask. No other thread makes files at this point.
            umask = os.umask(0o077)
            try:
                new_folders = [each for each in Path(path).parents if not each.exists()]
                os.makedirs(os.path.dirname(path), exist_ok=True)
                _lock(path, stack)
                for each in (path, path + SEGMENT_SUFFIX):
                    _remove_socket(each)
                    stack.callback(_remove_socket, each)
                segment_socket = stack.enter_context(listener(path + SEGMENT_SUFFIX))
                bind_grpc(self.find(path)[0])
                if group is not None:
                    _share([*new_folders, Path(path), Path(path + SEGMENT_SUFFIX)], group)
            except (OSError, RuntimeError) as error:
                raise UnavailableError(f"cannot listen on {path}: {error}") from None
            finally:
                os.umask(umask)
            yield segment_socket

    def find(self, path: str) -> tuple[str, str]:
        return "unix:" + urllib.parse.quote(os.fsencode(path)), ""

    def connect(self, address: str) -> socket.socket:
        with contextlib.ExitStack() as undo:
            connection = undo.enter_context(socket.socket(socket.AF_UNIX))
            connection.settimeout(30)
            connection.connect(address)
            undo.pop_all()
        return connection


def listener(address: str) -> socket.socket:
    made = socket.create_server(address, family=socket.AF_UNIX, backlog=128)
    made.setblocking(False)
    return made


def _share(paths: list[Path], group: int) -> None:
    try:
        for path in paths:
            os.chown(path, -1, group)
            path.chmod(0o710 if path.is_dir() else 0o660)
    except PermissionError:
        raise InvalidRequestError(f"--socket-group is {group}, but this user is not in that group") from None


def _lock(path: str, stack: contextlib.ExitStack) -> None:
    """gRPC replaces a socket without asking whether it is live, so a second server would steal the address."""
    lock = Path(path + ".lock")
    while True:
        descriptor = os.open(lock, os.O_CREAT | os.O_RDWR | os.O_NOFOLLOW, 0o600)
        stack.callback(os.close, descriptor)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UnavailableError(f"another server is listening on {path}; stop it, or pass another --bind") from None
        if os.fstat(descriptor).st_nlink:  # Else its last holder removed it just now, and it locks nothing.
            stack.callback(lock.unlink, missing_ok=True)
            return


def _remove_socket(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        if not stat.S_ISSOCK(os.lstat(path).st_mode):
            raise UnavailableError(f"{path} exists and is not a socket; move it, or pass another --bind")
        os.remove(path)
