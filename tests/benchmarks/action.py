"""The `action` workload: a shooter at 30 ticks a second, in Chromium, behind a slow link.

A TCP relay adds 75 ms each way, give or take 15. The baseline is the same game with a `latest`
rpc and no rewinding, whose page sends each key at once.

    key_ms             from a key's event to the end of the first frame that draws a new pixel
    hit_centre         the share of shots that hit a strafing target, aimed where it was last drawn
    hit_2_inside       the same, aimed 2 units inside its edge
    miss_2_outside     the share that miss it, aimed 2 units outside its edge
    inputs_*           numbered inputs, one a tick: those sent, those that ran, and repeats
    corrections        those over 0.01 units in a minute along walls, and the largest of any size
    fast_*             with the page's clocks at twice the speed for 10 s, as ratios to what is fair
    rewound_*_ms       how far back shots are tested, as a rule and at most when 5 s is claimed
"""

import asyncio
import json
from contextlib import asynccontextmanager
from math import cos, hypot, sin
from random import Random
from statistics import mean, median
from typing import Annotated

from browser_workload import chromium
from msgspec import Meta

from thinkwheel import (
    Circle,
    FunctionHandler,
    Spatial,
    TileMap,
    Transient,
    World,
    rpc,
    serve,
    server_only,
    ui,
)

RATE, STRIDE, RADIUS = 30, 6, 12
DELAY, JITTER = 0.075, 0.015
PRESSES, SHOTS, INPUTS, WALL_SECONDS, RACE_SECONDS = 30, 60, 200, 60, 10
AIMS = {"hit_centre": 0, "hit_2_inside": RADIUS - 2, "miss_2_outside": RADIUS + 2}
YARD = """
    ############
    #..........#
    #..##...#..#
    #..#....#..#
    #.....#....#
    #..#....##.#
    #..........#
    ############
"""

Axis = Annotated[float, Meta(ge=-1, le=1)]


class Target(Spatial):
    shape = Circle(RADIUS)
    look = ui.Box(name="body", size=2 * RADIUS, color="danger")
    way: Transient[int] = 1

    def think(self):
        if abs(self.y + self.way * STRIDE) > 150 or self.world.random.random() < 0.04:
            self.way = -self.way
        self.y += self.way * STRIDE
        self.set_next_think(self.world.time)


class Pacer(Spatial):
    """It goes a unit a tick, so where a ray meets it tells which moment was tested."""

    shape = Circle(1)

    def think(self):
        self.x += 1
        self.set_next_think(self.world.time)


class Runner(Spatial):
    shape = Circle(RADIUS)
    look = ui.Box(name="body", size=2 * RADIUS, color="success")

    def move(self, dx, dy):
        reach = STRIDE / max(1, hypot(dx, dy))
        return self.slide(dx * reach, dy * reach)

    def cast(self, aim, seen_by):
        world, end = self.world, (self.x + 900 * cos(aim), self.y + 900 * sin(aim))
        world.hits.append(bool(world.raycast(self, end, Target, seen_by=seen_by)))
        for pacer in world.entities.of(Pacer):
            met = world.raycast((-9, pacer.y), (1e5, pacer.y), Pacer, seen_by=seen_by)
            world.rewound.append(1000 * (pacer.x - 1 - met.x) / RATE)


class Predicted(Runner):
    @rpc(predicted=True)
    def step(self, dx: Axis, dy: Axis, aim: float, fire: bool, number: int) -> None:
        contact = self.move(dx, dy)
        if fire:
            self.shoot(aim)
        if number and (dx or dy):
            self.note(number, contact)

    @server_only
    def shoot(self, aim):
        self.cast(aim, self.owner)

    @server_only
    def note(self, number, contact):
        self.world.numbers.append(number)
        self.world.ticks.append(self.world.tick)
        self.world.contacts.append(bool(contact))


class Latest(Runner):
    held: Transient[tuple[float, float, int]] = (0, 0, 0)

    @rpc(latest=True)
    def steer(self, dx: Axis, dy: Axis, number: int) -> None:
        self.held = dx, dy, number
        self.set_next_think(self.world.time)
        if number:
            self.world.numbers.append(number)

    @rpc
    def shoot(self, aim: float) -> None:
        self.cast(aim, None)

    def think(self):
        if any(self.held[:2]):
            self.move(*self.held[:2])
            self.set_next_think(self.world.time)


