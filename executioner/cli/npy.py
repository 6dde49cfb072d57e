"""numpy's files, read with no trust in what they claim. Every refusal is a ValueError that names its cause."""

import ast
import contextlib
import warnings
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy_format
from numpy.typing import NDArray

from executioner.data import dtypes

_MAGIC = npy_format.MAGIC_PREFIX
# Against zip bombs: an archive may inflate to this many times its size, or to the second figure if that is more.
_RATIO, _LEAST_LIMIT = 100, 256 << 20
_TOO_SHORT = "it holds less data than its header claims"
_MAPPED_BEYOND_THE_END = 8  # Windows calls it ERROR_NOT_ENOUGH_MEMORY.


def read(path: Path) -> NDArray[Any]:
    with path.open("rb") as file:
        _check_start(file)
        with _explained():
            # Mapping checks the header's claim against the file's size before anything is allocated.
            return _usable(np.asarray(np.load(path, mmap_mode="r", allow_pickle=False)), file)


def read_archive(path: Path) -> dict[str, NDArray[Any]]:
    arrays, limit = {}, max(_LEAST_LIMIT, _RATIO * path.stat().st_size)
    with _explained(), zipfile.ZipFile(path) as archive:
        if sum(each.file_size for each in archive.infolist()) > limit:
            raise ValueError(f"it would inflate to more than {limit} bytes, as a zip bomb does; pass it as .npy files")
        for member in (each for each in archive.infolist() if not each.is_dir()):
            if (name := member.filename.removesuffix(".npy")) in arrays:
                raise ValueError(f"it has two arrays named {name!r}")
            with _explained(f"in {member.filename!r}, "), archive.open(member) as file:
                _check_start(file)
                # Its pages come as they fill.
                arrays[name] = _usable(npy_format.read_array(file, allow_pickle=False), file)
    return arrays


def write_archive(file: IO[bytes], arrays: Mapping[str, NDArray[Any]]) -> None:
    """Not by `savez`, which would take a name such as "file" for one of its own arguments."""
    with zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def _check_start(file: IO[bytes]) -> None:
    start = file.read(2 * len(_MAGIC))
    if not start.startswith(_MAGIC):
        raise ValueError("it does not start as a .npy file does")
    if start == 2 * _MAGIC:
        raise ValueError("it has the magic string twice, so its writer was at fault")
    file.seek(0)


def _usable(array: NDArray[Any], file: IO[bytes]) -> NDArray[Any]:
    if any(array.dtype[name] == "V2" for name in array.dtype.names or ()) or array.dtype == "V2":
        array = array.view(_with_bfloat16(array.dtype, _description(file)))
    if array.dtype.kind in "fc" and array.dtype.itemsize > (8 if array.dtype.kind == "f" else 16):
        raise ValueError("it has long doubles, which differ between platforms; save it as float64")
    if array.dtype.type is np.void and not array.dtype.names:
        raise ValueError("it has raw void elements, whose type is not recorded")
    return array


def _description(file: IO[bytes]) -> Any:
    """As it stands in a header that numpy has accepted."""
    file.seek(0)
    major, _ = npy_format.read_magic(file)
    length = int.from_bytes(file.read(2 if major == 1 else 4), "little")
    return ast.literal_eval(file.read(length).decode("utf-8" if major == 3 else "latin-1"))["descr"]


def _with_bfloat16(dtype: np.dtype[Any], description: Any) -> np.dtype[Any]:
    """numpy writes bfloat16 as `<V2` and raw void as `|V2`, but reads both as raw void."""
    if dtype.fields is None:
        return dtypes.to_numpy("bfloat16") if description == "<V2" else dtype
    described = {name: each for name, each, *_ in description}
    names = list(dtype.names or ())
    formats = [_with_bfloat16(dtype[name], described.get(name, [])) for name in names]
    offsets = [dtype.fields[name][1] for name in names]
    return np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": dtype.itemsize})


@contextlib.contextmanager
def _explained(place: str = "") -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # About headers that Python 2 wrote.
            yield
    except OSError as error:
        if getattr(error, "winerror", 0) != _MAPPED_BEYOND_THE_END:
            raise
        raise ValueError(place + _TOO_SHORT) from None
    except Exception as error:  # A broken header raises whatever parsing it ran into.
        reason = str(error)
        if "mmap length" in reason or isinstance(error, MemoryError):
            reason = _TOO_SHORT
        elif "Python objects" in reason or reason.startswith("Object arrays"):
            reason = "it has pickled Python objects, which are never loaded"
        elif "max_header_size" in reason:
            reason = "its header has more than the 10000 bytes that numpy reads"
        raise ValueError(place + reason) from None
