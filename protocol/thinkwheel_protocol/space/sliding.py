"""Moving a shape as far as solids allow, and along them.

`slide` tells the whole story. It learns of the world through `Surroundings` alone, and sorts what
it learns, so a client that knows the same solids gets the same bits as the server.

Afterwards the place is one that x and y can hold, and the shape overlaps nothing. There are two
exceptions. A corridor of its exact width may have no such place along its middle, and then it is
off by less than their rounding. And if it began in a solid with no way out, it is no deeper.
"""

from collections.abc import Iterable, Iterator
from itertools import combinations, product
from math import floor, inf, sqrt
from typing import NamedTuple, Protocol, TypeVar

from msgspec import Struct
from msgspec.structs import astuple

from ..values.scalars import FloatType
from .geometry import Box, Entry, Tiling, box_of, depth_in, entry_into
from .shapes import Shape

T = TypeVar("T")

OPEN, SOLID, ONE_WAY = range(3)

LONGEST_MOVE = 1e15
MOST_TURNS = 32
"""In one move. A circle that threads a gap of its own width needs about 20."""
NOISE = 2.0**-46
"""More than the error of our arithmetic, as a share of the numbers in it."""
LEG = 4
"""A long move looks at this many tiles of its way at a time. With no map to end it, it starts
with this many of its own size, and doubles that."""
FARTHEST_ESCAPE = 8
"""In tiles, or in the shape's own size if that is more."""
MOST_IN_ESCAPE = 100
"""The search for a way out stops widening at this many solids."""
CROWD, PILE = 16, 4
"""Among more entities than this, or more of its own shape, a rough and cheap search takes over."""
MOST_EDGES = 40
"""It tries only this many of the nearest corners, and of the sides in each direction."""


class Surroundings(Protocol):
    @property
    def tiling(self) -> Tiling | None: ...

    def tile(self, column: int, row: int) -> int:
        """OPEN, SOLID or ONE_WAY, for a cell of the map."""

    def solids(
        self, left: float, top: float, right: float, bottom: float
    ) -> Iterable[tuple[Shape, float, float, int]]:
        """The shape, x, y and id of every solid in an area, in any order. More do no harm."""


class Rounding(Struct, frozen=True):
    """What a coordinate's field does to a number."""

    step: float = 0.0
    share: float = 0.0
    """The most that it is off by, as a share of the number."""

    @classmethod
    def of(cls, field: FloatType) -> "Rounding":
        return cls(field.step or 0.0, 2.0**-24 if field.format == "f32" else 0.0)

    def nearest(self, number: float) -> float:
        if self.step:  # adding 1.5 * 2**52 leaves no bits for a fraction
            return (number / self.step + 6755399441055744.0 - 6755399441055744.0) * self.step
        if self.share:  # Veltkamp's split
            scaled = number * 536870913.0
            return scaled - (scaled - number)
        return number

    def around(self, number: float, noise: float) -> tuple[float, float, float]:
        """The nearest, and its neighbours."""
        middle = self.nearest(number)
        gap = self.step + abs(middle) * self.share * 1.25 + noise
        return middle, self.nearest(middle - gap), self.nearest(middle + gap)


class Slid(NamedTuple):
    x: float
    y: float
    side_x: int
    side_y: int
    entity_id: int
    """Of the last solid shape in its way, or 0."""


