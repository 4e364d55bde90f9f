"""The `browser` workload: the served page in Chromium, with 2,000 moving entities in view.

A frame's script time is its animation callback plus every socket message since the last one:
decoding, interpolating, rebuilding and draw calls. The goal is under half of a 60 Hz frame.
The peer makes the same canvas calls from a bare loop, with no network and no tree.
"""

import asyncio
import gzip
import math
import shutil
import statistics
from contextlib import asynccontextmanager

from playwright.async_api import async_playwright

from thinkwheel import Spatial, World, serve, ui
from thinkwheel.transport.page import sdk_directory

ENTITIES = 2000
WARM_UP, FRAMES = 90, 240
BUDGET_MS = 1000 / 60 / 2
COLORS = ("#f0566a", "#4cd295", "#86b6ff", "#f5b942")

# It runs before the page's own scripts, so the SDK is measured as it ships.
STOPWATCH = """{
  const times = (window.frameTimes = []);
  let spent = 0;
  const timed = (callback, endsFrame) => function (...values) {
    const start = performance.now();
    callback.apply(this, values);
    spent += performance.now() - start;
    if (!endsFrame) return void (window.messages = (window.messages ?? 0) + 1);
    times.push(spent);
    spent = 0;
    window.onFrameTimed?.();
  };
  const request = requestAnimationFrame;
  window.requestAnimationFrame = (callback) => request(timed(callback, true));
  const listen = WebSocket.prototype.addEventListener;
  WebSocket.prototype.addEventListener = function (type, callback, options) {
    listen.call(this, type, type === "message" ? timed(callback) : callback, options);
  };
  Object.defineProperty(WebSocket.prototype, "onmessage", {
    set(callback) { if (callback) this.addEventListener("message", callback); },
  });
}"""

RECORD = """(count) => new Promise((resolve) => {
  const start = performance.now();
  frameTimes.length = window.messages = 0;
  window.onFrameTimed = () => {
    const seconds = (performance.now() - start) / 1000;
    if (frameTimes.length === count) resolve({ times: [...frameTimes], seconds, messages });
  };
})"""

BARE_LOOP = """([count, colors, labelled]) => {
  game.destroy();
  const canvas = document.createElement("canvas");
  document.body.append(Object.assign(canvas, { width: innerWidth, height: innerHeight }));
  const context = canvas.getContext("2d", { alpha: false });
  context.font = "10px system-ui";
  requestAnimationFrame(function frame(now) {
    context.fillStyle = "#12151d";
    context.fillRect(0, 0, canvas.width, canvas.height);
    for (let n = 0; n < count; n++) {
      const x = 25 * (n % 50) + 20 * Math.cos(now / 500 + n);
      const y = 16 * Math.floor(n / 50) + 20 * Math.sin(now / 500 + n) + 30;
      context.fillStyle = colors[n % colors.length];
      context.beginPath();
      context.arc(x, y, 9, 0, 2 * Math.PI);
      context.fill();
      if (!labelled) continue;
      context.fillStyle = "#000";
      context.fillText(n % 100, x - 6, y + 4);
    }
    requestAnimationFrame(frame);
  });
}"""


KEEP_SCROLLING = """() => {
  const update = game.ui.update.bind(game.ui);
  game.ui.update = () => (game.ui.wheel(100, 100, 0, 50), update());
}"""


class Ledger(World):
    rows: list[str] = []

    def on_join(self, player):
        self.rows = [f"Row {number}" for number in range(100_000)]
        rows = ui.List(ui.bind(self, "rows"), ui.Button(ui.item), lazy=True)
        player.show("ledger", ui.ScrollView(rows, name="view", size=(300, 680)))


class Dot(Spatial):
    number: int
    color: str
    look = ui.Image(size=(18, 18), radius=9, color=ui.bind(ui.this, "color"))

    def move(self):
        row, column = divmod(self.number, 50)
        angle = 2 * self.world.time + self.number
        self.x = 24 * column - 590 + 20 * math.cos(angle)
        self.y = 16 * row - 315 + 20 * math.sin(angle)


