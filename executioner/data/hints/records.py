"""Makes dataclasses, attrs and pydantic models, named tuples and typed dicts."""

import dataclasses
import inspect
import sys
from collections import Counter
from collections.abc import Callable, Collection
from typing import Any, Literal, get_args, get_origin

from executioner.data import places
from executioner.data.hints.scopes import Scope, annotations_of, parameters_of
from executioner.errors import ConversionError

Step = Callable[[Any], Any]
Steps = Callable[[Any, Scope], Step | None]


def maker(hint: Any, scope: Scope, steps: Steps) -> Step | None:
    kind = get_origin(hint) or hint
    if hasattr(kind, "model_validate") and issubclass(kind, getattr(sys.modules.get("pydantic"), "BaseModel", ())):
        return _Model(hint, scope, steps)
    if issubclass(kind, dict) and hasattr(kind, "__required_keys__"):
        return _TypedDict(hint, scope, steps)
    is_named_tuple = issubclass(kind, tuple) and hasattr(kind, "_fields")
    if is_named_tuple or dataclasses.is_dataclass(kind) or hasattr(kind, "__attrs_attrs__"):
        return _Constructed(hint, scope, steps)
    return None


class Names:
    """Finds a name as it is, or else whatever its case and underscores: `requestID` is `request_id`."""

    def __init__(self, names: Collection[str]) -> None:
        counts = Counter(map(_folded, names))
        self._exact = frozenset(names)
        self._alike = {_folded(name): name for name in names if counts[_folded(name)] == 1}

    def find(self, key: Any) -> str | None:
        if key in self._exact:
            return str(key)
        return self._alike.get(_folded(key)) if type(key) is str else None


def _folded(name: str) -> str:
    return name.replace("_", "").lower()


class Record:
    def __init__(self, hint: Any, scope: Scope, steps: Steps, fields: dict[str, Any]) -> None:
        self._kind = get_origin(hint) or hint
        self._names = Names(fields)
        resolved = {name: scope.of_field(hint, name).resolve(each) for name, each in fields.items()}
        self._steps = {name: steps(*each) for name, each in resolved.items()}
        # These tell the members of a union apart.
        self._tags = {name: get_args(each) for name, (each, _) in resolved.items() if get_origin(each) is Literal}

    def __call__(self, value: Any) -> Any:
        raise NotImplementedError

    def unknown_keys(self, value: Any) -> int:
        return sum(self._find(key) is None for key in value) if type(value) is dict else 0

    def _find(self, key: Any) -> str | None:
        return self._names.find(key)

    def _keys(self, value: Any) -> dict[Any, Any]:
        """The value's keys, by the fields that they stand for. An unknown one stands for itself."""
        if type(value) is not dict:
            raise places.mismatch(value, self._kind)
        keys: dict[Any, Any] = {}
        for key in value:
            if (name := self._find(key) or key) in keys:
                raise ConversionError(f"{keys[name]!r} and {key!r} both stand for the field {name}")
            keys[name] = key
        return keys

    def _field(self, name: str, key: Any, item: Any) -> Any:
        try:
            if step := self._steps.get(name):
                item = step(item)
            if name in self._tags and item is not None and item not in self._tags[name]:
                raise ConversionError(f"{places.show(item)} is not among {list(self._tags[name])}")
        except ConversionError as error:
            places.within(error, key)
            raise
        return item

    def _require(self, required: list[str], found: dict[Any, Any]) -> None:
        if missing := [name for name in required if name not in found]:
            raise ConversionError(f"{self._kind.__name__} needs {', '.join(missing)}, which it lacks")


class _TypedDict(Record):
    def __init__(self, hint: Any, scope: Scope, steps: Steps) -> None:
        kind = get_origin(hint) or hint
        fields = annotations_of(kind)
        super().__init__(hint, scope, steps, fields)
        # The class itself cannot see these marks in hints that are text.
        texts = {name: str(getattr(each, "__forward_arg__", "")) for name, each in fields.items()}
        self._required = [
            name
            for name, text in texts.items()
            if "NotRequired[" not in text and (name in kind.__required_keys__ or "Required[" in text)
        ]
        # A Java record has no other way than None to leave a key out.
        hints = {name: scope.of_field(hint, name).resolve(each)[0] for name, each in fields.items()}
        self._omissible = {
            name
            for name, each in hints.items()
            if name not in self._required and each not in (Any, object) and type(None) not in get_args(each)
        }

    def __call__(self, value: Any) -> Any:
        self._require(self._required, keys := self._keys(value))
        given = {name: key for name, key in keys.items() if value[key] is not None or name not in self._omissible}
        made = {name: self._field(name, key, value[key]) for name, key in given.items()}
        return (
            value
            if len(made) == len(value) and all(name in value and value[name] is item for name, item in made.items())
            else made
        )


