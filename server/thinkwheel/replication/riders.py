"""The places of attached entities, which cost no bytes where a client can work them out.

A view that holds both a rider and its carrier is told the offset once, in an ATTACH row. Any other
view gets the rider's x and y as usual, and never hears of the carrier. A client forgets the offset
when it is sent the rider's x and y, or loses the rider. So detaching and catching up need no row of
their own, and `Body.told` only has to drop the views that were sent something else.
"""

from struct import Struct
from typing import Any

from thinkwheel_protocol.wire.messages import Feature
from thinkwheel_protocol.wire.rows import Op

from ..classes.changes import EVERYTHING
from ..model.bodies import Body, carrier_of, place_bits, place_on_carrier
from ..model.views import NOBODY, Group, View
from .visibility import Views

_ATTACH = bytes([0, Op.ATTACH])
_pack_offset = Struct("<dd").pack


def withhold_places(carried: dict[Any, bool]) -> list[tuple[Any, Views]]:
    """Keep x and y out of the deltas of those that only their carriers have moved.

    Returns those, and new riders, each with the views that held it before this frame.
    """
    riders = []
    for rider, is_steady in carried.items():
        if carrier_of(rider) is None:
            continue
        if rider._dirty == EVERYTHING:  # linked as it appears, or it is drawn ahead of its carrier
            if place_on_carrier(rider) == (rider._field_x, rider._field_y):
                riders.append((rider, NOBODY.views))
        elif is_steady or _walks_on_carrier(rider):
            rider._dirty &= ~place_bits(rider)
            riders.append((rider, rider._group.views))
    return riders


def write_places(riders: list[tuple[Any, Views]]) -> None:
    """After all other rows, when it is settled who holds what."""
    splits: dict[tuple[Group, Group], tuple[Views, Views]] = {}
    runs: dict[Views, list[bytes]] = {}
    for rider, before in riders:
        body = rider._zone
        groups = rider._group, body.carrier._group
        linked, others = splits.get(groups) or splits.setdefault(groups, _split(*groups))
        if owed := others & before:  # after an ENTER, a needless row would hint at a carrier
            runs.setdefault(owed, []).append(rider._encoders[place_bits(rider)](rider))
        if untold := linked - body.told:
            row = rider._key + _ATTACH + body.carrier._key + _pack_offset(*body.offset)
            runs.setdefault(untold, []).append(row)
        body.told = linked
    for views, rows in runs.items():
        run = b"".join(rows)
        for view in views:
            view.parts.append(run)


def note_lost(entity: Any, views: Views) -> None:
    if type(body := entity._zone) is Body:
        body.told -= views


def _walks_on_carrier(rider: Any) -> bool:
    """Its owner draws a predicted rider on its carrier, and so must know that even as it moves.
    Nor may a predicted carrier be stopped by its own rider."""
    place = rider._field_x, rider._field_y
    is_predicted = bool(rider._layout.step or carrier_of(rider)._layout.step)
    return is_predicted and place_on_carrier(rider) == place


def _split(of_rider: Group, of_carrier: Group) -> tuple[Views, Views]:
    """A view that is behind is in neither part: its CatchUp has noted the rider's x and y."""
    current = frozenset(view for view in of_rider.views if view.is_current)
    linked = frozenset(filter(_can_follow, current & of_carrier.views))
    return linked, current - linked


def _can_follow(view: View) -> bool:
    return Feature.RIDERS not in view.player._seat.screens.lacks