def slide(
    world: Surroundings,
    shape: Shape,
    roundings: tuple[Rounding, Rounding],
    x: float,
    y: float,
    dx: float,
    dy: float,
) -> Slid:
    if not (abs(dx) <= LONGEST_MOVE and abs(dy) <= LONGEST_MOVE):
        raise ValueError(f"cannot slide by ({dx}, {dy}): the most is {LONGEST_MOVE:g} each way")
    mover, length = _Mover(world, shape, roundings), sqrt(dx * dx + dy * dy)
    start_x, start_y, start_depth = mover.starting_place(x, y, length)
    x, y = start_x, start_y
    if mover.is_buried and length:
        mover.note_wedged(dx / length, dy / length)
        return Slid(x, y, mover.side_x, mover.side_y, 0)

    # The push stays the same throughout. Each surface takes away the part that goes into it.
    vx, vy, time_left = dx, dy, 1.0
    is_x_free = is_y_free = True
    pressed: list[Box] = []  # what it has met since it last got anywhere
    for _ in range(MOST_TURNS):
        speed = sqrt(vx * vx + vy * vy)
        if not speed:
            break
        ux, uy = vx / speed, vy / speed
        met = mover.first_in_the_way(x, y, ux, uy, speed * time_left)
        if met is None:
            x, y = x + vx * time_left, y + vy * time_left
            break
        entry, box = met
        distance, nx, ny = entry.distance, entry.normal_x, entry.normal_y
        x, y = x + ux * distance, box.top if box.one_way else y + uy * distance
        time_left = max(time_left - distance / speed, 0.0)
        is_x_free, is_y_free = is_x_free and not nx, is_y_free and not ny
        mover.note_contact(box, nx, ny)
        if distance > mover.noise(x, y):
            pressed = []
        if box in pressed:
            mover.note_wedged(dx / length, dy / length)
            is_x_free = is_y_free = False
            break
        pressed.append(box)
        into = min(dx * nx + dy * ny, 0.0)
        vx, vy = dx - into * nx, dy - into * ny
    else:
        is_x_free = is_y_free = False

    # An axis that nothing has pushed on moves to the bit as it would with `x += dx`.
    x, y = start_x + dx if is_x_free else x, start_y + dy if is_y_free else y
    x, y, depth = mover.at_rest(x, y, dx, dy)
    if depth and mover.is_wedged:
        x, y, depth = mover.backed_out(x, y, start_x, start_y) or (x, y, depth)
    if depth > max(start_depth, mover.skin(x, y)):
        x, y = start_x, start_y
    elif mover.side_x or mover.side_y:  # rounding alone must not move it, or it could jitter
        gain = (x - start_x) * dx + (y - start_y) * dy
        is_still = abs(x - start_x) + abs(y - start_y) <= 64 * mover.noise(x, y)
        if gain <= 0 or is_still:
            x, y = start_x, start_y
    return Slid(x, y, mover.side_x, mover.side_y, mover.entity_id)


