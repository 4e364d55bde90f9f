"""The geometry of sight, against brute force, and its shortcut against its twin."""

import os
from itertools import product
from random import Random

import pytest

from tests.support.sight import cell_at, is_seen
from thinkwheel import Circle, Rectangle, Shape, speedups
from thinkwheel.space.sight import NO_WALLS, Walls, in_sight

SEEDS = range(int(os.environ.get("SEEDS", "6")))
SIDE = 9
BLUR = 0.05
"""Of a world unit. A shape that is this close to being seen may be, or not."""


def walls_of(opaque, tile):
    cells = bytes((column, row) in opaque for row in range(SIDE) for column in range(SIDE))
    return Walls(cells, SIDE, SIDE, *tile)


def scene(random):
    density, tile = random.choice([0.1, 0.3]), random.choice([(32, 32), (16, 24), (10.1, 7.3)])
    return {cell for cell in product(range(SIDE), repeat=2) if random.random() < density}, tile


def somewhere(random, tile):
    """Some are off the map."""
    return tuple(random.uniform(-1, SIDE + 1) * size for size in tile)


def some_shape(random, tile):
    wide, tall = (random.uniform(0.2, 3) * size for size in tile)
    return random.choice([None, Rectangle(wide, tall), Circle(tall / 2)])


def sees(walls, eye, centre, shape=None, margin=0):
    return bool(in_sight(walls, *eye, 1e9, margin, [[(1, *centre, shape)]]))


def drawn(text):
    rows = text.split()
    cells = bytes(character == "#" for character in "".join(rows))
    return Walls(cells, len(rows[0]), len(rows), 10, 10)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_shape_is_seen_if_any_ray_reaches_it(seed):
    random, answers = Random(seed), []
    for _ in range(15):
        opaque, tile = scene(random)
        for _ in range(25):
            eye, centre = somewhere(random, tile), somewhere(random, tile)
            shape = some_shape(random, tile)
            answers.append(seen := sees(walls_of(opaque, tile), eye, centre, shape))
            blur, is_round = BLUR if seen else -BLUR, shape and shape.radius
            half = (shape.width / 2 + blur, shape.height / 2 + blur) if shape else (0, 0)
            assert seen == is_seen(opaque, tile, eye, centre, half, is_round), (eye, centre, shape)
    assert 0.2 < sum(answers) / len(answers) < 0.8


@pytest.mark.parametrize("seed", SEEDS)
def test_rays_through_corners_agree_too(seed):
    random = Random(seed)
    opaque, tile = scene(random)
    middles = [
        ((c + 0.5) * tile[0], (r + 0.5) * tile[1]) for c, r in product(range(SIDE), repeat=2)
    ]
    for eye in random.sample(middles, 4):
        for centre in middles:
            assert sees(walls_of(opaque, tile), eye, centre) == is_seen(opaque, tile, eye, centre)


@pytest.mark.parametrize("seed", SEEDS)
def test_nothing_is_seen_across_a_diagonal_wall(seed):
    """Not from its very corners, not by a shape that rests in one, and not with any margin."""
    random, tile = Random(seed), (10.1, 7.3) if seed % 2 else (32, 32)
    opaque = {(index, index) for index in range(SIDE)}
    for _ in range(300):
        halves = [random.choice([1e-7, 0.25, 0.5]) * size for size in tile]
        near, far = sorted(random.sample(range(SIDE), 2)), sorted(random.sample(range(SIDE), 2))
        eye = (near[0] + random.choice([1e-9, 0.5, 1 - 1e-9])) * tile[0], (near[1] + 1e-9) * tile[1]
        centre = (far[1] + 1e-9) * tile[0] + halves[0], (far[0] + 1 - 1e-9) * tile[1] - halves[1]
        margin = random.choice([0, 5, 60]) if 2 <= far[0] < far[1] < SIDE - 2 else 0
        assert not sees(
            walls_of(opaque, tile), eye, centre, Rectangle(2 * halves[0], 2 * halves[1]), margin
        )


