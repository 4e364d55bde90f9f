"""`slide`, `touching` and `raycast` as a game uses them. tests/protocol holds the geometry."""

import gc
import random
import subprocess
import sys
import weakref
from math import hypot, inf, nan
from typing import Annotated, Union

import pytest
from msgspec import Meta

from tests.support.inside import runtime_of
from thinkwheel import (
    BadValue,
    Circle,
    Contact,
    Entity,
    Hit,
    Rectangle,
    ServerOnly,
    Shape,
    Spatial,
    TileMap,
    World,
    fixed_point,
    rpc,
)
from thinkwheel.inspector.views import _built_in
from thinkwheel.model.bodies import Body
from thinkwheel.model.collisions import Collisions
from thinkwheel.scheduling.turns import at_once
from thinkwheel.testing import Simulation
from thinkwheel_protocol.space.geometry import box_of, distance_to, overlap

ROOM = """
......
..#...
......
.####.
"""


class Walker(Spatial):
    shape = Circle(8)


class Pawn(Spatial):
    shape = Rectangle(7.3, 9.1, solid=True)
    x: Annotated[float, fixed_point(0.7)] = 0
    y: Annotated[float, fixed_point(0.3)] = 0


class Block(Spatial):
    shape = Rectangle(32, 16)
    x: float = 0
    y: Annotated[float, fixed_point(0.5)] = 0


class Crate(Spatial):
    shape = Rectangle(20, 20, solid=True)


class Freed(Crate):
    __slots__ = ("__weakref__",)


class Thing(Spatial):
    shape: Shape | None = None


class Bag(Entity):
    pass


class Open(World):
    pass


class Celled(World):
    cell_size = 50


@pytest.fixture(params=[Open, Celled])
def world(request):
    return Simulation(request.param).world


def place(entity):
    return entity.x, entity.y


def test_it_stops_at_a_solid_shape_and_slides_along_it(world):
    crate, walker = world.spawn(Crate(x=100, y=0)), world.spawn(Walker())
    assert not walker.slide(50, 0)
    assert walker.slide(40, 4) == Contact(1, 0, crate)
    assert place(walker) == (82, 4)
    assert walker.touching() == []


def test_a_shape_that_is_not_solid_is_entered_and_touched(world):
    first, walker = world.spawn(Thing(x=30, shape=Circle(5))), world.spawn(Walker())
    second = world.spawn(Walker(x=35))
    world.spawn(Spatial(x=30))
    assert not walker.slide(30, 0)
    assert walker.touching() == [first, second]
    assert walker.touching(Walker) == [second]


def test_tiles_and_the_outside_of_the_map_are_solid(world):
    level = world.spawn(TileMap.from_text(ROOM))
    walker = world.spawn(Walker(x=16, y=48))
    assert (walker.slide(1e12, 0), place(walker)) == (Contact(1, 0), (56, 48))
    level.solid[2, 1] = False
    assert (walker.slide(500, 0), place(walker)) == (Contact(1, 0), (184, 48))
    assert (walker.slide(-10, -500), place(walker)) == (Contact(0, -1), (174, 8))
    level.despawn()
    assert not walker.slide(0, -100)


def test_a_cell_need_not_be_square(world):
    world.spawn(TileMap(columns=4, rows=4, tile_size=32, tile_height=20)).solid[1, 2] = True
    walker = world.spawn(Walker(x=48, y=10))
    assert (walker.slide(0, 100).y, walker.y) == (1, 32)
    assert world.raycast(walker, (48, 100)) == Hit(48, 40, 8, None, (1, 2))


@pytest.mark.parametrize("kind", ["shape", "tile"])
def test_a_one_way_solid_stops_only_what_comes_down_on_it(world, kind):
    if kind == "tile":
        world.spawn(TileMap.from_text("....\n....\n.--.\n....\n....", one_way="-"))
    else:
        world.spawn(Thing(x=64, y=68, shape=Rectangle(64, 8, one_way=True)))
    walker = world.spawn(Walker(x=10, y=68))
    assert not walker.slide(54, 0)
    assert not walker.slide(0, 40)
    assert not walker.slide(0, -80)
    assert (walker.slide(3, 100).y, place(walker)) == (1, (67, 56))
    assert (walker.slide(-5, 1).y, place(walker)) == (1, (62, 56))
    walker.y += 1
    assert not walker.slide(0, 20)


