"""Maps for both renderers to draw, and what must come out. A picture is an array [x, y, rgb]."""

from pathlib import Path

import numpy as np
import pygame
from msgspec import structs

from thinkwheel import Spatial, TileLayer, TileMap, World, ui
from thinkwheel_protocol.space.art import LayerArt, MapArt, Tileset

MAPS = Path(__file__).parent / "maps"
SIZE = 300, 140
MARGIN = 40, 20  # of a sample, from the screen's corner
HALF_GREEN = (0, 100, 0)
# Zooms on each side of every change of method, and places that are on no whole pixel.
VIEWS = [
    (zoom, 2560 + 0.37 * n, 2560 - 0.61 * n)
    for n, zoom in enumerate(
        [0.061, 0.07, 0.2, 0.374, 0.376, 0.5, 0.77, 1, 1.01, 2.5, 3, 7.3, 150, 9e4]
    )
]


def sample(name):
    """A world that shows a sample map at its own size. Its animations stand still."""

    class Sample(World):
        assets = MAPS

        def on_create(self):
            level = self.spawn(TileMap.load(MAPS / name))
            still = (structs.replace(each, animations=()) for each in level.art.tilesets)
            level.art = structs.replace(level.art, tilesets=tuple(still))

        def on_join(self, player):
            player.show("view", ui.Camera(x=SIZE[0] / 2 - MARGIN[0], y=SIZE[1] / 2 - MARGIN[1]))

    return Sample


def picture_of(level):
    """The map on black, by the rules of MapArt, a tile at a time."""
    art, picture = level.art, np.zeros((SIZE[0] + 200, SIZE[1] + 200, 3))
    left, top = MARGIN[0] + 100, MARGIN[1] + 100
    width, height = int(level.tile_size), int(level.tile_height)
    if art.background:
        area = np.s_[left : left + level.columns * width, top : top + level.rows * height]
        picture[area] = pygame.Color(art.background)[:3]
    columns = range(level.columns)[:: -1 if "left" in art.render_order else 1]
    rows = range(level.rows)[:: -1 if "up" in art.render_order else 1]
    for layer in sorted((each for each in art.layers if each.visible), key=lambda each: each.over):
        for column, row in ((column, row) for row in rows for column in columns):
            if gid := level.layers[layer.name][column, row]:
                tileset, tile = _tile(art, gid)
                tile = tile * pygame.Color(layer.tint or "white").normalize()
                x = left + int(column * width + layer.offset_x + tileset.offset_x)
                y = top + int((row + 1) * height + layer.offset_y + tileset.offset_y)
                under = picture[x : x + tile.shape[0], y - tile.shape[1] : y]
                under += (tile[..., :3] - under) * tile[..., 3:] / 255 * layer.opacity
    return picture[100:-100, 100:-100]


def _tile(art, gid):
    tileset = [each for each in art.tilesets if each.first_gid <= gid % 2**28][-1]
    number = gid % 2**28 - tileset.first_gid
    if tileset.image:
        size, place = (tileset.tile_width, tileset.tile_height), divmod(number, tileset.columns)
        corner = np.multiply(place[::-1], np.add(size, tileset.spacing)) + tileset.margin
        image = pygame.image.load(MAPS / tileset.image).subsurface(corner.tolist(), size)
    else:
        image = pygame.image.load(MAPS / next(i.image for i in tileset.images if i.tile == number))
    tile = np.dstack([pygame.surfarray.array3d(image), pygame.surfarray.array_alpha(image)])
    if tileset.transparent:
        tile[(tile == pygame.Color(tileset.transparent)).all(axis=2)] = 0
    tile = tile.swapaxes(0, 1) if gid >> 29 & 1 else tile
    return tileset, tile[:: -1 if gid >> 31 else 1, :: -1 if gid >> 30 & 1 else 1]


def lawn(folder):
    """Half-clear green tiles from a sheet with red gutters, so a gap, overlap or bleed shows."""
    sheet = pygame.Surface((36, 18))
    sheet.fill("red")
    for x in (1, 19):
        sheet.fill((0, 200, 0), (x, 1, 16, 16))
    pygame.image.save(sheet, folder / "lawn.png")
    tileset = Tileset(1, "lawn.png", 16, 16, columns=2, count=2, margin=1, spacing=2)
    art = MapArt((LayerArt("lawn", 0.3, -0.5, opacity=0.5),), (tileset,))

    class Lawn(World):
        assets = folder

        def on_create(self):
            level = self.spawn(TileMap(columns=320, rows=320, tile_size=16, art=art))
            level.layers["lawn"] = TileLayer(320, 320)
            with level.layers["lawn"].edit() as cells:
                draws = np.random.default_rng(1).integers(0, 8, (2, 320, 320))
                cells[:] = 1 + draws[0] % 2 + (draws[1] << 29)

    return Lawn


class Lamp(Spatial):
    look = ui.Image(size=8, color="#f00")


class Cellar(World):
    """A white floor, a blue wall, and a lamp at (110, 70) that lights 90 units around."""

    cell_size = 100

    def on_create(self):
        rows = ["." * 15] * 2 + ["." * 7 + "#" + "." * 7] * 3 + ["." * 15] * 2
        colors = {".": "#ffffff", "#": "#0000ff"}
        self.spawn(TileMap.from_text("\n".join(rows), tile_size=20, colors=colors))

    def on_join(self, player):
        player.watch(self.spawn(Lamp(x=110, y=70)), 90, line_of_sight=True)
        player.show("view", ui.Camera(bounds="map", fog="#000c"))


IN_THE_CELLAR = {
    "the lamp": ((110, 70), (255, 0, 0)),
    "lit floor": ((60, 70), (255, 255, 255)),
    "the wall": ((150, 70), (0, 0, 255)),
    "behind the wall": ((175, 70), (51, 51, 51)),
    "past its end": ((145, 12), (255, 255, 255)),
    "too far": ((10, 70), (51, 51, 51)),
}


def assert_is_the_cellar(picture):
    for name, (point, color) in IN_THE_CELLAR.items():
        assert difference(picture[point], color) <= 3, name


def difference(picture, expected):
    return np.abs(np.subtract(picture, expected, dtype=float)).max()
