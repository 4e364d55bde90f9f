"""Lists, sets and dicts that check their edits and log them, so a small edit is a small delta.

A field owns its collections: whatever goes in is copied. So nothing is ever in two places, and a
collection that has been taken out is an ordinary one whose edits go nowhere.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Set
from operator import attrgetter
from typing import Any, Self, SupportsIndex

from thinkwheel_protocol.errors import BadValue, located
from thinkwheel_protocol.values.composites import (
    DictType,
    ListType,
    OptionalType,
    SetType,
    StructType,
    TupleType,
)
from thinkwheel_protocol.values.plain import to_wire
from thinkwheel_protocol.values.scalars import BaseType, EntityType, IntType, StrType
from thinkwheel_protocol.wire.rows import Edit

from .changes import mark_dirty
from .fields import Field, scope_of

Listener = Callable[[list[Any], Edit, tuple[Any, ...]], None]

_GONE: Any = object()
_READ_ONLY: Any = object()  # the parent of a collection inside a tuple or a frozen Struct


def has_collections(value_type: BaseType) -> bool:
    mutable = isinstance(value_type, ListType | SetType) and not value_type.frozen
    return (
        mutable or isinstance(value_type, DictType) or any(map(has_collections, value_type.parts))
    )


class EditLog:
    """What has happened to one entity's collection field since the last frame."""

    __slots__ = ("actor", "edits", "field", "listeners")

    def __init__(self, actor: Any, field: Field) -> None:
        self.actor = actor
        self.field = field
        self.edits: list[list[Any]] | None = None  # None: send the whole value
        self.listeners: tuple[Listener, ...] = ()

    def record(self, root: Any, path: list[Any], edit: Edit, arguments: tuple[Any, ...]) -> None:
        if root is not getattr(self.actor, self.field.slot, _GONE) or not self.field.bit:
            return
        for listener in self.listeners:
            listener(path, edit, arguments)
        if self.edits is not None and self.field.visibility != "server":
            self.edits.append(plain_edit(path, edit, arguments))
            if len(self.edits) > 64 + len(root):  # by now the whole value is likely smaller
                self.edits = None
        mark_dirty(self.actor, self.field.bit)


def plain_edit(path: list[Any], edit: Edit, arguments: tuple[Any, ...]) -> list[Any]:
    return [to_wire(path), int(edit), *map(to_wire, arguments)]


def listen(value: Any, listener: Listener) -> None:
    """Hear of each edit to a field's collection, or to one inside it, just before it is made."""
    if isinstance(value, Tracked):
        value._log.listeners += (listener,)


def stop_listening(value: Any, listener: Listener) -> None:
    if isinstance(value, Tracked):
        value._log.listeners = tuple(each for each in value._log.listeners if each != listener)


def track(value: Any, value_type: BaseType, log: EditLog, parent: Any = None, key: Any = 0) -> Any:
    """Make the collections in a freshly checked value report to a log."""
    if isinstance(value_type, OptionalType):
        return None if value is None else track(value, value_type.item, log, parent, key)
    if not has_collections(value_type):
        return value
    match value_type:
        case StructType():
            members = {m.name: (getattr(value, m.name), m.type) for m in value_type.members}
            return value_type.build(**{n: track(*m, log, _READ_ONLY) for n, m in members.items()})
        case TupleType():
            return tuple(
                track(*m, log, _READ_ONLY) for m in zip(value, value_type.items, strict=True)
            )
        case ListType(frozen=True):
            return tuple(track(item, value_type.item, log, _READ_ONLY) for item in value)
    tracked: Any = _TRACKED[type(value)](value)
    tracked._type, tracked._log, tracked._parent, tracked._key = value_type, log, parent, key
    tracked._nests = has_collections(tracked._type.item)
    if tracked._nests:
        for place in list(value) if isinstance(value, dict) else range(len(value)):
            tracked._put(place, tracked._adopt(value[place], place))
    return tracked


class Despawned:
    """As much of an entity as its collections need, to go on checking their edits."""

    __slots__ = ("_cls", "id", "world")

    def __init__(self, actor: Any) -> None:
        self._cls, self.id, self.world = type(actor), actor.id, actor.world

    def __repr__(self) -> str:
        return f"{self._cls.__name__}#{self.id}"


def disown(value: Any) -> None:
    """Undo the cycles between a field's collections and their entity, which has despawned.

    Counting references can then free them. In a big world the garbage collector would not.
    """
    if isinstance(value, Tracked):
        if value._parent is None:
            value._log.actor, value._log.listeners = Despawned(value._log.actor), ()
        value._parent = None
        if value._nests and isinstance(value, list | dict):
            for item in value.values() if isinstance(value, dict) else value:
                disown(item)


