"""scipy's sparse matrices, to and from their parts in the CSR format."""

import re
import sys
from typing import Any

import numpy as np

from executioner.errors import ConversionError

_PARTS = ("data", "indices", "indptr")


class Parts(dict[str, Any]):
    """Stands for a matrix in a client that has no scipy. It goes back as that matrix."""


def crosses_as_sparse(kind: type) -> bool:
    return kind is Parts or is_sparse(kind)


def is_sparse(kind: type) -> bool:
    return any(issubclass(kind, getattr(sys.modules.get("scipy.sparse"), name, ())) for name in ("sparray", "spmatrix"))


def to_parts(matrix: Any) -> dict[str, Any]:
    if type(matrix) is Parts:
        return dict(matrix)
    try:
        rows = matrix.tocsr()
    except ValueError as error:
        raise ConversionError(f"this {type(matrix).__name__} has no CSR form: {error}") from None
    is_array = isinstance(matrix, getattr(sys.modules["scipy.sparse"], "sparray", ()))
    kind = f"{matrix.format}_{'array' if is_array else 'matrix'}"
    return {"format": "csr", "type": kind, "shape": rows.shape, **{name: getattr(rows, name) for name in _PARTS}}


def from_parts(parts: dict[str, Any]) -> Any:
    name = parts.get("type", "csr_array")
    if parts.get("format", "csr") != "csr" or not parts.keys() >= {"shape", *_PARTS}:
        raise ConversionError('a sparse matrix needs shape, data, indices and indptr, in the format "csr"')
    if not (isinstance(name, str) and re.fullmatch("(bsr|coo|csc|csr|dia|dok|lil)_(array|matrix)", name)):
        raise ConversionError(f"scipy has no sparse type {str(name)[:80]!r}")
    try:
        data, indices, indptr = (np.asarray(parts[each]) for each in _PARTS)
        if any(each.size and each.dtype.kind not in "iu" for each in (indices, indptr)):
            raise ValueError("indices and indptr must be integers")
        if indptr.size and indptr.flat[-1] != data.size:  # scipy would drop the rest.
            raise ValueError(f"indptr ends at {indptr.flat[-1]}, and data has {data.size} items")
        if (indptr[1:] < indptr[:-1]).any():
            raise ValueError("indptr must not decrease")
        import scipy.sparse  # type: ignore[import-untyped, import-not-found, unused-ignore]

        # Copies, since scipy's own code trusts the indices, and the sender could change shared ones after the check.
        rows = scipy.sparse.csr_array((data, indices, indptr), tuple(parts["shape"]), copy=True)
        rows.check_format(full_check=True)
        return getattr(scipy.sparse, name)(rows)
    except ImportError as error:
        raise ConversionError(f"a sparse matrix needs scipy, which {sys.executable} cannot import ({error})") from None
    except (TypeError, ValueError, IndexError, OverflowError) as error:
        raise ConversionError(f"these parts give no sparse matrix: {error}") from None
