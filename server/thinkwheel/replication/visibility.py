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


def visibility(entity: Actor, supposing: Player[Any] | None = None) -> tuple[Views, Views]:
    """The views that may hold an entity, and those of them that may hold its OwnerOnly fields.

    It works on sets, since rows need the answer for every viewer at once. With `supposing`, it
    answers for that player alone, as if it were connected and near: each set is empty or not.
    """
    views_of: ViewsOf = _open_views
    if supposing is not None:
        views_of = lambda players: _ONE if supposing in players else NOBODY.views  # noqa: E731

    inside: list[Access] = []  # afresh from the outermost parent, whose group may be out of date
    while (access := entity._access) is not None and access.parent is not None:
        inside.append(access)
        entity = access.parent

    views = entity._zone.group.views if supposing is None else _ONE
    if access is None:
        return views, NOBODY.views
    owner = views_of([access.owner] if access.owner else ())
    at_any_distance = owner | views_of(access.revealed_to or ())
    if not at_any_distance <= views:
        views |= at_any_distance
    if access.audience is not None:
        views &= views_of(access.audience)
        if access.owner is entity:  # a client always has its own player
            views |= owner
    owner_views = views & (owner | views_of(access.shared_with or ()))

    for access in reversed(inside):  # what is inside is as private as an OwnerOnly field
        views = owner_views if access.audience is None else owner_views & views_of(access.audience)
        owner = views_of([access.owner] if access.owner else ())
        owner_views = views & (owner | views_of(access.shared_with or ()))
    return views, owner_views


def _open_views(players: Iterable[Player[Any]]) -> Views:
    return frozenset([view for player in players if (view := player._seat.viewer.view)])
