"""Swarms: many agents as one entity, for when a Python call for each is too slow."""

from __future__ import annotations

from collections.abc import Callable
from math import inf
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Never, TypeVar, cast, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from thinkwheel_protocol import F32, I64
from thinkwheel_protocol.errors import BadValue, located, nearest, shown
from thinkwheel_protocol.values.plain import PerMemberBase

from ..classes.changes import SLOW_PATH, mark_dirty
from ..classes.columns import LAST_ID, MAX_MEMBERS, Array, Members, members_of
from ..classes.fields import Field
from ..classes.layout import Layout, layout_of
from ..scheduling.ticker import TICKING
from .engine import engine_of
from .entity import Entity, W_co

T = TypeVar("T")


class PerMember(PerMemberBase, Generic[T]):
    """A swarm's column of bools, or of one sized number type, as in `energy: PerMember[F32]`.

    A member that `add` gives no value gets the column's default, or zero. For a type checker,
    write the default as `= PerMember(10)`, or `= PerMember()` for zero.
    """

    def __init__(self, default: T | None = None) -> None:
        self.default = default

    if TYPE_CHECKING:

        def __get__(self, swarm: object, cls: object = None) -> NDArray[Any]: ...
        def __set__(self, swarm: object, values: ArrayLike) -> None: ...


class _MaxShown:
    """A class's setting that one swarm can overrule. Only then is it saved."""

    def __init__(self, most: object, title: str) -> None:
        if not (_is_int(most) and 0 <= (number := int(cast(int, most))) <= MAX_MEMBERS):
            rule = f"an int from 0 to {MAX_MEMBERS:,}"
            raise BadValue(f"{title}.max_shown is {rule}, not {shown(most)}")
        self._most = number

    def __get__(self, swarm: Any, cls: object = None) -> int:
        own = None if swarm is None else members_of(swarm).max_shown
        return self._most if own is None else own

    def __set__(self, swarm: Any, most: int) -> None:
        members = members_of(swarm)
        members.max_shown = _MaxShown(most, repr(swarm))._most
        members.ids.version += 1  # its viewers' ids may differ
        mark_dirty(swarm, SLOW_PATH)


