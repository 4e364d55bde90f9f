"""Random play, with every client's every frame held against the oracle. SEEDS=100 plays more."""

import os
import re
from contextlib import suppress
from enum import Enum, IntFlag
from math import inf, nan
from random import Random
from typing import Annotated, NamedTuple

import pytest
from msgspec import Struct, msgpack

from tests.support.edits import dict_edit, list_edit, outcome, set_edit
from tests.support.inside import runtime_of
from tests.support.logs import errors
from tests.support.oracle import Oracle
from thinkwheel import (
    F32,
    I8,
    U64,
    Circle,
    Entity,
    FunctionHandler,
    OwnerOnly,
    Player,
    Rectangle,
    ServerOnly,
    Shape,
    Spatial,
    Spectators,
    Team,
    TileMap,
    Transient,
    World,
    fixed_point,
)
from thinkwheel.replication import catch_up, replicator
from thinkwheel.sessions import sender
from thinkwheel.testing import Simulation
from thinkwheel_protocol.wire.messages import Piece, ServerMessage, Welcome


class Mood(Enum):
    CALM = "calm"
    WILD = "wild"


class Powers(IntFlag):
    FLY = 1
    SWIM = 2


class Gem(Struct, frozen=True):
    carats: F32
    mood: Mood
    finder: Entity | None = None


class Point(NamedTuple):
    x: int
    y: int


class Everything:
    __slots__ = ()
    flag: bool = False
    count: int = 0
    tiny: I8 = 0
    huge: U64 = 0
    real: float = 0.0
    single: F32 = 0.0
    stepped: Annotated[float, fixed_point(0.05, bits=16)] = 0.0
    blob: bytes = b""
    mood: Mood = Mood.CALM
    powers: Powers = Powers(0)
    maybe: int | None = None
    pair: tuple[int, str] = (0, "")
    gem: Gem | None = None
    friend: Entity | None = None
    friends: list[Entity] = []
    scores: dict[Entity, int] = {}
    action: FunctionHandler | None = None
    grid: list[list[int]] = []
    tags: set[Point] = set()
    shelves: OwnerOnly[dict[str, list[int]]] = {}
    spare: list[int] | None = None
    label: str = ""
    diary: OwnerOnly[str] = ""
    plan: ServerOnly[str] = ""
    scratch: Transient[str] = ""

    def poke(self, times: int = 1) -> None: ...


class Thing(Everything, Spatial):
    pass


class Idea(Everything, Entity):
    pass


class Hero(Everything, Player):
    pass


class Room(World[Hero]):
    grace_period = 0.6
    round: int = 0
    log: list[int] = []


class Map(Room):
    cell_size = 10


class Home(Map):
    keep_players = True


class Hall(Room):
    spectators = Spectators()


class Maze(Hall):
    cell_size = 10


class Crate(Thing):
    shape: Shape | None = None


class Squad(Everything, Team):
    pass


TEXTS = ("label", "diary", "plan", "scratch")
COLLECTIONS = {"grid": list, "tags": set, "shelves": dict}


