"""A swarm's points in the served page, by their pixels: with WebGL, and without."""

import math

import pytest

from tests.browser.support import joined
from tests.support.swarms import Parade
from thinkwheel import U8, FunctionHandler, Spatial, World, rpc, ui
from thinkwheel.swarm import PerMember, Swarm

pytestmark = pytest.mark.asyncio(loop_scope="session")

RED, GREEN, BLUE, WHITE = [255, 0, 0], [0, 255, 0], [0, 0, 255], [255, 255, 255]

# With no GPU, WebGL is emulated, and the page would pass it over.
ANY_WEBGL = """{
  const { prototype } = WebGLRenderingContext;
  const { getParameter, drawArrays } = prototype;
  prototype.getParameter = function (name) {
    return name === 0x9246 ? "a GPU" : getParameter.call(this, name);
  };
  prototype.drawArrays = function (...given) {
    Object.assign(window, { gl: this, draws: (window.draws ?? 0) + 1 });
    drawArrays.apply(this, given);
  };
}"""
NO_WEBGL = """{
  const { getContext } = HTMLCanvasElement.prototype;
  HTMLCanvasElement.prototype.getContext = function (kind, settings) {
    return kind === "webgl" ? null : getContext.call(this, kind, settings);
  };
}"""

SET_UP = """async () => {
  const { ui } = await import("/thinkwheel/browser.js");
  const context = document.querySelector("canvas").getContext("2d");
  window.frames = async (count = 2) => {
    while (count--) await new Promise(requestAnimationFrame);
  };
  window.look = (zoom, x = 0) => (game.ui.show("view", ui.Camera({ zoom, x })), frames());
  const { canvas } = context;
  window.picture = () => context.getImageData(0, 0, canvas.width, canvas.height).data;
  window.pixel = ([x, y]) =>
    [...context.getImageData(...game.ui.worldToScreen(x, y), 1, 1).data].slice(0, 3);
  while (!game.ui.update().some(({ op }) => op === "Points")) await frames(1);
  await frames();
}"""

# The same views by WebGL and with its context lost, then by WebGL again once that is back.
COMPARE = """async (zooms) => {
  const lose = gl.getExtension("WEBGL_lose_context");
  const after = (type, act) => new Promise((resolve) => {
    gl.canvas.addEventListener(type, () => setTimeout(resolve), { once: true });
    act();
  });
  const pictures = async () => {
    const [taken, before] = [[], draws];
    for (const zoom of zooms) await look(zoom, 0.013), taken.push(picture());
    return { taken, draws: draws - before };
  };
  const runs = [await pictures()];
  await after("webglcontextlost", () => lose.loseContext());
  runs.push(await pictures());
  await after("webglcontextrestored", () => lose.restoreContext());
  runs.push(await pictures());
  const most = (a, b) => a.reduce((worst, each, i) => Math.max(worst, Math.abs(each - b[i])), 0);
  return runs.map(({ taken, draws }) => ({
    draws,
    difference: Math.max(...taken.map((each, i) => most(each, runs[0].taken[i]))),
    inked: Math.min(...taken.map((each) => each.filter((byte, i) => byte !== each[i % 4]).length)),
  }));
}"""


class Dots(Swarm):
    kind: PerMember[U8]
    picked: int = -1

    @rpc(who="anyone")
    def pick(self, member: int) -> None:
        self.picked = member

    look = ui.Points(
        size=8,
        color_by="kind",
        palette=["#f00", "#0f0", "#0000ff80"],
        on_click=FunctionHandler.of(pick, member=ui.member),
    )


class Penned(Swarm):
    look = ui.Box(ui.Points(size=20), size=(40, 40), position=(0, -40), clip=True)


class Masked(Swarm):
    look = ui.Image(
        ui.Points(size=40, color="#f00"), size=20, radius=10, position=(-60, -40), mask=True
    )


class Hut(Spatial):
    look = ui.Image(size=4, color="#00f")


class Farm(World):
    def on_create(self):
        self.spawn(Hut(x=-40))
        self.spawn(Dots()).add(4, x=[-40, 0, 0, 40], y=[0, 0, 0, 0], kind=[0, 0, 2, 1])
        self.spawn(Penned()).add(1, x=20, y=-40)
        self.spawn(Masked()).add(1, x=-60, y=-40)

    @rpc(who="anyone")
    def drive(self) -> None:
        next(each for each in self.entities.values() if isinstance(each, Dots)).y += 50


class Crowd(World):
    def on_create(self):
        angles = range(400)
        xs, ys = ([turn(n) * n**1.5 / 60 for n in angles] for turn in (math.cos, math.sin))
        self.spawn(Dots()).add(400, x=xs, y=ys, kind=[n % 3 for n in angles])


