"""Names a map's images as clients will ask for them, once the map has a world."""

from os.path import normpath
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from thinkwheel_protocol.space.art import MapArt

from ..model.assets import MAX_BYTES, MEDIA_TYPES, assets_of, served_file
from ..model.world import World


def art_for(world: type[World[Any]], art: MapArt, map_file: Path) -> MapArt:
    """Raises ValueError for an image that the world would not serve."""
    if not art.images:
        return art
    setting, folder = f"{world.__name__}.assets", assets_of(world)
    if folder is None:
        raise ValueError(f"{map_file}: it has images, so set {setting} to a folder that holds them")
    names = {}
    for image in art.images:
        file = Path(normpath(map_file.parent / image)).resolve()
        problem = f"{map_file}: the image {image}"
        if not file.is_relative_to(folder):
            raise ValueError(f"{problem} is outside {setting}, which is {folder}")
        names[image] = file.relative_to(folder).as_posix()
        if not MEDIA_TYPES.get(file.suffix.lower(), "").startswith("image/"):
            raise ValueError(f"{problem} is of a type that clients cannot draw; save it as a PNG")
        if not served_file(folder, names[image]):
            raise ValueError(f"{problem} is not served: a name starts with a dot, or has : or \\")
        if file.stat().st_size > MAX_BYTES:
            raise ValueError(f"{problem} is not served: it is over {MAX_BYTES:,} bytes")
    tilesets = (
        replace(
            tileset,
            image=tileset.image and names[tileset.image],
            images=tuple(replace(tile, image=names[tile.image]) for tile in tileset.images),
        )
        for tileset in art.tilesets
    )
    return replace(art, tilesets=tuple(tilesets))
