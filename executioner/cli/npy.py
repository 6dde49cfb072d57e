"""numpy's files, read with no trust in what they claim. Every refusal is a ValueError that names its cause."""

import contextlib
import warnings
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy_format
from numpy.typing import NDArray

_MAGIC = npy_format.MAGIC_PREFIX
# Against zip bombs: an archive may inflate to this many times its size, or to the second figure if that is more.
_RATIO, _LEAST_LIMIT = 100, 256 << 20


def read(path: Path) -> NDArray[Any]:
    with path.open("rb") as file:
        _check_start(file)
    with _explained():
        # Mapping checks the header's claim against the file's size before anything is allocated.
        return _usable(np.asarray(np.load(path, mmap_mode="r", allow_pickle=False)))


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
                arrays[name] = _usable(npy_format.read_array(file, allow_pickle=False))  # Its pages come as they fill.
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


def _usable(array: NDArray[Any]) -> NDArray[Any]:
    if array.dtype.kind in "fc" and array.dtype.itemsize > (8 if array.dtype.kind == "f" else 16):
        raise ValueError("it has long doubles, which differ between platforms; save it as float64")
    if array.dtype.kind == "V" and not array.dtype.names:
        raise ValueError("it has raw void elements, whose type is not recorded")
    return array


@contextlib.contextmanager
def _explained(place: str = "") -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # About headers that Python 2 wrote.
            yield
    except OSError:
        raise
    except Exception as error:  # A broken header raises whatever parsing it ran into.
        reason = str(error)
        if "mmap length" in reason or isinstance(error, MemoryError):
            reason = "it holds less data than its header claims"
        elif "Python objects" in reason or reason.startswith("Object arrays"):
            reason = "it has pickled Python objects, which are never loaded"
        elif "max_header_size" in reason:
            reason = "its header has more than the 10000 bytes that numpy reads"
        raise ValueError(place + reason) from None
