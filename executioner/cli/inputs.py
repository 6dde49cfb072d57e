"""Reads the inputs that `-i` and `-s` name."""

import argparse
import difflib
import json
import os
from pathlib import Path
from typing import Any

from executioner.cli import formats, json_forms
from executioner.errors import ConversionError, InvalidRequestError


def read(options: argparse.Namespace) -> dict[str, Any]:
    inputs: dict[str, Any] = {}
    for flag, assignment in [*(("-i", each) for each in options.inputs), *(("-s", each) for each in options.texts)]:
        name, equals, text = assignment.partition("=")
        if not equals or not name.isidentifier():
            raise InvalidRequestError(f"{flag} {assignment[:80]!r} is not a variable's name, then =, then a value")
        if name in inputs:
            raise InvalidRequestError(f"the input {name} is given twice")
        if flag == "-s":
            inputs[name] = text
        elif text.startswith("@"):
            inputs[name] = _read_file(name, Path(os.path.expanduser(text[1:])), options)
        else:
            try:
                inputs[name] = json_forms.loads(text)
            except ValueError as error:
                hint = "" if _is_json(text) else f"; {_hint(name, text)}"
                raise InvalidRequestError(f"the value of -i {name} is not usable JSON ({error}){hint}") from None
    return inputs


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _hint(name: str, text: str) -> str:
    if os.path.isfile(text):
        return f"to read that file, use -i {name}=@{text}"
    if "'" in text or any(word in text for word in ("True", "False", "None")):
        return f"JSON has true, false, null and double quotes, and for text use -s {name}=TEXT"
    if text.startswith(("{", "[")):
        return "put it in single quotes, so that the shell leaves its double quotes and spaces"
    return f"for text use -s {name}=TEXT, and for a file -i {name}=@FILE"


def _read_file(name: str, path: Path, options: argparse.Namespace) -> Any:
    try:
        return formats.read(path, options)
    except OSError as error:
        beside = os.listdir(path.parent) if os.access(path.parent, os.R_OK) and path.parent.is_dir() else []
        close = difflib.get_close_matches(path.name, beside, n=1) if isinstance(error, FileNotFoundError) else []
        reason = f"{error.strerror or error}" + (f"; did you mean {path.with_name(close[0])}?" if close else "")
    except (ValueError, ConversionError) as error:
        reason = str(error)
    raise InvalidRequestError(f"cannot read {path} for the input {name}: {reason}")
