"""Finds the Python callable that a `Callee` names."""

import importlib
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from executioner import wire
from executioner.data import plain
from executioner.errors import InvalidRequestError
from executioner.worker.namespace import Namespace
from executioner.worker.objects import Objects

# What an exhausted iterator gives: the Outcome then has no value.
END = object()


class Callees:
    def __init__(self, namespace: Namespace, objects: Objects) -> None:
        self._namespace = namespace
        self._objects = objects
        self._operations: dict[int, Callable[..., Any]] = {
            wire.Operation.OPERATION_IDENTITY: lambda value: value,
            wire.Operation.OPERATION_GET_VARIABLE: namespace.get,
            wire.Operation.OPERATION_SET_VARIABLE: namespace.set,
            wire.Operation.OPERATION_LIST_VARIABLES: namespace.variables,
            wire.Operation.OPERATION_GET_ATTRIBUTE: getattr,
            wire.Operation.OPERATION_SET_ATTRIBUTE: setattr,
            wire.Operation.OPERATION_GET_ITEM: operator.getitem,
            wire.Operation.OPERATION_SET_ITEM: operator.setitem,
            wire.Operation.OPERATION_IMPORT_MODULE: importlib.import_module,
            wire.Operation.OPERATION_NEXT: lambda iterator: next(iterator, END),
            wire.Operation.OPERATION_CLOSE: _close,
            wire.Operation.OPERATION_HAS_METHODS: _has_methods,
        }

    def call(self, callee: wire.Callee | plain.Callee, arguments: Sequence[Any]) -> Any:
        return self.find(callee)(*arguments)

    def find(self, callee: wire.Callee | plain.Callee) -> Any:
        """Following an attribute can run user code."""
        if name := callee.global_name:
            target = self._namespace.resolve(name)
        elif callee.object_id:
            target = self._objects.get(callee.object_id)
        elif callee.operation in self._operations:
            target = self._operations[callee.operation]
        else:
            raise InvalidRequestError("the call names nothing that this version can call")
        for attribute in callee.attributes[:]:  # Iterating over a repeated field ends in a slow IndexError.
            target = getattr(target, attribute)
        return target


def _close(iterator: Iterator[Any]) -> None:
    if close := getattr(iterator, "close", None):
        close()


def _has_methods(target: Any, names: Sequence[str]) -> list[bool]:
    return [callable(getattr(target, name, None)) for name in names]
