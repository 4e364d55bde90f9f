"""The `points` workload: the served page in Chromium, with 50,000 members that all move, in view.

A frame's script time is as in `browser`: decoding, matching blocks, interpolating, a raycast and
drawing. The peer is a bare `fillRect` for each point, in one color, with no network and no tree.
`whole_frame_ms` is from one frame to the next, so it includes painting, here with no GPU. Without
one the page sets pixels itself; `thinkwheel-software-gl` is made to take emulated WebGL.
"""

import asyncio
import json
import statistics

import numpy as np
from browser_workload import RECORD, STOPWATCH, chromium

from thinkwheel import F32, FunctionHandler, World, rpc, serve, ui
from thinkwheel.swarm import PerMember, Swarm

POINTS, WIDTH, HEIGHT = 50_000, 1280, 720
WARM_UP, FRAMES = 30, 120

ANY_WEBGL = """{
  const { getParameter } = WebGLRenderingContext.prototype;
  WebGLRenderingContext.prototype.getParameter = function (name) {
    return name === 0x9246 ? "a GPU" : getParameter.call(this, name);
  };
}"""

BARE_LOOP = """(count) => {
  const canvas = document.createElement("canvas");
  document.body.replaceChildren(Object.assign(canvas, { width: innerWidth, height: innerHeight }));
  const context = canvas.getContext("2d", { alpha: false });
  const column = (size) => Float32Array.from({ length: count }, () => Math.random() * size);
  const [x, y, speed] = [column(innerWidth - 20), column(innerHeight), column(20)];
  requestAnimationFrame(function frame(now) {
    context.fillStyle = "#12151d";
    context.fillRect(0, 0, canvas.width, canvas.height);
    context.fillStyle = "#fff";
    const share = (now % 1000) / 1000;
    for (let n = 0; n < count; n++) context.fillRect(x[n] + speed[n] * share, y[n], 2, 2);
    requestAnimationFrame(frame);
  });
}"""


class Dots(Swarm):
    max_shown = POINTS
    energy: PerMember[F32]

    @rpc(who="anyone")
    def pick(self, member: int) -> None:
        pass

    look = ui.Points(
        size=2,
        color_by="energy",
        palette=["#f0566a", "#4cd295"],
        snap=100,
        on_click=FunctionHandler.of(pick, member=ui.member),
    )

    def on_spawn(self):
        x, y, energy = self.rng.random((3, POINTS))
        self.add(POINTS, x=(x - 0.5) * WIDTH, y=(y - 0.5) * HEIGHT, energy=energy)
        self.think()

    def think(self):
        self.x = np.clip(self.x + self.rng.uniform(-2, 2, POINTS), -WIDTH / 2, WIDTH / 2)
        self.y = np.clip(self.y + self.rng.uniform(-2, 2, POINTS), -HEIGHT / 2, HEIGHT / 2)
        self.set_next_think(self.world.time + 0.1)


class Field(World):
    def on_create(self):
        self.spawn(Dots())


async def record(page, peer):
    await page.evaluate(RECORD, WARM_UP)
    run = await page.evaluate(RECORD, FRAMES)
    return {
        "peer": peer,
        "workload": "points",
        "frame_ms": statistics.mean(run["times"]),
        "frame_p95_ms": statistics.quantiles(run["times"], n=20)[-1],
        "whole_frame_ms": 1000 * run["seconds"] / FRAMES,
    }


async def measure_page(browser, peer, script=""):
    page = await browser.new_page(viewport={"width": WIDTH, "height": HEIGHT})
    await page.add_init_script(STOPWATCH + script)
    async with serve(Field, port=0) as server:
        await page.goto(f"http://127.0.0.1:{server.port}/")
        await page.evaluate("game.ready.then(() => {})")
        await page.mouse.move(WIDTH / 2, HEIGHT / 2)  # so that each frame has a raycast too
        row = await record(page, peer)
        drawn = await page.evaluate(
            "game.ui.update().flatMap(({ x, fromX }) => (fromX ? [x.length, x !== fromX] : []))"
        )
        await page.close()
    assert drawn == [POINTS, True], f"not all were in view and moving: {drawn}"
    return row


async def measure_bare(browser):
    page = await browser.new_page(viewport={"width": WIDTH, "height": HEIGHT})
    await page.evaluate(STOPWATCH)
    await page.evaluate(BARE_LOOP, POINTS)
    row = await record(page, "bare-canvas")
    await page.close()
    return row


async def measure_all():
    async with chromium() as browser:
        return [
            await measure_page(browser, "thinkwheel"),
            await measure_bare(browser),
            await measure_page(browser, "thinkwheel-software-gl", ANY_WEBGL),
        ]


def measure():
    return asyncio.run(measure_all())


if __name__ == "__main__":
    for each in measure():
        print(json.dumps(each))
