"""The server, the Python SDK and the browser SDK get the same bits.

SEEDS=200 tries more.
"""

import math
import os
from collections import Counter
from itertools import product
from random import Random

import pytest

from tests.conformance.wire.notation import described, plain
from tests.support.random_methods import FLOATS, GAME, INTS, Writer
from tests.support.three_places import ThreePlaces, game_from, in_node
from thinkwheel import Circle, Rectangle, Shape
from thinkwheel_protocol.prediction.arithmetic import FUNCTIONS, MATH, exact

SEEDS = range(int(os.environ.get("SEEDS", "1")))
EDGES = [*FLOATS, *INTS, 2**53, -(2**53), True, False, 1.0, -1.0, math.inf, -math.inf, math.nan]
INEXACT = {"sin", "cos", "tan", "asin", "acos", "atan", "atan2", "exp", "log"}
BINARY = [
    "+",
    "-",
    "*",
    "/",
    "//",
    "%",
    "**",
    "&",
    "|",
    "^",
    "<",
    "<=",
    ">",
    ">=",
    "==",
    "min",
    "max",
]
UNARY = ["~", "neg", "pos", "not", "abs", "round", "int", "float", "bool"]


def compare_in_node(calls):
    def typed(value):
        return {"$int": str(value)} if type(value) is int else described(value)

    results = in_node([["calculate", name, *map(typed, values)] for name, *values in calls])
    for (name, *values), (kind, found) in zip(calls, results, strict=True):
        try:
            wanted = exact(FUNCTIONS[name](*values))
        except (ArithmeticError, ValueError, TypeError):
            assert kind == "raises", (name, values)
            continue
        assert kind == type(wanted).__name__, (name, values)
        is_rare_power = name == "**" and not (values[1] in (0.5, 2, 3, -1) and abs(wanted) > 1e-99)
        if found != described(wanted):
            assert (name in INEXACT or is_rare_power) and wanted, (name, values, found, wanted)
            assert math.isclose(plain(found), wanted, rel_tol=1e-12), (name, values)


def test_every_function_agrees_on_every_edge():
    counts = dict.fromkeys(BINARY, 2) | dict.fromkeys(UNARY, 1) | MATH
    calls = [(name, *values) for name, n in counts.items() for values in product(EDGES, repeat=n)]
    compare_in_node(calls + [("round", value, n) for value in EDGES for n in (0, 1, 2, 15)])


@pytest.mark.parametrize("seed", SEEDS)
def test_hypot_rounding_and_division_agree_on_random_numbers(seed):
    random, calls = Random(seed), []
    for _ in range(2000):
        scale = 10.0 ** random.choice([0, 0, 2, random.randint(-290, 290)])
        a, b = (random.uniform(-1, 1) * scale * 10 ** random.randint(-3, 3) for _ in "ab")
        digits = random.randint(0, 15)
        tie = random.randint(-9999, 9999) / 2 ** (digits + 1)
        calls += [(name, a, b) for name in ("hypot", "//", "%", "atan2")]
        calls += [("round", a, digits), ("round", tie, digits), ("**", a, 3), ("sin", a)]
    compare_in_node(calls)


@pytest.mark.parametrize("seed", SEEDS)
def test_random_methods_agree(seed, monkeypatch):
    writer, places, seen = Writer(Random(seed)), ThreePlaces(), Counter()
    sources = {f"Thing{n}": writer.subclass(f"Thing{n}") for n in range(40)}
    game = game_from(GAME + "".join(sources.values()), monkeypatch)
    world = places.open(game.Field)
    for name, source in sources.items():
        for wide in (0, 5, writer.random.choice([-7, 2**53, 2**53 + 1])):
            thing = world.spawn(getattr(game, name)(x=40, y=50, wide=wide), owner=places.player)
            for outcome in places.steps(thing, [writer.input() for _ in range(8)], source):
                seen[outcome.get("raises", "refused")] += 1
            thing.despawn()
    places.finish()
    assert min(seen[True], seen[False]) > 150 and seen["refused"] > 10


