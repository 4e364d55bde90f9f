"""The tilesets of a Tiled map: what each gid looks like, and what was said about it."""

import os
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from struct import unpack
from typing import Any

from msgspec import structs

from thinkwheel_protocol.errors import nearest
from thinkwheel_protocol.space.art import TILE_BITS, TileAnimation, TileImage, Tileset

from . import tiled_files as tiled


@contextmanager
def about(subject: object) -> Iterator[None]:
    """Errors raised inside start with the subject. Nested, they lead from the file to the cause."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{subject}: {error}") from None


def file_named(name: str, by: Path, what: str) -> Path:
    """The file that another one refers to."""
    file = Path(os.path.normpath(by.parent / name.replace("\\", "/")))
    if os.path.isfile(file):
        return file
    if PureWindowsPath(name).anchor:
        hint = "; keep it beside the map, so that Tiled saves a relative path"
    else:
        hint = nearest(file.name, (other.name for other in file.parent.glob("*")))
    raise ValueError(f"the {what} {name} is missing{hint}")


class LoadedTileset:
    def __init__(self, entry: tiled.Tileset, named_in: Path, map_file: Path) -> None:
        self.first_gid, self._map_file = entry.firstgid, map_file
        self.file = file_named(entry.source, named_in, "tileset") if entry.source else named_in
        with about(f"tileset {entry.source or repr(entry.name)}"):
            found = tiled.read_file(self.file, tiled.Tileset) if entry.source else entry
            self.alignment = found.objectalignment
            self.tiles = _tiles_of(found)
            self.art = self._art_of(found)
        self._sizes = {each.tile: (each.width, each.height) for each in self.art.images}

    def size_of(self, tile: int) -> tuple[int, int]:
        return self._sizes.get(tile, (self.art.tile_width, self.art.tile_height))

    def _art_of(self, found: tiled.Tileset) -> Tileset:
        is_fitted = found.tilerendersize == "grid"
        art = Tileset(
            self.first_gid,
            offset_x=round(found.tileoffset.x),
            offset_y=round(found.tileoffset.y),
            fit=("stretch" if found.fillmode == "stretch" else "contain") if is_fitted else "none",
            animations=tuple(
                TileAnimation(number, frames)
                for number, tile in self.tiles.items()
                if (frames := _frames_of(tile))
            ),
        )
        if found.image is None:
            images = [self._image_of(n, t) for n, t in self.tiles.items() if t.image is not None]
            return structs.replace(
                art,
                images=tuple(images),
                tile_width=max((each.width for each in images), default=0),
                tile_height=max((each.height for each in images), default=0),
            )
        if not (found.tilewidth and found.tileheight):
            raise ValueError("its tiles have no size")
        image, width, height = self._measure(found)
        # Tiles were numbered by the width at that time, though the image may since have grown.
        width = found.imagewidth or width
        columns = max(0, width - found.margin + found.spacing) // (found.tilewidth + found.spacing)
        rows = max(0, height - found.margin + found.spacing) // (found.tileheight + found.spacing)
        return structs.replace(
            art,
            image=image,
            tile_width=found.tilewidth,
            tile_height=found.tileheight,
            columns=columns,
            count=columns * rows,
            margin=found.margin,
            spacing=found.spacing,
            transparent=(color := tiled.color_of(found.transparentcolor)) and color[:7],
        )

    def _image_of(self, number: int, tile: tiled.Tile) -> TileImage:
        image, width, height = self._measure(tile)
        return TileImage(number, image, tile.x, tile.y, tile.width or width, tile.height or height)

    def _measure(self, owner: tiled.WithImage) -> tuple[str, int, int]:
        """Old files give no size, and any may give a stale one, so a PNG is asked for its own."""
        if not owner.image:
            raise ValueError("an image is embedded in it; save that as a file in `assets`")
        file = file_named(owner.image, self.file, "image")
        with file.open("rb") as stream:
            signature, width, height = unpack(">4s12xII", stream.read(24).ljust(24))
        if signature != b"\x89PNG":
            width, height = owner.imagewidth, owner.imageheight
        if not (width and height):
            raise ValueError(f"it gives no size for {owner.image}; save it again in Tiled")
        return Path(os.path.relpath(file, self._map_file.parent)).as_posix(), width, height


def _tiles_of(found: tiled.Tileset) -> dict[int, tiled.Tile]:
    tiles = found.tiles if isinstance(found.tiles, dict) else {t.id: t for t in found.tiles}
    for number, properties in found.tileproperties.items():
        tiles.setdefault(number, tiled.Tile()).properties = properties
    return dict(sorted(tiles.items()))


def _frames_of(tile: tiled.Tile) -> tuple[tuple[int, int], ...]:
    return tuple((frame.tileid, max(1, frame.duration)) for frame in tile.animation)


class Tilesets:
    def __init__(self, entries: list[tiled.Tileset], map_file: Path) -> None:
        entries = sorted(entries, key=lambda entry: entry.firstgid)
        self._map_file = map_file
        self.all = [LoadedTileset(entry, map_file, map_file) for entry in entries]

    def find(self, gid: int) -> tuple[LoadedTileset, int]:
        """The tileset, and the tile's number in it."""
        place = bisect_right(self.all, gid & TILE_BITS, key=lambda each: each.first_gid)
        if not place:
            raise ValueError(f"no tileset has the tile {gid & TILE_BITS}")
        return self.all[place - 1], (gid & TILE_BITS) - self.all[place - 1].first_gid

    def properties_of(self, gid: int) -> dict[str, Any]:
        tileset, number = self.find(gid)
        return tiled.values_of(tileset.tiles[number].properties) if number in tileset.tiles else {}

    def first_gid_of(self, entry: tiled.Tileset, template_file: Path) -> int:
        """Where this map has put the tileset that a template uses."""
        wanted = LoadedTileset(entry, template_file, self._map_file)
        # An export may have put a copy of it inside the map.
        for each in sorted(self.all, key=lambda each: each.file != wanted.file):
            if structs.replace(each.art, first_gid=wanted.first_gid) == wanted.art:
                return each.first_gid
        raise ValueError(f"its tileset {entry.source} is not one of the map's")
