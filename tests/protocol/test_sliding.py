"""The geometry, against oracles that only measure distances and try many points."""

import os
from functools import partial
from math import cos, floor, hypot, inf, pi, sin, ulp
from random import Random

import pytest
from msgspec.structs import astuple

from thinkwheel_protocol.space import sliding
from thinkwheel_protocol.space.geometry import Tiling, box_of, cells_along, distance_to, overlap
from thinkwheel_protocol.space.shapes import Circle, Rectangle, Shape
from thinkwheel_protocol.space.sliding import ONE_WAY, OPEN, SOLID, Rounding, slide
from thinkwheel_protocol.values.scalars import FloatType

SEEDS = int(os.environ.get("THINKWHEEL_GEOMETRY_SEEDS", 12))
FIELDS = {
    "f32": (FloatType("f32"), 0),
    "far f32": (FloatType("f32"), 200_000),
    "f64": (FloatType("f64"), 0),
    "far f64": (FloatType("f64"), 2**30),
    "fixed": (FloatType("i32", 0.05), 0),
    "coarse": (FloatType("i32", 0.5), 2000),
}


class Scene:
    """Solids, and a mover among them. It is its own Surroundings, and lists them in any order."""

    def __init__(self, dice, field, origin):
        self.dice, self.field, self.origin = dice, field, origin
        self.shapes, self.tiling, self.cells = [], None, {}
        self.step = field.step or (origin + 500) * (2**-23 if field.format == "f32" else 2**-38)
        self.noise = (origin + 500) * 2**-50
        self.mover = self.any_shape(4, 30)

    def tile(self, column, row):
        assert 0 <= column < self.tiling.columns and 0 <= row < self.tiling.rows
        return self.cells.get((column, row), OPEN)

    def solids(self, left, top, right, bottom):
        found = [
            (shape, x, y, index + 1)
            for index, (shape, x, y) in enumerate(self.shapes)
            if left - shape.width / 2 <= x <= right + shape.width / 2
            and top - shape.height / 2 <= y <= bottom + shape.height / 2
        ]
        Random().shuffle(found)
        return found

    def size(self, low, high):
        size = self.dice.uniform(low, high)
        return self.dice.choice([size, max(round(size), low)])

    def any_shape(self, low, high):
        width, height = self.size(low, high), self.size(low, high)
        radius = self.dice.choice([0, 0, width / 2, width / 2, min(width, height) / 3])
        return Shape(width, width if radius == width / 2 else height, radius, True)

    def add(self, shape, x, y):
        self.shapes.append((shape, self.origin + x, self.origin + y))

    def lay_tiles(self, width, height):
        """Returns the cell at the origin. The map ends eight cells past it."""
        column, row = floor(self.origin / width), floor(self.origin / height)
        self.tiling = Tiling(column + 8, row + 8, width, height)
        return column, row

    def clutter(self):
        dice = self.dice
        if dice.random() < 0.6:
            column, row = self.lay_tiles(self.size(20, 33), self.size(20, 33))
            for _ in range(12):
                self.cells[column + dice.randrange(8), row + dice.randrange(8)] = SOLID
        for _ in range(dice.randrange(2, 14)):
            self.add(self.any_shape(1, 50), self.size(0, 160), self.size(0, 160))

    def held(self, x, y):
        return self.field.rounded(x), self.field.rounded(y)

    def neighbours(self, x, y):
        ulps = 2**29 if self.field.format == "f32" else 1
        across, down = (self.field.step or ulp(at) * ulps for at in (x, y))
        return [self.held(x + i * across, y + j * down) for i in (-1, 0, 1) for j in (-1, 0, 1)]

    def any_place(self):
        return self.held(self.origin + self.size(1, 130), self.origin + self.size(1, 130))

    def free_place(self):
        while self.gap(*(place := self.any_place())) < 0:
            if self.dice.random() < 0.02:  # there may be none
                self.mover = Circle(2)
        return place

    def everything(self):
        yield from self.shapes
        if self.tiling:
            _, _, width, height = astuple(self.tiling)
            tile = Rectangle(width, height)
            for column, row in self.cells:
                yield tile, (column + 0.5) * width, (row + 0.5) * height

    def gap(self, x, y):
        """From the mover to the nearest solid. It is below 0 for an overlap."""
        return min(self.gaps(x, y), default=inf)

    def gaps(self, x, y):
        mover = self.mover
        gaps = [gap(mover, shape, x - at_x, y - at_y) for shape, at_x, at_y in self.everything()]
        if self.tiling:
            columns, rows, width, height = astuple(self.tiling)
            gaps += [min(x, columns * width - x) - mover.width / 2]
            gaps += [min(y, rows * height - y) - mover.height / 2]
        return gaps

    def slide(self, x, y, dx, dy):
        slid = slide(self, self.mover, (Rounding.of(self.field),) * 2, x, y, dx, dy)
        assert slid[:2] == self.held(slid.x, slid.y)
        return slid


