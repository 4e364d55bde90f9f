"""Saving a big collection as the edits since it was last saved, and making them again.

A record holds `[kinds, edits]` in place of such a field's value, and its shape marks the field's
name. The edits are those that clients get. `kinds` has a letter for the collection and for each
level inside it, since a plain value does not say whether it is a list, a set or a dict.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from thinkwheel_protocol.values.composites import (
    ColumnType,
    DictType,
    LayerType,
    ListType,
    SetType,
    not_optional,
)
from thinkwheel_protocol.values.plain import to_wire
from thinkwheel_protocol.values.scalars import BaseType
from thinkwheel_protocol.wire.rows import Edit

from ..scheduling.turns import BATCH, Work, batches, emptying, in_order

MARK = " (as edits, which need a newer Thinkwheel)"
"""Release 0.1 refuses a save for this unknown name, where it would skip a new key in silence."""
LIST, SET, DICT = "lsd"
_KINDS = {ListType: LIST, SetType: SET, DictType: DICT}


def kinds_of(value_type: BaseType) -> str:
    """Empty for a type that is no collection."""
    inner = not_optional(value_type)
    if isinstance(inner, ListType | SetType | DictType):
        return _KINDS[type(inner)] + kinds_of(inner.item)
    if isinstance(inner, LayerType):
        return DICT * (2 + inner.by_name)
    return DICT * 2 if isinstance(inner, ColumnType) else ""


def is_quick(value: Any, kinds: str) -> bool:
    """Whether it has so few items that `to_wire` needs no pause."""
    if not value or len(kinds) == 1:
        return not value or len(value) <= BATCH
    if len(value) > BATCH or len(kinds) > 2:
        return False
    items = value.values() if kinds[0] == DICT else value
    return sum(map(len, filter(None, items))) <= BATCH


def flattening(value: Any, kinds: str) -> Work[Any]:
    """`to_wire`, with pauses."""
    if not kinds or is_quick(value, kinds):
        return to_wire(value)
    if kinds[0] == DICT:
        keys, items = list(value), list(value.values())
        plain_keys = yield from _flatten_each(keys, "")
        return (yield from _plain_dict(plain_keys, (yield from _flatten_each(items, kinds[1:]))))
    # A tracked set sorts itself to be iterated, and its copy does not.
    items = yield from _flatten_each(list(set(value) if kinds[0] == SET else value), kinds[1:])
    return (yield from _plain_set(items)) if kinds[0] == SET else items


def _flatten_each(items: list[Any], kinds: str) -> Work[list[Any]]:
    plain = []
    for batch in batches(items):
        if kinds:
            for item in batch:
                plain.append((yield from flattening(item, kinds)))
        else:
            plain += to_wire(batch)
        yield
    return plain


def _plain_set(members: list[Any]) -> Work[list[Any]]:
    return (yield from _gathered((yield from in_order(members, repr))))


def _plain_dict(keys: list[Any], items: list[Any]) -> Work[Any]:
    pairs = zip(keys, items, strict=True)
    if set(map(type, keys)) - {str}:
        return (yield from _gathered(map(list, pairs)))
    plain: dict[str, Any] = {}
    for batch in batches(pairs):
        plain.update(batch)
        yield
    return plain


def _gathered(items: Iterable[Any]) -> Work[list[Any]]:
    gathered = []
    for batch in batches(items):
        gathered += batch
        yield
    return gathered


class Edited:
    """A field of a save that is being read, and the edits that have come since its whole value.

    They are made last: a sweep may have deleted that value, and then a newer one is still to come.
    """

    def __init__(self, whole: Any) -> None:
        self._root, self._kinds = [whole], ""
        self._edits: list[Any] = []

    @classmethod
    def after(cls, earlier: Any, saved: Any) -> Edited:
        edited = earlier if isinstance(earlier, cls) else cls(earlier)
        edited._kinds, edits = saved
        edited._edits += edits
        return edited

    def replay(self) -> Work[Any]:
        """Returns the plain value."""
        for path, edit, *arguments in emptying(self._edits):
            collection = yield from _opened(self._root, 0, self._kinds[0])
            for step, kind in zip(path, self._kinds[1 : len(path) + 1], strict=True):
                if isinstance(collection, Keyed):
                    collection = yield from _opened(collection[_hashable(step)], 1, kind)
                else:
                    collection = yield from _opened(collection, step, kind)
            _make(collection, edit, *arguments)
            yield
        if self._root[0] is None:
            raise ValueError("it has edits to a collection, but not the collection")
        return (yield from _closed(self._root[0], self._kinds))


class Keyed(dict[Any, list[Any]]):
    """A plain set or dict while it is being edited: `[key, item]`, by a key that can be hashed."""


def _hashable(plain: Any) -> Any:
    if isinstance(plain, dict):
        return frozenset((name, _hashable(item)) for name, item in plain.items())
    return tuple(map(_hashable, plain)) if isinstance(plain, list) else plain


def _opened(holder: Any, place: int, kind: str) -> Work[Any]:
    plain = holder[place]
    if kind != LIST and not isinstance(plain, Keyed):
        keyed = holder[place] = Keyed()
        for batch in batches(plain.items() if isinstance(plain, dict) else plain):
            pairs = batch if kind == DICT else ((member, None) for member in batch)
            keyed.update((_hashable(key), [key, item]) for key, item in pairs)
            yield
    return holder[place]


def _make(collection: Any, edit: int, *arguments: Any) -> None:
    match edit, collection, arguments:
        case Edit.SPLICE, list(), (start, count, list(items)):
            collection[start : start + count] = items
        case Edit.ADD, Keyed(), (member,):
            collection[_hashable(member)] = [member, None]
        case Edit.PUT, Keyed(), (key, item):
            collection.setdefault(_hashable(key), [key, None])[1] = item
        case Edit.REMOVE, Keyed(), (key,):
            del collection[_hashable(key)]
        case _:
            raise ValueError("an edit does not fit its collection")


def _closed(value: Any, kinds: str) -> Work[Any]:
    """Back in plain form. Only a list, or a dict that was opened, can hold an opened one."""
    if kinds[:1] == LIST and len(kinds) > 1 and value is not None:
        for index, item in enumerate(value):
            value[index] = yield from _closed(item, kinds[1:])
            yield
    if not isinstance(value, Keyed):
        return value
    keys, items = [], []
    while value:
        key, item = value.popitem()[1]
        keys.append(key)
        items.append((yield from _closed(item, kinds[1:])))
        yield
    return (
        yield from _plain_set(keys) if kinds[0] == SET else _plain_dict(keys[::-1], items[::-1])
    )
