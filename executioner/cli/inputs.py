"""Reads the inputs that `-i` and `-s` name."""

from pathlib import Path
from typing import Any

from executioner.cli import json_forms, npy
from executioner.errors import InvalidRequestError


def read(values: list[str], texts: list[str]) -> dict[str, Any]:
    inputs: dict[str, Any] = {}
    for flag, assignment in [*(("-i", each) for each in values), *(("-s", each) for each in texts)]:
        name, equals, text = assignment.partition("=")
        if not equals or not name.isidentifier():
            raise InvalidRequestError(f"{flag} {assignment[:80]!r} is not a variable's name, then =, then a value")
        if name in inputs:
            raise InvalidRequestError(f"the input {name} is given twice")
        if flag == "-s":
            inputs[name] = text
        elif text.startswith("@"):
            inputs[name] = _read_file(name, Path(text[1:]))
        else:
            try:
                inputs[name] = json_forms.loads(text)
            except ValueError as error:
                raise InvalidRequestError(
                    f"the value of -i {name} is not usable JSON ({error}); for text use -s {name}=TEXT, "
                    f"and for a file -i {name}=@FILE"
                ) from None
    return inputs


def _read_file(name: str, path: Path) -> Any:
    try:
        match path.suffix.lower():
            case ".json":
                return json_forms.loads(path.read_bytes())
            case ".npy":
                return npy.read(path)
            case ".npz":
                return npy.read_archive(path)
        raise ValueError("its name must end in .json, .npy or .npz")
    except OSError as error:
        raise InvalidRequestError(f"cannot read {path} for the input {name}: {error.strerror or error}") from None
    except ValueError as error:
        raise InvalidRequestError(f"cannot read {path} for the input {name}: {error}") from None