def gap(one, other, dx, dy):
    radius = one.radius + other.radius
    across = abs(dx) - (one.width + other.width) / 2 + radius
    down = abs(dy) - (one.height + other.height) / 2 + radius
    return hypot(max(across, 0), max(down, 0)) + min(max(across, down), 0) - radius


def any_move(dice, longest):
    length = longest * dice.random() ** 3
    turn = dice.choice([dice.uniform(0, 2 * pi), dice.randrange(8) * pi / 4])
    return round(length * cos(turn), 9), round(length * sin(turn), 9)


@pytest.fixture(params=FIELDS)
def scenes(request):
    def each():
        for seed in range(SEEDS):
            print("seed", seed)
            yield Scene(Random(f"{request.param} {seed}"), *FIELDS[request.param])

    return each()


def test_a_move_meets_what_is_on_its_way_and_nothing_else_and_ends_in_the_open(scenes):
    for scene in scenes:
        scene.clutter()
        x, y = scene.free_place()
        for _ in range(12):
            dx, dy = any_move(scene.dice, 150)
            slid = scene.slide(x, y, dx, dy)
            assert slid == scene.slide(x, y, dx, dy)
            least = min(scene.gap(x + dx * n / 16, y + dy * n / 16) for n in range(17))
            if least < -2 * scene.step:
                assert slid.side_x or slid.side_y
            if least > hypot(dx, dy) / 32 + scene.step:
                assert slid == (*scene.held(x + dx, y + dy), 0, 0, 0)
            assert hypot(slid.x - x, slid.y - y) <= hypot(dx, dy) + 3 * scene.step
            x, y = slid[:2]
            if scene.gap(x, y) < -scene.noise:  # only in a gap of about its own width
                assert scene.gap(x, y) >= -scene.step
                assert sum(each < 2 * scene.step for each in scene.gaps(x, y)) > 1
                assert all(scene.gap(*at) < scene.noise for at in scene.neighbours(x, y))


def test_under_a_steady_push_it_gets_on_or_rests(scenes):
    for scene in scenes:
        scene.clutter()
        (x, y), (dx, dy) = scene.free_place(), any_move(scene.dice, 1)
        speed = scene.dice.uniform(3, 20) / (hypot(dx, dy) or 1)
        dx, dy, dribbles, been = dx * speed, dy * speed, 0, set()
        for _ in range(40):
            slid = scene.slide(x, y, dx, dy)
            if slid[:2] == (x, y):
                break
            assert slid[:2] not in been
            assert (slid.x - x) * dx + (slid.y - y) * dy > 0 or scene.gap(x, y) < scene.noise
            been.add((x, y))
            dribbles += hypot(slid.x - x, slid.y - y) < min(4 * scene.step, 1e-3)
            x, y = slid[:2]
        assert dribbles < 8