class LabelledDot(Dot):
    score: int = 0
    look = ui.Image(
        ui.Text(ui.bind(ui.this, "score"), font_size=10, color="black"),
        size=(18, 18),
        radius=9,
        color=ui.bind(ui.this, "color"),
    )

    def move(self):
        super().move()
        self.score = int(self.world.time + self.number / 20) % 100  # each changes once a second


class Swarm(World):
    tick_rate = 20
    kind = Dot

    def on_create(self):
        for number in range(ENTITIES):
            self.spawn(self.kind(number=number, color=COLORS[number % len(COLORS)]))
        self.think()

    def think(self):
        for dot in self.entities.values():
            if isinstance(dot, Dot):
                dot.move()
        self.set_next_think(self.time)


class LabelledSwarm(Swarm):
    kind = LabelledDot


async def record(page):
    await page.evaluate(RECORD, WARM_UP)
    run = await page.evaluate(RECORD, FRAMES)
    figures = {
        "frame_ms": statistics.mean(run["times"]),
        "frame_p95_ms": statistics.quantiles(run["times"], n=20)[-1],
        "fps": FRAMES / run["seconds"],
    }
    return figures, run["messages"] / run["seconds"]


async def measure_world(browser, world, workload):
    page = await browser.new_page(viewport={"width": 1280, "height": 720})
    await page.add_init_script(STOPWATCH)
    async with serve(world, port=0) as server:
        await page.goto(f"http://127.0.0.1:{server.port}/")
        await page.evaluate("game.ready.then(() => {})")
        await page.mouse.move(640, 360)  # so that each frame has a raycast too
        ours, messages_per_second = await record(page)
        drawn = await page.evaluate("game.ui.update().filter(({op}) => op === 'Rect').length")
    assert drawn == ENTITIES, f"only {drawn} entities were in view"
    assert messages_per_second > 0.9 * world.tick_rate, f"only {messages_per_second:.0f} ticks/s"
    await page.evaluate(BARE_LOOP, [ENTITIES, COLORS, world is LabelledSwarm])
    bare, _ = await record(page)
    await page.close()
    return [
        {"peer": "thinkwheel", "workload": workload, **ours, "gzip_kb": gzipped_kb()},
        {"peer": "bare-canvas", "workload": workload, **bare},
    ]


async def measure_list(browser):
    page = await browser.new_page(viewport={"width": 1280, "height": 720})
    await page.add_init_script(STOPWATCH)
    async with serve(Ledger, port=0) as server:
        await page.goto(f"http://127.0.0.1:{server.port}/")
        await page.evaluate("game.ready.then(() => {})")
        await page.evaluate(KEEP_SCROLLING)
        ours, _ = await record(page)
        assert await page.evaluate("game.ui.find('view').offset[1]") >= 50 * FRAMES
    await page.close()
    return {"peer": "thinkwheel", "workload": "browser-list", **ours}


def gzipped_kb():
    """All the package's modules as one stream, as they ship: not minified, with their comments."""
    modules = sorted(sdk_directory().rglob("*.js"))
    return len(gzip.compress(b"".join(module.read_bytes() for module in modules))) / 1000


@asynccontextmanager
async def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        raise SystemExit("needs chromium on PATH; on Debian: `sudo apt-get install chromium`")
    async with async_playwright() as playwright:
        yield await playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])


async def measure_all():
    async with chromium() as browser:
        return [
            *await measure_world(browser, Swarm, "browser"),
            *await measure_world(browser, LabelledSwarm, "browser-labels"),
            await measure_list(browser),
        ]


def measure():
    return asyncio.run(measure_all())


if __name__ == "__main__":
    rows = measure()
    for row in rows:
        print(
            f"{row['workload']:15} {row['peer']:12} {row['frame_ms']:5.2f} ms a frame"
            f" ({row['frame_ms'] / BUDGET_MS:.0%} of {BUDGET_MS:.1f} ms),"
            f" p95 {row['frame_p95_ms']:.1f} ms, {row['fps']:.0f} frames/s"
        )
    print(f"gzipped: {rows[0]['gzip_kb']:.1f} kB")