class Play:
    def __init__(self, world_class, seed, is_slow):
        self.random, self.is_slow = Random(seed), is_slow
        self.sim = Simulation(world_class, seed=seed)
        self.world, self.oracle = self.sim.world, Oracle(self.sim.world)
        self.clients = {}  # by guest key
        self.plain = {}  # by entity and field, the ordinary collection that it must equal
        self.received, self.first_ids = {}, {}  # by client
        self.secrets = 0

    def act(self):
        if self.every():
            self.random.choice(self.moves())(self.some())

    def moves(self):
        moves = [self.spawn] * 3 + [self.assign] * 6 + [self.edit] * 8 + [self.move] * 6
        return moves + [self.write] * 6 + [self.restrict] * 6 + [self.look] * 4 + [self.despawn]

    def every(self, kind=Everything):
        return [entity for entity in self.world.entities.values() if isinstance(entity, kind)]

    def some(self):
        return self.random.choice(self.every())

    def players(self):
        return self.half_of(self.world.players.values())

    def half_of(self, choices):
        return [choice for choice in choices if self.random.random() < 0.5]

    def spawn(self, other):
        random = self.random
        if len(self.world.entities) < 14:
            entity = Thing(x=random.uniform(-40, 40), y=random.uniform(-9, 9), friend=other)
            self.world.spawn(
                entity if random.random() < 0.8 else Idea(friends=[other]),
                owner=random.choice([None, *self.players()]),
                parent=other if random.random() < 0.2 else None,
                audience=self.players() if random.random() < 0.2 else None,
            )

    def despawn(self, entity):
        if not isinstance(entity, Player):
            entity.despawn()

    def assign(self, entity):
        random = self.random
        choices = {
            "flag": [True, False],
            "count": [0, -1, 300, -(2**63), 2**63 - 1],
            "tiny": [-128, 127],
            "huge": [2**64 - 1, 1],
            "real": [random.random(), 3, nan, -inf],
            "single": [random.uniform(-1e9, 1e9), 1e-42, 0.1],
            "stepped": [random.uniform(-1600, 1600)],
            "blob": [random.randbytes(random.randrange(200))],
            "mood": list(Mood),
            "powers": [Powers(0), Powers.FLY | Powers.SWIM],
            "maybe": [None, 0, 7],
            "pair": [(random.randrange(9), "é😀")],
            "gem": [None, Gem(random.random(), Mood.WILD, self.some())],
            "friend": [None, self.some()],
            "friends": [[*entity.friends[-2:], self.some()]],
            "scores": [{self.some(): 1, self.some(): 2}],
            "action": [None, FunctionHandler.of(self.some().poke, times=2)],
            "spare": [None, [], [1, 2]],
        }
        for name in random.sample(list(choices), random.randint(1, 3)):
            setattr(entity, name, random.choice(choices[name]))
        if entity.spare is not None and random.random() < 0.5:
            entity.spare.append(5)
        entity.scores[self.some()] = random.randrange(9)
        self.world.round += 1
        self.world.log[:] = [*self.world.log[-2:], entity.id]

    def edit(self, entity):
        random = self.random
        name = random.choice(list(COLLECTIONS))
        root = plain = self.plain.setdefault((entity, name), COLLECTIONS[name]())
        tracked = getattr(entity, name)

        def number():
            return random.randrange(5)

        def row():
            return [number() for _ in range(random.randrange(3))]

        if random.random() < 0.1:
            setattr(entity, name, plain)
        elif name == "tags":
            edit = set_edit(random, lambda: Point(number(), 0))
            assert outcome(tracked, edit) == outcome(plain, edit)
        else:
            if plain and random.random() < 0.5:
                place = random.choice(list(plain) if name == "shelves" else range(len(plain)))
                plain, tracked, edit = plain[place], tracked[place], list_edit(random, number)
            elif name == "grid":
                edit = list_edit(random, row)
            else:
                edit = dict_edit(random, lambda: str(number()), row)
            assert outcome(tracked, edit) == outcome(plain, edit)
            if name == "grid":
                root[:] = map(list, root)  # `*=` shares rows, where a field copies them
        assert getattr(entity, name) == root

    def write(self, entity):
        self.secrets += 1
        setattr(entity, self.random.choice(TEXTS), f"<<{self.secrets}>>")

    def move(self, entity):
        random = self.random
        if isinstance(entity, Spatial) and random.random() < 0.2:
            entity.teleport(random.uniform(-40, 40), random.uniform(-40, 40))
        elif isinstance(entity, Spatial):
            entity.x += random.uniform(-8, 8)
            entity.y += random.uniform(-2, 2)

    def restrict(self, entity):
        random, players = self.random, self.players()
        match random.randrange(6):
            case 0 if not isinstance(entity, Player):
                entity.owner = random.choice([None, *players])
            case 1 if not isinstance(entity, Player):
                with suppress(ValueError):  # it cannot be inside itself
                    entity.parent = random.choice([None, self.some()])
            case 2:
                entity.audience = random.choice([None, None, players])
            case 3 if entity.audience is not None:
                entity.audience ^= set(players)
            case 4:
                entity.shared_with = players
            case 5:
                entity.shared_with ^= set(players)

    def look(self, entity):
        for player in self.players():
            match self.random.randrange(5):
                case 0 | 1 if isinstance(entity, Spatial):
                    self.oracle.watch(player, entity, self.random.choice([0, 4, 15]))
                case 2 if isinstance(entity, Spatial):
                    self.oracle.unwatch(player, entity)
                case 3:
                    self.oracle.reveal(player, entity)
                case 4:
                    self.oracle.unreveal(player, entity)

    def come_and_go(self):
        """Whatever this starts runs on, tick by tick, while play continues."""
        key = self.random.choice("abcd") * 16
        client = self.clients.get(key)
        if client is None or client.closed:
            self.clients[key] = client = self.sim.join(guest_key=key)
            self.follow(client)
        elif self.random.random() < 0.6:
            self.sim.network(client).drop(self.random.choice([0, 0, 1]))
        elif self.random.random() < 0.5:
            self.sim.leave(client)
        elif player := self.world.players.get(client.player_id):
            player.kick()

    def follow(self, client, spectator=None):
        self.oracle.follow(client, spectator)
        self.first_ids[client] = self.oracle.key(client)
        network = self.sim.network(client)
        network.received = self.received[client] = []
        network.latency = network.jitter = self.random.choice([0, 0, 0.04])
        if self.is_slow:  # the slowest still gets the schema before it gives up on a handshake
            network.latency, network.bandwidth = 0.04, self.random.choice([2000, 3000, 10_000])

    def step(self):
        self.sim.step()
        self.oracle.verify()
        if runtime_of(self.world)._replicator.has_rows:
            return  # someone came or went after the tick
        for client in self.clients.values():
            if client.status == "connected" and not self.sim.network(client).latency:
                self.oracle.check(client)

    def settle(self):
        self.sim.advance(10 * self.is_slow)
        self.oracle.verify()
        for client in self.clients.values():
            if self.is_slow and client.status == "connected":
                self.oracle.check(client)

    def check_bytes(self):
        """Each text is written once, so one in a frame's bytes must be in that tick's view."""
        found = 0
        for client, messages in self.received.items():
            player_id = self.first_ids[client]
            for data, message in whole(messages):
                player_id = getattr(message, "player_id", 0) or player_id
                if texts := {text.decode() for text in re.findall(rb"<<\d+>>", data)}:
                    view = self.oracle.views_at(message.tick)[player_id].values()
                    assert texts <= {seen.values.get(name) for seen in view for name in TEXTS}
                    found += len(texts)
        return found


