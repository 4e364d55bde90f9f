"""Reads a map of the Tiled editor: its layers, its objects, and which cells are solid."""

import logging
import sys
import zlib
from array import array
from base64 import b64decode
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import count
from math import cos, radians, sin
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import json, structs

from thinkwheel_protocol.errors import nearest
from thinkwheel_protocol.space.art import TILE_BITS, LayerArt, MapArt

from . import tiled_files as tiled
from .map_data import MAX_CELLS_IN_ALL, MapData, MapObject, check_size
from .tilesets import Tilesets, about, file_named

logger = logging.getLogger("thinkwheel")

Names = str | Iterable[str]


class _Layer(NamedTuple):
    """A layer, with what its groups add to it."""

    source: tiled.Layer
    art: LayerArt
    names: frozenset[str]
    """Those that `solid` may know it by: its own, and its groups'."""


class _Area(NamedTuple):
    x: int
    y: int
    width: int
    height: int


_Piece = tuple[_Area, "array[int]"]


def read_tiled(
    path: str | PathLike[str], solid: Names = (), opaque: Names | None = None, one_way: Names = ()
) -> MapData:
    file = Path(path).absolute()
    with about(path):
        found = tiled.read_file(file, tiled.Map)
        if found.orientation != "orthogonal":
            raise ValueError(f"the map is {found.orientation}, and only orthogonal maps are read")
        layers = list(_flatten(found.layers, LayerArt(""), frozenset()))
        tile_layers = _with_unique_names([e for e in layers if e.source.type == "tilelayer"])
        solid_layers = _named("solid", solid, tile_layers, layers)
        opaque_layers = None if opaque is None else _named("opaque", opaque, tile_layers, layers)
        one_way_layers = _named("one_way", one_way, tile_layers, layers)
        area, cells = _read_cells(found, tile_layers)
        tilesets = Tilesets(found.tilesets, file)

        def is_one_way(layer: str, tile: dict[str, Any]) -> bool:
            return layer in one_way_layers or _is_true(tile.get("one_way"))

        def is_solid(layer: str, tile: dict[str, Any]) -> bool:
            is_marked = layer in solid_layers or _is_true(tile.get("solid"))
            return is_marked and not is_one_way(layer, tile)

        def is_opaque(layer: str, tile: dict[str, Any]) -> bool:
            if opaque_layers is None:
                return _is_true(tile.get("opaque", is_solid(layer, tile)))
            return layer in opaque_layers or _is_true(tile.get("opaque"))

        walls, screens, ledges = _mark(area, cells, tilesets, is_solid, is_opaque, is_one_way)
        corner = (area.x * found.tilewidth, area.y * found.tileheight)
        objects = tuple(_read_objects(layers, corner, tilesets, file))
    for layer in layers:
        if layer.source.type == "imagelayer" and layer.art.visible:
            logger.warning("%s: the image layer %r is not drawn", path, layer.source.name)
    art = MapArt(
        layers=tuple(layer.art for layer in tile_layers),
        tilesets=tuple(tileset.art for tileset in tilesets.all),
        render_order=found.renderorder,
        background=tiled.color_of(found.backgroundcolor),
    )
    size = (area.width, area.height, found.tilewidth, found.tileheight)
    platforms, properties = ledges if 1 in ledges else None, tiled.values_of(found.properties)
    return MapData(*size, cells, walls, screens, objects, art, file, platforms, _json(properties))


def _json(properties: dict[str, Any]) -> str:
    return json.encode(properties, order="sorted").decode()


def _is_true(value: object) -> bool:
    """Properties had no types before Tiled 0.16, and a new one is still text by default."""
    return str(value).lower() in ("true", "1")


# Layers


def _flatten(layers: list[tiled.Layer], group: LayerArt, names: frozenset[str]) -> Iterator[_Layer]:
    for layer in layers:
        art = LayerArt(
            layer.name,
            group.offset_x + layer.offsetx,
            group.offset_y + layer.offsety,
            group.opacity * layer.opacity,
            _multiply(group.tint, tiled.color_of(layer.tintcolor)),
            group.visible and layer.visible,
            _is_true(tiled.values_of(layer.properties).get("over", group.over)),
        )
        yield _Layer(layer, art, names | {layer.name})
        yield from _flatten(layer.layers, art, names | {layer.name})


def _multiply(one: str | None, other: str | None) -> str | None:
    if not (one and other):
        return one or other
    parts = zip(*(bytes.fromhex(color[1:].ljust(8, "f")) for color in (one, other)), strict=True)
    return "#" + bytes(round(a * b / 255) for a, b in parts).hex().removesuffix("ff")


