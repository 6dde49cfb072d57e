"""Resizes the BLAS and OpenMP thread pools, which read their variables only when they are loaded."""

import functools

from threadpoolctl import ThreadpoolController


@functools.cache
def find_pools() -> ThreadpoolController:
    return ThreadpoolController()


def resize(count: int) -> None:
    find_pools().limit(limits=count)
