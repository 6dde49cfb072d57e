"""Clients and sessions."""

import contextlib
import logging
import os
import weakref
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from executioner.channel.heads import Callee, Operation
from executioner.client.channel import Channel, Credentials
from executioner.client.connection import Connection
from executioner.client.interpreter import Interpreter
from executioner.client.messages import Outgoing
from executioner.client.shared import SharedArray
from executioner.client.snippet import Result, Snippet, check_lists
from executioner.client.workspace import Workspace, WorkspaceSpec
from executioner.common import targets
from executioner.launch import embedded, supplying

AnyPath = str | os.PathLike[str]


class Session:
    """An interpreter that keeps its globals. Calls from any thread run one at a time.

    An exception leaves it usable. So does a timeout or Ctrl-C, if the code stops within the server's grace period.
    """

    def __init__(self, interpreter: Interpreter, opened: "weakref.WeakSet[Interpreter | Workspace]") -> None:
        self._interpreter = interpreter
        self._opened = opened

    def run(self, snippet: Snippet | str) -> Result:
        """Runs a snippet. Its inputs stay as globals."""
        return _script(self._interpreter, _snippet(snippet), evaluate=False, is_first=False)[1]

    def eval(self, snippet: Snippet | str) -> Any:
        """Runs a snippet that ends in an expression, and returns that value."""
        return _script(self._interpreter, _snippet(snippet), evaluate=True, is_first=False)[0]

    def get(self, name: str) -> Any:
        """The value of a global."""
        return self._function(Callee(operation=Operation.GET_VARIABLE), None)(name)

    def set(self, name: str, value: Any) -> None:
        """Sets a global."""
        self._function(Callee(operation=Operation.SET_VARIABLE), None)(name, value)

    def function(self, name: str, *, timeout: float | None = None) -> Callable[..., Any]:
        """A global or builtin function, an attribute of one such as `model.predict`, or `module:name`."""
        module, colon, rest = name.rpartition(":")
        first, *attributes = rest.split(".")
        return self._function(Callee(global_name=module + colon + first, attributes=attributes), timeout)

    def fork(self) -> "Session":
        """A new session with all of this one's Python state. It needs Linux, and a session without other threads."""
        self.run("")  # A session that is closed or lost says so.
        return _set_up(self._interpreter.fork(), Snippet(""), self._opened)

    def close(self) -> None:
        """Cancels the call in flight, and waits for the interpreter to end as a script ends."""
        self._interpreter.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _function(self, callee: Callee, timeout: float | None) -> Callable[..., Any]:
        def call(*arguments: Any, **keywords: Any) -> Any:
            outgoing = Outgoing(self._interpreter.connection)
            outgoing.invoke(callee, arguments, keywords)
            return self._interpreter.call(outgoing, Snippet("", timeout=timeout))[0]

        return call


class Client:
    """Runs Python in other processes. It comes from `start` or `connect`, and is safe from any thread."""

    def __init__(self, connection: Connection, server: embedded.EmbeddedServer | None = None) -> None:
        self._connection = connection
        self._server = server
        self._sessions: weakref.WeakSet[Interpreter | Workspace] = weakref.WeakSet()
        self._is_closed = False

    def run(self, snippet: Snippet | str) -> Result:
        """Runs a snippet in a fresh interpreter, as `python file.py` would."""
        return self._once(_snippet(snippet), evaluate=False)[1]

    def eval(self, snippet: Snippet | str) -> Any:
        """Runs a snippet that ends in an expression, in a fresh interpreter, and returns that value."""
        return self._once(_snippet(snippet), evaluate=True)[0]

    def open_session(self, setup: Snippet | str = "") -> Session:
        """A session that has run `setup`, and has its environment and its memory limit for life."""
        interpreter = Interpreter(self._open(), first := _snippet(setup), is_session=True)
        return _set_up(interpreter, first, self._sessions)

    def open_workspace(
        self, spec: WorkspaceSpec | None = None, *, saved: str | os.PathLike[str] | None = None
    ) -> Workspace:
        """A sandboxed interpreter with files of its own, for code that nobody has reviewed. It needs Linux.

        With `saved`, it resumes what `Workspace.save` has written to that file.
        """
        self._sessions.add(workspace := Workspace(self._open(), spec or WorkspaceSpec(), saved))
        return workspace

    def allocate(self, dtype: Any, shape: int | Sequence[int]) -> SharedArray:
        """A zeroed array that snippets can see without a copy."""
        return self._open().allocate(dtype, [shape] if isinstance(shape, int) else shape)

    def shares_memory(self) -> bool:
        """If not, a shared array is copied to each call, and back if it is writable."""
        return self._open().shares_memory()

    def unavailable(self) -> dict[str, str]:
        """What the server cannot do on its system, such as `sandbox` or `forking`, each with the reason."""
        return dict(self._open().channel.status().unavailable)

    def fingerprint(self, *modules: str) -> dict[str, Any]:
        """What `executioner doctor` shows of a worker, with the native libraries that these modules load."""
        code = "import executioner.fingerprint\nexecutioner.fingerprint.take(modules)"
        return dict(self.eval(Snippet(code, inputs={"modules": list(modules)})))

    def close(self) -> None:
        """Ends every interpreter, and the server if `start` started it."""
        self._is_closed = True
        opened = list(self._sessions)
        for each in opened:  # All end at once, so a silent server is waited for only once.
            if isinstance(each, Interpreter):
                each.begin_closing()
            else:
                each._begin_closing()
        for each in opened:
            each.close()
        self._connection.close()
        if self._server:
            self._server.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _open(self) -> Connection:
        if self._is_closed:
            raise ValueError("this client is closed")
        return self._connection

    def _once(self, snippet: Snippet, *, evaluate: bool) -> tuple[Any, Result]:
        with contextlib.closing(Interpreter(self._open(), snippet, is_session=False)) as interpreter:
            return _script(interpreter, snippet, evaluate=evaluate, is_first=True)