class SpacePlay(Play):
    """With walls, shapes, riders, teams, lines of sight, spectators and those who see all."""

    COLUMNS, ROWS, TILE = 8, 5, 5

    def moves(self):
        more = [self.build] * 3 + [self.shape, self.ride, self.write] * 3 + [self.move] * 6
        return super().moves() + more + [self.enlist, self.entrust] * 4 + [self.promote]

    def place(self):
        return [self.random.uniform(-4, 4 + self.TILE * n) for n in (self.COLUMNS, self.ROWS)]

    def viewers(self):
        return [*self.players(), *self.half_of(self.world.spectators)]

    def spawn(self, other):
        random = self.random
        if len(self.every(Team)) < 2:
            self.world.spawn(Squad(members=set(self.players())))
        while len(self.every(Crate)) < 7:
            x, y = self.place()
            audience = random.choice([None] * 9 + self.every(Team))
            self.world.spawn(Crate(x=x, y=y, friend=other), audience=audience)

    def move(self, entity):
        if isinstance(entity, Spatial) and self.random.random() < 0.4:
            entity.teleport(*self.place())
        elif isinstance(entity, Spatial):
            entity.x += self.random.uniform(-3, 3)

    def build(self, _):
        random, tile_map = self.random, self.world.tile_map
        if tile_map is None or random.random() < 0.1:
            rows = [random.choices("#.", [1, 3], k=self.COLUMNS) for _ in range(self.ROWS)]
            fresh = TileMap.from_text("\n".join(map("".join, rows)), tile_size=self.TILE)
            if tile_map is not None and random.random() < 0.5:
                tile_map.opaque = fresh.opaque
                return
            if tile_map is not None:
                tile_map.despawn()
            if random.random() < 0.8:
                self.world.spawn(fresh)
        else:
            cell = random.randrange(self.COLUMNS), random.randrange(self.ROWS)
            tile_map.opaque[cell] = random.random() < 0.3

    def shape(self, entity):
        if isinstance(entity, Crate):
            entity.shape = self.random.choice([None, Circle(1), Circle(4), Rectangle(9, 2)])

    def ride(self, entity):
        if isinstance(entity, Spatial) and self.random.random() < 0.4:
            entity.detach()
        elif isinstance(entity, Spatial):
            carrier = self.random.choice(self.every(Spatial))
            with suppress(ValueError):  # it cannot ride on itself
                entity.attach(carrier, self.random.choice([None, (1.1, -2.3)]))

    def enlist(self, _):
        for team in self.half_of(self.every(Team)):
            if self.random.random() < 0.3:
                team.members = set(self.players())
            else:
                team.members ^= set(self.players())

    def entrust(self, entity):
        teams = self.half_of(self.every(Team))
        match self.random.randrange(5):
            case 0 if teams:
                entity.audience = self.random.choice([teams[0], [*teams, *self.players()]])
            case 1:
                entity.shared_with = teams
            case 2:
                entity.shared_with ^= set(teams)
            case _:
                entity.audience = None

    def promote(self, _):
        for viewer in self.viewers():
            self.oracle.see_all(viewer, self.random.random() < 0.3)

    def look(self, entity):
        random = self.random
        for watcher in [*self.viewers(), *self.half_of(self.every(Team))]:
            match random.randrange(12):
                case 0 if isinstance(entity, Spatial):
                    self.oracle.watch(watcher, entity, 0)
                case 1 | 2 | 3 | 4 if isinstance(entity, Spatial) and self.world.cell_size:
                    options = random.choice([{}, {}, {"margin": 3}, {"linger": 0.15}])
                    radius = random.choice([12, 40])
                    self.oracle.watch(watcher, entity, radius, line_of_sight=True, **options)
                case 5 if not isinstance(watcher, Team):
                    self.oracle.reveal(watcher, entity)
                case 6 | 7 | 8 if not isinstance(watcher, Team):
                    self.oracle.unreveal(watcher, entity)
                case _ if isinstance(entity, Spatial):
                    self.oracle.unwatch(watcher, entity)

    def come_and_go(self):
        client = self.clients.get("spectator")
        if self.random.random() < 0.7:
            super().come_and_go()
        elif client is None or client.closed:
            self.clients["spectator"] = client = self.sim.join(spectate=True)
            self.follow(client, self.world.spectators[-1])
        elif self.random.random() < 0.7:
            self.sim.network(client).drop(self.random.choice([0, 0, 1]))
        else:
            self.sim.leave(client)