@pytest.mark.parametrize("fence", ["planks", "posts", "tiles"])
def test_it_passes_through_nothing_at_any_speed(scenes, fence):
    for scene in scenes:
        x = y = scene.origin + 96
        if fence == "planks":
            for at in 36, 156:
                scene.add(Rectangle(0.001, 130, solid=True), at, 96)
                scene.add(Rectangle(130, 0.001, solid=True), 96, at)
        elif fence == "posts":
            scene.mover = Circle(scene.dice.uniform(12, 20))
            for post in range(20):
                scene.add(
                    Circle(0.01), 96 + 60 * cos(post * pi / 10), 96 + 60 * sin(post * pi / 10)
                )
        else:  # a diamond, whose cells meet only at their corners
            column, row = scene.lay_tiles(32, 32)
            x, y = (column + 3.5) * 32, (row + 3.5) * 32
            scene.cells = {
                (column + 3 + i, row + 3 + j): SOLID
                for i in range(-2, 3)
                for j in {2 - abs(i), abs(i) - 2}
            }
        middle = x, y
        for _ in range(8):
            speed = 10 ** scene.dice.uniform(0, 14)
            dx, dy = any_move(scene.dice, 1)
            x, y, *_ = scene.slide(x, y, dx * speed, dy * speed)
            assert max(abs(x - middle[0]), abs(y - middle[1])) < 60
            assert scene.gap(x, y) >= -scene.step


def a_row_of(scene, kind, row, size, turned):
    """Seven solids side by side, in the tiles' lattice. Returns that lattice's corner."""
    first, _ = scene.lay_tiles(size, size)
    for along in range(1, 8):
        cell = (first + row, first + along) if turned else (first + along, first + row)
        if kind == "tiles" or (kind == "mixed" and along % 2):
            scene.cells[cell] = SOLID
        else:
            scene.shapes.append((Rectangle(size, size), *((at + 0.5) * size for at in cell)))
    return first * size


@pytest.mark.parametrize("kind", ["tiles", "shapes", "mixed"])
def test_along_a_wall_it_catches_on_no_seam(scenes, kind):
    for scene in scenes:
        dice, size = scene.dice, scene.size(20, 33)
        flip = dice.choice([1, -1])
        corner = a_row_of(scene, kind, 4, size, turned=flip < 0)
        along, across = scene.held(corner + 2 * size, corner + 3 * size)
        _, across = scene.slide(*(along, across)[::flip], *(0, 50)[::flip])[:2][::flip]
        pace, press = dice.choice([size / 4, dice.uniform(3, 20)]), dice.choice([1e-7, 0.01, 30, 0])
        press = press or pace
        while along + pace < corner + 7 * size:
            slid = scene.slide(*(along, across)[::flip], *(pace, press)[::flip])
            along = scene.field.rounded(along + pace)
            assert slid[:2][::flip] == pytest.approx((along, across), rel=0, abs=4 * scene.noise)
            assert slid[2:4][::flip] in ([(0, 1)] if press > scene.step else [(0, 1), (0, 0)])


@pytest.mark.parametrize("kind", ["tiles", "shapes"])
def test_it_fits_a_corridor_of_its_own_width(scenes, kind):
    for scene in scenes:
        dice, size = scene.dice, scene.size(20, 33)
        flip, is_round = dice.choice([1, -1]), dice.random() < 0.5
        corner = a_row_of(scene, kind, 2, size, turned=flip < 0)
        a_row_of(scene, kind, 4, size, turned=flip < 0)
        scene.mover = Circle(size / 2) if is_round else Rectangle(size, size)
        middle = corner + 3.5 * size
        off = dice.uniform(-0.3, 0.3) * size if is_round else 0  # its corners lead a circle in
        at = scene.held(corner + size / 2 + scene.step, middle + off)[::flip]
        for step in range(40):
            press = dice.uniform(-3, 3) if step > 20 else 0
            at = scene.slide(*at, *(size / 4, press)[::flip])[:2]
        assert at[::flip] == pytest.approx((corner + 7.5 * size, middle), rel=0, abs=scene.step)


