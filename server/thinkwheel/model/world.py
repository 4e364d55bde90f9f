"""Worlds: the front that game code sees of the scheduler, replication and seating."""

from __future__ import annotations

from collections.abc import Awaitable, Iterable, Iterator, Mapping, ValuesView
from contextlib import suppress
from inspect import get_annotations
from math import inf
from os import PathLike
from random import Random
from typing import (
    TYPE_CHECKING,
    Any,
    ClassVar,
    Generic,
    TypeVar,
    dataclass_transform,
    get_args,
    overload,
)

import msgspec

from thinkwheel_protocol import FunctionHandler
from thinkwheel_protocol.handler import placeholders_of
from thinkwheel_protocol.space.shapes import Hit
from thinkwheel_protocol.values.plain import unboxed

from .. import speedups
from ..scheduling.inputs import current_caller
from ..speedups import shared_with_c
from ..storage.rows import check_name
from .access import Players
from .actor import Actor, require_class
from .address import WorldAddress
from .engine import Engine
from .entity import Entity, Spatial
from .labels import Labels
from .names import SETTINGS
from .player import Place, Player, play_sound
from .space import collisions_of

if TYPE_CHECKING:
    import typing_extensions

    from ..maps.tile_map import TileMap

    P = typing_extensions.TypeVar("P", bound=Player[Any], default=Player[Any])
else:
    P = TypeVar("P")

E = TypeVar("E", bound=Entity[Any])
S = TypeVar("S", bound=Spatial[Any])
R = TypeVar("R")


GUEST = "<guest>"
"""What `authenticate` returns to let a client in with no account."""


class NoOptions(msgspec.Struct, frozen=True):
    pass


class Entities(Mapping[int, Entity[Any]]):
    """A world's entities by id, read-only. The world is not among them."""

    __slots__ = ("_by_id",)

    def __init__(self, by_id: dict[int, Entity[Any]]) -> None:
        self._by_id = by_id

    def __getitem__(self, entity_id: int) -> Entity[Any]:
        return self._by_id[entity_id]

    def __iter__(self) -> Iterator[int]:
        return iter(self._by_id)

    def __len__(self) -> int:
        return len(self._by_id)

    def values(self) -> ValuesView[Entity[Any]]:
        """A live view: copy it before you spawn or despawn in a loop over it."""
        return self._by_id.values()

    def of(self, kind: type[E]) -> list[E]:
        """Those of a class or its subclasses, by rising id. It looks at every entity."""
        require_class(kind)
        return [entity for entity in self._by_id.values() if isinstance(entity, kind)]


