"""A quick answer for the two usual moves among tiles: in the open, and along a flat wall.

`sliding.slide` says what is right. Where this has an answer it is the same to the bit, and where it
is in any doubt it has none.
"""

from math import floor
from typing import Any

from thinkwheel_protocol.space.shapes import Contact, Shape

NO_CONTACT = Contact()
_SIDES = {(x, y): Contact(x, y) for x, y in ((1, 0), (-1, 0), (0, 1), (0, -1))}


def contact_with_tiles(
    tile_map: Any, shape: Shape, x: float, y: float, dx: float, dy: float, spare: float
) -> Contact | None:
    """The move is to be made whole, but for the axis that touches. `spare` covers rounding."""
    width, height = tile_map.tile_size, tile_map.tile_height
    across, down = (shape.width + abs(dx)) / 2 + spare, (shape.height + abs(dy)) / 2 + spare
    first, past = floor((x + dx / 2 - across) / width), floor((x + dx / 2 + across) / width) + 1
    high, below = floor((y + dy / 2 - down) / height), floor((y + dy / 2 + down) / height) + 1
    if _is_open(tile_map, first, past, high, below):
        return NO_CONTACT
    if 0 < abs(dx) <= spare or 0 < abs(dy) <= spare:
        return None

    first, past, side_x = _up_to_borders(first, past, x, shape.width / 2, dx, width)
    high, below, side_y = _up_to_borders(high, below, y, shape.height / 2, dy, height)
    if (side_x and side_y) or not _is_open(tile_map, first, past, high, below):
        return None
    columns, solid = tile_map.columns, tile_map.solid.cells
    if side_x:
        column = past if side_x > 0 else first - 1
        wall = slice(high * columns + column, below * columns, columns)
        if not 0 <= column < columns or 0 in solid[wall]:
            return None
    elif side_y:
        row = below if side_y > 0 else high - 1
        if not 0 <= row < tile_map.rows:
            return None
        wall = slice(row * columns + first, row * columns + past)
        can_stand = side_y > 0 and tile_map.one_way is not None
        if 0 in solid[wall] and not (can_stand and 0 not in tile_map.one_way.cells[wall]):
            return None
    return _SIDES.get((side_x, side_y), NO_CONTACT)


def _up_to_borders(
    first: int, past: int, at: float, half: float, move: float, size: float
) -> tuple[int, int, int]:
    """Leave out the cells past a border that it lies flush against, and give the side it pushes."""
    side, low, high = 0, round((at - half) / size), round((at + half) / size)
    if low * size + half == at:
        first, side = low, -1 if move < 0 else 0
    if high * size - half == at:
        past, side = high, 1 if move > 0 else side
    return first, past, side


def _is_open(tile_map: Any, first: int, past: int, high: int, below: int) -> bool:
    """Whether these columns and rows are on the map, with no solid or one-way cell."""
    columns = tile_map.columns
    if first < 0 or high < 0 or past > columns or below > tile_map.rows:
        return False
    for layer in tile_map.solid, tile_map.one_way:
        if layer is not None:
            cells = layer.cells
            for start in range(high * columns, below * columns, columns):
                if 1 in cells[start + first : start + past]:
                    return False
    return True