def test_it_leaves_an_overlap_by_the_shortest_way(scenes):
    for scene in scenes:
        scene.clutter()
        scene.add(scene.any_shape(1, 50), 65, 65)
        x, y = next(at for at in iter(scene.any_place, None) if scene.gap(*at) < -scene.step)
        before, slid = scene.gap(x, y), scene.slide(x, y, 0, 0)
        moved = hypot(slid.x - x, slid.y - y)
        assert scene.gap(slid.x, slid.y) >= (-scene.step if moved else before)
        again = scene.slide(slid.x, slid.y, 0, 0)
        assert again == slid or scene.gap(*again[:2]) > scene.gap(*slid[:2]) - scene.noise
        assert again == pytest.approx(slid, rel=0, abs=3 * scene.step)
        others = [s for s in scene.everything() if gap(Circle(1e-6), s[0], x - s[1], y - s[2]) > 0]
        for _ in range(150):
            turn = scene.dice.uniform(0, 2 * pi)
            way = ((moved or 60) - 2 * scene.step) * scene.dice.random() ** 0.2
            if way > 0 and scene.gap(x + way * cos(turn), y + way * sin(turn)) > 0:
                way, turn = nearest_of_that_opening(scene, x, y, way, turn)  # is past a solid:
                rays = [(cos(turn + bend), sin(turn + bend)) for bend in (-0.02, 0, 0.02)]
                assert any(distance_to(box_of(*s), x, y, *u) < way for s in others for u in rays)
                break


def nearest_of_that_opening(scene, x, y, way, turn):
    for step in range(400):
        stride = 4 * 0.985**step
        less, other = way - stride * scene.dice.random(), turn + scene.dice.gauss(0, stride / way)
        if scene.gap(x + less * cos(other), y + less * sin(other)) > 0:
            way, turn = less, other
    return way, turn


def test_it_is_not_squeezed_out_through_a_wall():
    scene = Scene(Random(0), *FIELDS["f32"])
    scene.mover = Rectangle(10, 10)
    scene.add(Rectangle(1, 500), 0, 0)
    scene.add(Rectangle(60, 60), 32, 0)
    assert scene.slide(6, 1, 0, 0)[:2] == (6, 35)


def test_with_no_way_out_it_goes_no_deeper():
    scene = Scene(Random(0), *FIELDS["f32"])
    scene.mover = Circle(10)
    for x, y in (-13, 0), (13, 0), (0, -13), (0, 13):
        scene.add(Rectangle(*((10, 40) if x else (40, 10))), x, y)
    for _ in range(30):
        assert scene.slide(0, 0, *any_move(scene.dice, 100))[:2] == (0, 0)


@pytest.mark.parametrize("shape", [Circle(12, solid=True), Rectangle(24, 10, solid=True)])
@pytest.mark.parametrize("spread", [0, 6])
@pytest.mark.parametrize("fence", [None, 72])
def test_a_pile_comes_apart_but_not_through_a_fence(shape, spread, fence, monkeypatch):
    scene = Scene(dice := Random(0), *FIELDS["f32"])
    scene.mover, searches = shape, []
    monkeypatch.setattr(sliding, "_ways_out", partial(listed, searches, sliding._ways_out))
    for side in (-fence, fence) if fence else ():
        scene.add(Rectangle(0.1, 500), side, 0)
        scene.add(Rectangle(500, 0.1), 0, side)
    places = [scene.held(*(dice.uniform(-spread, spread) for _ in "xy")) for _ in range(80)]
    fences, freed = scene.shapes, 0
    for _ in range(80):
        at = places.pop(0)
        scene.shapes = fences + [(shape, *place) for place in places]
        places.append(scene.slide(*at, 0, 0)[:2])
        assert places[-1] == at or scene.gap(*places[-1]) >= -scene.step
        assert max(map(abs, places[-1])) < (fence or inf)
        freed += scene.gap(*places[-1]) >= -scene.step
    assert freed >= (12 if fence else 80)
    assert max(map(len, searches), default=0) <= sliding.PILE + 4  # it costs their square


def listed(searches, search, walls, *rest):
    searches.append(walls)
    return search(walls, *rest)


