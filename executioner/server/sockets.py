"""Where the server listens: Unix sockets that no other user can open."""

import contextlib
import fcntl
import os
import socket
import stat
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from executioner.errors import InvalidRequestError, UnavailableError

SEGMENT_SUFFIX = ".shm"
_MAX_PATH_BYTES = (107 if sys.platform == "linux" else 103) - len(SEGMENT_SUFFIX)


def make_runtime_directory() -> str:
    """A private folder, with a path short enough for a socket in it."""
    short_enough = len(os.fsencode(tempfile.gettempdir())) < _MAX_PATH_BYTES - 40
    return tempfile.mkdtemp(prefix="executioner-", dir=None if short_enough else "/tmp")


def default_target() -> str:
    runtime = os.environ.get("XDG_RUNTIME_DIR", "")
    folder = Path(runtime, "executioner") if os.path.isdir(runtime) else Path(f"/tmp/executioner-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise UnavailableError(f"{folder} is not a folder private to this user; remove it, or pass --bind")
    return f"unix://{folder}/server.sock"


def path_of(target: str) -> str:
    path = target.removeprefix("unix://")
    if not target.startswith("unix:///"):
        raise InvalidRequestError(f"cannot listen on {target!r}: a target must be unix:// and an absolute path")
    if (length := len(os.fsencode(path))) > _MAX_PATH_BYTES:
        raise InvalidRequestError(f"the socket path {path} has {length} bytes, and at most {_MAX_PATH_BYTES} work")
    return path


@contextlib.contextmanager
def claimed(path: str, bind_grpc: Callable[[str], object]) -> Iterator[socket.socket]:
    """Listen for gRPC at `path`, and give the segment socket beside it."""
    with contextlib.ExitStack() as stack:
        # A socket gets its mode from the umask. No other thread makes files at this point.
        umask = os.umask(0o077)
        try:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            _lock(path, stack)
            for each in (path, path + SEGMENT_SUFFIX):
                _remove_socket(each)
                stack.callback(_remove_socket, each)
            listener = stack.enter_context(socket.socket(socket.AF_UNIX))
            listener.bind(path + SEGMENT_SUFFIX)
            listener.listen(128)
            listener.setblocking(False)
            bind_grpc(path)
        except (OSError, RuntimeError) as error:
            raise UnavailableError(f"cannot listen on {path}: {error}") from None
        finally:
            os.umask(umask)
        yield listener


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
