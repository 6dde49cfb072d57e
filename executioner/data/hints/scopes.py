"""Reads hints, and finds what their names and type variables stand for."""

import dataclasses
import functools
import inspect
import sys
import typing
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ForwardRef, TypeVar, get_args, get_origin

# From Python 3.14 on, reading annotations evaluates them, and by default one unknown name fails them all.
if sys.version_info >= (3, 14):
    from annotationlib import Format

    _signature = functools.partial(inspect.signature, annotation_format=Format.FORWARDREF)
    annotations_of = functools.partial(inspect.get_annotations, format=Format.FORWARDREF)
else:
    _signature, annotations_of = inspect.signature, inspect.get_annotations

_WRAPPERS = {"Annotated", "Final", "Required", "NotRequired", "ReadOnly"}


def parameters_of(function: Any) -> list[inspect.Parameter]:
    try:
        return list(_signature(function).parameters.values())
    except (TypeError, ValueError):
        return []


@dataclass(frozen=True)
class Scope:
    """Where a hint was written."""

    module: dict[str, Any]
    names: Mapping[str, Any] = field(default_factory=dict)
    variables: Mapping[Any, tuple[Any, "Scope"]] = field(default_factory=dict)

    @staticmethod
    def of_parameter(function: Any, name: str) -> "Scope":
        while isinstance(function := inspect.unwrap(function), functools.partial):
            function = function.func
        if isinstance(function, type):
            return Scope({}).of_field(function, name)
        if not hasattr(function, "__globals__"):
            function = inspect.unwrap(type(function).__call__)
        module = getattr(function, "__globals__", {})
        owner = module.get(getattr(function, "__qualname__", "").rpartition(".")[0])
        return Scope(module, _names_in(owner) if isinstance(owner, type) else {})

    def of_field(self, hint: Any, name: str) -> "Scope":
        """For a field or a constructor's parameter of the class that `hint`, written here, stands for."""
        kind = get_origin(hint) or hint
        variables = self.binding(hint).variables
        owner = next((base for base in kind.__mro__ if name in annotations_of(base)), None)
        owner = owner or next(base for base in kind.__mro__ if "__init__" in vars(base))
        scope = Scope(_module(kind.__module__), _names_in(kind), variables)
        for base in vars(kind).get("__orig_bases__", kind.__bases__) if owner is not kind else ():
            if owner in getattr(get_origin(base) or base, "__mro__", ()):
                return scope.of_field(base, name)
        return scope

    def binding(self, hint: Any) -> "Scope":
        """With the type variables that `Page[Item]` sets."""
        variables = getattr(get_origin(hint), "__parameters__", ())
        bound = {variable: (argument, self) for variable, argument in zip(variables, get_args(hint), strict=False)}
        return dataclasses.replace(self, variables=bound)

    def resolve(self, hint: Any) -> tuple[Any, "Scope"]:
        """The type itself, without the text, alias or wrapper that it was written as. `Any` if there is none."""
        origin = get_origin(hint)
        try:
            if isinstance(hint, str):
                return self.resolve(eval(hint, self.module, self.names))
            if isinstance(hint, ForwardRef):
                scope = dataclasses.replace(self, module=_module(hint.__forward_module__) or self.module)
                return scope.resolve(hint.__forward_arg__)
            if type(alias := origin or hint).__name__ == "TypeAliasType":
                return self.binding(hint).resolve(alias.__value__)
        except Exception:  # Such as a name that is imported only for type checkers.
            return Any, self
        if isinstance(hint, TypeVar):
            bound: tuple[Any, Scope] = self.variables.get(hint, (hint.__bound__ or Any, self))
            return bound[1].resolve(bound[0])
        if isinstance(hint, typing.NewType):
            return self.resolve(hint.__supertype__)
        if isinstance(hint, dataclasses.InitVar):
            return self.resolve(hint.type)
        if getattr(origin, "__name__", "") in _WRAPPERS and getattr(origin, "__module__", "").startswith("typing"):
            return self.resolve(get_args(hint)[0])
        return hint, self

    def identity(self, hint: Any) -> Any:
        """The same for hints that mean the same, by which a recursive type is known when it comes round again."""
        hint, scope = self.resolve(hint)
        arguments = tuple(scope._bound(each) for each in getattr(hint, "__parameters__", ()) if get_origin(hint))
        return (repr(hint), id(scope.module), arguments) if get_origin(hint) else id(hint)

    def _bound(self, variable: Any) -> Any:
        return self.identity(variable) if variable in self.variables else None


def _module(name: str | None) -> dict[str, Any]:
    return getattr(sys.modules.get(name or ""), "__dict__", {})


def _names_in(kind: type) -> dict[str, Any]:
    """Not all of its attributes, since a field `date: date = None` would hide its own type."""
    variables = {each.__name__: each for each in getattr(kind, "__type_params__", ())}
    inner = {name: each for name, each in vars(kind).items() if isinstance(each, type)}
    return {kind.__name__: kind, **inner, **variables}
