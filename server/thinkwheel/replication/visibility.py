"""Who may see an entity, and its OwnerOnly fields. Rows, calls and grants all ask `visibility`."""

from collections.abc import Callable, Iterable
from typing import Any

from ..model.access import Access
from ..model.actor import Actor
from ..model.player import Player
from ..model.views import NOBODY, View

Views = frozenset[View]
ViewsOf = Callable[[Iterable[Player[Any]]], Views]

_ONE = frozenset([View()])


def visibility(
    entity: Actor, supposing: Player[Any] | None = None, in_sight_of: Views | None = None
) -> tuple[Views, Views]:
    """The views that may hold an entity, and those of them that may hold its OwnerOnly fields.

    It works on sets, since rows need the answer for every viewer at once. With `supposing`, it
    answers for that player alone, as if it were connected and near: each set is empty or not.
    Lines of sight count as they were in the last frame, unless `in_sight_of` has newer ones.
    """
    vision = entity.world._thinkwheel_engine.vision
    views_of: ViewsOf = _open_views
    all_seeing = vision.all_seeing
    if supposing is not None:
        views_of = lambda players: _ONE if supposing in players else NOBODY.views  # noqa: E731
        all_seeing = _ONE if supposing._seat.viewer.sees_all else NOBODY.views

    inside: list[Access] = []  # afresh from the outermost parent, whose group may be out of date
    while (access := entity._access) is not None and access.parent is not None:
        inside.append(access)
        entity = access.parent

    views = entity._zone.group.views if supposing is None else _ONE
    if in_sight_of is None and entity in vision.sighted and supposing is None:
        in_sight_of = NOBODY.views.union(*[line.views for line in vision.sighted[entity]])
    if in_sight_of and entity._zone.cell is not None:  # nothing lingers off the map
        views |= in_sight_of
    owner_views = NOBODY.views
    if access is not None:
        owner = views_of([access.owner] if access.owner else ())
        revealed = access.revealed_to
        at_any_distance = owner if revealed is None else owner | views_of(revealed.players())
        if not at_any_distance <= views:
            views |= at_any_distance
        if access.audience is not None:
            views &= views_of(access.audience.players())
            if access.owner is entity:  # a client always has its own player
                views |= owner
        owner_views = views & views_of(access.insiders())

    for access in reversed(inside):  # what is inside is as private as an OwnerOnly field
        views = owner_views
        if access.audience is not None:
            views &= views_of(access.audience.players())
        owner_views = views & views_of(access.insiders())
    return (views | all_seeing, owner_views | all_seeing) if all_seeing else (views, owner_views)


def _open_views(players: Iterable[Player[Any]]) -> Views:
    return frozenset([view for player in players if (view := player._seat.viewer.view)])