def start(
    *,
    python: AnyPath | None = None,
    requirements: Sequence[str] = (),
    environment: Mapping[str, str] | None = None,
    **settings: Any,
) -> Client:
    """Starts a server that ends with `close`, or with this process.

    Its workers run under `python`, which must have the `requirements`. Without `python` they run under this one, or in
    a cached environment if there are requirements. `settings` are the flags of `serve`, as in `preload=["pandas"]`.
    """
    check_lists(requirements=requirements)
    chosen = supplying.chosen(os.fspath(python or ""), requirements, logging.getLogger("executioner").info)
    settings["environment"] = [f"{name}={value}" for name, value in (environment or {}).items()]
    flags = [flag for name, value in settings.items() for flag in _flags(name, value)]
    return attach(embedded.EmbeddedServer(flags, chosen), requirements if python else ())


def attach(server: embedded.EmbeddedServer, requirements: Sequence[str] = ()) -> Client:
    try:
        return Client(Connection(Channel(server.target(), Credentials()), requirements), server)
    except BaseException:
        server.close()
        raise


def connect(
    target: str,
    *,
    token: str | None = None,
    token_file: AnyPath | None = None,
    tls_ca: AnyPath | None = None,
    tls_client_cert: AnyPath | None = None,
    tls_client_key: AnyPath | None = None,
    insecure_plaintext: bool = False,
    sandbox: bool = False,
    requirements: Sequence[str] = (),
    import_path: Sequence[AnyPath] = (),
    shared_memory: bool = True,
) -> Client:
    """Connects to a server at `unix:///path` or `host:port`. The default token is `EXECUTIONER_TOKEN`.

    The server must have the `requirements`, and a sandbox if one is asked for. The folders of `import_path` are
    uploaded. Without `shared_memory`, arrays are streamed even to a server on this machine.
    """
    check_lists(requirements=requirements, import_path=import_path)
    file, *tls = (os.fspath(each) if each else None for each in (token_file, tls_ca, tls_client_cert, tls_client_key))
    credentials = Credentials(token or targets.token(file), tls[0], tls[1], tls[2], insecure_plaintext)
    connection = Connection(Channel(target, credentials), requirements, list(map(Path, import_path)), sandbox=sandbox)
    connection.may_share = shared_memory
    return Client(connection)


def _flags(name: str, value: Any) -> list[str]:
    flag = "--" + name.replace("_", "-")
    if value is None or isinstance(value, bool):
        return [flag] if value else []
    return [f"{flag}={each}" for each in (value if isinstance(value, list | tuple) else [value])]


def _snippet(given: Snippet | str) -> Snippet:
    return given if isinstance(given, Snippet) else Snippet(given)


def _set_up(interpreter: Interpreter, first: Snippet, opened: "weakref.WeakSet[Interpreter | Workspace]") -> Session:
    try:
        _script(interpreter, first, evaluate=False, is_first=True)
    except BaseException:
        interpreter.close()
        raise
    opened.add(interpreter)
    return Session(interpreter, opened)


def _script(interpreter: Interpreter, snippet: Snippet, *, evaluate: bool, is_first: bool) -> tuple[Any, Result]:
    def pack() -> Outgoing:
        outgoing = Outgoing(interpreter.connection)
        outgoing.script(snippet, evaluate=evaluate, is_first=is_first)
        return outgoing

    return interpreter.call(pack(), snippet, repack=pack)
