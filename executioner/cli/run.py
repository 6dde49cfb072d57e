"""`executioner run`."""

import argparse
import contextlib
import io
import os
import sys
import tokenize
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from executioner import settings, wire
from executioner.cli import connecting, report
from executioner.client.embedded import embedded_server
from executioner.errors import ExecutionerError, InvalidRequestError

T = TypeVar("T")


def run(options: argparse.Namespace, arguments: list[str]) -> int:
    script = _script(options, arguments)
    timeout = _parsed("--timeout", options.timeout, settings.seconds)
    memory_limit = _parsed("--memory-limit", options.memory_limit, settings.size)
    options.sandbox = connecting.is_on("--sandbox", options.sandbox)
    if options.connect is not None:
        return _run(options, script, timeout, wire.Open(memory_limit=memory_limit), None)
    flags = [f"--memory-limit={memory_limit}"] if memory_limit else []
    if options.sandbox:
        flags.append("--sandbox")
    with embedded_server(flags) as own_target:
        return _run(options, script, timeout, wire.Open(), own_target)


def _parsed(flag: str, text: str | None, parse: Callable[[str], T]) -> T | None:
    try:
        return None if text is None else parse(text)
    except ValueError as error:
        raise InvalidRequestError(f"{flag} is {text!r}: {error}") from None


def _run(
    options: argparse.Namespace,
    script: wire.Script,
    timeout: float | None,
    opening: wire.Open,
    own_target: Callable[[], str] | None,
) -> int:
    from executioner.cli import inputs, outputs  # numpy and gRPC load while the server starts.
    from executioner.client.channel import Channel, Credentials
    from executioner.client.connection import Connection

    sys.set_int_max_str_digits(0)
    values = inputs.read(options.inputs, options.texts)
    destinations = outputs.plan(options.outputs)
    script.outputs.extend(wire.Output(name=name) for name in dict.fromkeys(name for name, _ in destinations))
    channel = Channel(own_target(), Credentials()) if own_target else connecting.channel(options)
    with contextlib.closing(Connection(channel)) as connection:
        printer = report.Report(as_json=options.json, output_limit=connection.welcome.output_limit)
        result = connection.run(opening, script, values, timeout, printer.printed, needs_sandbox=options.sandbox)
    if result.failure:
        return printer.finish({}, report.describe(result.failure))
    try:
        shown = outputs.deliver(destinations, result.outputs, as_json=options.json)
    except ExecutionerError as error:
        return printer.finish({}, report.describe_error(error, started=True))
    return printer.finish(shown, None)


def _script(options: argparse.Namespace, arguments: list[str]) -> wire.Script:
    if (options.file is None) == (options.code is None):
        raise InvalidRequestError("give the script once: as FILE, as -c CODE, or as - for standard input")
    script = wire.Script()
    try:
        script.arguments.extend(arguments)
        script.classpath.extend(os.path.abspath(each) for path in options.classpath for each in path.split(os.pathsep))
        script.jvm_options.extend(options.jvm_option)
        if options.code is not None:
            script.code = options.code
        elif options.file == "-":
            script.code = _source(sys.stdin.buffer.read(), "standard input")
        else:
            script.code = _source(Path(options.file).read_bytes(), options.file)
            script.name = wire.printable(os.path.basename(options.file))
            script.path = wire.printable(os.path.abspath(options.file))
    except OSError as error:
        raise InvalidRequestError(f"cannot read the script {options.file}: {error.strerror}") from None
    except ValueError:
        raise InvalidRequestError("the code or an argument holds bytes that are not UTF-8") from None
    return script


def _source(data: bytes, origin: str) -> str:
    try:
        if data.startswith((b"\xff\xfe", b"\xfe\xff")):
            return data.decode("utf-16")
        return data.decode(tokenize.detect_encoding(io.BytesIO(data).readline)[0])
    except (SyntaxError, UnicodeError, LookupError) as error:
        raise InvalidRequestError(
            f"{origin} cannot be decoded ({error}); save it as UTF-8, or name its encoding in a `# coding:` line"
        ) from None
