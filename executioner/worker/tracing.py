"""Makes the caller's span the parent of Python's, where OpenTelemetry is installed."""

import contextlib
import functools
import importlib
from collections.abc import Iterator, Mapping
from types import ModuleType


@contextlib.contextmanager
def continued(headers: Mapping[str, str]) -> Iterator[None]:
    if not (headers and (modules := _modules())):
        yield
        return
    context, propagate = modules
    token = context.attach(propagate.extract(dict(headers)))
    try:
        yield
    finally:
        context.detach(token)


@functools.cache
def _modules() -> tuple[ModuleType, ...]:
    try:
        return tuple(importlib.import_module(f"opentelemetry.{each}") for each in ("context", "propagate"))
    except (ImportError, ValueError):  # The second is for a propagator that is named and not installed.
        return ()
