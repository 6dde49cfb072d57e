"""Reads the command line. Heavy imports wait until the command is known, and its server is starting."""

import argparse
import json
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

import executioner
from executioner import settings
from executioner.cli import connecting, report
from executioner.errors import CancelledError, ExecutionerError, InvalidRequestError, UnavailableError

_RUN_EXAMPLES = """examples:
  executioner run -c 'y = x * 2' -i x=21 -o y
  executioner run train.py -i images=@images.npy -o weights=weights.npy --timeout 600 -- --epochs 3
"""
_SERVE_EXAMPLE = """Each option is also a variable, such as EXECUTIONER_SHM_LIMIT; commas separate repeated values.

example:
  executioner serve --bind unix:///run/executioner/server.sock --workers 4 --preload sklearn.svm
"""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InvalidRequestError(f"{message} (see `{self.prog} --help`)")


def _parser() -> _Parser:
    parser = _Parser(prog="executioner", description="Runs Python in isolated interpreters.", allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"executioner {executioner.__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str, examples: str) -> _Parser:
        layout = argparse.RawDescriptionHelpFormatter
        return commands.add_parser(
            name, help=purpose, description=purpose, epilog=examples, formatter_class=layout, allow_abbrev=False
        )

    run = command("run", "run a script in a fresh interpreter", _RUN_EXAMPLES)
    add = run.add_argument
    add("file", nargs="?", metavar="FILE", help="the script, or - for standard input; its own arguments follow --")
    add("-c", dest="code", metavar="CODE", help="the script's text")
    add(
        "-i",
        dest="inputs",
        action="append",
        default=[],
        metavar="NAME=JSON",
        help="an input; or NAME=@FILE (.json, .npy, .npz)",
    )
    add("-s", dest="texts", action="append", default=[], metavar="NAME=TEXT", help="an input that is plain text")
    add(
        "-o",
        dest="outputs",
        action="append",
        default=[],
        metavar="NAME",
        help="an output; or NAME=FILE (.json, .npy, .npz)",
    )
    add("--classpath", action="append", default=[], metavar="PATH", help="jars and folders whose classes it imports")
    add("--jvm-option", action="append", default=[], metavar="OPTION", help="for their JVM: --jvm-option=-Xmx1g")
    connecting.add_flag(run, "timeout", "SECONDS", "kill the script after this long")
    connecting.add_flag(run, "memory-limit", "SIZE", "kill the script if it and its children need more")
    connecting.add_flag(run, "sandbox", "", "confine the script; with --connect, insist that the server does")
    add("--json", action="store_true", help="print one JSON object, and nothing else")
    connecting.add_flags(run, "use the server at unix:///PATH or HOST:PORT, and start none")

    about_target = "the server; the default is where serve would listen"
    status = command("status", "show a server's workers, what they are running, and its memory", "")
    status.add_argument("--json", action="store_true", help="print one JSON object, and nothing else")
    connecting.add_flags(status, about_target)
    connecting.add_flags(
        command("health", "exit with 0 if a server can start workers; needs no token", ""), about_target
    )

    add = command("serve", "serve clients until stopped", _SERVE_EXAMPLE).add_argument
    for each in settings.SETTINGS:
        help = each.help.replace("%", "%%")
        if each.metavar:
            add(each.flag, action="append" if each.repeated else "store", metavar=each.metavar, help=help)
        else:
            add(each.flag, action="store_const", const="true", help=help)
    add("--embedded", action="store_true", help=argparse.SUPPRESS)  # For clients that start their own server.
    return parser


def command() -> NoReturn:
    """Exits without finalizing, where gRPC's objects can wait for ever for a lock that its daemon threads held."""
    os._exit(main())


def main(argv: Sequence[str] | None = None) -> int:
    _open_missing_streams()
    try:
        code = _dispatch(list(sys.argv[1:] if argv is None else argv))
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


def _dispatch(words: list[str]) -> int:
    ours = words[: words.index("--")] if "--" in words else words
    script_arguments = words[len(ours) + 1 :]
    try:
        options = _parser().parse_args(ours)
        if options.command == "run":
            from executioner.cli.run import run

            return run(options, script_arguments)
        if script_arguments:
            raise InvalidRequestError(f"{options.command} takes no arguments after --")
        if options.command == "serve":
            return _serve(options)
        from executioner.cli import status

        return status.status(options) if options.command == "status" else status.health(options)
    except KeyboardInterrupt:
        return _failed(CancelledError("interrupted"), ours)
    except ExecutionerError as error:
        return _failed(error, ours)


def _serve(options: argparse.Namespace) -> int:
    from executioner.server.serve import serve

    variables = dict(os.environ)
    if options.embedded:  # It has one client, which logs for itself. Its owner's variables may be meant for a sidecar.
        variables = {"EXECUTIONER_CLIENT_SHARE": "1", "EXECUTIONER_LOG_LEVEL": "warning"} | variables
        variables.pop("EXECUTIONER_METRICS", None)
    serve(settings.resolve(vars(options), variables), embedded=options.embedded)
    return 0


def _failed(error: ExecutionerError, words: list[str]) -> int:
    if "--embedded" in words:
        print(json.dumps({"ready": False, "kind": error.kind, "message": str(error)}), flush=True)
        return report.EXIT_CODES[error.kind]
    return report.Report(as_json="--json" in words).finish({}, report.describe_error(error))
