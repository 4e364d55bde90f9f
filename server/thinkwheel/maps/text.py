"""Reads a map that is typed as lines of characters."""

import re
from array import array
from collections.abc import Iterable, Mapping
from textwrap import dedent

from thinkwheel_protocol.space.art import LayerArt, MapArt

from .map_data import MapData, check_size

LAYER = "text"
WALL, FLOOR = "#5b6478", "#262b38"


def read_text(
    text: str,
    solid: Iterable[str] = "#",
    opaque: Iterable[str] | None = None,
    tile_size: int = 32,
    colors: Mapping[str, str] | None = None,
) -> MapData:
    if not isinstance(text, str):
        raise TypeError(f"a map's text is one string of lines, not a {type(text).__name__}")
    if type(tile_size) is not int or tile_size < 1:
        raise ValueError(f"tile_size must be a whole number above 0, not {tile_size!r}")
    lines = dedent(text.removeprefix("\ufeff").replace("\r\n", "\n")).strip("\n").split("\n")
    columns = max(map(len, lines))
    check_size(columns, len(lines), 1)
    for number, line in enumerate(lines, 1):
        if "\t" in line:
            raise ValueError(f"row {number} of the map has a tab, whose width is anyone's guess")
    cells = "".join(line.ljust(columns) for line in lines)
    walls = _characters("solid", solid)
    screens = walls if opaque is None else _characters("opaque", opaque)
    palette = {each: WALL if each in walls else FLOOR for each in set(cells) | walls}
    _characters("colors", colors or ())
    palette |= {each: _color(color) for each, color in (colors or {}).items()}
    art = MapArt(
        layers=(LayerArt(LAYER),),
        colors=tuple(sorted((ord(each), color) for each, color in palette.items())),
    )
    layers = {LAYER: array("I", map(ord, cells))}
    solid_cells, opaque_cells = (bytes(map(each.__contains__, cells)) for each in (walls, screens))
    size = (columns, len(lines), tile_size, tile_size)
    return MapData(*size, layers, solid_cells, opaque_cells, (), art)


def _characters(what: str, given: Iterable[str]) -> set[str]:
    characters = set(given)
    for each in characters:
        if not isinstance(each, str) or len(each) != 1:
            raise ValueError(f"`{what}` takes single characters, not {each!r}")
    return characters


def _color(color: str) -> str:
    if not re.fullmatch("#([0-9a-f]{3,4}|[0-9a-f]{6}|[0-9a-f]{8})", str(color), re.IGNORECASE):
        raise ValueError(f"a tile's color is #rgb, #rgba, #rrggbb or #rrggbbaa, not {color!r}")
    return (color if len(color) > 5 else "#" + "".join(2 * digit for digit in color[1:])).lower()