class Tracked:
    """Each edit is checked, then logged, then made, so one that fails changes nothing."""

    __slots__ = ()
    _type: Any
    _log: EditLog
    _parent: Any  # the collection that holds this one, or None for the field's own
    _key: Any  # its place in the parent; in a list, only where it was last seen
    _nests: bool

    def _accept(self, value: Any, value_type: BaseType, place: Any = None) -> Any:
        try:
            return value_type.check(value, scope_of(self._log.actor))
        except BadValue as error:
            raise self._named(error if place is None else located(error, f"[{place!r}]")) from None

    def _adopt(self, item: Any, place: Any) -> Any:
        return track(item, self._type.item, self._log, self, place) if self._nests else item

    def _allow(self, length: int) -> None:
        try:
            self._type.check_length(length)
        except BadValue as error:
            raise self._named(error) from None

    def __field_path__(self) -> tuple[Any, tuple[str, ...]] | None:
        """As a layer's: the entity that has it in a field, and a binding's path from there."""
        actor, field, parent = self._log.actor, self._log.field, self._parent
        if parent is None:
            is_held = actor.id and self is getattr(actor, field.slot, None)
            return (actor, (field.name,)) if is_held else None
        if parent is _READ_ONLY or (place := parent._place_of(self)) is _GONE:
            return None
        outer = parent.__field_path__()
        return outer and (outer[0], (*outer[1], str(to_wire(place))))

    def _record(self, edit: Edit, *arguments: Any) -> None:
        path, root = [], self
        while root._parent is not None:
            if root._parent is _READ_ONLY:
                raise self._named(BadValue("a collection in a tuple or Struct is read-only"))
            place = root._parent._place_of(root)
            if place is _GONE:
                return
            path.append(place)
            root = root._parent
        self._log.record(root, path[::-1], edit, arguments)

    def _named(self, error: BadValue) -> BadValue:
        return located(error, f"{self._log.actor!r}.{self._log.field.name}")


_STATE = ("_key", "_log", "_nests", "_parent", "_type")


class TrackedList(Tracked, list[Any]):
    __slots__ = _STATE
    _put = list.__setitem__

    def _place_of(self, child: Any) -> Any:
        if not (child._key < len(self) and self[child._key] is child):
            place = next((index for index, item in enumerate(self) if item is child), None)
            if place is None:
                return _GONE
            child._key = place
        return child._key

    def _splice(self, start: int, count: int, values: Iterable[Any]) -> None:
        items = [self._accept(v, self._type.item, at) for at, v in enumerate(values, start)]
        self._allow(len(self) - count + len(items))
        if count or items:
            self._record(Edit.SPLICE, start, count, items)
            adopted = [self._adopt(item, at) for at, item in enumerate(items, start)]
            list.__setitem__(self, slice(start, start + count), adopted)

    def _rearrange(self, items: list[Any]) -> None:
        if len(items) != len(self) or any(a is not b for a, b in zip(items, self, strict=True)):
            self._allow(len(items))
            self._record(Edit.SPLICE, 0, len(self), items)
            list.__setitem__(self, slice(None), items)

    def _span(self, index: SupportsIndex | slice) -> range:
        try:
            found = range(len(self))[index]
        except IndexError:
            raise IndexError("list index out of range") from None
        return found if isinstance(found, range) else range(found, found + 1)

    def __setitem__(self, index: Any, value: Any) -> None:
        span = self._span(index)
        if not isinstance(index, slice):
            if value is not self[index]:
                self._splice(span.start, 1, [value])
        elif span.step == 1:
            self._splice(span.start, len(span), value)
        else:
            edited = list(self)
            edited[index] = [self._adopt(self._accept(v, self._type.item), 0) for v in value]
            self._rearrange(edited)

    def __delitem__(self, index: SupportsIndex | slice) -> None:
        span = self._span(index)
        if span.step == 1:
            self._splice(span.start, len(span), ())
        else:
            self._rearrange([item for at, item in enumerate(self) if at not in span])

    def append(self, value: Any) -> None:
        self._splice(len(self), 0, [value])

    def extend(self, values: Iterable[Any]) -> None:
        self._splice(len(self), 0, values)

    def insert(self, index: SupportsIndex, value: Any) -> None:
        self._splice(self._span(slice(index, None)).start, 0, [value])

    def pop(self, index: SupportsIndex = -1) -> Any:
        item = self[index]
        del self[index]
        return item

    def remove(self, value: Any) -> None:
        del self[self.index(value)]

    def clear(self) -> None:
        del self[:]

    def sort(self, *, key: Callable[[Any], Any] | None = None, reverse: bool = False) -> None:
        self._rearrange(sorted(self, key=key, reverse=reverse))

    def reverse(self) -> None:
        self._rearrange(self[::-1])

    def __iadd__(self, values: Iterable[Any]) -> Self:  # type: ignore[misc]
        self.extend(values)
        return self

    def __imul__(self, times: SupportsIndex) -> Self:
        self[:] = list(self) * times
        return self

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        return list, (list(self),)


