"""Resizes the BLAS and OpenMP thread pools, which read their variables only when they are loaded."""

import functools
import os
from typing import Any

from executioner import supplied

# threadpoolctl sets it when it is imported, which would silence OpenMP's warning about a second copy of itself.
_UNWANTED = "KMP_DUPLICATE_LIB_OK"


@functools.cache
def find_pools() -> Any:
    was_set = _UNWANTED in os.environ
    threadpoolctl = supplied.load("threadpoolctl")
    if not was_set:
        os.environ.pop(_UNWANTED, None)
    if hasattr(threadpoolctl, "register"):  # It does not know the name that numpy 2.6 gives OpenBLAS on Windows.
        renamed = {"filename_prefixes": ("scipy_openblas",)}
        threadpoolctl.register(type("RenamedOpenBlas", (threadpoolctl.OpenBLASController,), renamed))
    return threadpoolctl.ThreadpoolController()


def resize(count: int) -> None:
    find_pools().limit(limits=count)
