"""What an eye sees among opaque tiles, as polygons.

Each quarter of the view is swept row by row, away from the eye. A wall takes its range of slopes
out of the light, and what is left goes on to the next row, so the outline is exact.
"""

import math
from collections.abc import Iterator

from thinkwheel_client.ui.draw import Polygon
from thinkwheel_client.ui.geometry import Point, clamp
from thinkwheel_client.ui.maps.cells import MapData, Window, read_cells

_FARTHEST = 256  # cells; walls beyond cast no shadow
_ARC = 1 / 16  # of the radius: the longest straight piece of the rim
_SPECK = 2**-20  # of a tile. As on the server, the eye is kept this far from its tile's edges.
_TINY = 1e-9
_QUARTERS = ((1, 0), (0, 1), (-1, 0), (0, -1))


def lit_from(data: MapData, x: float, y: float, radius: float, is_blocked: bool) -> list[Polygon]:
    """Return the floor that is seen from a point, and the walls around it. All wind one way."""
    width, height = data.tile_width, data.tile_height
    # Past the map's far corner there is nothing to shade.
    radius = min(radius, math.hypot(abs(x) + data.size[0], abs(y) + data.size[1]))
    if not radius > 0:
        return []
    column, row = data.cell_at(x, y)
    reach = radius / min(width, height)
    rows = min(math.ceil(reach), _FARTHEST) if is_blocked else 0
    side = 2 * rows + 3
    if data.opaque is None or not is_blocked:
        walls = [0] * side**2
    else:
        walls = read_cells(data.opaque, Window(column - rows - 1, row - rows - 1, side, side))
    walls[len(walls) // 2] = 0  # the eye's own tile never blocks
    speck = _SPECK * min(width, height)
    off_x = clamp(x - column * width, speck, width - speck) / width - 0.5
    off_y = clamp(y - row * height, speck, height - speck) / height - 0.5

    outline: list[Point] = []
    polygons = [outline]
    for dx, dy in _QUARTERS:
        eye = 0.5 + off_x * dx + off_y * dy, 0.5 - off_x * dy + off_y * dx
        quarter = _Quarter(walls, (dx + dy * side, dx * side - dy), eye, rows, reach)
        quarter.sweep(0, -1, 1)
        floor, *faces = (
            [((d * dx - u * dy) * width, (d * dy + u * dx) * height) for d, u in points]
            for points in (quarter.outline, *quarter.faces)
        )
        outline += floor
        polygons += (face for face in faces if _is_within(face, radius))
    return [tuple((x + dx, y + dy) for dx, dy in _rounded(each, radius)) for each in polygons]


class _Quarter:
    """A point here is (depth, sideways) from the eye, in cells, and a slope is their ratio."""

    def __init__(
        self, walls: list[int], steps: tuple[int, int], eye: Point, rows: int, reach: float
    ) -> None:
        self.outline: list[Point] = []
        self.faces: list[list[Point]] = []
        self._walls, self._steps, self._rows, self._reach = walls, steps, rows, reach
        self._depth, self._side = eye  # in its cell

    def sweep(self, row: int, low: float, high: float) -> None:
        """Follow the light between two slopes, from a row on."""
        if high - low < _TINY:
            return
        near, far = max(_TINY, row - self._depth), row + 1 - self._depth
        if row > self._rows or near >= self._reach:
            self.outline += ((self._reach, slope * self._reach) for slope in (low, high))
            return
        first = math.floor(min(low * near, low * far) + self._side)
        last = math.floor(max(high * near, high * far) + self._side)
        for start, end in self._runs(row, first, last):
            left, right = start - self._side, end - self._side
            begins = max(low, left / (far if left > 0 else near))
            ends = min(high, right / (far if right < 0 else near))
            if ends - begins < _TINY:
                continue
            self.sweep(row + 1, low, begins)
            low = ends
            # The light falls on the wall's left end, its front and its right end, or on some.
            front = clamp(begins * near, left, right), clamp(ends * near, left, right)
            if begins * near < left - _TINY:
                depths = left / begins, max(near, left / ends)
                self.outline += ((depth, left) for depth in depths)
                self._light(depths[1], depths[0], left, left + 1)
            if row and front[1] - front[0] > _TINY:
                self.outline += ((near, side) for side in front)
                before, after = self._is_nook(row, front[0], -1), self._is_nook(row, front[1], 0)
                self._light(near, far, front[0] - before, front[1] + after)
            if ends * near > right + _TINY:
                depths = max(near, right / begins), right / ends
                self.outline += ((depth, right) for depth in depths)
                self._light(*depths, right - 1, right)
        self.sweep(row + 1, low, high)

    def _is_wall(self, row: int, column: int) -> int:
        return self._walls[len(self._walls) // 2 + row * self._steps[0] + column * self._steps[1]]

    def _runs(self, row: int, first: int, last: int) -> Iterator[tuple[int, int]]:
        """Yield the start and the end of each unbroken wall in part of a row."""
        start = None
        for column in range(first, last + 2):
            if column <= last and self._is_wall(row, column):
                start = column if start is None else start
            elif start is not None:
                yield start, column
                start = None

    def _is_nook(self, row: int, side: float, offset: int) -> bool:
        """Does a lit front end in a room's corner? The tile there has no face to be lit by."""
        edge = round(side + self._side)
        if abs(side + self._side - edge) > 1e-7:
            return False
        return bool(self._is_wall(row, edge + offset) and self._is_wall(row - 1, edge + offset))

    def _light(self, near: float, far: float, left: float, right: float) -> None:
        """A wall is lit one tile deep, behind the part of its face that is seen."""
        self.faces.append([(near, left), (far, left), (far, right), (near, right)])


def _is_within(box: list[Point], radius: float) -> bool:
    xs, ys = zip(*box, strict=True)
    return math.hypot(clamp(0, min(xs), max(xs)), clamp(0, min(ys), max(ys))) < radius


def _rounded(points: list[Point], radius: float) -> Iterator[Point]:
    """Pull what lies outside a circle about (0, 0) in to its rim."""
    for (x0, y0), (x1, y1) in zip(points, [*points[1:], points[0]], strict=True):
        if max(math.hypot(x0, y0), math.hypot(x1, y1)) <= radius:
            yield x0, y0
            continue
        pieces = math.ceil(math.hypot(x1 - x0, y1 - y0) / (radius * _ARC))
        for piece in range(pieces):
            x, y = x0 + (x1 - x0) * piece / pieces, y0 + (y1 - y0) * piece / pieces
            share = radius / max(radius, math.hypot(x, y))
            yield x * share, y * share