class _Mover:
    """A shape as a point, among solids that are grown by its size."""

    def __init__(
        self, world: Surroundings, shape: Shape, roundings: tuple[Rounding, Rounding]
    ) -> None:
        self._world, self._tiling, self._shape = world, world.tiling, shape
        self._across, self._down = across, down = roundings
        self._step, self._share = max(across.step, down.step), max(across.share, down.share)
        self._size = max(shape.width, shape.height)
        self._thickest_skin = min(shape.width, shape.height) / 4
        self._known = (0.0, 0.0, -1.0, -1.0)  # the area that `_boxes` is good for
        self._boxes: list[Box] = []
        self._came_from = inf  # its y at the start, which says what one-way solids can hold it
        self.side_x = self.side_y = self.entity_id = 0
        self.is_wedged = False
        self.is_buried = False  # its centre is in a solid tile, with no way out

    def noise(self, x: float, y: float) -> float:
        return (abs(x) + abs(y) + self._size) * NOISE

    def skin(self, x: float, y: float) -> float:
        """An overlap no deeper than this may be the fault of rounding."""
        rounding = self._step / 2 + max(abs(x), abs(y)) * self._share
        return min(rounding + 16 * self.noise(x, y), self._thickest_skin)

    def note_contact(self, box: Box, nx: float, ny: float) -> None:
        self._note_sides(-nx, -ny)
        self.entity_id = box.id or self.entity_id

    def note_wedged(self, ux: float, uy: float) -> None:
        """Two steep sides that hold it up are ground, though neither would be alone."""
        self._note_sides(ux, uy)
        self.is_wedged = True

    def _note_sides(self, ux: float, uy: float) -> None:
        if abs(ux) > 0.7:
            self.side_x = 1 if ux > 0 else -1
        if abs(uy) > 0.7:
            self.side_y = 1 if uy > 0 else -1

    def first_in_the_way(
        self, x: float, y: float, ux: float, uy: float, length: float
    ) -> tuple[Entry, Box] | None:
        skin, noise, tiling = self.skin(x, y), self.noise(x, y), self._tiling
        leg = LEG * (self._size if tiling is None else min(tiling.width, tiling.height))
        done = 0.0
        while done < length:
            until, first, least = min(done + leg, length), None, inf
            x0, y0, x1, y1 = x + ux * done, y + uy * done, x + ux * until, y + uy * until
            for box in self._boxes_in(min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)):
                if box.one_way:
                    entry = _landing_on(box, x, y, ux, uy, skin)
                elif box.left < x < box.right and box.top < y < box.bottom:
                    entry = entry_into(box, x, y, ux, uy, max(skin, depth_in(box, x, y)[0] + noise))
                else:
                    entry = entry_into(box, x, y, ux, uy, skin)
                if entry and entry.through_skin <= until:
                    rank = entry.through_skin + (16 * noise if entry.is_corner else 0.0)
                    if rank < least:  # at a seam, a side must win over the corner beside it
                        first, least = (entry, box), rank
            if first is not None:
                return first
            done, leg = until, leg if tiling else 2 * leg
        return None

    def deepest(self, x: float, y: float) -> tuple[float, float, float, Box | None]:
        """Its worst overlap, the way out of that, and with what. With none, the depth is 0."""
        worst: tuple[float, float, float, Box | None] = (0.0, 0.0, 0.0, None)
        for box in self._boxes_in(x, y, x, y):
            if box.left < x < box.right and box.top < y < box.bottom:
                if not box.one_way:
                    depth, nx, ny = depth_in(box, x, y)
                elif _landing_on(box, x, max(y, self._came_from), 0.0, 1.0, self.skin(x, y)):
                    depth, nx, ny = y - box.top, 0.0, -1.0
                else:
                    continue
                if depth > worst[0]:
                    worst = depth, nx, ny, box
        return worst

    def at_rest(self, x: float, y: float, dx: float, dy: float) -> tuple[float, float, float]:
        """The nearest place that x and y can hold with the least overlap, and that overlap."""
        held_x, held_y = self._across.nearest(x), self._down.nearest(y)
        depth = self.deepest(held_x, held_y)[0]
        best = held_x, held_y, depth
        if not depth or self.deepest(x, y)[0] > 3 * self.skin(x, y):  # it is free, or stuck
            return best
        for _ in range(3):  # a move that ends within a skin has not been stopped by it
            depth, nx, ny, box = self.deepest(x, y)
            if box is None or depth > 3 * self.skin(x, y):
                break
            x, y = x + nx * depth, y + ny * depth
            if dx * nx + dy * ny < 0:
                self.note_contact(box, nx, ny)
        noise = self.noise(x, y) / 16
        xs, ys = self._across.around(x, noise), self._down.around(y, noise)
        places = sorted(  # first those that leave an axis as it is rounded
            ((px != xs[0]) + (py != ys[0]), (px - x) * (px - x) + (py - y) * (py - y), py, px)
            for px in xs
            for py in ys
        )
        for _, _, py, px in places:
            depth = self.deepest(px, py)[0]
            if not depth:
                return px, py, 0.0
            if depth < best[2] - 8 * noise:
                best = px, py, depth
        return best

    def backed_out(
        self, x: float, y: float, from_x: float, from_y: float
    ) -> tuple[float, float, float] | None:
        """A sharp wedge's tip has no free place that x and y can hold, but a little back has."""
        way = sqrt((from_x - x) * (from_x - x) + (from_y - y) * (from_y - y))
        back = self.skin(x, y)
        for _ in range(6 if way else 0):
            back = min(2 * back, way)
            at_x, at_y = x + (from_x - x) * back / way, y + (from_y - y) * back / way
            if not (place := self.at_rest(at_x, at_y, 0.0, 0.0))[2]:
                return place
        return None

    def starting_place(self, x: float, y: float, length: float) -> tuple[float, float, float]:
        """As `at_rest`, once it is out of any solid. `length` is of the coming move."""
        if (tiling := self._tiling) is not None:
            right, bottom = tiling.columns * tiling.width, tiling.rows * tiling.height
            if not (0 <= x <= right and 0 <= y <= bottom):
                x, y = min(max(x, 0.0), right), min(max(y, 0.0), bottom)
        reach = min(length, self._size)  # so that one look is enough for most moves
        self._boxes_in(x - reach, y - reach, x + reach, y + reach)
        depth = self.deepest(x, y)[0]
        if depth and depth > self.skin(x, y):
            x, y = self._way_out(x, y, depth)
        self._came_from = y
        return self.at_rest(x, y, 0.0, 0.0)

    def _way_out(self, x: float, y: float, depth: float) -> tuple[float, float]:
        """The nearest free place, or if there is none, where it is."""
        tiling = self._tiling
        size = self._size if tiling is None else max(self._size, tiling.width, tiling.height)
        reach, farthest = 2 * depth, 2 * depth + FARTHEST_ESCAPE * size
        while True:
            left, top, right, bottom = x - reach, y - reach, x + reach, y + reach
            walls = [
                box
                for box in self._boxes_in(left, top, right, bottom)
                if not box.one_way and _is_in(box, left, top, right, bottom)
            ]
            barriers, entities = self._barriers(walls, x, y), [box for box in walls if box.id]
            if len(entities) > CROWD or sum(map(self._is_alike, entities)) > PILE:
                break
            for distance, at_y, at_x in _ways_out(walls, x, y, reach):
                if self._is_free(walls, at_x, at_y):
                    ux, uy, margin = (at_x - x) / distance, (at_y - y) / distance, -self.noise(x, y)
                    entries = (entry_into(box, x, y, ux, uy, margin) for box in barriers)
                    if not any(entry and entry.through_skin < distance for entry in entries):
                        return at_x, at_y
            if reach >= farthest or len(walls) > MOST_IN_ESCAPE:
                break
            reach = min(max(2 * reach, self._size / 4), farthest)
        buried_in = {box.id for box in walls} - {box.id for box in barriers}
        self.is_buried = 0 in buried_in
        return self._way_through(x, y, buried_in) if entities and not self.is_buried else (x, y)

    def _way_through(self, x: float, y: float, buried_in: set[int]) -> tuple[float, float]:
        """Out of a pile, between those of its own shape. It floods a lattice whose step is half its
        size, and so too short to cross a wall."""
        across, down, steps = self._shape.width / 2, self._shape.height / 2, 2 * FARTHEST_ESCAPE
        left, top, noise = x - steps * across, y - steps * down, 64 * self.noise(x, y)
        taken: set[tuple[int, int]] = set()
        closed = {(steps, steps)}
        for box in self._boxes_in(left, top, x + steps * across, y + steps * down):
            if not box.one_way:
                gives_way = box.id in buried_in or self._is_alike(box)
                columns = _steps_between(box.left + noise - left, box.right - noise - left, across)
                rows = _steps_between(box.top + noise - top, box.bottom - noise - top, down)
                (taken if gives_way else closed).update(product(columns, rows))
        flood = [(steps, steps)]
        for column, row in flood:  # it grows
            for at in (column, row - 1), (column - 1, row), (column + 1, row), (column, row + 1):
                if at not in closed and 0 <= at[0] <= 2 * steps and 0 <= at[1] <= 2 * steps:
                    if at not in taken:
                        return left + at[0] * across, top + at[1] * down
                    closed.add(at)
                    flood.append(at)
        return x, y

    def _is_alike(self, box: Box) -> bool:
        """Whether it is an entity with the mover's own solid shape, grown to twice the size."""
        shape, wide, tall = self._shape, box.right - box.left, box.bottom - box.top
        if not (box.id and shape.solid and box.radius == 2 * shape.radius):
            return False
        off = abs(wide - 2 * shape.width) + abs(tall - 2 * shape.height)
        return off <= self.noise(box.left, box.top)

    def _is_free(self, walls: list[Box], x: float, y: float) -> bool:
        if tiling := self._tiling:
            columns, rows, width, height = astuple(tiling)
            if not (0 < x < columns * width and 0 < y < rows * height):
                return False
        noise = 8 * self.noise(x, y)
        return all(depth_in(box, x, y)[0] <= noise for box in walls)

    def _barriers(self, walls: list[Box], x: float, y: float) -> list[Box]:
        """At their true size, the solids that its centre is not in, and so may not cross on its
        way out. All tiles, having one id, are one solid."""
        shape, noise = self._shape, self.noise(x, y)
        across, down, radius = shape.width / 2, shape.height / 2, shape.radius
        solids = [
            Box(b.left + across, b.top + down, b.right - across, b.bottom - down,
                max(b.radius - radius, 0.0), id=b.id)
            for b in walls
        ]  # fmt: skip
        buried_in = {box.id for box in solids if depth_in(box, x, y)[0] >= -2 * noise}
        return [box for box in solids if box.id not in buried_in]

    def _boxes_in(self, left: float, top: float, right: float, bottom: float) -> list[Box]:
        """At least those that its centre could meet in an area, in an order of their own."""
        known = self._known
        if known[0] <= left and known[1] <= top and right <= known[2] and bottom <= known[3]:
            return self._boxes
        spare = 4 * self.skin(left, top)
        self._known = area = left - spare, top - spare, right + spare, bottom + spare
        shape = self._shape
        across, down = shape.width / 2, shape.height / 2
        left, right = area[0] - across, area[2] + across
        top, bottom = area[1] - down, area[3] + down
        boxes = [
            box_of(solid, x, y, shape, entity_id)
            for solid, x, y, entity_id in self._world.solids(left, top, right, bottom)
        ]
        if self._tiling is not None:
            boxes += self._runs_of_tiles(self._tiling, left, top, right, bottom)
        self._boxes = sorted([box for box in boxes if _is_in(box, *area)])
        return self._boxes

    def _runs_of_tiles(
        self, tiling: Tiling, left: float, top: float, right: float, bottom: float
    ) -> Iterator[Box]:
        """A box for each run of like tiles in a row. A ring of solid ones surrounds the map."""
        columns, rows, width, height = astuple(tiling)
        shape, tile = self._shape, self._world.tile
        across, down = shape.width / 2, shape.height / 2
        first, last = max(floor(left / width), -1), min(floor(right / width), columns)
        for row in range(max(floor(top / height), -1), min(floor(bottom / height), rows) + 1):
            start, run = first, OPEN
            for column in range(first, last + 2):
                if column > last:
                    kind = OPEN
                else:
                    kind = tile(column, row) if 0 <= column < columns and 0 <= row < rows else SOLID
                if kind != run:
                    if run != OPEN:
                        yield Box(
                            start * width - across, row * height - down,
                            column * width + across, (row + 1) * height + down,
                            shape.radius if run == SOLID else 0.0, run == ONE_WAY,
                        )  # fmt: skip
                    start, run = column, kind


