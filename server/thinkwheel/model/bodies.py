"""Entities whose moves matter to more than the grid: riders, carriers and indexed shapes.

The setters of x and y call `relocate` only when a value leaves the bounds of `entity._zone`. Such
an entity has a Body there, which stands in for its zone and has tighter bounds. So no entity needs
another slot, and no setter another test.
"""

from __future__ import annotations

from collections.abc import Iterator
from math import inf
from typing import Any

from thinkwheel_protocol.errors import BadValue
from thinkwheel_protocol.values.plain import NO_WORLD

from ..classes.changes import mark_dirty
from .engine import engine_of
from .views import NOBODY, Cell, Group, Zone


class Body(Zone):
    __slots__ = ("bucket", "carrier", "level", "offset", "place", "riders", "told", "zone")

    def __init__(self, zone: Zone) -> None:
        self.zone = zone
        """The zone that it stands in for."""
        self.bucket: Any = None
        """Where its shape is in the index."""
        self.level: float | None = None
        """Of a one-way shape in the index: its y, as of the last move that was followed."""
        self.riders: dict[Any, None] | None = None
        self.carrier: Any = None
        self.offset = self.place = (0.0, 0.0)
        """A rider's x and y differ from `place` only if game code has just written them."""
        self.told = NOBODY.views
        """The views that know its carrier and offset."""

    @property
    def group(self) -> Group:  # type: ignore[override]
        return self.zone.group

    @property
    def cell(self) -> Cell | None:  # type: ignore[override]
        return self.zone.cell


def body_of(entity: Any) -> Body:
    """Call `set_bounds` once it has been changed."""
    body = entity._zone
    if type(body) is not Body:
        body = entity._zone = Body(body)
    return body


def zone_of(entity: Any) -> Zone:
    held: Zone = entity._zone
    return held.zone if type(held) is Body else held


def set_bounds(entity: Any) -> None:
    """Have the setters report the moves that matter now. A needless Body is dropped."""
    body = entity._zone
    if type(body) is not Body:
        return
    zone, bucket = body.zone, body.bucket
    if body.carrier is not None or body.riders or body.level is not None:
        body.min_x = body.min_y = body.max_x = body.max_y = inf  # every move
    elif bucket is None:
        entity._zone = zone
    else:
        body.min_x, body.max_x = max(zone.min_x, bucket.min_x), min(zone.max_x, bucket.max_x)
        body.min_y, body.max_y = max(zone.min_y, bucket.min_y), min(zone.max_y, bucket.max_y)


def carrier_of(entity: Any) -> Any:
    body = entity._zone
    return body.carrier if type(body) is Body else None


def offset_of(rider: Any) -> tuple[float, float]:
    offset: tuple[float, float] = rider._zone.offset
    return offset


def riders_of(entity: Any) -> list[Any]:
    body = entity._zone
    return list(body.riders or ()) if type(body) is Body else []


def with_riders(entity: Any) -> list[Any]:
    """It, and all that moves with it. Each comes after its carrier."""
    family = [entity]
    for member in family:
        family += riders_of(member)
    return family


def holders_of(entity: Any) -> Iterator[Any]:
    """It, then its parent or carrier, and so on outward. Nothing has both."""
    while entity is not None:
        yield entity
        entity = entity.parent or carrier_of(entity)


def is_inside(entity: Any) -> bool:
    """Whether it is off the map: in a parent, or on a carrier that is."""
    while (carrier := carrier_of(entity)) is not None:
        entity = carrier
    return entity._access is not None and entity._access.parent is not None


def check_carrier(rider: Any, carrier: Any) -> None:
    rider._check_neighbour(carrier, "Spatial")
    if rider in holders_of(carrier):
        raise ValueError(f"{rider!r} cannot ride on itself, or on what it carries or holds")


def link(rider: Any, carrier: Any, offset: tuple[float, float]) -> None:
    """It moves nothing: the rider is to be at that offset already."""
    unlink(rider)
    body, theirs = body_of(rider), body_of(carrier)
    body.carrier, body.offset, body.place = carrier, offset, (rider._field_x, rider._field_y)
    if theirs.riders is None:
        theirs.riders = {}
    theirs.riders[rider] = None
    set_bounds(rider)
    set_bounds(carrier)
    _note_new_link(rider)


def restore_link(rider: Any, carrier: Any, offset: tuple[float, float]) -> None:
    """If a migration has taken the carrier, or the place of either, the rider stays where it is."""
    if carrier is not None and carrier._axes and rider._axes and rider.parent is None:
        check_carrier(rider, carrier)
        link(rider, carrier, offset)


def unlink(rider: Any) -> None:
    if (carrier := carrier_of(rider)) is not None:
        if rider.alive:
            _note_new_link(rider)
        del carrier._zone.riders[rider]
        rider._zone.carrier = None
        set_bounds(rider)
        set_bounds(carrier)


def carry(entity: Any) -> list[Any]:
    """Follow a move of an entity that has a Body. Returns it, with all that it carries."""
    body = entity._zone
    if (carrier := body.carrier) is not None:
        x, y = place = entity._field_x, entity._field_y
        if place != body.place:  # an axis that was not written keeps its offset, unrounded
            body.offset = (
                body.offset[0] if x == body.place[0] else x - carrier._field_x,
                body.offset[1] if y == body.place[1] else y - carrier._field_y,
            )
            body.place = place
            _note_new_link(entity)
    if not body.riders:
        return [entity]
    family = with_riders(entity)
    for rider in family[1:]:
        _bring_along(rider)
    return family


def jump(entity: Any, x: float, y: float) -> None:
    """Write its place, so that no one-way shape lifts what lies between here and there."""
    entity.x = x
    platforms = [each for each in with_riders(entity) if _level_of(each) is not None]
    for platform in platforms:
        platform._zone.level = -inf
    entity.y = y
    for platform in platforms:
        platform._zone.level = platform._field_y


def _level_of(entity: Any) -> float | None:
    body = entity._zone
    return body.level if type(body) is Body else None


def place_on_carrier(rider: Any) -> tuple[float, float] | None:
    """Where its offset puts it, as a client works it out. None if its fields cannot hold that."""
    body, fields = rider._zone, rider._layout.fields
    try:
        return (
            fields["x"].type.check(body.carrier._field_x + body.offset[0], NO_WORLD),
            fields["y"].type.check(body.carrier._field_y + body.offset[1], NO_WORLD),
        )
    except BadValue:
        return None


def _bring_along(rider: Any) -> None:
    place = place_on_carrier(rider)
    if place is None:  # it waits for the carrier to come back within its fields' range
        _note_new_link(rider)
    elif place != rider._zone.place:
        rider._field_x, rider._field_y = rider._zone.place = place
        mark_dirty(rider, place_bits(rider))
        engine_of(rider).changes.carried.setdefault(rider, True)


def _note_new_link(rider: Any) -> None:
    """What clients know of its link is void. They forget it when they are sent its x and y."""
    rider._zone.told = NOBODY.views
    mark_dirty(rider, place_bits(rider))
    engine_of(rider).changes.carried[rider] = False


def place_bits(entity: Any) -> int:
    bits: dict[str, int] = entity._layout.bits
    return bits["x"] | bits["y"]
