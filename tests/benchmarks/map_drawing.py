"""The `map-drawing` workload: a map that fills a 1280 x 720 screen, in Chromium and in pygame.

The peer is the same view of a small map. A frame is the tree's update and the painting, in
software. `first_ms` is with nothing cached, `pan_ms` the mean while the camera moves 4 pixels a
frame, `fog_ms` the same with an eye that sees 12 tiles far among pillars, `edit_ms` after a cell
has changed, and `kept_mb` the textures that are held. Times are CPU time.
"""

import asyncio
import json
import statistics
import time
from functools import cache
from pathlib import Path

import numpy as np
import pygame
from browser_workload import chromium
from msgspec import structs

from thinkwheel import TileLayer, TileMap, World, rpc, serve, ui
from thinkwheel.testing import Simulation
from thinkwheel_client.desktop import Renderer
from thinkwheel_client.desktop.assets import decode_image
from thinkwheel_client.ui import draw
from thinkwheel_protocol.space.art import LayerArt, MapArt

MAPS = Path(__file__).parents[1] / "support" / "maps"
WIDTH, HEIGHT, CELL = 1280, 720, 16
HUGE, FRAMES, EDITS, SIGHT = 4096, 60, 7, 12 * CELL
# By view: the side of the small map, and the pixels to a cell on the small and the huge one.
VIEWS = {"near": (128, 40, 40), "middle": (320, 6.5, 6.5), "far": (1024, 1.25, 1.25 / 4)}

SET_UP = """async ([zoom, middle, radius]) => {
  const { ui } = await import("/thinkwheel/browser.js");
  const { world, ui: tree } = await game.ready;
  const last = world.tileMap.columns - 1;
  const isReady = () => world.tileMap.layers.get("roofs").get(last, last) !== null &&
    tree.metrics.spriteSize(world.tileMap.art.tilesets[0].image);
  while (!isReady()) await new Promise((resolve) => setTimeout(resolve, 100));
  const context = document.querySelector("canvas").getContext("2d");
  window.frame = () => {
    nextFrame();
    context.getImageData(0, 0, 1, 1); // or the painting would be put off
  };
  window.look = (pixels, fog = false) => {
    const x = middle + pixels / zoom;
    tree.show("view", ui.Camera({ x, y: middle, zoom, fog }));
    tree._scene.watches = [[-1, radius, true]];
    tree._scene.positions.set(-1, [x, middle + 5]);
  };
}"""