def _with_unique_names(layers: list[_Layer]) -> list[_Layer]:
    """Tiled lets layers share a name. The second "Walls" becomes "Walls 2"."""
    taken, renamed = {layer.art.name for layer in layers}, {}
    for source, art, names in layers:
        name = art.name
        if name in renamed:
            name = next(free for n in count(2) if (free := f"{art.name} {n}") not in taken)
            taken.add(name)
        renamed[name] = _Layer(source, structs.replace(art, name=name), names | {name})
    return list(renamed.values())


def _named(what: str, names: Names, tile_layers: list[_Layer], layers: list[_Layer]) -> set[str]:
    known = {name for layer in tile_layers for name in layer.names}
    wanted = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    for name in wanted:
        if not isinstance(name, str):
            raise TypeError(f"`{what}` takes the names of layers, not {name!r}")
        if name not in known:
            if any(name in layer.names for layer in layers):
                raise ValueError(f"`{what}` names {name!r}, which is not a tile layer")
            listed = ", ".join(repr(layer.art.name) for layer in tile_layers) or "none"
            hint = nearest(name, known) or f"; its tile layers are {listed}"
            raise ValueError(f"`{what}` names the layer {name!r}, which does not exist{hint}")
    return {layer.art.name for layer in tile_layers if not layer.names.isdisjoint(wanted)}


def _mark(
    area: _Area,
    cells: "dict[str, array[int]]",
    tilesets: Tilesets,
    *rules: Callable[[str, dict[str, Any]], bool],
) -> list[bytes]:
    """For each rule, a byte for each cell: whether it holds for the tile of any layer there."""
    marks = [0] * len(rules)  # long ints, which OR a whole layer at once
    for name, layer in cells.items():
        with about(f"layer {name!r}"):
            tiles = {gid: tilesets.properties_of(gid) for gid in set(layer) if gid & TILE_BITS}
        for index, rule in enumerate(rules):
            if chosen := {gid for gid, tile in tiles.items() if rule(name, tile)}:
                marks[index] |= int.from_bytes(bytes(map(chosen.__contains__, layer)))
    return [each.to_bytes(area.width * area.height) for each in marks]


# Cells


def _read_cells(found: tiled.Map, layers: list[_Layer]) -> "tuple[_Area, dict[str, array[int]]]":
    """Each size is checked before anything of that size is made."""
    area = _Area(0, 0, found.width, found.height)
    if not found.infinite:
        check_size(area.width, area.height, len(layers))
    chunks = {
        art.name: source.chunks if found.infinite else source.chunks or [source]
        for source, art, _ in layers
    }
    if (
        sum(each.width * each.height for part in chunks.values() for each in part)
        > MAX_CELLS_IN_ALL
    ):
        raise ValueError(f"its layers have more than {MAX_CELLS_IN_ALL:,} cells in all")
    pieces: dict[str, list[_Piece]] = {}
    for source, art, _ in layers:
        with about(f"layer {art.name!r}"):
            pieces[art.name] = [_decode(chunk, source) for chunk in chunks[art.name]]
    if found.infinite:
        area = _painted_area(piece for part in pieces.values() for piece in part)
        check_size(area.width, area.height, len(layers))
    return area, {name: _join(part, area) for name, part in pieces.items()}


def _decode(chunk: tiled.Chunk, layer: tiled.Layer) -> _Piece:
    data, wanted = chunk.data or [], chunk.width * chunk.height
    if layer.compression not in ("", "zlib", "gzip"):
        raise ValueError(
            f"its {layer.compression} compression cannot be read; "
            "in the map's properties, set Tile Layer Format to CSV or zlib"
        )
    if layer.encoding not in ("", "csv", "base64"):
        raise ValueError(f"its {layer.encoding} encoding cannot be read")
    try:
        if isinstance(data, list):
            cells = array("I", data)
        elif layer.encoding != "base64":
            cells = array("I", map(int, data.replace(",", " ").split()))
        else:
            packed = b64decode(data)
            if layer.compression:  # one cell too many is enough to tell
                packed = zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(packed, 4 * wanted + 4)
            cells = array("I", packed)
            if sys.byteorder == "big":
                cells.byteswap()
    except (ValueError, OverflowError, zlib.error) as error:
        raise ValueError(f"its data is damaged: {error}") from None
    if len(cells) != wanted:
        amount = "more" if len(cells) > wanted else f"only {len(cells):,}"
        raise ValueError(f"it should have {chunk.width} x {chunk.height} cells, and has {amount}")
    return _Area(chunk.x, chunk.y, chunk.width, chunk.height), cells