MOVERS = """
class Mover(Spatial):
    shape: Shape | None = None
    side: int = 0

    @rpc(predicted=True)
    def step(self, dx: float, dy: float):
        contact = self.slide(dx, dy)
        self.side = 3 * contact.x + contact.y if contact else 0

class Fine(Mover):
    x: float = 0
    y: float = 0

class Coarse(Mover):
    x: Annotated[float, fixed_point(0.05, bits=16)] = 0
    y: Annotated[float, fixed_point(0.25)] = 0

class Pillar(Spatial):
    shape = Circle(9, solid=True)

class Yard(World):
    pass
"""


def random_shape(random, is_solid):
    width, height = (random.choice([16, 32, random.uniform(3, 70)]) for _ in "xy")
    return random.choice([
        Circle(width / 2, solid=is_solid),
        Rectangle(width, height, solid=is_solid, one_way=is_solid and random.random() < 0.3),
        Shape(width, height, min(width, height) / 4, is_solid),
    ])  # fmt: skip


@pytest.mark.parametrize("seed", SEEDS)
def test_random_slides_agree(seed, monkeypatch):
    random, places, sides = Random(seed), ThreePlaces(), set()
    game = game_from(MOVERS, monkeypatch)

    def place():
        return {
            axis: random.choice([16 * random.randint(0, 20), random.uniform(-9, 330)])
            for axis in "xy"
        }

    def move():
        reach = random.choice([0.01, 5, 20, 20, 400])
        return {d: random.choice([0, reach, random.uniform(-reach, reach)]) for d in ("dx", "dy")}

    for has_map in (True, False, True):
        world = places.open(game.Yard)
        if has_map:
            text = "\n".join("".join(random.choices(".#=", [9, 2, 1], k=10)) for _ in range(10))
            world.spawn(game.TileMap.from_text(text, one_way="="))
        solids = [world.spawn(game.Pillar(**place())) for _ in range(5)]
        solids += [
            world.spawn(game.Fine(shape=random_shape(random, True), **place())) for _ in range(9)
        ]
        for _ in range(20):
            cls, shape = (
                random.choice([game.Mover, game.Fine, game.Coarse]),
                random_shape(random, True),
            )
            mover = world.spawn(cls(shape=shape, **place()), owner=places.player)
            other, rider, stowed = random.sample(solids, 3)
            other.teleport(**place())
            solids[-1].shape = random.choice([None, random_shape(random, random.random() < 0.8)])
            rider.attach(mover, (3, 3))
            stowed.parent = other
            if random.random() < 0.3:
                mover.attach(other)
            for outcome in places.steps(mover, [move() for _ in range(12)], f"{mover} {shape}"):
                sides.add(outcome["fields"]["side"])
            rider.detach()
            stowed.detach()
            mover.despawn()
    places.finish()
    assert len(sides) >= 7


@pytest.mark.parametrize("seed", SEEDS)
def test_ways_out_of_a_pile_agree(seed, monkeypatch):
    random, places = Random(seed), ThreePlaces()
    game = game_from(MOVERS, monkeypatch)
    world = places.open(game.Yard)
    world.spawn(game.TileMap.from_text("....#\n.....\n.#...\n....."))
    shapes = [Circle(9, solid=True)] * 3 + [Rectangle(20, 9.3, solid=True)]
    for index in range(60):
        shape, x, y = random.choice(shapes), random.uniform(70, 80), random.choice([50, 57.1])
        if index < 20:
            world.spawn(game.Fine(shape=shape, x=x, y=y))
        else:
            mover = world.spawn(game.Mover(shape=shape, x=x, y=y), owner=places.player)
            places.steps(mover, [{"dx": 1, "dy": 0}], f"{mover} {shape}")
            mover.owner = None
    places.finish()
    assert sum(not mover.touching() for mover in world.entities.of(game.Mover)) > 12