def game(kind, plan):
    class Range(World):
        tick_rate = RATE
        runner: Runner | None = None
        hits: Transient[list[bool]] = []
        rewound: Transient[list[float]] = []
        numbers: Transient[list[int]] = []
        ticks: Transient[list[int]] = []
        contacts: Transient[list[bool]] = []

        def on_create(self):
            if plan:
                self.spawn(TileMap.from_text(plan))
            else:
                self.spawn(Target(x=350)).think()
                self.spawn(Pacer(y=5000)).think()

        def on_join(self, player):
            runner = self.runner = self.spawn(kind(x=48, y=48), owner=player)
            player.show("view", ui.Camera(zoom=1))
            if kind is Predicted:
                keys = {"dx": ui.axis("KeyA", "KeyD"), "dy": ui.axis("KeyW", "KeyS")}
                step = FunctionHandler.of(runner.step, **keys, aim=0, fire=False, number=0)
                player.show("keys", ui.Canvas(ui.Controller(step)))

    return Range


AFTER_EACH_FRAME = """{
  const request = requestAnimationFrame;
  requestAnimationFrame = (draw) => request((time) => (draw(time), window.onDrawn?.()));
}"""

FAST_CLOCKS = """{
  for (const clock of [performance, Date]) {
    const now = clock.now.bind(clock), start = now();
    clock.now = () => 2 * now() - start;
  }
  for (const name of ["setTimeout", "setInterval"]) {
    const set = window[name];
    window[name] = (run, ms = 0, ...rest) => set(run, ms / 2, ...rest);
  }
}"""

SET_UP = """async (rate) => {
  const client = await game.ready, me = client.world.runner;
  const isPredicted = client.entities.of("Predicted").length > 0;
  const drawn = (entity) => game.ui.find("body", entity.id).screenCenter;
  const send = (dx = 0, dy = 0, number = 0) => me.call("steer", { dx, dy, number });

  /** Give `count` inputs, one a tick, and then let go. */
  const play = (count, inputOf) => new Promise((resolve) => {
    let given = 0, stop;
    const sample = () => given < count ? inputOf(++given) : (stop(), resolve(), { number: 0 });
    if (isPredicted) return void (stop = client.steer(me, sample));
    const timer = setInterval(() => {
      const { dx, dy, number, aim, fire } = sample();
      fire ? me.call("shoot", { aim }) : send(dx, dy, number);
    }, 1000 / rate);
    stop = () => clearInterval(timer);
  });

  if (!isPredicted) {
    addEventListener("keydown", ({ code }) => send(code === "KeyD" ? 1 : -1), true);
    addEventListener("keyup", () => send(), true);
  }
  Object.assign(window, { client, me, drawn, play });
}"""

TIME_A_KEY = """() => {
  window.timed = new Promise((resolve) => addEventListener("keydown", ({ timeStamp }) => {
    const [x] = drawn(me);
    onDrawn = () => Math.abs(drawn(me)[0] - x) >= 1 && resolve(performance.now() - timeStamp);
  }, { once: true, capture: true }));
}"""

SHOOT = """async ([shots, beside]) => {
  const [target] = client.entities.of("Target");
  let from, to;
  await new Promise((resolve) => (window.onDrawn = () => {
    [from, to] = [drawn(me), drawn(target)];
    resolve();
  }));
  await play(2 * shots, (n) => {
    const [dx, dy] = [to[0] - from[0], to[1] - from[1]];
    const aim = Math.atan2(dy, dx) + (n % 4 ? 1 : -1) * Math.asin(beside / Math.hypot(dx, dy));
    return { aim, fire: n % 2 === 0 };
  });
}"""

RUN = """(ways) => play(ways.length, (number) => ({ ...ways[number - 1], number }))"""

WATCH_CORRECTIONS = """async () => {
  const { prototype } = (await import("/thinkwheel/prediction/predictor.js")).Predictor;
  const { correct } = prototype;
  window.corrections = [];
  prototype.correct = function (...given) {
    const place = () => this.entity.kind.axes.map(({ index }) => this.state[index]);
    const [x, y] = place();
    correct.apply(this, given);
    corrections.push(Math.hypot(place()[0] - x, place()[1] - y));
  };
}"""

CLAIM_THE_PAST = """async (ticks) => {
  const { prototype } = (await import("/thinkwheel/session.js")).Session;
  const { TICK_PARTS } = await import("/thinkwheel/wire/messages.js");
  const { sendStep } = prototype;
  prototype.sendStep = function (step) {
    sendStep.call(this, step.with(4, step[4] - ticks * TICK_PARTS));
  };
}"""


async def pass_on_late(reader, writer, random):
    """As on any TCP link, bytes that are late hold up those behind them."""
    loop, queue = asyncio.get_running_loop(), asyncio.Queue()

    async def read():
        while data := await reader.read(2**16):
            queue.put_nowait((loop.time() + DELAY + random.uniform(-JITTER, JITTER), data))

    async def write():
        while True:
            due, data = await queue.get()
            await asyncio.sleep(due - loop.time())
            writer.write(data)

    await asyncio.gather(read(), write())


