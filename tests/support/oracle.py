"""What each player may see, worked out from the manual's rules and the public API alone.

oracle = Oracle(sim.world)
oracle.watch(player, entity, radius)   # and unwatch, reveal, unreveal: it has to know of them
oracle.follow(client)                  # every frame, however late, is held against its tick
sim.advance(10)
oracle.verify()                        # raises if any frame so far was wrong
oracle.check(client)                   # raises unless the replica equals the world right now
"""

from dataclasses import dataclass
from enum import Enum
from functools import cache
from inspect import get_annotations
from math import hypot
from typing import get_type_hints

import thinkwheel
import thinkwheel_client
from tests.support.inside import runtime_of

SLACK_CELLS = 1.5
"""How far past a watch's radius, on either axis, the manual lets an entity still be seen."""


@dataclass
class Expected:
    class_name: str
    is_certain: bool
    """False if it is between a watch's radius and the slack, where either answer is right."""
    values: dict
    parent: int | None


@cache
def sent_fields(cls):
    """By name, whether the field is OwnerOnly."""
    fields = {}
    for base in reversed(cls.__mro__):
        if base.__module__.startswith("thinkwheel") and "examples" not in base.__module__:
            fields |= {thinkwheel.Spatial: {"x": False, "y": False}}.get(base, {})
            fields |= {thinkwheel.Player: {"connected": False}}.get(base, {})
            continue
        own = type("Own", (), {"__annotations__": get_annotations(base)})
        own.__module__ = base.__module__
        for name, hint in get_type_hints(own, include_extras=True).items():
            extras = [getattr(m, "extra", None) or {} for m in getattr(hint, "__metadata__", ())]
            marks = {extra.get("visibility") for extra in extras}
            if not marks & {"server", "transient"} and "ClassVar" not in repr(hint):
                fields[name] = "owner" in marks
    return fields | ({"owner": False, "parent": False} if hasattr(cls, "owner") else {})


@dataclass(frozen=True)
class Reference:
    id: int


def frozen(value):
    """A copy that later edits leave alone, the same for a server's value and a client's."""
    if isinstance(value, thinkwheel.Entity | thinkwheel.World | thinkwheel_client.Entity):
        return Reference(value.id)
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, thinkwheel.FunctionHandler):
        return value
    if names := getattr(value, "__struct_fields__", None) or getattr(value, "_fields", None):
        return ("struct", *((name, frozen(getattr(value, name))) for name in names))
    if isinstance(value, dict):
        return ("dict", *((frozen(key), frozen(item)) for key, item in value.items()))
    if isinstance(value, list | tuple):
        return ("list" if isinstance(value, list) else "tuple", *map(frozen, value))
    if isinstance(value, set | frozenset):
        return frozenset(map(frozen, value))
    return (type(value).__name__, repr(value)) if isinstance(value, float | bool) else value


def as_seen(value, seen):
    """An unseen entity reads as None, and is left out of a set or of a dict's keys."""

    def is_unseen(part):
        return isinstance(part, Reference) and part.id not in seen

    if isinstance(value, frozenset):
        return frozenset(as_seen(member, seen) for member in value if not is_unseen(member))
    if isinstance(value, tuple):
        is_dict = value[0] == "dict"
        parts = [p for p in value if not (is_dict and isinstance(p, tuple) and is_unseen(p[0]))]
        return tuple(as_seen(part, seen) for part in parts)
    return None if is_unseen(value) else value


