"""A world's labels, which refuse at once what its save and its listing could not hold."""

from collections.abc import Mapping
from typing import Any, Self

from thinkwheel_protocol.errors import BadValue, located, shown
from thinkwheel_protocol.values.plain import check_text, to_canonical


class Labels(dict[str, str]):
    """A key or a value may be of any type. It is saved and listed as its `str`."""

    __slots__ = ()

    def __init__(self, given: Mapping[str, str]) -> None:
        if not isinstance(given, Mapping):
            raise located(BadValue(f"expected a dict, got {shown(given)}"), "labels")
        self.update(given)

    def as_text(self) -> dict[str, str]:
        return {_text(key): _text(value) for key, value in self.items()}

    def update(self, other: Any = (), /, **more: str) -> None:
        changes = dict(other, **more)
        for key, value in changes.items():
            try:
                check_text(str(key))
                check_text(str(value))
            except BadValue as error:
                raise located(error, f"labels[{shown(key)}]") from None
        super().update(changes)

    def __setitem__(self, key: str, value: str) -> None:
        self.update({key: value})

    def setdefault(self, key: str, default: Any = None) -> str:
        if key not in self:
            self[key] = default
        return self[key]

    def __ior__(self, other: Any) -> Self:  # type: ignore[misc, override]
        self.update(other)
        return self


def _text(value: object) -> str:
    return str(to_canonical(value) if isinstance(value, str) else value)