def plains(side):
    """Three layers: full ground, a tenth of it covered, and a twentieth roofed."""

    class Plains(World):
        assets = MAPS

        def on_create(self):
            village = self.spawn(TileMap.load(MAPS / "village.tmx"))
            sheet = structs.replace(village.art.tilesets[1], animations=())
            layers = LayerArt("ground"), LayerArt("things"), LayerArt("roofs", over=True)
            art = MapArt(layers, (sheet,))
            village.despawn()
            level = self.spawn(TileMap(columns=side, rows=side, tile_size=CELL, art=art))
            rng = np.random.default_rng(1)
            for name, share in (("ground", 1), ("things", 0.1), ("roofs", 0.05)):
                block = rng.integers(1, sheet.count + 1, (64, 64)) * (rng.random((64, 64)) < share)
                level.layers[name] = TileLayer(side, side)
                with level.layers[name].edit() as cells:
                    cells[:] = np.tile(block.astype(np.uint32), (side // 64, side // 64))
            with level.opaque.edit() as cells:
                cells[:] = np.asarray(level.layers["things"]) > 0

        @rpc(who="anyone")
        def dig(self) -> None:
            self.tile_map.layers["ground"][side // 2, side // 2] ^= 3

    return Plains


def row(renderer, view, side, times):
    return {
        "peer": "thinkwheel" if side == HUGE else f"{side}-cells",
        "workload": f"map-{view}-{renderer}",
        "first_ms": statistics.median(times["first"]),
        "pan_ms": statistics.mean(times["pan"]),
        "fog_ms": statistics.mean(times["fog"]),
        "edit_ms": statistics.median(times["edit"]),
        "kept_mb": sum(4 * each**2 for each in times["sides"]) / 1e6,
    }


def cases():
    """Yield each side of map, with its views and their zooms."""
    for view, (side, pixels, _) in VIEWS.items():
        yield side, [(view, pixels / CELL)]
    yield HUGE, [(view, pixels / CELL) for view, (_, _, pixels) in VIEWS.items()]


def in_pygame(side, views):
    sim = Simulation(plains(side))
    client = sim.join()
    while client.world.tile_map.layers["roofs"][side - 1, side - 1] is None:
        sim.advance(1)
    tree, surface = client.ui, pygame.Surface((WIDTH, HEIGHT))
    sprite = cache(lambda name: decode_image((MAPS / name).read_bytes(), name))
    renderer = tree.metrics = Renderer(sprite)
    tree.accept_commands("Tiles", "Shade")
    tree.resize(WIDTH, HEIGHT)

    def frame(prepare, *arguments):
        prepare(*arguments)
        start = time.process_time()
        renderer.draw(surface, tree.update())
        return (time.process_time() - start) * 1000

    def look(zoom, pixels, fog=False):
        middle = side * CELL / 2
        x = middle + pixels / zoom
        tree.show("view", ui.Camera(x=x, y=middle, zoom=zoom, fog=fog))
        tree._scene.watches, tree._scene.positions[-1] = [(-1, SIGHT, True)], [x, middle + 5]

    def dig():
        sim.world.dig()
        sim.advance(0.1)

    for view, zoom in views:
        look(zoom, 0)
        times = {
            "first": [frame(tree.invalidate) for _ in range(3)],
            "pan": [frame(look, zoom, 4 * (n + 1)) for n in range(FRAMES)],
            "edit": [frame(dig) for _ in range(EDITS)],
            "fog": [frame(look, zoom, 4 * n, True) for n in range(FRAMES)],
            "sides": [each.texture.side for each in tree.update() if isinstance(each, draw.Tiles)],
        }
        yield row("pygame", view, side, times)


async def time_frames(page):
    session = await page.context.new_cdp_session(page)
    await session.send("Performance.enable", {"timeDomain": "threadTicks"})

    async def seconds():
        metrics = (await session.send("Performance.getMetrics"))["metrics"]
        return next(each["value"] for each in metrics if each["name"] == "ThreadTime")

    async def frame(prepare):
        await page.evaluate(prepare)
        start = await seconds()
        await page.evaluate("frame()")
        return (await seconds() - start) * 1000

    await page.evaluate("look(0)")
    return {
        "first": [await frame("game.ui.invalidate()") for _ in range(3)],
        "pan": [await frame(f"look({4 * (n + 1)})") for n in range(FRAMES)],
        "edit": [await frame("game.client.world.call('dig')") for _ in range(EDITS)],
        "fog": [await frame(f"look({4 * n}, true)") for n in range(FRAMES)],
        "sides": await page.evaluate(
            "game.ui.update().flatMap(({ texture }) => texture?.side ?? [])"
        ),
    }


async def in_chromium():
    rows = []
    async with chromium() as browser:
        for side, views in cases():
            page = await browser.new_page(viewport={"width": WIDTH, "height": HEIGHT})
            await page.add_init_script("requestAnimationFrame = (f) => (window.nextFrame = f, 0)")
            async with serve(plains(side), port=0) as server:
                await page.goto(f"http://127.0.0.1:{server.port}/")
                for view, zoom in views:
                    await page.evaluate(SET_UP, [zoom, side * CELL / 2, SIGHT])
                    times = await time_frames(page)
                    rows.append(row("canvas", view, side, times))
                await page.close()
    return rows


def measure():
    rows = [each for case in cases() for each in in_pygame(*case)] + asyncio.run(in_chromium())
    return sorted(rows, key=lambda each: each["workload"])


if __name__ == "__main__":
    for each in measure():
        print(json.dumps(each))
