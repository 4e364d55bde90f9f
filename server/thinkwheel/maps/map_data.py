"""What a reader makes of a map, for a `TileMap` to be built from."""

from array import array
from dataclasses import dataclass
from math import cos, radians, sin
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct, json

from thinkwheel_protocol.space.art import MapArt

from ..classes.tiles import MAX_CELLS, MAX_SIDE

MAX_CELLS_IN_ALL = 8 * MAX_CELLS


class MapObject(Struct, frozen=True):
    """Something placed on an object layer. `x` and `y` are its top left corner, in the world."""

    name: str = ""
    type: str = ""
    x: float = 0.0
    y: float = 0.0
    width: float = 0.0
    height: float = 0.0
    rotation: float = 0.0
    """In degrees, clockwise about `x` and `y`."""
    id: int = 0
    layer: str = ""
    shape: Literal["rectangle", "ellipse", "point", "polygon", "polyline", "text", "tile"] = (
        "rectangle"
    )
    points: tuple[tuple[float, float], ...] = ()
    """Of a polygon or polyline, in the world."""
    gid: int = 0
    text: str = ""
    visible: bool = True
    properties_json: str = "{}"
    """As text, since a field cannot hold values of mixed types."""

    @property
    def properties(self) -> dict[str, Any]:
        return json.decode(self.properties_json, type=dict[str, Any])

    @property
    def center(self) -> tuple[float, float]:
        x, y, angle = self.width / 2, self.height / 2, radians(self.rotation)
        return self.x + x * cos(angle) - y * sin(angle), self.y + x * sin(angle) + y * cos(angle)


@dataclass(frozen=True)
class MapData:
    columns: int
    rows: int
    tile_size: float
    tile_height: float
    layers: "dict[str, array[int]]"
    """Gids, row by row."""
    solid: bytes
    opaque: bytes
    objects: tuple[MapObject, ...]
    art: MapArt
    """Its images are named from the map's file, until `art_for` names them from `assets`."""
    file: Path | None = None
    one_way: bytes | None = None
    """None if no cell is."""
    properties_json: str = "{}"


def check_size(columns: int, rows: int, layers: int) -> None:
    size = f"the map is {columns:,} x {rows:,} cells"
    if not (columns and rows):
        raise ValueError(f"{size}, so it is empty")
    if max(columns, rows) > MAX_SIDE or columns * rows > MAX_CELLS:
        raise ValueError(f"{size}; the most is {MAX_CELLS:,} cells, and {MAX_SIDE:,} on a side")
    if columns * rows * layers > MAX_CELLS_IN_ALL:
        raise ValueError(f"{size} in {layers:,} layers; the most is {MAX_CELLS_IN_ALL:,} in all")
