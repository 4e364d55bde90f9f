"""Restoring what a player has that other entities do not: its seat, watches, UI and asks."""

from contextlib import suppress
from typing import Any

from thinkwheel_protocol.handler import handler_from_plain, known_signature

from ..hosting.seating import Seating
from ..hosting.seats import Seat, seat_of
from ..model.player import Player
from ..model.world import World
from .format import Deadline, Leaver, SavedAsk, SavedSeat
from .loading import Loader
from .names import Dropped


def restore_seat(loader: Loader, seating: Seating, player: Player[Any], saved: SavedSeat) -> None:
    seat = seat_of(player)
    seat.options = loader.options(player.world.JoinOptions, saved.options)
    if saved.is_bot:
        seating.bots[player] = None
    elif seating.by_identity.setdefault(saved.identity, player) is not player:
        raise ValueError("two players have one identity")
    if saved.is_present or saved.is_bot:
        seating.present[player] = None
    if saved.grace is not None:
        loader.add_timeout(saved.grace, seating.add_grace(player))
    for watched_id, radius in saved.watches:
        for watched in loader.living([watched_id]):
            player.watch(watched, radius)
    if loader.migrator.may_change_handlers:
        seat.screens.restore(
            [s for key, tree in saved.screens for s in _migrated(loader, seat, key, tree)]
        )
    else:
        seat.screens.restore(saved.screens)
    _restore_asks(loader, player, saved.asks)
    for release in saved.releases:
        with suppress(Dropped):
            seat.screens.holds.restored.append(loader.callback(release, player))


def restore_leaver(loader: Loader, seating: Seating, world: World[Any], leaver: Leaver) -> None:
    player = loader.bury(world._player_class(), leaver.id)
    seating.add_seat(player, leaver.identity, None)
    _restore_asks(loader, player, leaver.asks)


def _migrated(loader: Loader, seat: Seat, key: str, tree: list[Any]) -> list[list[Any]]:
    """A shown tree in today's names, or none if it uses a name that has been dropped."""
    try:
        with suppress(ValueError):
            screens = [[key, loader.migrator.tree(tree, by_name_alone=False)]]
            seat.screens.restore(screens)
            return screens
        return [[key, loader.migrator.tree(tree, by_name_alone=True)]]
    except Dropped:
        return []


def _restore_asks(loader: Loader, player: Player[Any], asks: list[SavedAsk]) -> None:
    for ask in asks:
        with suppress(Dropped):
            then = loader.callback(ask.then, player.world, takes_answer=True)
            question = handler_from_plain(loader.migrator.handler(ask.question), loader)
            default = ask.default
            if signature := known_signature(question):
                default = loader.migrator.value(signature.result, default)
            pending = seat_of(player).requests.restore_ask(question, then, default, loader)
            if player.alive and not seat_of(player).is_bot:
                loader.add_timeout(ask.due, pending)
            else:  # nobody can answer, so it is due at once
                loader.deadlines.append((Deadline(player.world.tick + 1, ask.due.order), pending))
