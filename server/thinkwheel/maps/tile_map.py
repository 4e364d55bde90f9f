"""TileMap: the ground of a world."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, MutableMapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self, TypeVar, overload

from msgspec import Meta, json

from thinkwheel_protocol import U32, ServerOnly
from thinkwheel_protocol.space.art import MapArt
from thinkwheel_protocol.space.chunks import cell_at, center_of

from ..classes.fields import NO_DEFAULT
from ..classes.layer_fields import Layers, move_in
from ..classes.layout import layout_of
from ..classes.tiles import TileLayer, check_size, layer_over
from ..model.engine import engine_of
from ..model.entity import Entity, W_co
from .map_data import MapData, MapObject

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from ..space.paths import Flow

M = TypeVar("M", bound="TileMap[Any]")
Cell = tuple[int, int]
Length = Annotated[float, Meta(gt=0)]

_SIZE = ("columns", "rows", "tile_size", "tile_height")


class TileMap(Entity[W_co]):
    """An entity that clients draw under the looks. A world has at most one, `world.tile_map`.

    Its top left is the world's (0, 0). A subclass may add layers, which take the map's size.
    """

    __slots__ = ("_thinkwheel_file",)  # until it has a world, its images are named from this file
    _thinkwheel_is_map = _thinkwheel_on_first_use = True
    _thinkwheel_set_once = _SIZE

    columns: int
    """Its width, in cells."""
    rows: int
    """Its height, in cells."""
    tile_size: Length = 32
    """A cell's width, in world units."""
    tile_height: Length = 32
    """A cell's height, which is `tile_size` unless it is given."""
    solid: TileLayer[bool] = TileLayer()
    """The cells that stop `slide`, rays and paths."""
    opaque: TileLayer[bool] = TileLayer()
    """The cells that block a line of sight."""
    one_way: TileLayer[bool] | None = None
    """The cells that `slide` can stand on, and passes through from any other side."""
    layers: MutableMapping[str, TileLayer[U32]] = {}
    """What is drawn, by name. A cell holds Tiled's gid, with its flip bits, or 0."""
    art: MapArt = MapArt()
    """How to draw the layers."""
    objects: ServerOnly[tuple[MapObject, ...]] = ()
    """What the object layers of its file held."""
    properties_json: ServerOnly[str] = "{}"
    """As text, since a field cannot hold values of mixed types."""

    def __init__(self, **fields: Any) -> None:
        declared = layout_of(type(self)).fields
        size = {name: fields.pop(name, declared[name].default) for name in _SIZE[:3]}
        if NO_DEFAULT in size.values():
            raise TypeError(f"{type(self).__name__} needs `columns` and `rows`, or use its `load`")
        check_size(size["columns"], size["rows"])
        if self._declarations["tile_height"] is TileMap._declarations["tile_height"]:
            fields.setdefault("tile_height", size["tile_size"])
        super().__init__(**size, **fields)  # the size comes first, since the layers need it

    @property
    def properties(self) -> dict[str, Any]:
        """A new dict of the custom properties that its file gave the map itself."""
        return json.decode(self.properties_json, type=dict[str, Any])

    @classmethod
    def load(
        cls,
        path: str | PathLike[str],
        *,
        solid: str | Iterable[str] = (),
        opaque: str | Iterable[str] | None = None,
        one_way: str | Iterable[str] = (),
        **fields: Any,
    ) -> Self:
        """Read a map of the Tiled editor, TMX or JSON. The other arguments name layers."""
        from .tiled import read_tiled

        return _from_data(cls, read_tiled(path, solid, opaque, one_way), fields)

    @classmethod
    def from_text(
        cls,
        text: str,
        *,
        solid: str | Iterable[str] = "#",
        opaque: str | Iterable[str] | None = None,
        tile_size: int = 32,
        colors: Mapping[str, str] | None = None,
        one_way: str | Iterable[str] = "",
        **fields: Any,
    ) -> Self:
        """A map typed as lines of characters. `solid`, `opaque` and `one_way` list some."""
        from .text import read_text

        return _from_data(cls, read_text(text, solid, opaque, tile_size, colors, one_way), fields)

    @overload
    def cell_at(self, x: float, y: float) -> Cell: ...
    @overload
    def cell_at(self, x: NDArray[Any], y: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]: ...
    def cell_at(self, x: Any, y: Any) -> tuple[Any, Any]:
        """The (column, row) under a place, even one outside the map. It takes arrays too."""
        return cell_at(x, y, self.tile_size, self.tile_height)

    def center_of(self, cell: Cell) -> tuple[float, float]:
        """The (x, y) of a cell's middle."""
        return center_of(cell, self.tile_size, self.tile_height)

    def find_path(
        self,
        start: Cell,
        goal: Cell,
        diagonal: bool = True,
        cost: TileLayer[Any] | None = None,
        limit: int | None = None,
    ) -> list[Cell] | None:
        """The shortest list of cells, with both ends, or None. `limit` bounds the cells tried."""
        from ..space.paths import find_path

        return find_path(self.solid, start, goal, diagonal, cost, limit)

    def flow_to(
        self, goal: Cell, diagonal: bool = True, cost: TileLayer[Any] | None = None
    ) -> Flow:
        """One search that serves any number of followers."""
        from ..space.paths import Flow

        return Flow(lambda: self.solid, goal, diagonal, cost)

    def _thinkwheel_claim(self, world: Any) -> None:
        """Become the world's map, at a spawn or a restore. If it raises, nothing has changed."""
        space = engine_of(world).space
        if space.tile_map is not None:
            raise ValueError(f"a world has at most one TileMap; despawn {space.tile_map!r} first")
        if (file := getattr(self, "_thinkwheel_file", None)) is not None:
            from .images import art_for

            self.art = art_for(type(world), self.art, file)
        space.tile_map = self
        self._thinkwheel_file: Path | None = None  # annotated in the class, it would be an argument


def _from_data(cls: type[M], data: MapData, given: dict[str, Any]) -> M:
    if fixed := [name for name in _SIZE if name in given]:
        raise TypeError(f"`{fixed[0]}` cannot be given, since it comes from the map that is read")
    values = {name: getattr(data, name) for name in (*_SIZE, "art", "objects", "properties_json")}
    tile_map = cls(**values | given)
    fields: dict[str, Any] = tile_map._layout.fields

    def layer(field: str, cells: Any) -> TileLayer[Any]:
        return layer_over(bytearray(cells), data.columns, data.rows, fields[field].layer.item)

    drawn = {name: layer("layers", cells) for name, cells in data.layers.items()}
    move_in(Layers(drawn | dict(tile_map.layers)), tile_map, fields["layers"])
    for name in ("solid", "opaque", "one_way"):
        if (cells := getattr(data, name)) is not None:
            move_in(layer(name, cells), tile_map, fields[name])
    tile_map._thinkwheel_file = data.file
    return tile_map