class TrackedSet(Tracked, set[Any]):
    __slots__ = _STATE

    def __iter__(self) -> Iterator[Any]:
        """Hashes of text and of entities differ from run to run, and a seed must repeat one."""
        return iter(sorted(set.__iter__(self), key=self._rank()))

    def _rank(self) -> Callable[[Any], Any] | None:
        if isinstance(self._type.item, IntType | StrType):
            return None
        if isinstance(self._type.item, EntityType):
            return attrgetter("id")
        return lambda member: repr(to_wire(member))

    def _change(self, added: Iterable[Any] = (), removed: Iterable[Any] = ()) -> None:
        going = {member for member in removed if member in self}
        coming = {self._accept(member, self._type.item) for member in added}.difference(self)
        self._allow(len(self) + len(coming) - len(going))
        for member in going:
            self._record(Edit.REMOVE, _as_stored(self, member, self._type.item))
        for member in coming:
            self._record(Edit.ADD, member)
        set.difference_update(self, going)
        set.update(self, coming)

    def add(self, value: Any) -> None:
        self._change(added=[value])

    def discard(self, value: Any) -> None:
        self._change(removed=[value])

    def remove(self, value: Any) -> None:
        if value not in self:
            raise KeyError(value)
        self.discard(value)

    def pop(self) -> Any:
        if not self:
            raise KeyError("pop from an empty set")
        member = min(set.__iter__(self), key=self._rank())
        self.discard(member)
        return member

    def clear(self) -> None:
        self._change(removed=set.__iter__(self))

    def update(self, *others: Iterable[Any]) -> None:
        self._change(added=set().union(*others))

    def difference_update(self, *others: Iterable[Any]) -> None:
        self._change(removed=set().union(*others))

    def intersection_update(self, *others: Iterable[Any]) -> None:
        self._change(removed=self - self.intersection(*others))

    def symmetric_difference_update(self, other: Iterable[Any]) -> None:
        members = set(other)
        self._change(added=members, removed=members)

    def __ior__(self, other: Set[Any]) -> Self:  # type: ignore[misc]
        self.update(other)
        return self

    def __isub__(self, other: Set[Any]) -> Self:  # type: ignore[misc]
        self.difference_update(other)
        return self

    def __iand__(self, other: Set[Any]) -> Self:  # type: ignore[misc]
        self.intersection_update(other)
        return self

    def __ixor__(self, other: Set[Any]) -> Self:  # type: ignore[misc]
        self.symmetric_difference_update(other)
        return self

    def __repr__(self) -> str:
        return repr(set(self))

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        return set, (list(self),)


class TrackedDict(Tracked, dict[Any, Any]):
    __slots__ = _STATE
    _put = dict.__setitem__

    def _place_of(self, child: Any) -> Any:
        key = child._key
        return key if self.get(key) is child else _GONE

    def update(self, other: Any = (), /, **more: Any) -> None:
        changes = {}
        for key, value in dict(other, **more).items():
            if self.get(key, _GONE) is not value:
                stored_key = self._accept(key, self._type.key, key)
                changes[stored_key] = self._accept(value, self._type.item, key)
        self._allow(len(self) + sum(key not in self for key in changes))
        for key, item in changes.items():
            self._record(Edit.PUT, key, item)
            self._put(key, self._adopt(item, key))

    def __setitem__(self, key: Any, value: Any) -> None:
        self.update([(key, value)])

    def __delitem__(self, key: Any) -> None:
        if key not in self:
            raise KeyError(key)
        self._allow(len(self) - 1)
        self._record(Edit.REMOVE, _as_stored(self, key, self._type.key))
        dict.__delitem__(self, key)

    def setdefault(self, key: Any, default: Any = None) -> Any:
        if key not in self:
            key = self._accept(key, self._type.key, key)
        if key not in self:
            self[key] = default
        return self[key]

    def pop(self, key: Any, default: Any = _GONE) -> Any:
        if key not in self and default is not _GONE:
            return default
        item = self[key]
        del self[key]
        return item

    def popitem(self) -> tuple[Any, Any]:
        for key in reversed(self):
            return key, self.pop(key)
        raise KeyError("popitem(): dictionary is empty")

    def clear(self) -> None:
        self._allow(0)
        for key in list(self):
            del self[key]

    def __ior__(self, other: Any) -> Self:  # type: ignore[misc]
        self.update(other)
        return self

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        return dict, (list(self.items()),)


def _as_stored(collection: Any, equal: Any, key_type: BaseType) -> Any:
    """A key as clients must hear of it: 1.0 finds the key 1, but is not an int."""
    try:
        return collection._accept(equal, key_type)
    except BadValue:
        return next(key for key in collection if key == equal)


_TRACKED: dict[type, Any] = {list: TrackedList, set: TrackedSet, dict: TrackedDict}
