"""What a reader makes of a map, for a `TileMap` to be built from."""

from array import array
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct, json

from thinkwheel_protocol.space.art import MapArt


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


@dataclass(frozen=True)
class MapData:
    columns: int
    rows: int
    tile_size: int
    tile_height: int
    layers: "dict[str, array[int]]"
    """Gids, row by row."""
    solid: bytes
    opaque: bytes
    objects: tuple[MapObject, ...]
    art: MapArt
    """Its images are paths on this machine, until `art_for` names them from a world's `assets`."""
    file: Path | None = None
