"""Points and rays against boxes with round corners, and rays against a grid.

One shape meets another where its centre meets the other grown by its size, which is again such a
box. So there is no code for pairs of shapes.

Clients must get the same bits as the server, so this and `sliding` use only arithmetic, `sqrt`,
`floor` and comparisons.
"""

from collections.abc import Iterator
from math import floor, inf, sqrt

from msgspec import Struct
from msgspec.structs import astuple

from .shapes import Shape


class Box(Struct, frozen=True, order=True, gc=False):
    left: float
    top: float
    right: float
    bottom: float
    radius: float = 0.0
    one_way: bool = False
    id: int = 0
    """Of its entity, or 0 for tiles."""


class Entry(Struct, frozen=True, gc=False):
    """Where a ray enters a box."""

    through_skin: float
    """How far along the ray it is more than skin deep."""
    is_corner: bool
    distance: float
    """How far along the ray it is at the surface."""
    normal_x: float
    normal_y: float


class Tiling(Struct, frozen=True, gc=False):
    columns: int
    rows: int
    width: float
    """Of one cell."""
    height: float


def box_of(shape: Shape, x: float, y: float, grown_by: Shape | None = None, id: int = 0) -> Box:
    across, down, radius = shape.width / 2, shape.height / 2, shape.radius
    if grown_by is not None:
        across, down = across + grown_by.width / 2, down + grown_by.height / 2
        radius = 0.0 if shape.one_way else radius + grown_by.radius
    return Box(x - across, y - down, x + across, y + down, radius, shape.one_way, id)


def overlap(one: Shape, other: Shape, dx: float, dy: float) -> bool:
    """Whether two shapes, with centres this far apart, share more than an edge."""
    across = (one.width + other.width) / 2 - abs(dx)
    down = (one.height + other.height) / 2 - abs(dy)
    if across <= 0 or down <= 0:
        return False
    radius = one.radius + other.radius
    across, down = radius - across, radius - down
    return across <= 0 or down <= 0 or across * across + down * down < radius * radius


def depth_in(box: Box, x: float, y: float) -> tuple[float, float, float]:
    """How deep a point is, and the direction of the nearest way out. Outside, it is below 0."""
    across, out_x, down, out_y = x - box.left, -1.0, y - box.top, -1.0
    if box.right - x < across:
        across, out_x = box.right - x, 1.0
    if box.bottom - y < down:
        down, out_y = box.bottom - y, 1.0
    radius = box.radius
    if radius and across < radius and down < radius:
        across, down = radius - across, radius - down
        distance = sqrt(across * across + down * down)
        return radius - distance, out_x * across / distance, out_y * down / distance
    return (down, 0.0, out_y) if down <= across else (across, out_x, 0.0)


def entry_into(box: Box, x: float, y: float, ux: float, uy: float, skin: float) -> Entry | None:
    """For a ray with a unit direction, from no more than `skin` deep. One that never gets deeper
    than that has missed, which is why a seam between two boxes cannot be felt."""
    near_x, far_x = _span(box.left + skin - x, box.right - skin - x, ux)
    near_y, far_y = _span(box.top + skin - y, box.bottom - skin - y, uy)
    near = max(near_x, near_y, 0.0)
    if near >= far_x or near >= far_y:
        return None
    radius = box.radius
    if radius > 0 and radius > skin:
        at_x, at_y = x + ux * near, y + uy * near
        core_x = min(max(at_x, box.left + radius), box.right - radius)
        core_y = min(max(at_y, box.top + radius), box.bottom - radius)
        if core_x != at_x and core_y != at_y:
            return _entry_into_circle(core_x - x, core_y - y, radius, ux, uy, skin)
    if near_x > near_y:
        side, normal = (box.left, -1.0) if ux > 0 else (box.right, 1.0)
        return Entry(near, False, max((side - x) / ux, 0.0), normal, 0.0)
    side, normal = (box.top, -1.0) if uy > 0 else (box.bottom, 1.0)
    return Entry(near, near_x == near_y, max((side - y) / uy, 0.0), 0.0, normal)


def _span(low: float, high: float, direction: float) -> tuple[float, float]:
    """When a ray from 0 is between two places on one axis."""
    if direction > 0:
        return low / direction, high / direction
    if direction < 0:
        return high / direction, low / direction
    return (-inf, inf) if low < 0 < high else (inf, -inf)


def _entry_into_circle(
    center_x: float, center_y: float, radius: float, ux: float, uy: float, skin: float
) -> Entry | None:
    along, beside = center_x * ux + center_y * uy, center_x * uy - center_y * ux
    inner = (radius - skin) * (radius - skin) - beside * beside
    if along <= 0 or inner <= 0:
        return None
    back = min(sqrt(max(radius * radius - beside * beside, inner)), along)
    out_x, out_y = -back * ux - beside * uy, beside * ux - back * uy
    length = sqrt(out_x * out_x + out_y * out_y)
    return Entry(max(along - sqrt(inner), 0.0), True, along - back, out_x / length, out_y / length)


def distance_to(box: Box, x: float, y: float, ux: float, uy: float) -> float:
    """Along a ray with a unit direction: 0 from inside, and infinity for a miss."""
    if depth_in(box, x, y)[0] > 0:
        return 0.0
    entry = entry_into(box, x, y, ux, uy, 0.0)
    return inf if entry is None else entry.distance


def cells_along(
    tiling: Tiling, x: float, y: float, ux: float, uy: float, length: float
) -> Iterator[tuple[float, int, int]]:
    """The distance, column and row of each cell that a segment enters. They share sides, so
    nothing slips between two cells that meet at a corner."""
    columns, rows, width, height = astuple(tiling)
    near_x, far_x = _span(-x, columns * width - x, ux) if ux else (-inf, inf)
    near_y, far_y = _span(-y, rows * height - y, uy) if uy else (-inf, inf)
    at = max(near_x, near_y, 0.0)
    if at >= far_x or at >= far_y:
        return
    column, row = _cell(x + ux * at, ux, width, columns), _cell(y + uy * at, uy, height, rows)
    while at <= length and 0 <= column < columns and 0 <= row < rows:
        yield at, column, row
        next_x = ((column + (ux > 0)) * width - x) / ux if ux else inf
        next_y = ((row + (uy > 0)) * height - y) / uy if uy else inf
        if next_x < next_y:
            at, column = max(at, next_x), column + (1 if ux > 0 else -1)
        else:
            at, row = max(at, next_y), row + (1 if uy > 0 else -1)


def _cell(place: float, direction: float, size: float, count: int) -> int:
    """On a border, a ray is in the cell that it is going into."""
    cell = -floor(-place / size) - 1 if direction < 0 else floor(place / size)
    return min(max(cell, 0), count - 1) if direction else cell