def test_a_door_that_shuts_pushes_it_out_by_the_shortest_way(world):
    door, walker = world.spawn(Thing(x=0, y=3)), world.spawn(Walker())
    assert not walker.slide(0, 0)
    door.shape = Rectangle(32, 8, solid=True)
    walker.slide(0, 0)
    assert place(walker) == (0, -9)
    assert walker.slide(0, 20).entity is door
    door.shape = Rectangle(32, 8)
    assert not walker.slide(0, 20)


def test_while_its_shape_is_none_it_meets_nothing(world):
    world.spawn(Crate(x=30))
    ghost = world.spawn(Thing())
    assert not ghost.slide(30, 0)
    assert (place(ghost), ghost.touching()) == ((30, 0), [])


def test_what_is_inside_a_parent_is_off_the_map(world):
    crate, walker = world.spawn(Crate(x=30)), world.spawn(Walker(x=30))
    assert walker.touching() == [crate]
    crate.parent = world.spawn(Bag())
    assert walker.touching() == crate.touching() == []
    crate.parent = None
    assert walker.touching() == [crate]


def test_a_ray_meets_the_first_shape_or_tile(world):
    world.spawn(TileMap.from_text(ROOM))
    shooter, friend = world.spawn(Walker(x=16, y=48)), world.spawn(Walker(x=40, y=48))
    crate = world.spawn(Crate(x=150, y=48))
    assert world.raycast(shooter, crate) == Hit(32, 48, 16, friend, None)
    assert world.raycast(shooter, crate, ignore=[friend]) == Hit(64, 48, 48, None, (2, 1))
    assert world.raycast(shooter, crate, Crate).cell == (2, 1)
    assert world.raycast((96, 48), crate) == Hit(140, 48, 44, crate, None)
    assert world.raycast((96, 48), (139, 48)) is None
    assert world.raycast((150, 48), (150, 48)) == Hit(150, 48, 0, crate, None)
    assert world.raycast((-1e9, 100), (1e9, 100)).cell == (1, 3)
    assert world.raycast((16, 16), (16, -1e14)) is None


@pytest.mark.parametrize("seed", range(4))
def test_the_index_is_current_whatever_happens_within_a_tick(world, seed):
    dice, things, bag = random.Random(seed), [], world.spawn(Bag())

    def spot():
        return dice.uniform(-150, 150)

    def shape():
        width, height = (10 ** dice.uniform(-0.5, 2.6) for _ in "wh")
        solid = dice.random() < 0.5
        return dice.choice([None, Circle(width / 4, solid=solid), Rectangle(width, height)])

    def is_on_map(thing):
        return thing.parent is None and (thing.carrier is None or is_on_map(thing.carrier))

    for step in range(500):
        things = [thing for thing in things if thing.alive]
        while len(things) < 25:
            things.append(world.spawn(Thing(x=spot(), y=spot(), shape=shape())))
        one, other = dice.sample(things, 2)
        match dice.randrange(10):
            case 0:
                one.shape = shape()
            case 1:
                one.despawn()
            case 2:
                one.parent = dice.choice([bag, None, None])
            case 3 if not one.riders:
                one.attach(other)
            case 4:
                one.detach()
            case 5:
                one.slide(dice.uniform(-9, 9), dice.uniform(-9, 9))
            case 6:
                one.teleport(spot(), spot())
            case _:
                one.x += dice.uniform(-9, 9)
                one.y += dice.uniform(-9, 9)
        if step < 30 or dice.random() < 0.3:
            continue
        present = [t for t in things if t.alive and t.shape and is_on_map(t)]
        for asker in {one, other}.intersection(present):
            assert asker.touching() == [
                t
                for t in present
                if t is not asker and overlap(asker.shape, t.shape, t.x - asker.x, t.y - asker.y)
            ]
        x, y, dx, dy = spot(), spot(), spot(), spot()
        hit, length = world.raycast((x, y), (x + dx, y + dy)), hypot(dx, dy)
        nearest, _, first = min(
            (distance_to(box_of(t.shape, t.x, t.y), x, y, dx / length, dy / length), t.id, t)
            for t in present
        )
        assert (hit and hit.entity) is (first if nearest <= length else None)
        on_map = {t for t in things if t.alive and is_on_map(t)}
        assert set(world.near(x, y, 80)) == {t for t in on_map if hypot(t.x - x, t.y - y) <= 80}
    for thing in things:
        thing.despawn()
    world.raycast((0, 0), (1, 1))
    assert [index.grids for index in world._thinkwheel_engine.space.collisions._both_indexes()] == [
        {},
        {},
    ]


