"""Line of sight by brute force: rays, each held against every wall.

What a ray meets first can change only at an angle through a wall's corner, along the shape's
outline, or through a place where that outline crosses a wall's. One ray between each two such
angles therefore misses nothing.
"""

from itertools import pairwise, product
from math import asin, atan2, cos, floor, hypot, inf, pi, sin, sqrt, tau


def is_seen(opaque, tile, eye, centre, half=(0, 0), is_round=False):
    """`opaque` is a set of cells, `tile` their width and height, and `half` half the shape's."""
    opaque = opaque - {cell_at(eye, tile)}
    if (cell := cell_at(centre, tile)) in opaque:
        middle = [(index + 0.5) * size for index, size in zip(cell, tile, strict=True)]
        for out in (1e-6, -1e-6):
            face = tile[0] / 2 + out, tile[1] / 2 - out
            if _is_reached(opaque, tile, eye, middle, face, False):
                return True
    return _is_reached(opaque, tile, eye, centre, [max(each, 1e-7) for each in half], is_round)


def cell_at(point, tile):
    return floor(point[0] / tile[0]), floor(point[1] / tile[1])


def _is_reached(opaque, tile, eye, centre, half, is_round):
    x, y = centre[0] - eye[0], centre[1] - eye[1]
    box = x - half[0], y - half[1], x + half[0], y + half[1]
    if hypot(x, y) < half[0] if is_round else box[0] < 0 < box[2] and box[1] < 0 < box[3]:
        return True
    walls = []
    for column, row in opaque:
        left, top = column * tile[0] - eye[0], row * tile[1] - eye[1]
        right, bottom = (column + 1) * tile[0] - eye[0], (row + 1) * tile[1] - eye[1]
        is_beside = left > max(box[2], 0) or right < min(box[0], 0)
        if not (is_beside or top > max(box[3], 0) or bottom < min(box[1], 0)):
            walls.append((left, top, right, bottom))

    xs, ys = ({side for wall in walls for side in wall[axis::2]} for axis in (0, 1))
    ahead, radius = atan2(y, x), half[0]

    def turn(point):
        return (atan2(point[1], point[0]) - ahead + pi) % tau - pi

    points = [corner for wall in walls for corner in product(wall[::2], wall[1::2])]
    if is_round:
        outline = [side * asin(radius / hypot(x, y)) for side in (-1, 1)]
        for side in (-1, 1):
            points += [(at, y + side * h) for at in xs if (h := _half_chord(radius, at - x))]
            points += [(x + side * h, at) for at in ys if (h := _half_chord(radius, at - y))]
    else:
        outline = [*map(turn, product(box[::2], box[1::2]))]
        points += [*product(xs, box[1::2]), *product(box[::2], ys)]
    turns = {each for each in map(turn, points) if min(outline) < each < max(outline)}

    for low, high in pairwise(sorted(turns.union(outline))):
        if high - low > 1e-11:
            ray = cos(ahead + (low + high) / 2), sin(ahead + (low + high) / 2)
            meets = _meets_circle(ray, x, y, radius) if is_round else _meets_box(ray, box)
            if meets < inf and all(meets < _meets_box(ray, wall) for wall in walls):
                return True
    return False


def _half_chord(radius, offset):
    return sqrt(max(radius * radius - offset * offset, 0))


def _meets_circle(ray, x, y, radius):
    return ray[0] * x + ray[1] * y - _half_chord(radius, ray[0] * y - ray[1] * x)


def _meets_box(ray, box):
    across, down = (sorted(side / (ray[n] or 1e-300) for side in box[n::2]) for n in (0, 1))
    enters, leaves = max(across[0], down[0], 0), min(across[1], down[1])
    return enters if enters < leaves else inf
