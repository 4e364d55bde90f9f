"""What the engine keeps on each entity and world, out of the game's sight.

These are the only private names that one folder may use of another. They are slots, and not a side
table, because a tick reads them for every entity that it touches.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar

from thinkwheel_protocol.space.shapes import Shape
from thinkwheel_protocol.values.plain import Referent, Scope

from ..classes.changes import Waker
from ..classes.encoding import RowEncoders
from ..classes.fields import Declaration
from ..classes.layout import Layout
from ..scheduling.timers import Schedule, Timer
from ..speedups import shared_with_c
from .callback import ThinkContext
from .engine import Engine, Seat
from .labels import Labels
from .views import Group, Zone

if TYPE_CHECKING:
    from ..classes.columns import Members
    from .access import Access
    from .player import Player


@shared_with_c
class Slots(Timer, Referent):
    """Besides these, each field's value lies in a slot `_field_<name>`, behind its setter."""

    __slots__ = ("_access", "_contexts", "_dirty", "_group", "_key", "_zone")

    # On every instance. The first three are stored by Timer, since not only entities think.
    _due: int
    """The tick of its next think, or IDLE, or RETIRED once it has despawned."""
    _order: int
    """Its place among the thinks of that tick. Kept only in a world that is saved."""
    _schedule: Schedule
    """Its world's wheel."""
    _contexts: dict[str, ThinkContext] | None
    """Its other thinks, by name."""
    _key: bytes
    """Its id, as rows spell it."""
    _dirty: int
    """A bit for each field that was written since the last frame."""
    _zone: Zone
    """Where it is in the grid. The setters of x and y keep it there."""
    _group: Group
    """The views that hold it."""
    _access: Access | None
    """Its owner, parent and audience. Most entities have none."""

    # On one kind of instance, whose class stores it.
    _thinkwheel_engine: Engine
    """A world's way to what runs it."""
    _thinkwheel_written: list[Any] | Waker
    """A world's `Changes.written`, for the setters. Once it has slept, a Waker until a write."""
    _thinkwheel_labels: Labels
    """A world's, behind their property."""
    _seat: Seat
    """A player's place in the game."""
    _thinkwheel_claim: Callable[[Any], None]
    """A TileMap's way to become a world's map."""
    _thinkwheel_members: Members
    """A swarm's columns."""

    # On each class.
    _declarations: ClassVar[dict[str, Declaration]]
    """Its fields as they were written."""
    _layout: ClassVar[Layout]
    """What follows from those. Until there is an instance, get it with `layout_of`."""
    _encoders: ClassVar[RowEncoders]
    """The layout's, one step nearer for the replicator's loop."""
    _kinds: ClassVar[frozenset[str]]
    """Its name, and its bases' names."""
    _has_owner: ClassVar[bool] = False
    """False for a world."""
    _axes: ClassVar[tuple[str, ...]] = ()
    """The fields that are its place on the map."""
    _thinkwheel_shape: Shape | None
    """The class's `shape`, if that is one of ours. For a field, it reads the field's slot."""
    _thinkwheel_is_team: ClassVar[bool] = False
    """True for our Team and its subclasses. A game may have its own class of that name."""
    _thinkwheel_column: ClassVar[Any]
    """Only a swarm's: it makes what stands for a column on the class."""
    _player_class: ClassVar[type[Player[Any]]]
    """A world's class of player."""

    def _scope(self) -> Scope:
        """Where a handler that runs on it looks up the ids among its parameters."""
        raise NotImplementedError