@pytest.mark.parametrize("kind", [Walker, Pawn, Block])
def test_an_easy_move_ends_as_any_other_would(kind, monkeypatch, seed=1):
    def walk():
        world, dice, trail = Simulation(Open).world, random.Random(seed), []
        plan = "\n".join("".join(dice.choices("......##-", k=10)) for _ in range(10))
        world.spawn(TileMap.from_text(plan, one_way="-"))
        world.spawn(Crate(x=150, y=20))
        walker = world.spawn(kind())
        for step in range(1200):
            if step % 60 == 0:
                walker.teleport(dice.randrange(0, 320, 8), dice.randrange(0, 320, 8))
            if step % 6 == 0:
                move = [dice.choice([0, 1e-6, -8, 8, dice.uniform(-20, 20)]) for _ in "xy"]
            contact = walker.slide(*move)
            trail.append((*place(walker), contact.x, contact.y))
        return trail

    answers, easy_contact = [], Collisions._easy_contact

    def noting(*arguments):
        answers.append(easy_contact(*arguments))
        return answers[-1]

    monkeypatch.setattr(Collisions, "_easy_contact", noting)
    quick = walk()
    monkeypatch.setattr(Collisions, "_easy_contact", lambda *_: None)
    assert walk() == quick
    assert Contact() in answers
    assert kind is Pawn or Contact(0, 1) in answers


def test_sliding_indexes_only_solids_and_a_small_move_leaves_the_index_alone(world, monkeypatch):
    crate, walker = world.spawn(Crate(x=20, y=20)), world.spawn(Walker(x=-100))
    walker.slide(1, 0)
    assert (type(crate._zone), type(walker._zone) is Body) == (Body, False)
    bucket = crate._zone.bucket
    crate.x += 5
    assert crate._zone.bucket is bucket


@pytest.mark.parametrize("is_indexed", [True, False])
def test_others_can_slide_against_a_solid_in_its_on_despawn(world, is_indexed):
    walker, met = world.spawn(Walker()), []

    class Bomb(Crate):
        def on_despawn(self):
            for other in self.touching():
                other.slide(0, 0)
                met.append(other.slide(5, 0).entity)

    bomb = world.spawn(Bomb(x=15))
    if is_indexed:
        assert walker.touching() == [bomb]
    bomb.despawn()
    assert (walker.x, met) == (-3, [bomb])
    assert not walker.slide(20, 0)


def test_a_world_with_an_index_and_riders_is_freed_without_the_collector(request):
    gc.disable()
    request.addfinalizer(gc.enable)
    sim = Simulation(Celled)
    runtime = runtime_of(sim.world)
    crates = [sim.world.spawn(Freed(x=30 * index)) for index in range(4)]
    crates[0].attach(crates[1])
    crates[2].attach(crates[0])
    crates[0].touching()
    crates[3].x = 5000
    sim.world.close()
    sim.step()
    references = list(map(weakref.ref, crates))
    del crates
    at_once(runtime.take_apart())
    assert [reference() for reference in references] == [None] * 4


def test_a_shape_replicates_and_is_saved():
    sim = Simulation(Open, saves=True)
    client = sim.join()
    door = sim.world.spawn(Thing(x=30, shape=Circle(1)))
    walker = sim.world.spawn(Walker())
    walker.slide(1, 0)
    door.shape = Rectangle(10, 40, solid=True)
    sim.advance(0.2)
    assert client.entities[door.id].shape.height == 40
    sim.restart()
    walker = sim.world.entities[walker.id]
    assert (walker.slide(100, 0).entity.id, walker.x) == (door.id, 17)


def test_the_inspector_shows_a_shape_that_is_no_field(world):
    assert dict(_built_in(world.spawn(Walker()))) == {"shape": Walker.shape}
    assert dict(_built_in(world.spawn(Thing(shape=Circle(1))))) == {}


