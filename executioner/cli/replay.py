"""`executioner replay`."""

import argparse
import contextlib
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from executioner.cli import report
from executioner.cli.launcher import Launcher
from executioner.errors import ExecutionerError, InvalidRequestError

if TYPE_CHECKING:
    from executioner.client import Client
    from executioner.common import wire
    from executioner.v1.saved_pb2 import SavedCall

_TITLE, _VERSIONS = b"executioner call ", (b"1", b"2")


def replay(options: argparse.Namespace, launcher: Launcher) -> int:
    if options.pdb and options.connect is not None:
        raise InvalidRequestError("--pdb needs this terminal, which the server of --connect does not have")
    if options.show:
        print(_described(_load(options.file)))
        return 0
    with launcher.client(options, launcher.python(options), (), 0 if options.pdb else None) as client:
        return _run(_load(options.file), client(), under_pdb=options.pdb)


def _load(file: str) -> "SavedCall":
    from google.protobuf.message import DecodeError

    from executioner.v1.saved_pb2 import SavedCall

    try:
        line, _, body = Path(file).read_bytes().partition(b"\n")
    except OSError as error:
        raise InvalidRequestError(f"cannot read {file}: {error.strerror}") from None
    if not line.startswith(_TITLE):
        raise InvalidRequestError(f"{file} is not a saved call")
    if (version := line.removeprefix(_TITLE)) not in _VERSIONS and version.isdigit():
        raise InvalidRequestError(f"{file} has format {version[:9].decode()}, which needs a newer Executioner")
    with contextlib.suppress(DecodeError, ValueError):
        saved = SavedCall.FromString(body)
        if (
            version in _VERSIONS
            and saved.calls
            and saved.HasField("failure")
            and "packages" in json.loads(saved.fingerprint)
        ):
            return saved
    raise InvalidRequestError(f"{file} is damaged or cut short; it has to be copied as binary")


def _described(saved: "SavedCall") -> str:
    from executioner.common import wire

    steps = [
        f"# {each.script.name}\n{each.script.code}" if each.HasField("script") else _name(each) for each in saved.calls
    ]
    return "\n\n".join([*steps, f"# It ended as {wire.kind_name(saved.failure)}: {wire.error_of(saved.failure)}"])


def _name(call: "wire.Call") -> str:
    callee = call.batch.callee if call.HasField("batch") else call.invoke.callee
    return (
        f"# A call of {'.'.join([callee.global_name, *callee.attributes])}" if callee.global_name else "# An assignment"
    )


def _run(saved: "SavedCall", client: "Client", *, under_pdb: bool) -> int:
    from executioner.client import Snippet
    from executioner.client.interpreter import Interpreter
    from executioner.client.saved import SavedOutgoing
    from executioner.common import wire

    printer, connection = report.Report(as_json=False), client._open()
    _note_differences(json.loads(saved.fingerprint), client.fingerprint())
    if saved.is_partial:
        print("executioner: some earlier scripts of this session could not be saved", file=sys.stderr)
    first = Snippet("", environment=dict(saved.environment), memory_limit=saved.memory_limit)
    with contextlib.closing(
        Interpreter(connection, first, is_session=True, more=wire.Open(code=saved.import_path))
    ) as one:
        for index, call in enumerate(saved.calls, 1):
            is_last = index == len(saved.calls)
            call.under_pdb = is_last and under_pdb
            timeout = saved.timeout_seconds if is_last and not under_pdb else None
            about = Snippet("", timeout=timeout or None, on_output=printer.printed if is_last else None)
            if not is_last:  # What it gave is not wanted, and may be unable to cross.
                call.keep_result = True
            try:
                one.call(SavedOutgoing(connection, call), about, decodes=False)
            except ExecutionerError as error:
                if not is_last:
                    print("executioner: an earlier step has failed, which had succeeded", file=sys.stderr)
                return printer.fail(error)
    print(
        f"executioner: this time the call succeeded; it had ended as {wire.kind_name(saved.failure)}", file=sys.stderr
    )
    return 0


def _note_differences(then: Any, now: Any) -> None:
    old, new = ({"Python": each["interpreter"]["version"], **each["packages"]} for each in (then, now))
    if differing := [
        f"{name} {was} ({new.get(name, 'missing')} here)" for name, was in old.items() if new.get(name) != was
    ]:
        print(f"executioner: the call had {', '.join(differing)}", file=sys.stderr)