def _painted_area(pieces: Iterable[_Piece]) -> _Area:
    """The least that holds every tile."""
    xs: list[int] = []
    ys: list[int] = []
    for (x, y, width, height), cells in pieces:
        if any(cells):
            columns = [each for each in range(width) if any(cells[each::width])]
            rows = [each for each in range(height) if any(cells[each * width : (each + 1) * width])]
            xs += x + columns[0], x + columns[-1]
            ys += y + rows[0], y + rows[-1]
    if not xs:
        raise ValueError("the map is infinite and has no tiles, so it has no size")
    return _Area(min(xs), min(ys), max(xs) - min(xs) + 1, max(ys) - min(ys) + 1)


def _join(pieces: list[_Piece], area: _Area) -> "array[int]":
    joined = array("I", [0]) * (area.width * area.height)
    for (x, y, width, height), cells in pieces:
        left, right = max(x, area.x), min(x + width, area.x + area.width)
        if left < right:
            for row in range(max(y, area.y), min(y + height, area.y + area.height)):
                source, target = (row - y) * width - x, (row - area.y) * area.width - area.x
                joined[target + left : target + right] = cells[source + left : source + right]
    return joined


# Objects


def _read_objects(
    layers: list[_Layer], corner: tuple[int, int], tilesets: Tilesets, file: Path
) -> Iterator[MapObject]:
    @cache
    def template_named(name: str) -> tiled.Object:
        template_file = file_named(name, file, "template")
        with about(f"template {name}"):
            template = tiled.read_file(template_file, tiled.Template)
            if template.object.gid and template.tileset:
                first_gid = tilesets.first_gid_of(template.tileset, template_file)
                template.object.gid += first_gid - template.tileset.firstgid
        return template.object

    for source, art, _ in layers:
        for found in source.objects:
            with about(f"object {found.id} of layer {art.name!r}"):
                found = _over(template_named(found.template), found) if found.template else found
                found.x += art.offset_x - corner[0]
                found.y += art.offset_y - corner[1]
                yield _object_of(found, art, tilesets)


def _over(template: tiled.Object, instance: tiled.Object) -> tiled.Object:
    given = {name: value for name, value in structs.asdict(instance).items() if value is not None}
    given["properties"] = tiled.values_of(template.properties) | tiled.values_of(
        instance.properties
    )
    given["type"] = instance.type or instance.class_ or template.type
    return structs.replace(template, **given)


def _object_of(found: tiled.Object, layer: LayerArt, tilesets: Tilesets) -> MapObject:
    kind, properties = found.type or found.class_ or "", tiled.values_of(found.properties)
    width, height, angle = found.width or 0.0, found.height or 0.0, radians(found.rotation or 0)

    def in_world(x: float, y: float) -> tuple[float, float]:
        return found.x + x * cos(angle) - y * sin(angle), found.y + x * sin(angle) + y * cos(angle)

    x, y = found.x, found.y
    if found.gid:
        tileset, number = tilesets.find(found.gid)
        tile, size = tileset.tiles.get(number, tiled.Tile()), tileset.size_of(number)
        kind = kind or tile.type or tile.class_
        properties = tiled.values_of(tile.properties) | properties
        width, height = width or float(size[0]), height or float(size[1])
        origin = "bottomleft" if tileset.alignment == "unspecified" else tileset.alignment
        across = 0 if "left" in origin else 1 if "right" in origin else 0.5
        down = 0 if "top" in origin else 1 if "bottom" in origin else 0.5
        x, y = in_world(-across * width, -down * height)
    shapes = ("ellipse", "point", "polygon", "polyline", "text")
    shape: Any = next((name for name in shapes if getattr(found, name)), "rectangle")
    return MapObject(
        name=found.name or "",
        type=kind,
        x=x,
        y=y,
        width=width,
        height=height,
        rotation=found.rotation or 0.0,
        id=found.id,
        layer=layer.name,
        shape="tile" if found.gid else shape,
        points=tuple(in_world(each.x, each.y) for each in found.polygon or found.polyline or ()),
        gid=found.gid or 0,
        text=found.text.text if found.text else "",
        visible=layer.visible and found.visible is not False,
        properties_json=_json(properties),
    )