def test_a_shape_can_be_the_servers_alone(world):
    class Trap(Spatial):
        shape: ServerOnly[Shape] = Circle(4)

    trap = world.spawn(Trap())
    assert world.spawn(Walker()).touching() == [trap]


@pytest.mark.parametrize(
    ("mistake", "error", "words"),
    [
        (lambda w: Circle(0), ValueError, "across"),
        (lambda w: Circle(nan), ValueError, "across"),
        (lambda w: Rectangle(5, inf), ValueError, "across"),
        (lambda w: Shape(4, 4, 3), ValueError, "radius"),
        (lambda w: Shape(4, 4, 2, True, True), ValueError, "one-way"),
        (lambda w: Walker().slide(1, 0), RuntimeError, "not spawned"),
        (lambda w: w.spawn(Spatial()).slide(1, 0), TypeError, "no shape"),
        (lambda w: w.spawn(Spatial()).touching(), TypeError, "no shape"),
        (lambda w: w.spawn(Walker()).slide(nan, 0), ValueError, "cannot slide"),
        (lambda w: w.spawn(Walker()).slide(0, 1e300), ValueError, "the most is"),
        (lambda w: w.spawn(Walker()).slide("1", 0), TypeError, "number"),
        (lambda w: w.spawn(Walker()).touching("Crate"), TypeError, "not its name"),
        (lambda w: w.spawn(Walker()).touching(w.spawn(Crate())), TypeError, "class, not Crate#"),
        (lambda w: w.raycast((0, 0), (inf, 0)), ValueError, "a ray ends within"),
        (lambda w: w.raycast((0, 0), w.spawn(Bag())), TypeError, "or a Spatial"),
        (lambda w: w.raycast((0, 0), (1, 1), ignore=w.spawn(Walker())), TypeError, "a list"),
        (lambda w: w.raycast((0, 0), Walker()), ValueError, "not in"),
        (lambda w: setattr(Walker, "shape", Circle(1)), TypeError, "as a field"),
    ],
)
def test_a_mistake_is_named(mistake, error, words):
    with pytest.raises(error, match=words):
        mistake(Simulation(Open).world)


def test_only_a_spatial_can_have_a_shape():
    with pytest.raises(TypeError, match="make it a Spatial"):

        class Box(Entity):
            shape = Circle(1)


def test_a_wrong_annotation_of_a_shape_is_named():
    with pytest.raises(TypeError, match="annotate it as Shape"):

        class Ball(Spatial):
            shape: Circle = Circle(1)

    with pytest.raises(TypeError, match="a field in the base class too"):

        class Grower(Walker):
            shape: Shape = Circle(1)


def test_a_move_past_the_range_of_a_field_moves_neither_axis(world):
    class Fenced(Walker):
        y: Annotated[float, Meta(le=10)] = 0

    walker = world.spawn(Fenced())
    with pytest.raises(BadValue, match=r"\.y: expected"):
        walker.slide(5, 20)
    assert place(walker) == (0, 0)


def test_an_old_games_own_names_win(world):
    class Mixin:
        __slots__ = ()

        @rpc(who="anyone")
        def slide(self) -> str:
            return "mine"

    class Old(Spatial, Mixin):
        shape: str = "star"
        carrier: int = 3
        riders = 4

        def detach(self):
            raise AssertionError

    old, horse = world.spawn(Old()), world.spawn(Walker())
    assert (old.slide(), old.shape, old.carrier, old.riders) == ("mine", "star", 3, 4)
    assert "slide" in Old._layout.rpcs
    assert horse.touching() == []
    old.attach(horse)
    horse.x = 5
    horse.despawn()
    assert old.x == 5


def test_importing_thinkwheel_loads_no_geometry():
    code = "import sys, thinkwheel; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "thinkwheel.model.entity" in loaded
    assert not any(name in loaded for name in ("space.sliding", "space.geometry", "space.index"))


def test_every_query_takes_the_kinds_that_isinstance_does():
    world = Simulation(World).world
    walker, crate = world.spawn(Walker()), world.spawn(Crate(x=1))
    for kind in (Crate | Bag, Union[Crate, Bag], (Crate, Bag)):  # noqa: UP007
        assert walker.touching(kind) == world.near(0, 0, 5, kind) == [crate]
        assert world.raycast((-100, 0), (100, 0), kind).entity is crate