class _Constructed(Record):
    def __init__(self, hint: Any, scope: Scope, steps: Steps) -> None:
        kind = get_origin(hint) or hint
        taken = [each for each in parameters_of(kind) if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)]
        declared = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else getattr(kind, "__attrs_attrs__", ())
        self._set_later = {each.name: each.type for each in declared if not each.init}
        self._required = [each.name for each in taken if each.default is inspect.Parameter.empty]
        self._order = [each.name for each in taken]
        super().__init__(hint, scope, steps, self._set_later | {each.name: each.annotation for each in taken})

    def __call__(self, value: Any) -> Any:
        if isinstance(value, tuple) or (type(value) is list and issubclass(self._kind, tuple)):
            if len(value) > len(self._order):
                raise ConversionError(f"it has {len(value)} items, and {self._kind.__name__} has {len(self._order)}")
            keys = dict(zip(self._order, range(len(value)), strict=False))
        else:
            keys = self._keys(value)
        if unknown := [name for name in keys if name not in self._steps]:
            has = ", ".join(self._steps)
            raise ConversionError(f"{self._kind.__name__} has no field for {places.show(unknown[0])}; it has {has}")
        self._require(self._required, keys)
        fields = {name: self._field(name, key, value[key]) for name, key in keys.items()}
        later = {name: fields.pop(name) for name in self._set_later if name in fields}
        made = self._kind(**fields)
        for name, item in later.items():
            object.__setattr__(made, name, item)
        return made


class _Model(Record):
    """pydantic has the last word. A field that we cannot make goes to it as it came, if a validator may know how."""

    def __init__(self, hint: Any, scope: Scope, steps: Steps) -> None:
        hint.model_rebuild(raise_errors=False)
        fields = hint.model_fields
        super().__init__(hint, scope, steps, {name: each.annotation for name, each in fields.items()})
        by_alias = hint.model_config.get("validate_by_alias", True)
        aliases = {name: _aliases(each) if by_alias else [] for name, each in fields.items()}
        self._by_alias = {alias: name for name, each in aliases.items() for alias in each}
        self._aliases = Names(self._by_alias)
        self._input_names = {name: each[0] for name, each in aliases.items() if each}
        self._parsed = {name for name in fields if _has_parser(hint, name)}
        validators = hint.__pydantic_decorators__.model_validators.values()
        self._parses_all = any(each.info.mode != "after" for each in validators)

    def _find(self, key: Any) -> str | None:
        return self._by_alias.get(key) or self._names.find(key) or self._by_alias.get(self._aliases.find(key) or "")

    def __call__(self, value: Any) -> Any:
        refused: dict[Any, ConversionError] = {}
        keys: dict[Any, Any] = {}
        given = value
        if self._kind.__pydantic_root_model__:
            given = step(value) if (step := self._steps["root"]) and not self._parsed else value
        elif type(value) is dict:
            given = {}
            for name, key in self._keys(value).items():
                keys[input_name := self._input_names.get(name, name)] = key
                given[input_name] = item = value[key]
                try:
                    if name not in self._parsed or type(item) is not str:
                        given[input_name] = self._field(name, key, item)
                except ConversionError as error:
                    if not (self._parses_all or name in self._parsed):
                        raise
                    refused[input_name] = error
        try:
            return self._kind.model_validate(given)
        except sys.modules["pydantic"].ValidationError as invalid:
            problem = invalid.errors()[0]
        place = problem["loc"]
        if place and place[0] in refused:
            raise refused[place[0]]
        failure = ConversionError(f"{self._kind.__name__} refuses it: {problem['msg']}")
        for key in reversed([keys.get(place[0], place[0]), *place[1:]] if place else []):
            places.within(failure, key)
        raise failure


def _aliases(field: Any) -> list[str]:
    choices = getattr(field.validation_alias, "choices", [field.validation_alias])
    return [each for each in choices if isinstance(each, str)]


def _has_parser(model: Any, name: str) -> bool:
    """Whether a validator of the field expects to see what was sent."""
    validators = [each.info for each in model.__pydantic_decorators__.field_validators.values()]
    marks = {type(each).__name__ for each in model.model_fields[name].metadata}
    return any(each.mode != "after" and name in each.fields for each in validators) or not marks.isdisjoint(
        {"BeforeValidator", "PlainValidator", "WrapValidator"}
    )
