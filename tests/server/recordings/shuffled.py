"""A game in which anything may happen to anything, by its own random numbers."""

from contextlib import suppress
from enum import Enum
from math import nan
from typing import Annotated

from msgspec import Struct

from thinkwheel import (
    F32,
    U8,
    U16,
    Circle,
    Entity,
    FunctionHandler,
    OwnerOnly,
    Player,
    ServerOnly,
    Spatial,
    Team,
    TileLayer,
    Transient,
    World,
    fixed_point,
    rpc,
    ui,
)
from thinkwheel.swarm import PerMember, Swarm


class Mood(Enum):
    CALM = "calm"
    CROSS = "cross"


class Note(Struct, frozen=True):
    text: str
    marks: tuple[int, ...] = ()


class Thing(Spatial):
    shape = Circle(1)
    size: U8 = 0
    heat: float = 0.0
    angle: Annotated[float, fixed_point(1 / 8, bits=16)] = 0.0
    mood: Mood = Mood.CALM
    friend: Entity | None = None
    note: Note | None = None
    gold: OwnerOnly[int] = 0
    plan: ServerOnly[str] = ""
    fuse: ServerOnly[F32] = 0.0
    log: list[int] = []
    secrets: ServerOnly[dict[str, list[int]]] = {}
    visited: ServerOnly[set[int] | None] = None
    prices: OwnerOnly[dict[int, Mood]] = {}
    patch: TileLayer[U8] | None = None
    scratch: Transient[int] = 0


class Gnats(Swarm):
    send_rate = 4
    age: ServerOnly[PerMember[U16]] = PerMember(0)
    title: str = ""


class Side(Team):
    score: int = 0


class Person(Player):
    taps: int = 0

    @rpc
    def tap(self) -> None:
        self.taps += 1


class Shuffled(World[Person]):
    cell_size = 16
    grace_period = 0.5
    floors: dict[str, TileLayer[U16]] = {}
    turn: int = 0

    def on_create(self):
        self.set_next_think(self.time)

    def think(self):
        self.shuffle(self.random.choice([0, 1, 8, 20]))
        self.set_next_think(self.time + self.random.choice([0, 0, 0, 0.1, 0.6]))

    @rpc(who="anyone")
    def shuffle(self, count: int) -> None:
        for _ in range(count):
            with suppress(IndexError, KeyError, ValueError):  # nothing to do it to, or not allowed
                self.random.choice([self.write, self.edit, self.tie, self.seat, self.other])()

    def any(self, kind):
        return self.random.choice(self.entities.of(kind))

    def one_of(self, *actions):
        self.random.choice(actions)()

    def write(self):
        random, thing = self.random, self.any(Thing)
        values = {
            "x": random.uniform(0, 64),
            "y": random.uniform(0, 64),
            "size": random.randrange(256),
            "heat": random.choice([nan, random.random()]),
            "angle": random.random(),
            "mood": random.choice(list(Mood)),
            "friend": random.choice([None, self.any(Entity)]),
            "note": Note("é" * random.randrange(3), (random.randrange(9),)),
            "gold": random.randrange(2**40),
            "plan": "x" * random.choice([1, 2, 200, 201]),
            "fuse": random.random(),
            "log": list(range(random.choice([0, 3, 200]))),
            "secrets": {str(n): [n] for n in range(random.choice([0, 60]))},
            "visited": random.choice([None, set(range(200))]),
            "prices": dict.fromkeys(range(random.choice([0, 40])), Mood.CALM),
            "patch": random.choice([None, TileLayer(3, 2), TileLayer(40, 33)]),
            "scratch": random.randrange(9),
        }
        for name in random.sample(list(values), 4):
            setattr(thing, name, values[name])

    def edit(self):
        thing, n = self.any(Thing), self.random.randrange(300)
        self.one_of(
            lambda: thing.log.append(n),
            lambda: thing.log.pop(n),
            thing.log.reverse,
            lambda: thing.secrets.setdefault(str(n % 70), []).append(n),
            lambda: thing.secrets.pop(str(n % 70)),
            lambda: thing.visited is None or thing.visited.symmetric_difference_update({n}),
            lambda: thing.prices.update({n: Mood.CROSS}),
            lambda: thing.prices.popitem(),
            lambda: thing.patch is None or thing.patch.__setitem__((n % 40, n % 33), n % 256),
            lambda: self.floors.update({f"floor {n % 2}": TileLayer(200, 150)}),
            lambda: self.floors.pop(f"floor {n % 6}"),
            lambda: self.floors["floor 0"].fill(n, (n % 100, n % 90, n % 80, n % 50)),
            lambda: self.floors["floor 1"].__setitem__((n % 200, n % 150), n),
        )

    def tie(self):
        random = self.random
        if len(self.entities.of(Thing)) < 6:
            self.spawn(Thing(log=list(range(200)), visited=set(range(200))))
        thing = self.any(Thing)
        self.one_of(
            lambda: setattr(thing, "owner", random.choice([None, self.any(Person)])),
            lambda: setattr(thing, "parent", random.choice([None, self.any(Thing)])),
            lambda: setattr(thing, "audience", [self.any(Person), self.any(Side)]),
            lambda: setattr(thing, "audience", None),
            lambda: thing.shared_with.add(self.any(random.choice([Person, Side]))),
            lambda: thing.attach(self.any(Thing), (1, 2)),
            thing.detach,
            thing.despawn,
            lambda: self.spawn(Thing()).despawn(),
            lambda: thing.teleport(random.uniform(0, 64), 3),
            lambda: thing.emit("spark"),
            lambda: self.spawn(Side()) if random.random() < 0.7 else self.any(Side).despawn(),
            lambda: self.any(Side).members.add(self.any(Person)),
            lambda: self.any(Side).watch(thing, 9),
        )

    def seat(self):
        person, n = self.any(Person), self.random.randrange(3)
        button = ui.Button(f"tap {n}", on_click=FunctionHandler.of(person.tap))
        self.one_of(
            lambda: person.watch(self.any(Thing), 10 + n, line_of_sight=n == 2),
            lambda: person.unwatch(self.any(Thing)),
            lambda: person.reveal(self.any(Thing)),
            lambda: person.unreveal(self.any(Thing)),
            lambda: setattr(person, "sees_all", not n),
            lambda: person.show(self.random.choice("abc"), button),
            lambda: person.hide("abc"[n]),
            lambda: person.is_bot and person.kick(),
        )

    def other(self):
        n = self.random.randrange(600)
        if not self.entities.of(Gnats):
            self.spawn(Gnats())
        gnats = self.any(Gnats)
        self.one_of(
            lambda: gnats.add(n, x=gnats.rng.uniform(0, 64, n)),
            lambda: gnats.remove(gnats.x < n / 10),
            lambda: gnats.age.__iadd__(1),
            lambda: gnats.y.__setitem__(n, 5),
            lambda: setattr(gnats, "max_shown", n),
            lambda: setattr(gnats, "title", str(n)),
            lambda: n % 5 or gnats.despawn(),
            lambda: len(self.players) > 3 or self.add_bot(),
            lambda: self.labels.update(round=n),
            lambda: setattr(self, "locked", not n % 9),
            lambda: setattr(self, "turn", n),
        )