def _is_int(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


class Swarm(Entity[W_co]):
    """An entity whose members are rows in NumPy columns.

    A column is a real array. It is good until the think, call or step of a task that fetched it
    ends, or until `add` or `remove`.
    """

    __slots__ = ("_field_count", "_thinkwheel_members")
    _thinkwheel_on_first_use = True

    send_rate: ClassVar[float] = 5
    """How many times a second, at most, clients are sent what has changed in its columns."""
    max_shown = cast(int, _MaxShown(10_000, "Swarm"))
    """The most members that one viewer gets. Past that, it gets a sample. It can be assigned."""

    ids: PerMember[I64] = PerMember()
    """Read-only. They rise from row to row, are below 2**53, and are never used again."""
    x: PerMember[F32] = PerMember()
    """Across, in world units."""
    y: PerMember[F32] = PerMember()
    """Down, in world units."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        for name, declaration in cls._declarations.items():
            is_own = declaration is not Swarm._declarations.get(name)
            if is_own and name in vars(Swarm) and name not in ("x", "y"):
                is_setting = name in ("send_rate", "max_shown")
                advice = "set it without an annotation" if is_setting else "give the field another"
                raise TypeError(f"{cls.__name__}.{name}: that name is taken; {advice}")
        for name, value in vars(cls).items():
            if isinstance(value, PerMember):  # or it would be a plain attribute
                problem = f"a column needs a type, as in {name}: PerMember[F32]"
                raise TypeError(f"{cls.__name__}.{name}: {problem}")
        rate = cls.send_rate
        if not (isinstance(rate, Real) and 0.01 <= float(rate) < inf):
            raise TypeError(f"{cls.__name__}.send_rate is a number from 0.01 up, not {rate!r}")
        cls.max_shown = cast(int, _MaxShown(cls.max_shown, cls.__name__))

    def __init__(self, *by_position: Never, **fields: Any) -> None:
        for field in layout_of(type(self)).columns:
            if field.name in fields:
                problem = "is a column, and a new swarm has no members; pass it to add()"
                raise TypeError(f"{type(self).__name__}.{field.name} {problem}")
        super().__init__(*by_position, **fields)

    def __len__(self) -> int:
        return len(self._thinkwheel_members)

    @property
    def count(self) -> int:
        """The same as `len(swarm)`. Clients have it too, and a UI can bind to it."""
        return len(self._thinkwheel_members)

    @property
    def rng(self) -> np.random.Generator:
        """Its own random numbers. They are seeded from `world.random`, and saved."""
        members = self._thinkwheel_members
        if members.rng is None:
            self._require_alive("use rng (use it from on_spawn on)")
            members.rng = np.random.default_rng(self.world.random.getrandbits(128))
        mark_dirty(self, SLOW_PATH)
        return members.rng

    def add(self, count: int, /, **values: ArrayLike) -> NDArray[np.int64]:
        """Append members, and return their ids. Give a column one value, or one for each."""
        members = self._thinkwheel_members
        if not _is_int(count):
            raise TypeError(f"{self!r}.add() first takes how many, as an int, not {shown(count)}")
        count = int(count)
        if not 0 <= count <= min(MAX_MEMBERS - len(members), LAST_ID + 1 - members.next_id):
            limit = f"it has {len(members):,}, and a swarm has at most {MAX_MEMBERS:,}"
            raise ValueError(f"{self!r} cannot add {count:,} members: {limit}")
        if "ids" in values:
            raise TypeError(f"{self!r}.ids: a swarm numbers its own members")
        for name in values.keys() - members.columns.keys():
            raise TypeError(f"{self!r} has no column {name!r}{nearest(name, members.columns)}")
        ids = np.arange(members.next_id, members.next_id + count, dtype=np.int64)
        values["ids"], accepted = ids, []
        for name, column in members.columns.items():
            try:
                is_given = name in values
                new = column.accept(values[name], count) if is_given else column.defaults(count)
            except BadValue as error:
                raise located(error, f"{self!r}.{name}") from None
            accepted.append((column, new))
        for column, new in accepted:  # only now, so that a bad value changes nothing
            column.extend(new, count)
        members.next_id += count
        note_length(self)
        return ids

    def remove(self, which: ArrayLike) -> None:
        """Take out the members of a mask, or of some rows. The rest keep their order."""
        members, given = self._thinkwheel_members, np.asarray(which)
        if given.dtype == bool:
            if given.shape != (len(members),):
                wanted = f"a mask has a bool for each of its {len(members):,} members"
                raise BadValue(f"{self!r}.remove(): {wanted}, not the shape {given.shape}")
            kept = ~given
        else:
            rows = _integers(given, f"{self!r}.remove() takes a mask of bools, or rows")
            if (outside := (rows < 0) | (rows >= len(members))).any():
                problem = f"there is no row {given[outside][0]} among its {len(members):,}"
                raise IndexError(f"{self!r}.remove(): {problem}; index_of() finds the row of an id")
            kept = np.ones(len(members), bool)
            kept[rows] = False
        for column in members.columns.values():
            column.keep(kept)
        note_length(self)

    @overload
    def index_of(self, ids: int | np.integer, *, missing: int | None = None) -> int: ...
    @overload
    def index_of(self, ids: ArrayLike, *, missing: int | None = None) -> Any: ...
    def index_of(self, ids: Any, *, missing: int | None = None) -> Any:
        """The row of an id, or of each. One that no member has is a KeyError, or `missing`."""
        known, given = self._thinkwheel_members.ids.values, np.asarray(ids)
        wanted = _integers(given, f"{self!r}.index_of() takes ids")
        rows = known.searchsorted(wanted)
        is_missing = rows == known.searchsorted(wanted, "right")
        if missing is not None:
            rows = np.where(is_missing, missing, rows)
        elif is_missing.any():
            raise KeyError(f"{self!r} has no member with the id {given[is_missing][0]}")
        return rows if wanted.ndim else int(rows)

    def _blank(self, layout: Layout) -> None:
        super()._blank(layout)
        members = self._thinkwheel_members = Members(layout.columns)
        self._field_count = 0
        for field in layout.columns:
            setattr(self, field.slot, members.columns[field.name])

    @staticmethod
    def _thinkwheel_column(field: Field) -> property:
        """What stands for a column on the class."""
        return property(*_accessors(field.name))


def note_length(swarm: Any) -> None:
    swarm._field_count = len(swarm._thinkwheel_members)
    mark_dirty(swarm, SLOW_PATH)


def _accessors(name: str) -> tuple[Callable[[Any], Array], Callable[[Any, Any], None]]:
    def fetch(swarm: Swarm[Any]) -> Array:
        members = swarm._thinkwheel_members
        if name == "ids":  # no row of it is ever written twice, so it needs no loan
            return np.frombuffer(members.ids.values.data.toreadonly(), np.int64)
        if swarm.id:  # a fast world has many ticks to a frame, and must not differ for that
            ticker = engine_of(swarm).ticker
            if (now := (ticker.schedule.now, ticker.state is TICKING)) != members.lent_at:
                members.settle(swarm)
                members.lent_at = now
        mark_dirty(swarm, SLOW_PATH)
        return members.columns[name].lend()

    def assign(swarm: Swarm[Any], values: Any) -> None:
        if name == "ids":
            raise AttributeError(f"{swarm!r}.ids is read-only")
        try:
            swarm._thinkwheel_members.columns[name].assign(values)
        except BadValue as error:
            raise located(error, f"{swarm!r}.{name}") from None
        mark_dirty(swarm, SLOW_PATH)

    return fetch, assign


def _integers(given: Array, rule: str) -> Array:
    if given.size and given.dtype.kind not in "iu":
        raise TypeError(f"{rule} as ints, not values of {given.dtype}")
    return given.astype(np.int64, copy=False)
