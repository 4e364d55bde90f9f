"""Collections that read and compare like the built-in ones, and refuse every edit.

They are for values that mirror something elsewhere, where an edit would part the two in silence.
"""

from typing import Any, NoReturn, SupportsIndex


def _refuse(self: object, /, *arguments: Any, **more: Any) -> NoReturn:
    raise TypeError("this collection is read-only; edit a copy, as from .copy() or sorted()")


class ReadOnlyList(list[Any]):
    __slots__ = ()
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse
    append = clear = extend = insert = pop = remove = reverse = sort = _refuse

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        return list, (list(self),)


class ReadOnlyDict(dict[Any, Any]):
    __slots__ = ()
    __setitem__ = __delitem__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        return dict, (dict(self),)


class ReadOnlySet(set[Any]):
    __slots__ = ()
    __iand__ = __ior__ = __isub__ = __ixor__ = _refuse
    add = clear = discard = pop = remove = update = _refuse
    difference_update = intersection_update = symmetric_difference_update = _refuse

    def __repr__(self) -> str:
        return repr(set(self))

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        return set, (list(self),)


def read_only(value: Any) -> Any:
    """The value with its lists, dicts and sets, and those that they hold, made read-only."""
    kind = type(value)
    if kind is list:
        return ReadOnlyList(map(read_only, value))
    if kind is dict:
        return ReadOnlyDict(zip(value, map(read_only, value.values()), strict=True))
    return ReadOnlySet(value) if kind is set else value
