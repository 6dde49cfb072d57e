"""Makes a function's arguments what its type hints ask for."""

import contextlib
import functools
import inspect
import weakref
from dataclasses import dataclass
from types import BuiltinFunctionType, MethodType
from typing import Any

from executioner.data import places
from executioner.data.hints.scopes import Scope, parameters_of
from executioner.data.hints.steps import Step, step_for
from executioner.errors import ConversionError

# A method whose hints name its own class is kept alive by its plan, so weak references alone set no bound.
_MAX_PLANS = 1024
_plans: dict[tuple[int, bool], tuple[weakref.ref[Any], "Plan | None"]] = {}


@dataclass(frozen=True)
class Plan:
    positional: list[tuple[str, Step | None]]
    by_keyword: dict[str, Step | None]
    more_positional: tuple[str, Step] | None
    more_keywords: Step | None

    def apply(self, args: list[Any], kwargs: dict[str, Any]) -> None:
        """Replaces the arguments. This can run the user's constructors and validators."""
        name = ""
        try:
            for index, (name, step) in zip(range(len(args)), self.positional, strict=False):  # noqa: B007
                if step is not None:
                    args[index] = step(args[index])
            if self.more_positional is not None:
                for index in range(len(self.positional), len(args)):
                    name = f"{self.more_positional[0]}[{index - len(self.positional)}]"
                    args[index] = self.more_positional[1](args[index])
            for name, value in kwargs.items():
                if step := self.by_keyword.get(name, self.more_keywords):
                    kwargs[name] = step(value)
        except ConversionError as error:
            places.named(error, f"parameter {name}")
            raise


def plan_for(function: Any) -> Plan | None:
    """None if no hint asks for a conversion."""
    is_bound = type(function) is MethodType
    owner = function.__func__ if is_bound else function
    key = id(owner), is_bound
    if (known := _plans.get(key)) is not None:
        return known[1]
    if type(owner) is BuiltinFunctionType:
        return None
    if not type(owner).__weakrefoffset__:
        call = inspect.getattr_static(type(owner), "__call__", None)
        return plan_for(MethodType(call, owner)) if inspect.isfunction(call) and not is_bound else None
    if len(_plans) >= _MAX_PLANS:
        forget()
    plan = _plan(function)
    _plans[key] = weakref.ref(owner, functools.partial(_plans.pop, key)), plan
    return plan


def forget() -> None:
    _plans.clear()


def _plan(function: Any) -> Plan | None:
    positional, by_keyword, more_positional, more_keywords = [], {}, None, None
    for each in parameters_of(function):
        step = None
        with contextlib.suppress(RecursionError):  # A generic type that grows with each level.
            step = step_for(each.annotation, Scope.of_parameter(function, each.name))
        if each.kind is each.VAR_POSITIONAL:
            more_positional = (each.name, step) if step else None
        elif each.kind is each.VAR_KEYWORD:
            more_keywords = step
        else:
            if each.kind is not each.KEYWORD_ONLY:
                positional.append((each.name, step))
            if each.kind is not each.POSITIONAL_ONLY:
                by_keyword[each.name] = step
    if more_positional or more_keywords or any(by_keyword.values()) or any(step for _, step in positional):
        return Plan(positional, by_keyword, more_positional, more_keywords)
    return None
