"""`executioner run`."""

import argparse
import dataclasses
import functools
import os
import sys
from typing import TYPE_CHECKING, Any

from executioner import system
from executioner.cli import connecting, report
from executioner.cli.launcher import Launcher
from executioner.cli.parser import TABLE_SUFFIXES, parsed, variables
from executioner.common import settings
from executioner.errors import ExecutionerError, InvalidRequestError

if TYPE_CHECKING:
    from executioner.client import Snippet

# The command itself needs these to read and write values of their types.
_FOR_VALUES = ("ml_dtypes", "pandas", "pyarrow", "scipy")


def run(options: argparse.Namespace, arguments: list[str], launcher: Launcher) -> int:
    if (options.file is None) == (options.code is None):
        raise InvalidRequestError("give the script once: as FILE, as -c CODE, or as - for standard input")
    timeout = parsed("--timeout", options.timeout, settings.seconds)
    memory_limit = parsed("--memory-limit", options.memory_limit, settings.size)
    has_tables = any(each.lower().endswith(TABLE_SUFFIXES) for each in (*options.inputs, *options.outputs))
    python = launcher.python(options, ["pandas"] if has_tables else [])
    launcher.switch_to(python, _FOR_VALUES if options.inputs or options.outputs else ())

    is_own, is_confined = options.connect is None, connecting.is_on("--sandbox", options.sandbox)
    read_stdin = None if options.file == "-" else system.processes.stdin_reader()
    flags = [f"--memory-limit={memory_limit}"] if memory_limit else []
    if options.file in (None, "-") and not is_confined:  # As `python -c` does.
        flags.append("--import-path=.")
    # The descriptor itself where that can be, so that a script takes no more of it than it reads.
    lends_stdin = read_stdin and is_own and system.processes.lends_descriptors and not (is_confined and os.isatty(0))
    with launcher.client(options, python, flags, 0 if lends_stdin else None) as client:
        printer = report.Report(as_json=options.json)
        snippet = dataclasses.replace(
            _script(options),
            arguments=arguments,
            timeout=timeout,
            memory_limit=None if is_own else memory_limit,
            environment={} if is_own else variables(options.environment or []),
            classpath=[each for path in options.classpath for each in path.split(os.pathsep)],
            jvm_options=options.jvm_option,
            stdin=None if lends_stdin else read_stdin,
            on_output=printer.printed,
            on_progress=printer.progress if printer.shows_progress else None,
        )
        deliver = None
        if options.inputs or options.texts or options.outputs:  # These need numpy.
            from executioner.cli import inputs, outputs

            sys.set_int_max_str_digits(0)
            values, destinations = inputs.read(options), outputs.plan(options.outputs)
            snippet = dataclasses.replace(snippet, inputs=values, outputs=[name for name, _ in destinations])
            deliver = functools.partial(
                outputs.deliver, destinations, as_json=options.json, raw_cells=options.raw_cells
            )
        try:
            result = client().run(snippet)
        except ExecutionerError as error:
            return printer.fail(error)
        finally:
            printer.clear_progress()
        try:
            shown: dict[str, Any] = deliver(result.outputs) if deliver else {}
        except ExecutionerError as error:
            error.execution, error.stdout, error.stderr = "started", result.stdout, result.stderr
            return printer.fail(error)
        return printer.succeed(shown, result.stdout, result.stderr)


def _script(options: argparse.Namespace) -> "Snippet":
    from executioner.client.snippet import Snippet, source_text

    if options.code is not None:
        return Snippet(options.code)
    if options.file == "-":
        return Snippet(source_text(sys.stdin.buffer.read(), "standard input"))
    return Snippet.from_file(options.file)