async def opened(play, world, script, **options):
    page = await play(world, init_script=script, viewport={"width": 200, "height": 160}, **options)
    await page.evaluate(SET_UP)
    return page


@pytest.mark.parametrize("script", [ANY_WEBGL, NO_WEBGL], ids=["webgl", "canvas"])
async def test_points_blend_obey_order_clips_and_masks_glide_and_then_rest(play, script):
    page = await opened(play, Farm, script, device_scale_factor=1.5)
    places = [[-40, 0], [-37, 0], [0, 0], [40, 0], [18, -40], [22, -40], [0, 70]]
    hut, beside, two, green, inside, outside, ground = await page.evaluate(
        "(places) => places.map(pixel)", places
    )
    assert [hut, beside, green, inside, outside] == [BLUE, RED, GREEN, WHITE, ground]
    masked = "[[-60, -40], [-52, -40], [-51, -31], [-45, -40]].map(pixel)"
    assert await page.evaluate(masked) == [RED, RED, ground, ground]
    assert two == pytest.approx([127, 0, 128], abs=2)
    assert await page.evaluate("window.draws > 0") == (script is ANY_WEBGL)

    seen = await page.evaluate("""async () => {
      const rows = Array.from({ length: 60 }, (_, y) => y);
      const seen = new Set();
      let now = performance.now();
      performance.now = () => now; // so that no frame is skipped on a busy machine
      const swarm = game.client.entities.of("Dots")[0];
      await game.client.world.call("drive");
      while (!swarm.y[0]) await frames(1);
      for (let n = 0; n < 20; n++, now += 50) {
        await frames(1);
        seen.add(rows.findLast((y) => pixel([40, y])[1] > 200));
      }
      return [...seen];
    }""")
    assert seen == sorted(seen)
    assert len(seen) > 4
    assert (seen[0], seen[-1]) == (3, 53)

    assert not await page.evaluate("""async () => {
      let paints = 0;
      CanvasRenderingContext2D.prototype.drawImage = () => paints++;
      await frames(5);
      return paints;
    }""")


async def test_both_ways_give_one_picture_and_a_lost_context_does_no_harm(play):
    page = await opened(play, Crowd, ANY_WEBGL, device_scale_factor=1.75)
    first, lost, restored = await page.evaluate(COMPARE, [0.05, 0.4, 1, 2.25])
    assert (first["draws"], lost["draws"], restored["draws"]) == (4, 0, 4)
    assert first["inked"] > 100
    assert lost["difference"] <= 8
    assert restored["difference"] == 0


async def test_on_a_phone_a_tap_beside_a_dot_picks_it_and_a_huge_dot_shows(play):
    page = await opened(play, Farm, NO_WEBGL, has_touch=True, device_scale_factor=3)
    await page.touchscreen.tap(100 + 40 + 5, 80 + 18)
    await page.wait_for_function("""() => {
      const { picked, ids } = game.client.entities.of("Dots")[0];
      return picked === ids[3];
    }""")
    await page.evaluate("look(100, 43.5)")  # its middle is far off the screen
    assert await page.evaluate("pixel([43, 0])") == GREEN
    assert await page.evaluate("pixel([44.2, 0])") != GREEN


async def test_other_engines_draw_points_and_pick_one(start_server, tab):
    await tab.open(await start_server(Farm))
    await tab.wait_for("window.game?.ui")
    await tab.evaluate(f"({SET_UP})()")
    shown = await tab.evaluate("[[-40, 0], [-38, 0], [40, 0], [18, -40], [-60, -40]].map(pixel)")
    assert shown == [BLUE, RED, GREEN, WHITE, RED]
    await tab.click_at(*await tab.evaluate("game.ui.worldToScreen(40, 0)"))
    await tab.wait_for("game.client.entities.of('Dots').some((d) => d.picked === d.ids[3])")


async def test_a_page_that_draws_a_swarm_gets_places_between_updates(start_server, open_page):
    page = await open_page(await start_server(Parade))
    await joined(page)
    keeps_lanes = await page.evaluate("""async () => {
        const [seen] = game.client.entities.of("Marchers");
        for (let between = 0; between < 10; await new Promise(requestAnimationFrame)) {
            const [x, y] = [seen.interpolated("x"), seen.interpolated("y")];
            if (!(x instanceof Float32Array) || `${y}` !== `${seen.y}`) return false;
            if (x[0] % 5 && x[0] < seen.x[0]) between++;
        }
        return true;
    }""")
    assert keeps_lanes