@pytest.mark.parametrize("seed", SEEDS)
def test_a_margin_sees_what_a_step_along_an_axis_would_show(seed):
    random, gained = Random(seed), 0
    for _ in range(60):
        (opaque, tile), margin = scene(random), random.uniform(1, 40)
        walls, eye, centre = (
            walls_of(opaque, tile),
            somewhere(random, tile),
            somewhere(random, tile),
        )
        opaque.discard(cell_at(eye, tile))
        if cell_at(centre, tile) in opaque:
            continue
        expected = False
        for dx, dy in [(1, 0), (-1, 0), (0, 1), (0, -1)]:
            steps = (margin * n / 500 for n in range(501))
            places = [(centre[0] + dx * step, centre[1] + dy * step) for step in steps]
            stop = next((n for n, at in enumerate(places) if cell_at(at, tile) in opaque), 501)
            (x0, y0), (x1, y1) = centre, places[stop - 1]
            arm = ((x0 + x1) / 2, (y0 + y1) / 2), (abs(x1 - x0) / 2, abs(y1 - y0) / 2)
            expected |= is_seen(opaque, tile, eye, *arm)
        assert sees(walls, eye, centre, margin=margin) == expected
        gained += expected and not sees(walls, eye, centre)
    assert gained


def test_a_shape_is_seen_through_a_slit_that_hides_its_centre_and_its_edges():
    walls = drawn("....#.... ....#.... ......... ....#.... ....#.... ....#.... ....#....")
    assert sees(walls, (5, 25), (85, 40), Rectangle(4, 60))
    assert not any(sees(walls, (5, 25), (85, y)) for y in (10, 40, 70))


def test_a_box_shows_less_of_a_round_corner():
    walls = drawn("....... ..#.... ..#.... ..#....")
    shapes = [Shape(20, 14, radius) for radius in (0, 1, 7)]
    assert [sees(walls, (10, 5), (50, 23.5), shape) for shape in shapes] == [True, True, False]


def test_what_is_in_a_wall_shows_with_one_of_its_faces():
    walls = drawn("..##. ..##. ..##.")
    assert [sees(walls, (5, 15), (x, 15)) for x in (25, 35, 45)] == [True, False, False]


def test_an_eye_in_a_bush_sees_out_of_it():
    walls = drawn(".#.#.")
    assert [sees(walls, (15, 5), (x, 5)) for x in (5, 25, 45)] == [True, True, False]


def test_the_radius_is_a_circle_that_must_hold_the_centre():
    crowd = [("on", 3, 4, None), ("out", 4, 4, None), ("big", 6, 0, Circle(3))]
    assert in_sight(NO_WALLS, 0, 0, 5, 0, [crowd]) == ["on"]


@pytest.mark.compiled
class TestTheShortcut:
    @pytest.mark.parametrize("seed", SEEDS)
    def test_gives_what_its_twin_does(self, seed):
        random = Random(seed)

        def place(tile):
            on_edges = tuple(random.randrange(2 * SIDE) * size / 2 for size in tile)
            far_off = random.choice([-3e38, 1e12]), random.choice([5.0, 3e38])
            return random.choices([somewhere(random, tile), on_edges, far_off], [9, 9, 1])[0]

        for _ in range(30):
            opaque, tile = scene(random)
            crowd = [(n, *place(tile), some_shape(random, tile)) for n in range(30)]
            reach = random.choice([50, 200, 1e39]), random.choice([0, 0, 8, 1e30])
            arguments = walls_of(opaque, tile), *place(tile), *reach, [crowd[:9], [], crowd[9:]]
            assert speedups.native.in_sight(*arguments) == in_sight(*arguments)

    def test_leaves_a_forest_of_beams_to_its_twin(self):
        rows = 1200
        cells = b"".join(bytes([0, 0, 0, row % 2, 1, 0]) for row in range(rows))
        walls, wide = Walls(cells, 6, rows, 1, 1), (1, 5.5, 600, Rectangle(0.8, 1180))
        arguments = walls, -1e6, 600, 1e9, 0, [[wide]]
        assert speedups.native.in_sight(*arguments) is None
        assert in_sight(*arguments) == []