@shared_with_c
@dataclass_transform(kw_only_default=True, eq_default=False, field_specifiers=(msgspec.field,))
class World(Actor, Generic[P]):
    """One instance is one room. Like an entity, it has fields, thinks and rpcs.

    `World[Hero]` makes its players instances of Hero, a subclass of Player.
    """

    __slots__ = (
        "_thinkwheel_engine", "_thinkwheel_labels", "_thinkwheel_written", "entities", "locked",
        "name", "options", "players", "random",
    )  # fmt: skip

    tick_rate: ClassVar[float] = 20
    """Ticks a second, at most 1000."""
    cell_size: ClassVar[float | None] = None
    """Set it, and players see only the Spatial entities that they watch or own."""
    max_players: ClassVar[int | None] = None
    """Seats. A dropped player holds one until its grace period ends."""
    grace_period: ClassVar[float] = 30
    """Real seconds for which a dropped player keeps its seat."""
    keep_players: ClassVar[bool] = False
    """Whether a player, and what it owns, stays after it leaves."""
    close_when_empty: ClassVar[bool | None] = None
    """With None, only a spare world that a client opened and that keeps nothing does, in time."""
    saved: ClassVar[bool] = True
    """Whether a server with a store saves it."""
    migrations: ClassVar[Mapping[str, str | None]] = {}
    """Names in old saves, as in `{"Blob": "Slime", "Slime.hp": "health", "Slime.mana": None}`."""
    assets: ClassVar[str | PathLike[str] | None] = None
    """A folder of sprites and sounds for clients, relative to the file that defines the world."""
    Options: ClassVar[type[msgspec.Struct]] = NoOptions
    """A Struct for `world.options`."""
    JoinOptions: ClassVar[type[msgspec.Struct]] = NoOptions
    """A Struct for `player.options`."""
    _player_class = Player

    name: str
    """Of this instance."""
    options: Any
    """The `Options` that it was created with."""
    locked: bool
    """While True, only returning players get in."""
    random: Random
    """Seeded by the server's `seed`, the same in every world, and saved."""
    entities: Entities
    """By id."""
    players: Mapping[int, P]
    """By id, connected or not."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for setting in vars(cls).keys() & SETTINGS:
            setattr(cls, setting, unboxed(vars(cls)[setting]))
        for base in vars(cls).get("__orig_bases__", ()):
            for argument in get_args(base):
                if isinstance(argument, type) and issubclass(argument, Player):
                    cls._player_class = argument
                elif hasattr(argument, "__forward_arg__"):
                    raise TypeError(
                        f"{cls.__name__}: define the player class first, and unquote it"
                    )
        joining = _joining_class(cls)
        if not issubclass(cls._player_class, joining):
            name, wanted = cls.__name__, joining.__name__
            raise TypeError(
                f"{name}.on_join expects a {wanted}; write class {name}(World[{wanted}])"
            )
        if not (cls.max_players is None or isinstance(cls.max_players, int)):
            raise TypeError(f"{cls.__name__}.max_players must be an int, or None")
        if not 0 < cls.tick_rate <= 1000:
            raise ValueError(f"{cls.__name__}.tick_rate must be above 0 and at most 1000")
        if not (isinstance(cls.grace_period, int | float) and 0 <= cls.grace_period < inf):
            raise ValueError(f"{cls.__name__}.grace_period must be a number of seconds, 0 or more")
        if cls.cell_size is not None and not 0 < cls.cell_size < inf:
            raise ValueError(f"{cls.__name__}.cell_size must be above 0, or None")

    def on_create(self) -> None:
        """Runs once, before anyone joins."""

    def authenticate(self, token: str | None, options: Any) -> str | Awaitable[str | None] | None:
        """Return who this client is. To refuse it, return None or raise RpcError. May be async."""
        return GUEST

    def on_join(self, player: P) -> None:
        """Runs once for each Player. If it raises, the client is refused and its spawns undone."""

    def on_drop(self, player: P) -> None:
        """Runs when a connection is lost. The player keeps its seat for `grace_period`."""

    def on_resume(self, player: P) -> None:
        """Runs when a player who is still in the world connects again."""

    def on_leave(self, player: P) -> None:
        """Runs before the player, and what it owns, are despawned."""

    def on_spectate(self, spectator: Any) -> None:
        """Runs once for each Spectator, to give it watches and UI. If it raises, it is refused."""

    def on_close(self) -> None:
        """Runs once, while every entity and player is still there."""

    @property
    def time(self) -> float:
        """Seconds. It is a whole number of ticks, and never 0."""
        return self._schedule.time or self._thinkwheel_engine.ticker.time_once_awake()

    if speedups.IS_COMPILED and not TYPE_CHECKING:
        time.__set_name__(None, "time")  # for its errors, since the class never sees it
        time = speedups.native.WorldTime(time)

    @property
    def tick(self) -> int:
        """World time as a count of ticks."""
        self._thinkwheel_engine.ticker.wake()
        return self._schedule.now

    @property
    def paused(self) -> bool:
        """Set it, and time stands still. Calls, joins, UI, time-outs and saves go on."""
        tempo = self._thinkwheel_engine.ticker.tempo
        return tempo is not None and tempo.paused

    @paused.setter
    def paused(self, paused: bool) -> None:
        if paused not in (True, False):
            raise TypeError(f"paused is True or False, not {paused!r}")
        _set_tempo(self._thinkwheel_engine, bool(paused), None)

    @property
    def time_scale(self) -> float:
        """World seconds for each real one, from 0.01 up. `math.inf` is as fast as it can go."""
        tempo = self._thinkwheel_engine.ticker.tempo
        return 1.0 if tempo is None else tempo.scale

    @time_scale.setter
    def time_scale(self, scale: float) -> None:
        from ..scheduling.tempo import checked_scale

        _set_tempo(self._thinkwheel_engine, None, checked_scale(scale))

    def run_ticks(self, count: int = 1) -> None:
        """While paused, run so many ticks more, once the running call, think or task has ended."""
        from ..scheduling.tempo import checked_count

        count, tempo = checked_count(count), self._thinkwheel_engine.ticker.tempo
        if tempo is None or not tempo.paused:
            advice = "set `paused` first"
            if (cls := type(self)).paused is not World.paused:
                advice = f"{cls.__name__}'s own `paused` does not stop time, so rename it"
            raise RuntimeError(f"run_ticks() is for a world that is paused; {advice}")
        self._thinkwheel_engine.change_tempo().run_ticks(count)

    async def sleep(self, seconds: float) -> None:
        """Wait for so much world time, and go on after the thinks of the tick that it ends on."""
        await self._thinkwheel_engine.sleep(self, seconds)

    @property
    def labels(self) -> dict[str, str]:
        """What matchmaking and listings find it by. They can change."""
        return self._thinkwheel_labels

    @labels.setter
    def labels(self, labels: dict[str, str]) -> None:
        self._thinkwheel_labels = Labels(labels)

    @property
    def address(self) -> WorldAddress:
        """How other worlds name it."""
        return WorldAddress(type(self).__name__, self.name)

    @property
    def tile_map(self) -> TileMap[Any] | Any:
        """The TileMap that it has spawned, or None."""
        # Any stands for None, as in `caller`.
        return self._thinkwheel_engine.space.tile_map

    @property
    def caller(self) -> P | Any:
        """The player or spectator whose call is running, or None for the server's own work."""
        # Any, in place of None, spares every rpc an assert, and typos are still caught.
        player = current_caller()
        return player if player is not None and player.world is self else None

    def spawn(
        self,
        entity: E,
        *,
        owner: Player[Any] | None = None,
        parent: Entity[Any] | None = None,
        audience: Players | None = None,
    ) -> E:
        """Give a new entity its id, run its `on_spawn`, and return it."""
        if isinstance(entity, Player):
            raise TypeError("the server spawns a Player when its client joins")
        self._thinkwheel_engine.spawn(entity, owner, parent, audience)
        return entity

    def add_bot(self, options: object = None) -> P | None:
        """Seat a Player that has no client, with these JoinOptions, and run `on_join`.

        Returns None if every seat is in use. A bot leaves when a person needs its seat.
        """
        bot: P | None = self._thinkwheel_engine.add_bot(options)
        return bot

    @overload
    def near(self, x: float, y: float, radius: float) -> list[Spatial[Any]]: ...
    @overload
    def near(self, x: float, y: float, radius: float, kind: type[S]) -> list[S]: ...
    def near(self, x: float, y: float, radius: float, kind: type[Any] = Spatial) -> list[Any]:
        """The entities on the map within `radius` of a point, nearest first."""
        require_class(kind)
        return self._thinkwheel_engine.near(x, y, radius, kind)

    @overload
    def raycast(
        self,
        start: Place,
        end: Place,
        kind: None = None,
        ignore: Iterable[Entity[Any]] = (),
        *,
        seen_by: Player[Any] | None = None,
    ) -> Hit[Spatial[Any]] | None: ...
    @overload
    def raycast(
        self,
        start: Place,
        end: Place,
        kind: type[S],
        ignore: Iterable[Entity[Any]] = (),
        *,
        seen_by: Player[Any] | None = None,
    ) -> Hit[S] | None: ...
    def raycast(
        self,
        start: Place,
        end: Place,
        kind: Any = None,
        ignore: Iterable[Entity[Any]] = (),
        *,
        seen_by: Player[Any] | None = None,
    ) -> Hit[Any] | None:
        """The first shape or solid tile on a segment. A Spatial that it starts at is ignored.

        With `seen_by`, shapes are tested where that player saw them.
        """
        hit: Hit[Any] | None = collisions_of(self).raycast(start, end, kind, ignore, seen_by)
        return hit

    def execute(self, handler: FunctionHandler[R]) -> R:
        """Run a handler on its target. One with no target runs on the world."""
        return handler.execute(self._thinkwheel_engine.target_of(handler, self))

    def broadcast(self, handler: FunctionHandler[Any]) -> None:
        """Run a ClientInterface function on every client, spectators' too, and don't wait."""
        self._thinkwheel_engine.broadcast(handler)

    def play_sound(
        self, sound: str, *, at: Place | None = None, volume: float = 1, reach: float | None = None
    ) -> None:
        """Play a file of `assets` once. At an entity or a point, only those who see it hear."""
        play_sound(self, None, sound, at, volume, reach)

    def send_to(
        self, to: WorldAddress, handler: FunctionHandler[Any], *, create: bool = False
    ) -> None:
        """Have another world execute a handler. Between saved worlds it does so exactly once.

        With `create`, a world that does not exist is created first, with its default options.
        """
        if not isinstance(handler, FunctionHandler) or placeholders_of(handler):
            raise TypeError(f"expected a FunctionHandler with no placeholders, not {handler!r}")
        if not (to.world.isidentifier() and to.name.isprintable()):
            raise ValueError(f"{to!r} cannot name a world")
        if create:
            check_name(to.name)
        self._thinkwheel_engine.send_mail(to.world, to.name, handler.to_msgpack(), bool(create))

    async def create_world(
        self,
        world: type[World[Any]],
        *,
        name: str | None = None,
        options: object = None,
        labels: Mapping[str, str] | None = None,
        seats: Iterable[Player[Any] | str] = (),
    ) -> WorldAddress:
        """Start a world on the least loaded worker. With no name, it is private.

        `seats` are held for those players, or identities, for a minute.
        """
        bots = {each.identity for each in self.players.values() if each._seat.is_bot}
        people = (seat for seat in seats if not (isinstance(seat, Player) and seat._seat.is_bot))
        named = (seat.identity if isinstance(seat, Player) else seat for seat in people)
        identities = [identity for identity in named if identity not in bots]
        return await self._thinkwheel_engine.create_world(
            world, name, options, labels or {}, identities
        )

    def close(self, reason: str = "") -> None:
        """End the world, and delete its save, once the running call or tick has ended."""
        self._thinkwheel_engine.close(reason)


def _set_tempo(engine: Engine, paused: bool | None, scale: float | None) -> None:
    """None keeps what it has. A game may have its own `paused` or `time_scale`, so ask neither."""
    tempo = engine.ticker.tempo
    old = (False, 1.0) if tempo is None else (tempo.paused, tempo.scale)
    new = old[0] if paused is None else paused, scale or old[1]
    if new != old:
        engine.change_tempo().change(*new)


def _joining_class(world: type[World[Any]]) -> type:
    """The class of player that `on_join` is written for, as far as it can be read yet."""
    with suppress(NameError):  # from a lazy annotation
        for hint in get_annotations(world.on_join).values():
            if isinstance(hint, type) and issubclass(hint, Player):
                return hint
    return Player
