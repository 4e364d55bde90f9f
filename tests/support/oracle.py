"""What each player may see, worked out from the manual's rules and the public API alone.

oracle = Oracle(sim.world)
oracle.watch(player, entity, radius)   # and unwatch, reveal, unreveal, see_all: it must know
oracle.follow(client)                  # every frame, however late, is held against its tick
sim.advance(10)
oracle.verify()                        # raises if any frame so far was wrong
oracle.check(client)                   # raises unless the replica equals the world right now
"""

from dataclasses import dataclass
from enum import Enum
from functools import cache
from inspect import get_annotations
from itertools import product
from math import ceil, hypot
from typing import get_type_hints

import thinkwheel
import thinkwheel_client
from tests.support.inside import runtime_of
from tests.support.sight import is_seen
from thinkwheel import Team
from thinkwheel_client.client import session_of

SLACK_CELLS = 1.5
"""How far past a watch's radius, on either axis, the manual lets an entity still be seen."""
BLUR = 0.02
"""A shape that is this close to showing round a corner may be seen, or not."""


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
            fields |= {Team: {"members": False}}.get(base, {})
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
    if value is None or type(value) in (int, str, bytes):
        return value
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
        self._watches = {}  # by the watcher's key and the entity's id: radius, options
        self._hidden_at = {}  # by watch and entity, a tick, or None while it may be in sight
        self._spectators = {}  # by client, its key
        self._switching, self._mixed = set(), set()  # keys, and (key, tick)
        self._reveals = set()
        self._failures = []
        self.attach(world)

    def attach(self, world):
        """Call it again after a restart. Watches and reveals are kept, by id."""
        self.world, self._tick, self._beat, self._in_sight = world, 0, 0, {}
        self.history = {}
        """By beat and viewer's key, the view in each frame. A beat is a tick, but for a Tempo."""
        replicator = runtime_of(world)._replicator  # a look inside: when a tick's thinks are over
        write_rows = replicator.write_rows

        def record_and_write_rows():
            self._tick, viewers = world.tick, self._viewers()
            self._beat = runtime_of(world).ticker.current_beat()
            self._switching -= {key for key, each in viewers.items() if is_up_to_date(each)}
            self._mixed |= {(key, self._beat) for key in self._switching}
            self._look()
            self.history[self._beat] = {key: self.view(each) for key, each in viewers.items()}
            write_rows()

        replicator.write_rows = record_and_write_rows

    def watch(self, watcher, entity, radius, **options):
        watcher.watch(entity, radius, **options)
        self._watches[key_of(watcher), entity.id] = watcher, radius, options

    def unwatch(self, watcher, entity):
        watcher.unwatch(entity)
        self._watches.pop((key_of(watcher), entity.id), None)

    def reveal(self, player, entity):
        player.reveal(entity)
        self._reveals.add((player.id or player, entity.id))

    def unreveal(self, player, entity):
        player.unreveal(entity)
        self._reveals.discard((player.id or player, entity.id))

    def see_all(self, player, sees_all):
        """Until the change has streamed, the manual lets its frames hold a part of it."""
        player.sees_all = sees_all
        self._switching.add(key_of(player))
        self._mixed.add((key_of(player), self._beat))  # one may leave before the next tick

    def sees(self, player, entity):
        """True, False, or None where distance leaves it open."""
        if entity is player or sees_all(player):
            return True
        if entity.audience is not None and not is_among(player, entity.audience):
            return False
        if entity.parent is not None:
            return self.is_insider(player, entity.parent) and self.sees(player, entity.parent)
        if entity.owner is player or (player.id or player, entity.id) in self._reveals:
            return True
        if not isinstance(entity, thinkwheel.Spatial):
            return True
        if is_off_map(entity):
            return False
        return self.world.cell_size is None or self._in_reach(player, entity)

    def is_insider(self, player, entity):
        insiders = [entity.owner, *entity.shared_with, *[entity] * is_team(entity)]
        return sees_all(player) or is_among(player, insiders)

    def key(self, client):
        return self._spectators.get(client, client.player_id)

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
        viewer = self._viewers()[self.key(client)]
        if key_of(viewer) not in self._switching or is_up_to_date(viewer):
            self._compare(self.view(viewer), replica_of(client))

    def views_at(self, tick):
        return self.history[self._last_run(tick)]

    def follow(self, client, spectator=None):
        if spectator is not None:
            self._spectators[client] = key_of(spectator)

        def check_frame():
            beat = session_of(client).beat
            try:
                if (key := self.key(client), self._last_run(beat)) not in self._mixed:
                    self._compare(self.views_at(beat)[key], replica_of(client))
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
                held = values if held is None else held  # a map whose tiles are out of reach
                wrong = {n: (held.get(n), values.get(n)) for n in held | values}
                wrong = {name: pair for name, pair in wrong.items() if pair[0] != pair[1]}
                assert (class_name, wrong) == (expected.class_name, {}), f"{title}: {wrong}"
            else:
                assert not expected.is_certain, f"it must see {title}"
        self.frames_checked += 1

    def _expect(self, actor, is_certain, is_insider, parent):
        if actor is self.world.tile_map:
            return Expected(type(actor).__name__, is_certain, {"opaque": opaque_of(actor)}, parent)
        values = {
            name: frozen(getattr(actor, name)) if is_insider or not is_private else None
            for name, is_private in sent_fields(type(actor)).items()
        }
        return Expected(type(actor).__name__, is_certain, values, parent)

    def _last_run(self, tick):
        """A world that sleeps runs no ticks."""
        return next(at for at in reversed(self.history) if at <= tick)

    def _viewers(self):
        spectators = self.world._thinkwheel_engine.spectators
        return {key_of(each): each for each in (*self.world.players.values(), *spectators)}

    def _live_watches(self):
        entities = self.world.entities
        for (key, entity_id), (watcher, radius, options) in self._watches.items():
            watcher = entities.get(key) if watcher.id else watcher
            if watcher is not None and entity_id in entities:
                yield (key, entity_id), watcher, place_of(entities[entity_id]), radius, options

    def _look(self):
        """Work out each line of sight, and how long ago it lost what it does not reach."""
        world, self._in_sight = self.world, {}
        opaque = opaque_of(world.tile_map) if world.tile_map else frozenset()
        for watch, _, eye, radius, options in self._live_watches():
            if not options.get("line_of_sight"):
                continue
            ticks = ceil(options.get("linger", 0) * world.tick_rate - 1e-6)
            for entity in world.entities.of(thinkwheel.Spatial):
                seen = (
                    not is_off_map(entity) and hypot(entity.x - eye.x, entity.y - eye.y) <= radius
                )
                if seen and opaque:
                    seen = in_sight(opaque, world.tile_map, eye, entity, options.get("margin", 0))
                pair = watch, entity.id
                if seen is not False:
                    self._hidden_at[pair] = None
                elif pair in self._hidden_at:
                    self._hidden_at[pair] = self._hidden_at[pair] or self._tick
                    seen = None if self._tick < self._hidden_at[pair] + ticks else False
                self._in_sight[pair] = seen

    def _in_reach(self, player, entity):
        answers = {False}
        for watch, watcher, place, radius, options in self._live_watches():
            if not is_among(player, [watcher]):
                continue
            dx, dy = abs(entity.x - place.x), abs(entity.y - place.y)
            if options.get("line_of_sight"):
                answers.add(self._in_sight[watch, entity.id])
            elif hypot(dx, dy) <= radius:
                return True
            elif max(dx, dy) <= radius + SLACK_CELLS * self.world.cell_size:
                answers.add(None)
        return True if True in answers else None if None in answers else False