def test_from_outside_the_map_or_inside_rock_it_comes_to_open_ground():
    scene = Scene(Random(0), *FIELDS["f32"])
    scene.mover = Circle(10)
    scene.lay_tiles(32, 32)
    scene.cells = {(column, row): SOLID for column in range(3) for row in range(8)}
    assert scene.slide(1e9, -1e9, 0, 0)[:2] == (246, 10)
    assert scene.slide(0, 100, 0, 0)[:2] == (106, 100)
    scene.cells = {(column, row): SOLID for column in range(8) for row in range(8)}
    assert scene.slide(100, 100, 5, 0) == (100, 100, 1, 0, 0)


def test_a_circle_rounds_a_corner_that_stops_a_box():
    scene = Scene(Random(0), *FIELDS["f32"])
    scene.add(Rectangle(20, 20), 30, 15)
    for scene.mover, gets_past in (Circle(8), True), (Rectangle(16, 16), False):
        at = 0, 0
        for _ in range(20):
            at = scene.slide(*at, 4, 0)[:2]
        assert (at[0] > 50) == gets_past


def test_wedged_between_steep_sides_it_is_on_the_ground():
    scene = Scene(Random(0), *FIELDS["f32"])
    scene.mover = Circle(10)
    scene.add(Circle(10), -19, 0)
    scene.add(Circle(10), 19, 0)
    at = 1, -30
    for _ in range(20):
        *at, _, side_y, _ = scene.slide(*at, 0, 5)
    assert (side_y, at) == (1, pytest.approx([0, -(39**0.5)], abs=1e-4))


def test_it_lands_on_one_way_tiles_and_never_sinks(scenes):
    for scene in scenes:
        size = scene.size(20, 33)
        column, row = scene.lay_tiles(size, size)
        scene.cells = {(column + along, row + 4): ONE_WAY for along in range(8)}
        x, y = scene.held((column + 1) * size, (row + 7) * size)
        x, y, *sides, _ = scene.slide(x, y, 0, -5 * size)
        assert sides == [0, 0]
        for fall in 10**9, *(10 ** scene.dice.uniform(-9, 2) for _ in range(20)):
            x, y, *_ = scene.slide(x, y, 3, fall)
            assert -scene.noise <= (row + 4) * size - y - scene.mover.height / 2 <= scene.step


def test_overlaps_and_rays_agree_with_distances():
    dice, point = Random(0), Circle(1e-6)
    scene = Scene(dice, *FIELDS["f64"])
    for _ in range(SEEDS * 60):
        one, other = scene.any_shape(1, 40), scene.any_shape(1, 40)
        x, y, turn = dice.uniform(-40, 40), dice.uniform(-40, 40), dice.uniform(0, 2 * pi)
        assert overlap(one, other, x, y) == (gap(one, other, x, y) < 0)
        ux, uy = dice.choice([(cos(turn), sin(turn)), (0, 1), (-1, 0)])
        marched = 0.0  # no solid is nearer than the gap, so a step of that length skips none
        while marched < 200 and (ahead := gap(point, one, x + ux * marched, y + uy * marched)) > 0:
            marched += max(ahead, 1e-4)
        expected = pytest.approx(marched, abs=2e-3) if marched < 200 else inf
        assert distance_to(box_of(one, 0, 0), x, y, ux, uy) == expected


def test_a_ray_enters_each_cell_on_its_way_in_order():
    dice, tiling = Random(0), Tiling(6, 5, 10, 7)
    for _ in range(SEEDS * 10):
        x, y, turn = dice.uniform(-30, 90), dice.uniform(-30, 60), dice.uniform(0, 2 * pi)
        ux, uy = dice.choice([(cos(turn), sin(turn)), (0, 1), (-1, 0)])
        entered = {
            (column, row): distance_to(box_of(Rectangle(10, 7), *middle), x, y, ux, uy)
            for column in range(6)
            for row in range(5)
            for middle in [(column * 10 + 5, row * 7 + 3.5)]
        }
        found = list(cells_along(tiling, x, y, ux, uy, 70))
        assert found == [
            (pytest.approx(entered[cell]), *cell)
            for cell in sorted(entered, key=entered.get)
            if entered[cell] <= 70
        ]
