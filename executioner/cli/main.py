"""Runs a command. Heavy imports wait until the command is known, and its server is starting."""

import argparse
import json
import os
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from executioner import supplied
from executioner.cli import report
from executioner.cli.launcher import Become, Launcher, tell
from executioner.cli.parser import parser
from executioner.common import pythons, settings
from executioner.errors import CancelledError, ExecutionerError, InvalidRequestError, UnavailableError
from executioner.launch import embedded, serving, supplying


def command(words: Sequence[str] | None = None) -> NoReturn:
    """Exits without finalizing, where gRPC's objects can wait for ever for a lock that its daemon threads held."""
    os._exit(main(words, command))


def main(argv: Sequence[str] | None = None, become: Become = None) -> int:
    """`become` runs another command in a fork of this process, if that is nothing but this command."""
    _open_missing_streams()
    try:
        code = _dispatch(list(sys.argv[1:] if argv is None else argv), become)
        sys.stdout.flush()
        sys.stderr.flush()
        return code
    except OSError as error:
        if isinstance(error, BrokenPipeError):  # As with `| head`.
            return 141
        print(f"executioner: {UnavailableError.kind}: {error}", file=sys.stderr)
        return report.EXIT_CODES[UnavailableError.kind]


def _open_missing_streams() -> None:
    """A daemon may start us with one closed, and the next socket or pipe would then take its number."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, stream := open(os.devnull, mode))  # noqa: SIM115 (it stays open)
            os.set_inheritable(stream.fileno(), True)


def _dispatch(words: list[str], become: Become) -> int:
    ours = words[: words.index("--")] if "--" in words else words
    script_arguments = words[len(ours) + 1 :]
    try:
        if words == embedded.WORDS:
            start = json.loads(sys.stdin.buffer.readline() or '{"flags": ["--version"]}')  # Its owner may be gone.
            return _serve(parser().read([*words, *start["flags"]]), start)
        options = parser().read(ours)
        if script_arguments and options.command != "run":
            raise InvalidRequestError(f"{options.command} takes no arguments after --")
        return _carry_out(options, script_arguments, Launcher(words, become))
    except KeyboardInterrupt as interrupt:
        error = CancelledError("the run was interrupted" if "run" in ours[:1] else "interrupted")
        vars(error).update(vars(interrupt))
        return _failed(error, ours)
    except ExecutionerError as error:
        return _failed(error, ours)


def _carry_out(options: argparse.Namespace, script_arguments: list[str], launcher: Launcher) -> int:
    match options.command:
        case "run":
            from executioner.cli.run import run

            return run(options, script_arguments, launcher)
        case "doctor":
            from executioner.cli.doctor import doctor

            return doctor(options, launcher)
        case "mcp":
            from executioner.cli.mcp import mcp

            return mcp(options, launcher)
        case "replay":
            from executioner.cli.replay import replay

            return replay(options, launcher)
        case "completion":
            from executioner.cli.completion import script

            print(script(options.shell, parser()))
            return 0
        case "generate":
            from executioner.cli.generate import generate

            return generate(options)
        case "cache":
            from executioner.cli.cache import cache

            return cache(options)
        case "serve":
            return _serve(options, {})
    from executioner.cli import status

    return status.status(options) if options.command == "status" else status.health(options)


def _serve(options: argparse.Namespace, start: dict[str, Any]) -> int:
    """`start` is what the owner of an embedded server has sent: from Python a description, from Java a request."""
    variables = dict(os.environ)
    if options.embedded:  # It has one client, which logs for itself. Its owner's variables may be meant for a sidecar.
        variables = {"EXECUTIONER_CLIENT_SHARE": "1", "EXECUTIONER_LOG_LEVEL": "warning"} | variables
        variables |= {"EXECUTIONER_METRICS": "", "EXECUTIONER_PYTHON": ""}
    chosen = settings.resolve(vars(options), variables)
    if request := start.get("request"):
        from executioner.launch import preparing

        python, path = preparing.prepare(preparing.Request(**request), tell)
        supplied.add_to_path(path)
        print(json.dumps({"python": python.executable, "servers_python": sys.executable}), flush=True)
    elif described := start.get("python"):
        python = pythons.Python(**described)
    else:
        python = supplying.chosen(chosen.python, (), tell) or pythons.own()

    from executioner.server.serve import serve

    serve(chosen, python, embedded=options.embedded, stdin=start.get("stdin"))
    return 0


def _failed(error: ExecutionerError, words: list[str]) -> int:
    if words == embedded.WORDS:
        print(json.dumps({"ready": False, **serving.described(error)}), flush=True)
        return report.EXIT_CODES[error.kind]
    return report.Report(as_json="--json" in words).fail(error)
