"""What the page shows of worlds, players and entities. Looking never wakes a sleeping world."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from math import inf
from typing import Any

from thinkwheel_protocol import FunctionHandler
from thinkwheel_protocol.values.composites import HandlerType
from thinkwheel_protocol.values.scalars import FloatType

from ..classes.fields import Field
from ..hosting.runtime import Runtime
from ..hosting.seats import seat_of
from ..model.actor import Actor
from ..model.bodies import carrier_of, offset_of, riders_of
from ..model.engine import Watcher, engine_of
from ..model.entity import Entity
from ..model.player import Player
from ..model.spectator import Spectator
from ..model.world import World
from ..scheduling.timers import IDLE, Timer
from ..sessions.session import Session
from .display import MAX_ITEMS, ColumnValues, display, outline
from .forms import type_name
from .messages import Poll
from .storing import mark_places

PLAYERS_LISTED = 200
FIELDS_IN_A_ROW = 4


def world_row(runtime: Runtime, *, is_paused: bool) -> dict[str, Any]:
    world = runtime.world
    return {
        "uid": runtime.uid,
        "kind": type(world).__name__,
        "name": world.name,
        "id": world.id,
        "entities": len(world.entities),
        "players": len(world.players),
        "spectators": len(runtime.spectating.present),
        "paused": is_paused,
    }


def world_view(runtime: Runtime, poll: Poll) -> dict[str, Any]:
    selected = None if poll.entity is None else runtime.registry.get(poll.entity)
    players = islice(runtime.registry.players.values(), PLAYERS_LISTED)
    spectators = islice(runtime.spectating.present, PLAYERS_LISTED)
    return {
        "tick": runtime.ticker.current_tick(),
        "tickRate": runtime.world.tick_rate,
        "tempo": _tempo_text(runtime),
        "classCount": len(runtime.registry.catalog.by_name),
        "players": [_member_row(player) for player in players],
        "spectators": [_member_row(spectator) for spectator in spectators],
        "rows": [entity_row(actor) for each in poll.rows if (actor := runtime.registry.get(each))],
        "entity": selected and _entity_view(selected),
    }


def _tempo_text(runtime: Runtime) -> str:
    """What the game has done to its own time, if anything."""
    if (tempo := runtime.ticker.tempo) is None:
        return ""
    speed = "full speed" if tempo.scale == inf else f"speed {tempo.scale:g}"
    return ", ".join(["paused by the game"] * tempo.paused + [speed] * (tempo.scale != 1))


def _member_row(member: Player[Any] | Spectator) -> dict[str, Any]:
    return {
        "id": member.id,
        "identity": member.identity[:100],
        "connected": member.connected,
        "isBot": seat_of(member).is_bot,
        "link": _link_view(seat_of(member).session),
    }


def _link_view(session: Session | None) -> dict[str, Any] | None:
    """A round trip is known after the first Ping, and the rest after the first predicted step."""
    if session is None or session.connection is None:
        return None
    round_trip, steering = session.connection.sender.round_trip, session.steering
    return {
        "roundTrip": round_trip if round_trip < inf else None,
        "inputs": steering and {"buffer": steering.buffer, "corrections": steering.corrections},
    }


def entity_row(actor: Actor) -> dict[str, Any]:
    own_first = sorted(actor._layout.fields.values(), key=lambda field: field.name in actor._axes)
    fields = own_first[:FIELDS_IN_A_ROW]
    summary = [[field.name, _in_brief(_value_of(actor, field))] for field in fields]
    return {"id": actor.id, "kind": type(actor).__name__, "summary": summary}


def _value_of(actor: Actor, field: Field) -> Any:
    if field.column:
        return ColumnValues(getattr(actor, field.slot).values)
    return getattr(actor, field.name, None)


def _in_brief(value: object) -> str:
    if isinstance(value, float):
        return f"{round(value, 2):.6g}"
    node = outline(value)
    text: str = node["text"][:40]
    return f"{text}[{node['size']}]" if node["kind"] == "collection" else text


def _entity_view(actor: Actor) -> dict[str, Any]:
    return {
        "id": actor.id,
        "kinds": [cls.__name__ for cls in type(actor).__mro__ if cls.__name__ in actor._kinds],
        "fields": [_field_view(actor, field) for field in actor._layout.fields.values()],
        "builtIn": [{"name": name, "value": display(value)} for name, value in _built_in(actor)],
        "thinks": sorted(_thinks(actor), key=lambda think: (not think["due"], think["due"])),
    }


def _field_view(actor: Actor, field: Field) -> dict[str, Any]:
    value = _value_of(actor, field)
    if isinstance(field.type, FloatType) and field.type.format != "f64":
        value = float(f"{value:.10g}" if field.type.step else f"{value:.8g}")  # not 0.10000000149
    node = display(value)
    if field.type.holds(HandlerType):
        mark_places(node, value, field.type, [])
    return {
        "name": field.name,
        "type": type_name(field.type),
        "visibility": field.visibility,
        "value": node,
    }


def _built_in(actor: Actor) -> Iterator[tuple[str, object]]:
    """Read from below the public properties, which copy and sort whole collections."""
    if isinstance(actor, World):
        yield from ((name, getattr(actor, name)) for name in ("name", "labels", "locked"))
    if isinstance(actor, Player):
        yield "identity", actor.identity
        yield "owned", actor._seat.owned.keys()
    if isinstance(actor, World | Player) and actor.options.__struct_fields__:
        yield "options", actor.options
    if actor._thinkwheel_shape is not None and "shape" not in actor._layout.fields:
        yield "shape", actor._thinkwheel_shape
    if actor._layout.columns:
        yield from ((name, getattr(actor, name)) for name in ("count", "max_shown", "send_rate"))
    if carrier := carrier_of(actor):
        yield "attached to", carrier
        yield "attached at", offset_of(actor)
    if riders := riders_of(actor):
        yield "carries", riders
    if isinstance(actor, Entity) and (rules := actor._access):
        related = {
            "owner": rules.owner,
            "parent": rules.parent,
            "children": rules.children.keys() if rules.children else None,
            "audience": None if rules.audience is None else list(rules.audience),
            "shared_with": list(rules.shared_with) if rules.shared_with else None,
        }
        yield from ((name, value) for name, value in related.items() if value is not None)
    if isinstance(actor, Player):
        viewer = seat_of(actor).viewer
        yield from _watches(viewer)
        if viewer.sees_all:
            yield "sees_all", True
    elif actor._thinkwheel_is_team and actor.alive:
        yield from _watches(engine_of(actor).watcher_of(actor))


def _watches(watcher: Watcher) -> Iterator[tuple[str, object]]:
    if watches := list(islice(watcher.watches.values(), MAX_ITEMS)):
        yield "watches", [{"entity": watch.entity, **watch.reach._asdict()} for watch in watches]


def _thinks(actor: Actor) -> Iterator[dict[str, Any]]:
    def row(name: str, timer: Timer, runs: str = "") -> dict[str, Any]:
        return {"name": name, "runs": runs, "due": timer._due}

    if actor._due > IDLE:
        yield row("think", actor)
    if isinstance(actor, Player) and (grace := seat_of(actor).grace):
        yield row("grace period", grace, "leaves the world")
    for name, context in islice((actor._contexts or {}).items(), MAX_ITEMS):
        action, target = context.callback.action, context.callback.target
        if isinstance(action, FunctionHandler):
            given = ", ".join(f"{n}={_in_brief(value)}" for n, value in action.parameters.items())
            call = f"{action.function}({given})"
        else:
            call = f"{action.__name__}()"
        yield row(name, context, call if target is actor else f"{target!r}.{call}")