def key_of(watcher):
    """A spectator has no id."""
    return watcher.id or watcher.identity


def is_team(entity):
    return isinstance(entity, Team)


def is_among(player, entries):
    return any(player in each.members if is_team(each) else each is player for each in entries)


def sees_all(player):
    return player.sees_all is True


def is_up_to_date(player):
    view = player._seat.viewer.view  # the other look inside
    return view is not None and view.is_current


def is_off_map(entity):
    return entity.parent is not None or (entity.carrier is not None and is_off_map(entity.carrier))


def place_of(entity):
    """The outermost Spatial that it is inside, or that what it rides on is inside."""
    place = entity
    while holder := entity.parent or getattr(entity, "carrier", None):
        if entity.parent is not None and isinstance(holder, thinkwheel.Spatial):
            place = holder
        entity = holder
    return place


def in_sight(opaque, tile_map, eye, entity, margin):
    """None if it takes the margin to see it, or if it is too close to call."""
    shape = getattr(entity, "shape", None)
    scene = opaque, (tile_map.tile_size, tile_map.tile_height), (eye.x, eye.y), (entity.x, entity.y)
    half = (shape.width / 2, shape.height / 2) if shape else (0, 0)
    is_round = bool(shape and shape.radius)
    if is_seen(*scene, [each - BLUR for each in half], is_round):
        return True
    return None if is_seen(*scene, [each + BLUR + margin for each in half], is_round) else False


def opaque_of(tile_map):
    cells = product(range(tile_map.columns), range(tile_map.rows))
    return frozenset(cell for cell in cells if tile_map.opaque[cell])


def replica_of(client):
    """By id, the class and the field values of everything that a client holds."""
    return {e.id: (e.class_name, values_of(e)) for e in (client.world, *client.entities.values())}


def values_of(entity):
    """Of a map, which must fit in one chunk, only `opaque` counts."""
    if entity._schema.is_map:
        return None if entity.opaque.chunk(0, 0) is None else {"opaque": opaque_of(entity)}
    return {field.name: frozen(getattr(entity, field.name)) for field in entity._schema.fields}
