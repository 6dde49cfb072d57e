"""What a named tuple arrives as, since its own class stays with the sender."""

from collections.abc import Iterable
from typing import Any, Self

from executioner.errors import InvalidRequestError


class Named(tuple[Any, ...]):
    """A tuple whose items are also attributes. One class serves all names, so it can be pickled."""

    _fields: tuple[str, ...] = ()

    @classmethod
    def of(cls, names: Iterable[str], items: Iterable[Any]) -> Self:
        made = cls(items)
        made._fields = fields = tuple(names)
        if len(fields) != len(made) or not all(type(name) is str for name in fields):
            raise InvalidRequestError("a named tuple needs one name for each item")
        return made

    def __getattribute__(self, name: str) -> Any:
        """A field goes before a method, since `count` and `index` are common names."""
        fields = object.__getattribute__(self, "_fields")
        if name in fields and not name.startswith("_"):
            return self[fields.index(name)]
        return object.__getattribute__(self, name)

    def _asdict(self) -> dict[str, Any]:
        return dict(zip(self._fields, self, strict=True))

    def __repr__(self) -> str:
        return f"({', '.join(f'{name}={item!r}' for name, item in self._asdict().items())})"
