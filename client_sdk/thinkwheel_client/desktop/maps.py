"""A map's textures and its fog, on a pygame surface."""

from collections import defaultdict
from collections.abc import Callable
from functools import cache
from math import atan2, ceil, degrees, hypot
from weakref import WeakKeyDictionary

import pygame
from pygame import BLEND_PREMULTIPLIED, Surface

from ..ui.draw import WHITE, Mosaic, Shade, Texture, Tile, Tiles
from ..ui.geometry import Matrix, apply, clamp, nearest
from .stamps import Stamps, turned

_LARGEST_TEXTURE = 1024  # pixels; past it a texture is one texel, of which only a part shows
_FOG_SIDE = 300  # pixels. Fog is drawn small and then stretched, which also softens its edges.
_FAR = 30_000


class MapPainter:
    """Its surfaces have premultiplied alpha, the only kind that pygame stacks and scales right."""

    def __init__(self, sprite: Callable[[str], Surface | None], stamps: Stamps) -> None:
        self._sprite, self._stamps = sprite, stamps
        # Each texture as it was painted, and as it was last stretched, while a tree has it.
        self._painted: WeakKeyDictionary[Texture, tuple[Surface, object, Surface]]
        self._painted = WeakKeyDictionary()
        self._fog: tuple[object, Surface] | None = None

    def tiles(self, surface: Surface, tiles: Tiles, matrix: Matrix, area: pygame.Rect) -> None:
        a, b, c, d, _, _ = matrix
        size = nearest(tiles.width * hypot(a, b)), nearest(tiles.height * hypot(c, d))
        turn = round(degrees(atan2(b, a)), 1), a * d < b * c
        if max(area.size) > _LARGEST_TEXTURE:
            area, turn = area.clip(surface.get_clip()), (0, False)
        manner = size if any(turn) else area.size, turn, tiles.color[3]
        kept = self._painted.get(tiles.texture)
        if kept is None or kept[1] != manner:
            painted = kept[0] if kept else self._paint(tiles.texture)
            kept = painted, manner, _stretched(painted, *manner, tiles.crisp)
            self._painted[tiles.texture] = kept
        place = kept[2].get_rect(center=area.center)
        surface.blit(kept[2], place, special_flags=BLEND_PREMULTIPLIED)

    def shade(self, surface: Surface, shade: Shade, origin: Matrix) -> None:
        key = shade, origin, surface.size
        if self._fog is None or self._fog[0] != key:
            self._fog = key, _fog(shade, origin, surface.size)
        surface.blit(self._fog[1], (0, 0))

    def _paint(self, texture: Texture) -> Surface:
        if texture.pixels:
            given = pygame.image.frombuffer(texture.pixels, (texture.side, texture.side), "RGBA")
            return given.convert(Surface((0, 0), pygame.SRCALPHA)).premul_alpha()
        picture, stamp = Surface((texture.side, texture.side), pygame.SRCALPHA), cache(self._stamp)
        parts = [(self._mosaic(each, texture.side), (0, 0)) for each in texture.mosaics]
        parts += (
            (found, (x, y))
            for tile, x, y, width, height in texture.stamps
            if (found := stamp(tile, width, height)) is not None
        )
        picture.fblits(parts, BLEND_PREMULTIPLIED)
        return picture

    def _mosaic(self, mosaic: Mosaic, side: int) -> Surface:
        colors: dict[int, bytes] = defaultdict(lambda: bytes(4))
        for number, tile in mosaic.palette.items():
            if (dot := self._stamp(tile, 1, 1)) is not None:
                colors[number] = pygame.image.tobytes(dot, "BGRA")
        texels = b"".join(map(colors.__getitem__, mosaic.cells))
        return pygame.image.frombuffer(texels, (side, side), "BGRA")

    def _stamp(self, tile: Tile, width: int, height: int) -> Surface | None:
        image = None if tile.name is None else self._sprite(tile.name)
        if image is None and tile.name is not None:
            return None
        return self._stamps.get(_cut_out, image, tile, (width, height))


def _stretched(
    painted: Surface, size: tuple[int, int], turn: tuple[float, bool], alpha: int, is_crisp: bool
) -> Surface:
    if alpha < 255:
        painted = painted.copy()
        painted.fill((alpha,) * 4, special_flags=pygame.BLEND_RGBA_MULT)
    if painted.size != size:
        stretch = pygame.transform.scale if is_crisp else pygame.transform.smoothscale
        painted = stretch(painted, size)
    return turned(painted, *turn) if any(turn) else painted


def _cut_out(image: Surface | None, tile: Tile, size: tuple[int, int]) -> Surface:
    """A tile is parted from its sheet before it is scaled, so its neighbors cannot bleed in."""
    stamp = Surface(tile.region[2:], pygame.SRCALPHA)
    if image is None:
        stamp.fill(WHITE)
    else:
        stamp.blit(image, (0, 0), tile.region)
    if tile.transparent:
        keyed = pygame.mask.from_threshold(stamp, tile.transparent, (1, 1, 1, 255))
        keyed.to_surface(stamp, setcolor=(0, 0, 0, 0), unsetcolor=None)
    stamp.fill(tile.color, special_flags=pygame.BLEND_RGBA_MULT)
    if tile.swap:
        stamp = pygame.transform.flip(pygame.transform.rotate(stamp, 90), False, True)
    stamp = pygame.transform.flip(stamp, tile.flip_x, tile.flip_y).premul_alpha()
    shrinks = size[0] < stamp.width or size[1] < stamp.height
    return (pygame.transform.smoothscale if shrinks else pygame.transform.scale)(stamp, size)


def _fog(shade: Shade, origin: Matrix, size: tuple[int, int]) -> Surface:
    step = ceil(max(size) / _FOG_SIDE)
    width, height = ceil(size[0] / step), ceil(size[1] / step)
    across, down = 2 * width / size[0], 2 * height / size[1]  # twice, as polygons are jagged
    fog = Surface((2 * width, 2 * height), pygame.SRCALPHA)
    fog.fill(shade.color)
    for hole in shade.holes:
        points = (apply(origin, x, y) for x, y in hole)
        corners = [
            (clamp(x * across, -_FAR, _FAR), clamp(y * down, -_FAR, _FAR)) for x, y in points
        ]
        if len(corners) > 2:
            pygame.draw.polygon(fog, (*shade.color[:3], 0), corners)
    return pygame.transform.smoothscale(pygame.transform.smoothscale(fog, (width, height)), size)
