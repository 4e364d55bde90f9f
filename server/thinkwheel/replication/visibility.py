"""Who may see an entity that has an owner, an audience or a parent."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from .groups import View

if TYPE_CHECKING:
    from ..model.access import Access
    from ..model.actor import Actor
    from ..model.player import Player


def viewers_of(entity: Actor, access: Access) -> tuple[frozenset[View], frozenset[View]]:
    """The views that may hold it, and those of them that may hold its OwnerOnly fields."""
    if access.parent is None:
        views = _on_the_map(entity, access)
    else:
        views = _privy_to(access.parent)
        if access.audience is not None:
            views &= _views_of(access.audience)
    return views, views & _insiders(access)


def _on_the_map(entity: Actor, access: Access) -> frozenset[View]:
    views = entity._zone.group.views
    owner = _views_of([access.owner] if access.owner else ())
    at_any_distance = owner | _views_of(access.revealed_to or ())
    if not at_any_distance <= views:
        views |= at_any_distance
    if access.audience is not None:
        views &= _views_of(access.audience)
        if access.owner is entity:  # a client always has its own player
            views |= owner
    return views


def _privy_to(entity: Actor) -> frozenset[View]:
    """Worked out afresh from the outermost parent, which may not have been settled yet."""
    access = entity._access
    assert access is not None
    views = _insiders(access)
    while access.parent is not None:
        if access.audience is not None:
            views &= _views_of(access.audience)
        entity, access = access.parent, access.parent._rules()
        views &= _insiders(access)
    return views & _on_the_map(entity, access)


def _insiders(access: Access) -> frozenset[View]:
    shared = access.shared_with or ()
    return _views_of([access.owner, *shared] if access.owner else shared)


def _views_of(players: Iterable[Player[Any]]) -> frozenset[View]:
    return frozenset([view for player in players if (view := player._seat.view)])