def whole(messages):
    """The bytes and the meaning of each message, with Pieces joined."""
    pieces = b""
    for data in messages:
        message = msgpack.decode(data, type=ServerMessage)
        if not isinstance(message, Piece):
            pieces = b"" if isinstance(message, Welcome) else pieces
            yield data, message
        elif message.is_last:
            data, pieces = pieces + message.data, b""
            yield data, msgpack.decode(data, type=ServerMessage)
        else:
            pieces += message.data


SEEDS = int(os.environ.get("SEEDS", "4"))
GAMES = {Room: SEEDS, Map: SEEDS, Home: SEEDS, Hall: SEEDS // 4, Maze: SEEDS // 2}


@pytest.mark.parametrize("is_slow", [False, True])
@pytest.mark.parametrize(
    ("world_class", "seed"),
    [(game, seed) for game, seeds in GAMES.items() for seed in range(seeds)],
)
def test_every_replica_equals_its_view_after_every_frame(
    world_class, seed, is_slow, monkeypatch, caplog
):
    if seed % 2:
        monkeypatch.setattr(replicator, "STREAMED_PER_TICK", 3)
        monkeypatch.setattr(catch_up, "MOST_MASKS", 2)
    if is_slow:  # with windows this small, clients are behind most of the time
        for name in ("FIRST_WINDOW", "LEAST_WINDOW", "MARK_BYTES"):
            monkeypatch.setattr(sender, name, 300)
        monkeypatch.setattr(sender, "QUEUE_SECONDS", 0.05)
    play = (SpacePlay if issubclass(world_class, Hall) else Play)(world_class, seed, is_slow)
    for tick in range(80):
        if tick < 3 or play.random.random() < 0.15:
            play.come_and_go()
        for _ in range(play.random.randrange(12)):
            play.act()
        play.step()
    play.settle()
    assert play.oracle.frames_checked > (10 if is_slow else 50)
    assert play.check_bytes() > 0
    assert errors(caplog) == []


@pytest.mark.parametrize(
    "change",
    [
        lambda thing: setattr(thing, "count", 1),
        lambda thing: setattr(thing, "audience", []),
        lambda thing: thing.world.spawn(Idea()),
    ],
)
def test_the_oracle_notices_a_stale_replica(change):
    sim = Simulation(Room)
    thing, client = sim.world.spawn(Thing()), sim.join()
    change(thing)
    with pytest.raises(AssertionError):
        Oracle(sim.world).check(client)
