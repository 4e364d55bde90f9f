"""Reads a map that is typed as lines of characters."""

import re
from array import array
from collections.abc import Iterable, Mapping
from math import inf
from textwrap import dedent

from thinkwheel_protocol.space.art import LayerArt, MapArt

from .map_data import MapData, check_size

LAYER = "text"
WALL, LEDGE, FLOOR = "#5b6478", "#8a6f4d", "#262b38"


def read_text(
    text: str,
    solid: Iterable[str] = "#",
    opaque: Iterable[str] | None = None,
    tile_size: float = 32,
    colors: Mapping[str, str] | None = None,
    one_way: Iterable[str] = "",
) -> MapData:
    if not isinstance(text, str):
        raise TypeError(f"a map's text is one string of lines, not a {type(text).__name__}")
    if not isinstance(tile_size, int | float) or not 0 < tile_size < inf:
        raise ValueError(f"tile_size must be a number above 0, not {tile_size!r}")
    lines = dedent(text.removeprefix("\ufeff").replace("\r\n", "\n")).strip("\n").split("\n")
    columns = max(map(len, lines))
    check_size(columns, len(lines), 1)
    for number, line in enumerate(lines, 1):
        if "\t" in line:
            raise ValueError(f"row {number} of the map has a tab, whose width is anyone's guess")
    cells = "".join(line.ljust(columns) for line in lines)
    ledges = _characters("one_way", one_way)
    walls = _characters("solid", solid) - ledges
    screens = walls if opaque is None else _characters("opaque", opaque)
    palette = dict.fromkeys(cells, FLOOR) | dict.fromkeys(walls, WALL)
    palette |= dict.fromkeys(ledges, LEDGE)
    _characters("colors", colors or ())
    palette |= {each: _color(color) for each, color in (colors or {}).items()}
    art = MapArt(
        layers=(LayerArt(LAYER),),
        colors=tuple(sorted((ord(each), color) for each, color in palette.items())),
    )
    layers = {LAYER: array("I", map(ord, cells))}
    solid_cells, opaque_cells = (bytes(map(each.__contains__, cells)) for each in (walls, screens))
    ledge_cells = bytes(map(ledges.__contains__, cells)) if ledges else None
    size = (columns, len(lines), tile_size, tile_size)
    return MapData(*size, layers, solid_cells, opaque_cells, (), art, one_way=ledge_cells)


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