def _is_in(box: Box, left: float, top: float, right: float, bottom: float) -> bool:
    return box.left <= right and box.right >= left and box.top <= bottom and box.bottom >= top


def _steps_between(low: float, high: float, step: float) -> range:
    return range(max(floor(low / step) + 1, 0), min(floor(high / step), 4 * FARTHEST_ESCAPE) + 1)


def _landing_on(box: Box, x: float, y: float, ux: float, uy: float, skin: float) -> Entry | None:
    """A rider and its one-way carrier are each rounded, so it may have sunk by more than a skin."""
    if uy <= 0 or y > box.top + 3 * skin:
        return None
    distance = max((box.top - y) / uy, 0.0)
    is_over = box.left + skin < x + ux * distance < box.right - skin
    return Entry(distance, False, distance, 0.0, -1.0) if is_over else None


def _ways_out(walls: list[Box], x: float, y: float, reach: float) -> list[tuple[float, ...]]:
    """The distance, y and x of each place within reach that could be the nearest free one.

    That is either the nearest point of one side or corner, or a point where two of them cross.
    """
    xs = _nearest({(abs(at - x), at) for box in walls for at in (box.left, box.right)}, reach)
    ys = _nearest({(abs(at - y), at) for box in walls for at in (box.top, box.bottom)}, reach)
    corners = {
        (abs(sqrt((x - cx) * (x - cx) + (y - cy) * (y - cy)) - radius), (cx, cy, radius))
        for box in walls
        for cx, cy, radius in _corners(box)
    }
    circles = _nearest(corners, reach)
    places = [(at_x, at_y) for at_x in (x, *xs) for at_y in (y, *ys)]
    for cx, cy, radius in circles:
        distance = sqrt((x - cx) * (x - cx) + (y - cy) * (y - cy))
        if distance:
            places.append((cx + (x - cx) / distance * radius, cy + (y - cy) / distance * radius))
        places += [(at, cy + half) for at in xs for half in _half_chords(radius, at - cx)]
        places += [(cx + half, at) for at in ys for half in _half_chords(radius, at - cy)]
    for (cx, cy, radius), (other_x, other_y, other_radius) in combinations(circles, 2):
        apart = sqrt((other_x - cx) * (other_x - cx) + (other_y - cy) * (other_y - cy))
        if apart:
            ux, uy = (other_x - cx) / apart, (other_y - cy) / apart
            along = (apart + (radius - other_radius) * (radius + other_radius) / apart) / 2
            places += [
                (cx + ux * along - uy * half, cy + uy * along + ux * half)
                for half in _half_chords(radius, along)
            ]
    ways = {(sqrt((px - x) * (px - x) + (py - y) * (py - y)), py, px) for px, py in places}
    return sorted(way for way in ways if 0 < way[0] <= reach)


def _nearest(by_distance: set[tuple[float, T]], reach: float) -> list[T]:
    return [each for distance, each in sorted(by_distance)[:MOST_EDGES] if distance <= reach]


def _corners(box: Box) -> list[tuple[float, float, float]]:
    """The centre and radius of each, if they are round. A circle has one."""
    radius = box.radius
    if not radius:
        return []
    left, top = box.left + radius, box.top + radius
    right, bottom = box.right - radius, box.bottom - radius
    noise = (abs(left) + abs(top) + radius) * NOISE
    xs = (left, right) if right - left > noise else (left,)
    ys = (top, bottom) if bottom - top > noise else (top,)
    return [(x, y, radius) for x in xs for y in ys]


def _half_chords(radius: float, offset: float) -> tuple[float, ...]:
    """Where a line crosses a circle, along the line from its nearest point to the centre."""
    if abs(offset) > radius:
        return ()
    half = sqrt((radius - offset) * (radius + offset))
    return -half, half
