"""The kinds of file that inputs come from and outputs go to."""

import argparse
import importlib.util
import json
import sys
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from executioner.cli import json_forms, npy, texts
from executioner.cli.parser import TABLE_SUFFIXES
from executioner.errors import ConversionError

_SUFFIXES = (".json", ".npy", ".npz", *TABLE_SUFFIXES)


def check(path: Path) -> str:
    """Its suffix. Raises ValueError if such a file cannot be read and written here."""
    if (suffix := path.suffix.lower()) not in _SUFFIXES:
        raise ValueError(f"its name must end in {', '.join(_SUFFIXES[:-1])} or {_SUFFIXES[-1]}")
    if suffix in TABLE_SUFFIXES and (
        missing := [each for each in ("pandas", "pyarrow") if not importlib.util.find_spec(each)]
    ):
        raise ValueError(
            f"a table needs pandas and pyarrow, and {sys.executable} lacks {' and '.join(missing)}. Install that, "
            "use --with pandas and no --python, or have the script open the file itself"
        )
    return suffix


def read(path: Path, options: argparse.Namespace) -> Any:
    match check(path):
        case ".json":
            return json_forms.loads(texts.decode(path.read_bytes(), options.encoding))
        case ".npy":
            return npy.read(path)
        case ".npz":
            return npy.read_archive(path)
    from executioner.cli import table_files

    return table_files.read(path, options)


def write(name: str, value: Any, path: Path, file: BinaryIO, *, raw_cells: bool) -> None:
    suffix = check(path)
    if suffix == ".json":
        file.write(json.dumps(json_forms.to_json(value), ensure_ascii=False, allow_nan=False).encode() + b"\n")
    elif suffix == ".npy":
        np.save(file, _storable(name, value, path), allow_pickle=False)
    elif suffix != ".npz":
        from executioner.cli import table_files

        table_files.write(name, value, path, file, raw_cells=raw_cells)
    elif isinstance(value, dict) and all(isinstance(key, str) and "\0" not in key for key in value):
        npy.write_archive(file, {key: _storable(f"{name}[{key!r}]", each, path) for key, each in value.items()})
    else:
        raise ConversionError(f"{name}: only a dict of arrays by name fits {path}")


def _storable(name: str, value: Any, path: Path) -> NDArray[Any]:
    array = np.asarray(value) if isinstance(value, int | float | complex) else value
    if not isinstance(array, np.ndarray) or array.dtype.hasobject:
        raise ConversionError(f"{name}: only an array fits {path}, and this is a {type(value).__name__}; use .json")
    if any(
        each.name == "bfloat16" for each in (array.dtype, *(array.dtype[field] for field in array.dtype.names or ()))
    ):
        raise ConversionError(f"{name}: .npy has no bfloat16; convert it to float32, which holds every value")
    return array