@asynccontextmanager
async def relay(port):
    random, tasks, writers = Random(1), [], []

    async def accept(reader, writer):
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
        writers.extend([writer, far_writer])
        for ends in ((reader, far_writer), (far_reader, writer)):
            tasks.append(asyncio.create_task(pass_on_late(*ends, random)))

    async with await asyncio.start_server(accept, "127.0.0.1", 0) as listener:
        try:
            yield listener.sockets[0].getsockname()[1]
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            for writer in writers:
                writer.close()


@asynccontextmanager
async def playing(browser, kind, plan=None, script=AFTER_EACH_FRAME):
    """Only the game's socket goes through the relay, so that the page loads quickly."""
    serving = serve(game(kind, plan), port=0, seed=1, origins=["*"])
    async with serving as server, relay(server.port) as port:
        page = await browser.new_page(viewport={"width": 800, "height": 400}, bypass_csp=True)
        await page.add_init_script(f"""{script}
            WebSocket = class extends WebSocket {{
              constructor(url) {{ super(`${{url}}`.replace(":{server.port}", ":{port}")); }}
            }};""")
        await page.goto(f"http://127.0.0.1:{server.port}/")
        await page.evaluate(SET_UP, RATE)
        await asyncio.sleep(1)
        yield page, server.worlds[0]
        await page.close()


async def arrival():
    """Long enough for the last input to run, and for its frame to be drawn."""
    await asyncio.sleep(0.45)


async def time_keys(page):
    random, times = Random(1), []
    for press in range(PRESSES):
        await page.evaluate(TIME_A_KEY)
        await asyncio.sleep(random.uniform(0, 1 / RATE))
        await page.keyboard.press("da"[press % 2], delay=90)
        times.append(await page.evaluate("timed"))
        await arrival()
    return {"key_ms": median(times), "key_ms_worst": max(times)}


async def shoot(page, world, beside, shots=SHOTS):
    world.hits, world.rewound = [], []
    await page.evaluate(SHOOT, [shots, beside])
    await arrival()
    return sum(world.hits) / shots, (len(world.hits) - sum(world.hits)) / shots


async def run(page, world, inputs):
    """Mostly slantwise, which presses on a wall and slides along it to the corner."""
    random, ways = Random(1), []
    while len(ways) < inputs:
        way = {"dx": random.choice([-1, 1]), "dy": random.choice([-1, -0.4, 0, 0.4, 1])}
        ways += [way] * random.randint(10, 50)
    await page.evaluate(RUN, ways[:inputs])
    await arrival()
    ran = len(set(world.numbers))
    return {"inputs_sent": inputs, "inputs_run": ran, "inputs_repeated": len(world.numbers) - ran}


async def run_along_walls(page, world):
    await page.evaluate(WATCH_CORRECTIONS)
    figures = await run(page, world, WALL_SECONDS * RATE)
    sizes = await page.evaluate("corrections.splice(0)")
    world.runner.x += 0.02
    await arrival()
    assert max(await page.evaluate("corrections")) > 0.01, "a push went unnoticed"
    return figures | {
        "steps_on_a_wall": mean(world.contacts),
        "corrections": sum(size > 0.01 for size in sizes),
        "correction_largest": max(sizes),
    }


async def race(page, world):
    """From its first step, so that a head start would count."""
    start = world.runner.x
    await page.evaluate("void play(Infinity, (n) => ({ dx: 1, number: (window.given = n) }))")
    await asyncio.sleep(RACE_SECONDS)
    ticks, strides = world.tick - world.ticks[0], (world.runner.x - start) / STRIDE
    return {"fast_inputs": await page.evaluate("given") / ticks, "fast_distance": strides / ticks}


async def row_of(browser, kind):
    row = {"peer": "thinkwheel" if kind is Predicted else "latest", "workload": "action"}
    async with playing(browser, kind) as (page, world):
        row |= await time_keys(page)
        for name, beside in AIMS.items():
            hits, misses = await shoot(page, world, beside)
            row[name] = misses if beside > RADIUS else hits
        if kind is Predicted:
            row["rewound_usual_ms"] = median(world.rewound)
            await page.evaluate(CLAIM_THE_PAST, 5 * RATE)
            await shoot(page, world, 0, shots=15)
            row["rewound_claiming_5s_ms"] = max(world.rewound)
    async with playing(browser, kind, YARD) as (page, world):
        row |= await (
            run_along_walls(page, world) if kind is Predicted else run(page, world, INPUTS)
        )
    if kind is Predicted:  # the baseline moves by the server's clock alone
        async with playing(browser, kind, script=FAST_CLOCKS) as (page, world):
            row |= await race(page, world)
    return row


async def in_chromium():
    async with chromium() as browser:
        return [await row_of(browser, kind) for kind in (Latest, Predicted)]


def measure():
    return asyncio.run(in_chromium())


if __name__ == "__main__":
    for each in measure():
        print(json.dumps(each))