class Oracle:
    def __init__(self, world):
        self.frames_checked = 0
        self._watches = {}  # (player id, entity id): radius
        self._reveals = set()
        self._failures = []
        self.attach(world)

    def attach(self, world):
        """Call it again after a restart. Watches and reveals are kept, by id."""
        self.world = world
        self.history = {}
        """By tick and player id, the view at the end of each tick that has run."""
        replicator = runtime_of(world)._replicator  # a look inside: when a tick's thinks are over
        write_rows = replicator.write_rows

        def record_and_write_rows():
            self.history[world.tick] = {p.id: self.view(p) for p in world.players.values()}
            write_rows()

        replicator.write_rows = record_and_write_rows

    def watch(self, player, entity, radius):
        player.watch(entity, radius)
        self._watches[player.id, entity.id] = radius

    def unwatch(self, player, entity):
        player.unwatch(entity)
        self._watches.pop((player.id, entity.id), None)

    def reveal(self, player, entity):
        player.reveal(entity)
        self._reveals.add((player.id, entity.id))

    def unreveal(self, player, entity):
        player.unreveal(entity)
        self._reveals.discard((player.id, entity.id))

    def sees(self, player, entity):
        """True, False, or None where distance leaves it open."""
        if entity is player:
            return True
        if entity.audience is not None and player not in entity.audience:
            return False
        if entity.parent is not None:
            return self.is_insider(player, entity.parent) and self.sees(player, entity.parent)
        if self.world.cell_size is None or not isinstance(entity, thinkwheel.Spatial):
            return True
        if entity.owner is player or (player.id, entity.id) in self._reveals:
            return True
        return self._in_reach(player, entity)

    def is_insider(self, player, entity):
        return entity.owner is player or player in entity.shared_with

    def view(self, player):
        """By id, all that the player must or may hold now."""
        view = {self.world.id: self._expect(self.world, True, False, None)}
        for entity in self.world.entities.values():
            if (sees := self.sees(player, entity)) is not False:
                insider, parent = self.is_insider(player, entity), entity.parent
                view[entity.id] = self._expect(entity, sees is True, insider, parent and parent.id)
        return view

    def check(self, client):
        """Assert that a replica equals the world as it is now."""
        self._compare(self.view(self.world.players[client.player_id]), replica_of(client))

    def views_at(self, tick):
        """A world that sleeps runs no ticks."""
        return next(views for at, views in reversed(self.history.items()) if at <= tick)

    def follow(self, client):
        def check_frame():
            try:
                self._compare(self.views_at(client.tick)[client.player_id], replica_of(client))
            except Exception as error:  # the client would only log it
                error.add_note(f"player {client.player_id}, tick {client.tick}")
                self._failures.append(error)

        check_frame()
        client.on_frame(check_frame)

    def verify(self):
        if self._failures:
            raise self._failures[0]

    def _compare(self, view, replica):
        assert not (extra := replica.keys() - view.keys()), f"it must not see {extra}"
        for entity_id, expected in view.items():
            title = f"{expected.class_name}#{entity_id}"
            if expected.parent is not None:
                assert (entity_id in replica) == (expected.parent in replica), f"{title} is astray"
            if entity_id in replica:
                values = {name: as_seen(value, replica) for name, value in expected.values.items()}
                class_name, held = replica[entity_id]
                wrong = {n: (held.get(n), values.get(n)) for n in held | values}
                wrong = {name: pair for name, pair in wrong.items() if pair[0] != pair[1]}
                assert (class_name, wrong) == (expected.class_name, {}), f"{title}: {wrong}"
            else:
                assert not expected.is_certain, f"it must see {title}"
        self.frames_checked += 1

    def _expect(self, actor, is_certain, is_insider, parent):
        values = {
            name: frozen(getattr(actor, name)) if is_insider or not is_private else None
            for name, is_private in sent_fields(type(actor)).items()
        }
        return Expected(type(actor).__name__, is_certain, values, parent)

    def _in_reach(self, player, entity):
        answer = False
        for (player_id, entity_id), radius in self._watches.items():
            if player_id == player.id and (viewpoint := self.world.entities.get(entity_id)):
                place = viewpoint
                while (viewpoint := viewpoint.parent) is not None:
                    place = viewpoint if isinstance(viewpoint, thinkwheel.Spatial) else place
                dx, dy = abs(entity.x - place.x), abs(entity.y - place.y)
                if hypot(dx, dy) <= radius:
                    return True
                if max(dx, dy) <= radius + SLACK_CELLS * self.world.cell_size:
                    answer = None
        return answer


def replica_of(client):
    """By id, the class and the field values of everything that a client holds."""
    return {
        entity.id: (
            entity.class_name,
            {field.name: frozen(getattr(entity, field.name)) for field in entity._schema.fields},
        )
        for entity in (client.world, *client.entities.values())
    }
